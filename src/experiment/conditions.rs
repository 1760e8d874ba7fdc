//! The conditions of a load, as a plan for the engine and as words for the reader.

use super::Context;
use super::stream::Stream;
use crate::engine::sql::{Family, Servers};
use crate::engine::{self, Engine, Loaded, Plan, Walk};
use crate::experiment::scenario::{Cache, Scenario, Workload};
use crate::results::{Case, EngineInfo, Place};
use crate::support::units::{format_count, format_duration, format_size};

/// Points on a curve over rows inserted.
const POINTS: u64 = 20;

#[derive(Clone, Copy)]
pub(super) struct Conditions {
    pub engine: Engine,
    pub workload: Workload,
    /// `None` on the user's server, whose cache cannot be set.
    pub cache: Option<Cache>,
}

impl Conditions {
    /// One for each cache that the engine can be given, largest first.
    pub(super) fn for_each_cache(servers: &Servers, engine: Engine, workload: Workload) -> Vec<Self> {
        let is_fixed = engine.family().and_then(|family| servers.users(family)).is_some();
        let caches: &[_] = if is_fixed { &[None] } else { &[Some(Cache::Large), Some(Cache::Small)] };
        caches.iter().map(|&cache| Self { engine, workload, cache }).collect()
    }

    fn asked_cache_bytes(self, scenario: &Scenario) -> u64 {
        scenario.table.cache_bytes(self.cache.unwrap_or(Cache::Large))
    }

    /// What the engine really has. A server that would not start has its failure among the measurements.
    pub(super) fn cache_bytes(self, context: &Context) -> u64 {
        let asked = self.asked_cache_bytes(context.scenario);
        self.engine.actual_cache_bytes(context.servers, asked).unwrap_or(asked)
    }
    pub(super) fn place(self, experiment: &str) -> Place {
        let cache = self.cache.map_or("fixed", Cache::name);
        Place::new(experiment).at("engine", self.engine).at("workload", self.workload).at("cache", cache)
    }

    /// Loads `stream` into a fresh store.
    pub(super) fn load(self, context: &mut Context, stream: &Stream, walk: Walk) -> anyhow::Result<Loaded> {
        let (table, engine) = (&context.scenario.table, self.engine);
        let plan = Plan {
            engine,
            width: stream.width,
            cache_bytes: self.asked_cache_bytes(context.scenario),
            payload_bytes: table.payload,
            batch_rows: table.batch,
            seed: context.scenario.seed,
            stretch_rows: table.rows.div_ceil(POINTS),
            checkpoint_rows: table.checkpoint_rows(),
            walk,
        };
        let loaded = engine::replay(&plan, context.servers, stream.keys.iter().copied().map(Ok), |_| {})?;
        let notes = engine.notes().iter().map(|&note| note.to_owned()).chain([loaded.outcome.durability.clone()]);
        context.describe_engine(EngineInfo {
            name: engine.name().to_owned(),
            title: engine.title().to_owned(),
            version: loaded.outcome.version.clone(),
            notes: notes.collect(),
        });
        Ok(loaded)
    }

    pub(super) fn case(self, experiment: &str, context: &Context) -> Case {
        let (scenario, cache_bytes) = (context.scenario, self.cache_bytes(context));
        let table = &scenario.table;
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
        if self.engine.forces_checkpoints(context.servers) {
            let rows = table.checkpoint_rows();
            case.description = format!("{}; a checkpoint every {} rows", case.description, format_count(rows));
            case.settings.insert("checkpoint_rows".to_owned(), rows as f64);
        } else if self.engine.family() == Some(Family::Postgres) {
            case.description += "; the server's own checkpoints";
        }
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
    if !scenario.key_files.is_empty() {
        parts.push("key files as given".to_owned());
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
