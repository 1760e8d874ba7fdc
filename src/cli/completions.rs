//! `idbench completions`.

use std::process::ExitCode;

use clap::CommandFactory;

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  idbench completions bash > ~/.local/share/bash-completion/completions/idbench
  idbench completions fish > ~/.config/fish/completions/idbench.fish")]
pub(super) struct Args {
    /// The shell to write for
    shell: clap_complete::Shell,
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    // `generate` panics when its writer fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "idbench", &mut script);
    super::print(|out| Ok(out.write_all(&script)?))
}
