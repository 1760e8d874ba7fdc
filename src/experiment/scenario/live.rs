//! The `[live]` section: the experiments that run only on servers.

use serde::{Deserialize, Serialize};

use super::field::{self, bounded};

// These rows are held in memory, to be checked against the table.
bounded!(count held_rows, crate::support::limits::BATCH);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Live {
    /// The fleet's writers get a connection each, up to this many.
    #[serde(with = "field::writers")]
    pub max_writers: u64,
    /// Paced writers keep the fleet's rate, up to this.
    #[serde(with = "field::rate")]
    pub max_rate: u64,
    /// Rows in one round, over all writers.
    #[serde(with = "held_rows")]
    pub paced_rows: u64,
    #[serde(with = "held_rows")]
    pub flat_out_rows: u64,
    #[serde(with = "field::rounds")]
    pub rounds: u64,
    /// Rows in each table of the key-costs experiment, if `[table]` has as many.
    #[serde(with = "held_rows")]
    pub key_cost_rows: u64,
    /// Bytes of payload in that experiment's wide row.
    #[serde(with = "field::payload")]
    pub wide_payload: u64,
    /// How many owners share the rows.
    #[serde(with = "held_rows")]
    pub owners: u64,
}

impl Default for Live {
    fn default() -> Self {
        Self {
            max_writers: 40,
            max_rate: 5000,
            paced_rows: 2500,
            flat_out_rows: 6000,
            rounds: 5,
            key_cost_rows: 100_000,
            wide_payload: 200,
            owners: 100,
        }
    }
}

impl Live {
    pub(super) fn shrink(&mut self) {
        self.max_writers = self.max_writers.min(8);
        self.paced_rows = self.paced_rows.min(250);
        self.flat_out_rows = self.flat_out_rows.min(800);
        self.rounds = self.rounds.min(3);
        self.key_cost_rows = self.key_cost_rows.min(4000);
        self.owners = self.owners.min(20);
    }
}
