//! The `[decision]` section: the table at its full size, and what its key must do.

use serde::{Deserialize, Deserializer, Serializer, de};

use super::Scenario;
use super::field::{self, Scalar, sections};
use crate::advice::{AdviceRequest, Need};
use crate::engine::Engine;
use crate::generator::Scheme;
use crate::results::Workload;
use crate::support::limits;
use crate::support::units::{format_count, parse_server_size};
use crate::trial::{EngineSettings, Schema, Trial};

sections! {
    #[serde(expecting = "struct Decision")]
    DecisionSection {
        engine: Engine = Engine::POSTGRES, deserialize_with = "read_engine", serialize_with = "write_engine";
        rows: u64 = 100_000_000, with = "field::planned_rows";
        /// Rows a second. Zero is the fleet's sustained rate.
        peak_rate: u64 = 0, with = "field::peak_rate";
        /// Bytes in a row beside its key, where they differ from `[table]`'s.
        payload: Option<u64> = None, deserialize_with = "read_payload", skip_serializing_if = "Option::is_none";
        indexes: u64 = 0, with = "field::indexes";
        /// Memory for the engine's pages. Zero is the engine's own default.
        cache: u64 = 0, with = "field::cache";
        /// Rows between checkpoints. Zero is five minutes' worth, or fewer if the WAL fills first.
        checkpoint: u64 = 0, with = "field::checkpoint";
        max_wal_size: Option<u64> = None, deserialize_with = "read_wal_size", skip_serializing_if = "Option::is_none";
        // `AdviceRequest` says what the rest mean.
        years: u64 = AdviceRequest::DEFAULT_YEARS, with = "field::years";
        margin: u64 = AdviceRequest::DEFAULT_MARGIN, with = "field::margin";
        require: Vec<Need> = Vec::new(), deserialize_with = "read_needs", serialize_with = "field::names::serialize";
        sample: u64 = AdviceRequest::DEFAULT_SAMPLE, with = "field::sample";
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
        let plain = || Schema::with_payload(self.decision_payload()).with_random_indexes(indexes);
        let schema = self.schema().map_or_else(plain, |declared| declared.schema.clone());
        Ok(AdviceRequest {
            engine,
            trial: Trial { schema, design: self.design(Scheme::SNOWFLAKE), fleet, rows, settings },
            is_cache_stated: cache > 0,
            is_checkpoint_stated: checkpoint > 0,
            max_wal_size: self.decision.max_wal_size.unwrap_or(AdviceRequest::DEFAULT_MAX_WAL_SIZE),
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
    field::payload::deserialize(deserializer).map(Some)
}

fn read_wal_size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let Scalar(text) = Scalar::deserialize(deserializer)?;
    limits::MAX_WAL_SIZE.parse(&text, parse_server_size).map(Some).map_err(de::Error::custom)
}

/// Unlike the other lists, this one may be empty.
fn read_needs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Need>, D::Error> {
    let names = Vec::<Scalar>::deserialize(deserializer)?;
    names.iter().map(|name| name.0.parse().map_err(de::Error::custom)).collect()
}
