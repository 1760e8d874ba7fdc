//! The newest experiment.

pub(super) fn run(_context: &mut super::Context) -> anyhow::Result<()> {
    Ok(crate::system::interrupt::check()?)
}
