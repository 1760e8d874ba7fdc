//! A design's costs in the units that people budget, now and as its table grows.

use serde::{Deserialize, Serialize};

use crate::trial::{Observation, Source, Validation};

/// What every design's budget has in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outlook {
    /// All that have been inserted, today.
    pub rows: u64,
    /// With retention, the rows at which the table stops growing.
    pub levels_off_at_rows: Option<u64>,
    pub years: u64,
    /// The memory that holds pages, in the engine's cache or the operating system's.
    pub page_memory_bytes: u64,
    /// How the dates follow from the rows and the rate.
    pub time_rule: String,
    /// What counts as a read from disk, in a sentence or two.
    pub memory_rule: String,
    /// What the other figures count.
    pub definitions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Budget {
    pub size_bytes: Amount,
    pub size_by_year: Vec<YearSize>,
    pub read_iops: Amount,
    pub write_iops: Amount,
    pub written_bytes_per_second: Amount,
    pub log_bytes_per_day: Amount,
    /// The least cache that keeps the hot pages.
    pub hot_bytes: Amount,
    /// The rows inserted when the hot pages outgrow [`Outlook::page_memory_bytes`].
    pub outgrows_memory_at_rows: Amount,
    /// The day of that, if it is before the table stops taking rows. It may have passed.
    pub outgrows_memory_on: Option<String>,
    /// Rows inserted, read IOPS and write IOPS, at today's rate.
    pub iops_by_rows: Vec<[f64; 3]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct YearSize {
    /// From today.
    pub years: u64,
    pub date: String,
    /// Those that are kept.
    pub rows: u64,
    pub bytes: Amount,
}

/// A figure with its origin. The fields mean what they do in a [`Cost`](super::advice::Cost).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Amount {
    pub value: Option<f64>,
    pub bounds: Option<[f64; 2]>,
    pub source: Source,
    pub validated: bool,
    pub validated_when_smaller: bool,
    pub reason: Option<String>,
}

impl Amount {
    pub(crate) fn validation(&self) -> Validation {
        match (self.validated, self.validated_when_smaller) {
            (true, _) => Validation::Full,
            (false, true) => Validation::WhenSmaller,
            (false, false) => Validation::None,
        }
    }
}

impl From<Observation> for Amount {
    fn from(figure: Observation) -> Self {
        Self {
            value: figure.value().ok(),
            bounds: figure.known().filter(|it| it.low < it.high).map(|it| [it.low, it.high]),
            source: figure.source,
            validated: figure.is_validated(),
            validated_when_smaller: figure.validation == Validation::WhenSmaller,
            reason: figure.value().err().map(|reason| reason.to_string()),
        }
    }
}
