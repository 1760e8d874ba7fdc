//! The `[faults]` section.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::field::bounded;

bounded!(time step, crate::support::limits::FAULT_STEP);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Faults {
    /// How far a clock steps back, and how far a replica lags.
    #[serde(with = "step")]
    pub step: Duration,
}

impl Default for Faults {
    fn default() -> Self {
        Self { step: Duration::from_millis(100) }
    }
}
