//! The `[decision]` section: the table at its full size, and what its key must do.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::field::{Scalar, bounded, choices};
use crate::model::Engine;
use crate::support::limits;
use crate::support::units::parse_size;

bounded!(count rows, crate::support::limits::PLANNED_ROWS);
bounded!(count peak_rate, crate::support::limits::RATE_OR_ZERO);
bounded!(count indexes, crate::support::limits::PLANNED_INDEXES);
bounded!(size cache, crate::support::limits::CACHE_OR_ZERO);
bounded!(count checkpoint, crate::support::limits::STREAMED_IDS);
bounded!(count years, crate::support::limits::YEARS);
bounded!(count margin, crate::support::limits::MARGIN);
bounded!(count sample, crate::support::limits::SAMPLE);

choices! {
    /// A hard requirement.
    Need, "requirement" {
        Bits64 = "64-bit",
        NoRoundTrip = "no-round-trip",
        NoCoordination = "no-coordination",
        TimeOrdered = "time-ordered",
        HideTime = "hide-time",
        Unguessable = "unguessable",
        JsSafe = "js-safe",
    }
}

impl Need {
    pub(crate) fn meaning(self) -> &'static str {
        match self {
            Self::Bits64 => "the key fits a signed BIGINT",
            Self::NoRoundTrip => "a writer knows the key without asking the database",
            Self::NoCoordination => "writers share no counter and need no machine numbers",
            Self::TimeOrdered => "keys sort by creation time",
            Self::HideTime => "a key does not say when it was made",
            Self::Unguessable => "known keys are no help in guessing others",
            Self::JsSafe => "the key is exact as a JSON value in JavaScript",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Decision {
    #[serde(deserialize_with = "read_engine", serialize_with = "write_engine")]
    pub engine: Engine,
    #[serde(with = "rows")]
    pub rows: u64,
    /// Rows a second. Zero is the fleet's sustained rate.
    #[serde(with = "peak_rate")]
    pub peak_rate: u64,
    /// Bytes in a row beside its key, where they differ from `[table]`'s.
    #[serde(deserialize_with = "read_payload", skip_serializing_if = "Option::is_none")]
    pub payload: Option<u64>,
    #[serde(with = "indexes")]
    pub indexes: u64,
    /// Memory for the engine's pages. Zero is the engine's own default.
    #[serde(with = "cache")]
    pub cache: u64,
    /// Rows between checkpoints. Zero is five minutes' worth.
    #[serde(with = "checkpoint")]
    pub checkpoint: u64,
    /// For how long the table takes new rows.
    #[serde(with = "years")]
    pub years: u64,
    /// A saving of this many percent, or less, is a tie.
    #[serde(with = "margin")]
    pub margin: u64,
    #[serde(deserialize_with = "read_needs")]
    pub require: Vec<Need>,
    /// Rows that are modelled one by one before the rest are projected.
    #[serde(with = "sample")]
    pub sample: u64,
}

impl Default for Decision {
    fn default() -> Self {
        Self {
            engine: "postgres".parse().expect("PostgreSQL is modelled"),
            rows: 100_000_000,
            peak_rate: 0,
            payload: None,
            indexes: 0,
            cache: 0,
            checkpoint: 0,
            years: 20,
            margin: 5,
            require: Vec::new(),
            sample: 500_000,
        }
    }
}

impl Decision {
    pub(crate) fn shrink(&mut self) {
        self.sample = limits::SMALLEST_SAMPLE;
    }
}

fn read_engine<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Engine, D::Error> {
    Scalar::deserialize(deserializer)?.0.parse().map_err(de::Error::custom)
}

// Serde passes every field by reference.
#[allow(clippy::trivially_copy_pass_by_ref)]
fn write_engine<S: Serializer>(engine: &Engine, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(engine.name())
}

fn read_payload<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    limits::PAYLOAD.parse(&Scalar::deserialize(deserializer)?.0, parse_size).map(Some).map_err(de::Error::custom)
}

/// Unlike the other lists, this one may be empty.
fn read_needs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Need>, D::Error> {
    let names = Vec::<Scalar>::deserialize(deserializer)?;
    names.iter().map(|name| name.0.parse().map_err(de::Error::custom)).collect()
}
