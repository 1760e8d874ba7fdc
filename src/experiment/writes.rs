//! The writes experiment.

pub(super) fn run(context: &mut super::Context) -> anyhow::Result<()> {
    context.warn("the writes experiment is not built yet");
    Ok(crate::system::interrupt::check()?)
}
