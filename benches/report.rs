//! Runs a scenario and writes `reports/latest/`. `IDBENCH_SCENARIO` names another scenario than the default.

fn main() -> std::process::ExitCode {
    idbench::entry::bench_report()
}
