//! The flags that give a run its servers.

use crate::scenario::Scenario;
use crate::server::Servers;

#[derive(Default, clap::Args)]
pub(super) struct ServerArgs {}

#[allow(clippy::unused_self, clippy::unnecessary_wraps)]
impl ServerArgs {
    /// What the environment asks for, as `cargo bench` has no flags of ours.
    pub(super) fn from_environment() -> anyhow::Result<Self> {
        Ok(Self::default())
    }

    /// Checks the servers that were asked for, and adds their engines to the scenario.
    pub(super) fn open(&self, _scenario: &mut Scenario) -> anyhow::Result<Servers> {
        Ok(Servers::default())
    }

    /// These flags as the command that repeats a run spells them, without any secret.
    pub(super) fn repeat_flags(&self) -> Vec<String> {
        Vec::new()
    }
}
