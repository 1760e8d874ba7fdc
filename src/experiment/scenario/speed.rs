//! The `[generation]` and `[contention]` sections: how generators are timed.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};

use super::field::{self, Scalar};
use crate::support::limits;
use crate::support::units::parse_count;

const QUICK_ROUNDS: u64 = 3;
const QUICK_SAMPLE_TIME: Duration = Duration::from_millis(5);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Generation {
    #[serde(with = "field::rounds")]
    pub rounds: u64,
    #[serde(with = "field::sample_time")]
    pub sample_time: Duration,
}

impl Default for Generation {
    fn default() -> Self {
        Self { rounds: 11, sample_time: Duration::from_millis(25) }
    }
}

impl Generation {
    pub(super) fn shrink(&mut self) {
        self.rounds = self.rounds.min(QUICK_ROUNDS);
        self.sample_time = self.sample_time.min(QUICK_SAMPLE_TIME);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Contention {
    #[serde(with = "field::rounds")]
    pub rounds: u64,
    #[serde(with = "field::sample_time")]
    pub sample_time: Duration,
    /// Empty means from one thread to four times the machine's cores.
    #[serde(deserialize_with = "thread_counts")]
    pub threads: Vec<u64>,
}

impl Default for Contention {
    fn default() -> Self {
        Self { rounds: 7, sample_time: Duration::from_millis(25), threads: Vec::new() }
    }
}

impl Contention {
    pub(super) fn shrink(&mut self) {
        self.rounds = self.rounds.min(QUICK_ROUNDS);
        self.sample_time = self.sample_time.min(QUICK_SAMPLE_TIME);
    }
}

fn thread_counts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u64>, D::Error> {
    let parse = |Scalar(text)| limits::THREADS.parse(&text, parse_count).map_err(serde::de::Error::custom);
    let mut counts = Vec::deserialize(deserializer)?.into_iter().map(parse).collect::<Result<Vec<_>, _>>()?;
    counts.sort_unstable();
    counts.dedup();
    Ok(counts)
}
