//! `idbench predict`.

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: &Args) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("`predict` is not built yet")
}
