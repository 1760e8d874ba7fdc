//! `idbench audit`.

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: &Args) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("`audit` is not built yet")
}
