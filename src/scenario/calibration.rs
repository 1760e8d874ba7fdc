//! The `[calibration]` section.

use serde::{Deserialize, Serialize};

/// It has no settings of its own: the model is held to the loads that `[table]` and `[writes]` describe.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Calibration {}

impl Calibration {
    #[allow(clippy::unused_self)]
    pub(super) fn shrink(&mut self) {}
}
