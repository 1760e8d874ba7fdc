//! The `[table]`, `[writes]` and `[reads]` sections: where the keys go.

use serde::{Deserialize, Serialize};

use super::Workload;
use super::field;
use crate::engine::Engine;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Table {
    #[serde(with = "field::rows")]
    pub rows: u64,
    /// Bytes in a row beside its key.
    #[serde(with = "field::payload")]
    pub payload: u64,
    /// Rows in a commit.
    #[serde(with = "field::batch")]
    pub batch: u64,
}

impl Default for Table {
    fn default() -> Self {
        Self { rows: 200_000, payload: 0, batch: 10_000 }
    }
}

impl Table {
    /// Cuts the section down for `--quick`.
    pub(super) fn shrink(&mut self) {
        self.rows = self.rows.min(20_000);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Writes {
    #[serde(with = "field::names")]
    pub engines: Vec<Engine>,
    #[serde(with = "field::names")]
    pub workloads: Vec<Workload>,
    #[serde(with = "field::rounds")]
    pub rounds: u64,
}

impl Default for Writes {
    fn default() -> Self {
        Self { engines: Engine::ALL.to_vec(), workloads: Workload::ALL.to_vec(), rounds: 5 }
    }
}

impl Writes {
    pub(super) fn shrink(&mut self) {
        self.rounds = self.rounds.min(3);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Reads {
    #[serde(with = "field::rounds")]
    pub rounds: u64,
}

impl Default for Reads {
    fn default() -> Self {
        Self { rounds: 7 }
    }
}

impl Reads {
    pub(super) fn shrink(&mut self) {
        self.rounds = self.rounds.min(3);
    }
}
