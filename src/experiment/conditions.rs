//! The conditions of a load, as a plan for the engine and as words for the reader.

use super::Context;
use super::stream::Stream;
use crate::engine::{self, Engine, Loaded, Plan, Walk};
use crate::results::{Case, EngineInfo, Place};
use crate::scenario::{Cache, Scenario, Workload};
use crate::units::{format_count, format_duration, format_size};

/// Points on a curve over rows inserted.
const POINTS: u64 = 20;

#[derive(Clone, Copy)]
pub(super) struct Conditions {
    pub engine: Engine,
    pub workload: Workload,
    pub cache: Cache,
}

impl Conditions {
    pub(super) fn place(self, experiment: &str) -> Place {
        Place::new(experiment).at("engine", self.engine).at("workload", self.workload).at("cache", self.cache)
    }

    /// Loads `stream` into a fresh store.
    pub(super) fn load(self, context: &mut Context, stream: &Stream, walk: Walk) -> anyhow::Result<Loaded> {
        let (table, engine) = (&context.scenario.table, self.engine);
        let plan = Plan {
            engine,
            width: stream.width,
            cache_bytes: table.cache_bytes(self.cache),
            payload_bytes: table.payload,
            batch_rows: table.batch,
            seed: context.scenario.seed,
            stretch_rows: table.rows.div_ceil(POINTS),
            walk,
        };
        let loaded = engine::replay(&plan, stream.keys.iter().copied().map(Ok), |_| {})?;
        let notes = engine.notes().iter().map(|&note| note.to_owned()).chain([loaded.outcome.durability.clone()]);
        context.describe_engine(EngineInfo {
            name: engine.name().to_owned(),
            title: engine.title().to_owned(),
            version: loaded.outcome.version.clone(),
            notes: notes.collect(),
        });
        Ok(loaded)
    }

    pub(super) fn case(self, experiment: &str, scenario: &Scenario) -> Case {
        let table = &scenario.table;
        let cache_bytes = table.cache_bytes(self.cache);
        let mut case = traffic(&self.place(experiment), scenario, self.workload);
        let row = if table.payload == 0 {
            "keys only".to_owned()
        } else {
            format!("{} of payload", format_size(table.payload))
        };
        let (cache, batch) = (format_size(cache_bytes), format_count(table.batch));
        case.description = format!("{}; {row}; {cache} cache; {batch} rows a commit", case.description);
        let settings = [("payload_bytes", table.payload), ("batch_rows", table.batch), ("cache_bytes", cache_bytes)];
        case.settings.extend(settings.map(|(name, value)| (name.to_owned(), value as f64)));
        case
    }
}

/// Who wrote how many rows, and how fast.
pub(super) fn traffic(place: &Place, scenario: &Scenario, workload: Workload) -> Case {
    let (fleet, rows) = (scenario.fleet_spec(workload), scenario.table.rows);
    let writers =
        if fleet.writers == 1 { "one writer".to_owned() } else { format!("{} writers", format_count(fleet.writers)) };
    let mut parts = vec![format!("{} rows from {writers} at {} rows/s", format_count(rows), format_count(fleet.rate))];
    if fleet.writers > 1 && !fleet.skew.is_zero() {
        parts.push(format!("clocks {} apart", format_duration(fleet.skew)));
    }
    if !fleet.delay.is_zero() {
        parts.push(format!("mean delay {}", format_duration(fleet.delay)));
    }
    let settings = [
        ("rows", rows as f64),
        ("writers", fleet.writers as f64),
        ("rate_per_second", fleet.rate as f64),
        ("skew_ms", fleet.skew.as_secs_f64() * 1e3),
        ("delay_ms", fleet.delay.as_secs_f64() * 1e3),
    ];
    let settings = settings.map(|(name, value)| (name.to_owned(), value)).into();
    Case { id: place.path().to_owned(), description: parts.join(", "), settings }
}
