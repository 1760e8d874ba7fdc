//! `idbench advise`.

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: &Args) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("`advise` is not built yet")
}
