//! The `[table]`, `[writes]` and `[reads]` sections: where the keys go.

use serde::{Deserialize, Serialize};

use super::field::{self, bounded};
use crate::engine::Engine;
use crate::results::{Cache, Workload};
use crate::support::limits;

const QUICK_ROWS: u64 = 15_000;
const QUICK_ROUNDS: u64 = 3;

bounded!(size cache, crate::support::limits::CACHE_OR_ZERO);

bounded!(count checkpoint, crate::support::limits::STREAMED_IDS);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TableSection {
    #[serde(with = "field::rows")]
    pub rows: u64,
    /// Bytes in a row beside its key.
    #[serde(with = "field::payload")]
    pub payload: u64,
    /// Rows in a commit.
    #[serde(with = "field::batch")]
    pub batch: u64,
    /// Zero follows the table's size: see [`Self::cache_bytes`].
    #[serde(with = "cache")]
    pub small_cache: u64,
    #[serde(with = "cache")]
    pub large_cache: u64,
    /// Rows between PostgreSQL's forced checkpoints. Zero is a tenth of the table.
    #[serde(with = "checkpoint")]
    pub checkpoint: u64,
}

impl Default for TableSection {
    fn default() -> Self {
        Self { rows: 200_000, payload: 0, batch: 1000, small_cache: 0, large_cache: 0, checkpoint: 0 }
    }
}

impl TableSection {
    /// Cuts the section down for `--quick`. A cache of a stated size keeps its proportion to the table.
    pub(super) fn shrink(&mut self) {
        if self.rows > QUICK_ROWS {
            let share = QUICK_ROWS as f64 / self.rows as f64;
            if self.small_cache > 0 {
                self.small_cache = limits::SMALLEST_CACHE.max((self.small_cache as f64 * share) as u64);
            }
            self.checkpoint = (self.checkpoint as f64 * share).ceil() as u64;
            self.rows = QUICK_ROWS;
        }
        self.batch = self.batch.min(QUICK_ROWS / 10);
    }

    pub(crate) fn checkpoint_rows(&self) -> u64 {
        if self.checkpoint == 0 { self.rows.div_ceil(10) } else { self.checkpoint }
    }

    /// The same for every scheme. Unless stated, the small cache is a quarter of the rows' bare size with 64-bit keys,
    /// and the large one has room for 128-bit keys in two half-empty trees, twice over.
    pub(crate) fn cache_bytes(&self, cache: Cache) -> u64 {
        match (cache, self.small_cache, self.large_cache) {
            (Cache::Small, 0, _) => (self.rows * (8 + self.payload) / 4).next_multiple_of(limits::SMALLEST_CACHE),
            (Cache::Large | Cache::Fixed, _, 0) => (self.rows * (128 + self.payload) * 4).next_multiple_of(64 << 20),
            (Cache::Small, stated, _) | (_, _, stated) => stated.max(limits::SMALLEST_CACHE),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Writes {
    /// For the reads experiment too.
    #[serde(with = "field::names")]
    pub engines: Vec<Engine>,
    /// Counts are taken on each.
    #[serde(with = "field::names")]
    pub workloads: Vec<Workload>,
    /// Time every workload, and not only the last.
    pub time_all: bool,
    #[serde(with = "field::rounds")]
    pub rounds: u64,
}

impl Default for Writes {
    fn default() -> Self {
        Self {
            engines: Engine::matching(|engine| engine.facts().in_default_run),
            workloads: Workload::ALL.to_vec(),
            time_all: false,
            rounds: 3,
        }
    }
}

impl Writes {
    pub(super) fn shrink(&mut self) {
        self.rounds = self.rounds.min(QUICK_ROUNDS);
    }

    pub(crate) fn timed_workloads(&self) -> &[Workload] {
        if self.time_all { &self.workloads } else { &self.workloads[self.workloads.len() - 1..] }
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
        self.rounds = self.rounds.min(QUICK_ROUNDS);
    }
}
