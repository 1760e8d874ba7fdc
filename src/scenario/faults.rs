//! The `[faults]` section.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Faults {}

impl Faults {
    #[allow(clippy::unused_self)]
    pub(super) fn shrink(&mut self) {}
}
