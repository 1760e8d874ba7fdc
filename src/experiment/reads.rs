//! The reads experiment.

pub(super) fn run(context: &mut super::Context) -> anyhow::Result<()> {
    context.warn("the reads experiment is not built yet");
    Ok(crate::system::interrupt::check()?)
}
