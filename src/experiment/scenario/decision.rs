//! The `[decision]` section: the table at its full size, and what its key must do.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Scenario;
use super::field::{self, Scalar, bounded};
use crate::advice::{AdviceRequest, Need};
use crate::engine::Engine;
use crate::generator::Scheme;
use crate::results::Workload;
use crate::support::limits;
use crate::support::units::{format_count, parse_size};
use crate::trial::{EngineSettings, Schema, Trial};

bounded!(count rows, crate::support::limits::PLANNED_ROWS);
bounded!(count peak_rate, crate::support::limits::RATE_OR_ZERO);
bounded!(count indexes, crate::support::limits::PLANNED_INDEXES);
bounded!(size cache, crate::support::limits::CACHE_OR_ZERO);
bounded!(count checkpoint, crate::support::limits::STREAMED_IDS);
bounded!(count years, crate::support::limits::YEARS);
bounded!(count margin, crate::support::limits::MARGIN);
bounded!(count sample, crate::support::limits::SAMPLE);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DecisionSection {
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
    // `AdviceRequest` says what the rest mean.
    #[serde(with = "years")]
    pub years: u64,

    #[serde(with = "margin")]
    pub margin: u64,
    #[serde(deserialize_with = "read_needs", serialize_with = "field::names::serialize")]
    pub require: Vec<Need>,

    #[serde(with = "sample")]
    pub sample: u64,
}

impl Default for DecisionSection {
    fn default() -> Self {
        Self {
            engine: Engine::POSTGRES,
            rows: 100_000_000,
            peak_rate: 0,
            payload: None,
            indexes: 0,
            cache: 0,
            checkpoint: 0,
            years: AdviceRequest::DEFAULT_YEARS,
            margin: AdviceRequest::DEFAULT_MARGIN,
            require: Vec::new(),
            sample: AdviceRequest::DEFAULT_SAMPLE,
        }
    }
}

impl DecisionSection {
    pub(crate) fn shrink(&mut self) {
        self.sample = limits::SMALLEST_SAMPLE;
    }
}

/// PostgreSQL's default `checkpoint_timeout`.
const CHECKPOINT_SECONDS: u64 = 300;

impl Scenario {
    pub(crate) fn decision_payload(&self) -> u64 {
        self.decision.payload.unwrap_or(self.table.payload)
    }

    /// The question that this section asks, with its defaults worked out.
    pub(crate) fn advice_request(&self) -> anyhow::Result<AdviceRequest> {
        let DecisionSection { engine, rows, peak_rate, indexes, cache, checkpoint, years, margin, sample, .. } =
            self.decision;
        let fleet = self.fleet_spec(Workload::Fleet);
        anyhow::ensure!(
            peak_rate == 0 || peak_rate >= fleet.rate,
            "the peak rate, {}, is below the sustained rate, {}; raise the peak or lower the rate",
            format_count(peak_rate),
            format_count(fleet.rate)
        );
        let settings = EngineSettings {
            cache_bytes: if cache == 0 { engine.facts().default_cache_bytes } else { cache },
            batch_rows: self.table.batch,
            checkpoint_rows: if checkpoint == 0 { CHECKPOINT_SECONDS * fleet.rate } else { checkpoint },
        };
        let schema = Schema::with_payload(self.decision_payload()).with_random_indexes(indexes);
        Ok(AdviceRequest {
            engine,
            trial: Trial { schema, design: self.design(Scheme::SNOWFLAKE), fleet, rows, settings },
            is_cache_stated: cache > 0,
            is_checkpoint_stated: checkpoint > 0,
            schemes: self.schemes.clone(),
            needs: Need::ALL.iter().copied().filter(|need| self.decision.require.contains(need)).collect(),
            peak_rate,
            years,
            margin,
            sample,
            today_unix_ms: jiff::Timestamp::now().as_millisecond(),
        })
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
