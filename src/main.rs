//! The `idbench` command.

fn main() -> std::process::ExitCode {
    idbench::entry::main()
}
