//! The locality experiment.

pub(super) fn run(context: &mut super::Context) -> anyhow::Result<()> {
    context.warn("the locality experiment is not built yet");
    Ok(crate::system::interrupt::check()?)
}
