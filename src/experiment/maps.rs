//! How sensitive the results are to the workload: modelled fill over rate and skew, and how keys fall on shards.

use std::time::Duration;

use super::Context;
use super::load_case::{FLEET_SETTINGS, fleet_case};
use crate::engine::Engine;
use crate::generator::Scheme;
use crate::model::{self, SampleSize};
use crate::results::{Cache, Case, Experiment, Label, MapKind, Measurement, MeasurementPath, Setting, Workload};
use crate::support::stats::{self, shards};
use crate::support::units::{format_count, format_duration, format_size};
use crate::support::wording::counted;
use crate::support::{interrupt, parallel, progress};
use crate::trial::fleet::{FleetError, FleetSpec};
use crate::trial::{Metric, Schema, Trial};

const RATES: [u64; 5] = [100, 1000, 10_000, 100_000, 1_000_000];
const SKEWS_MS: [u64; 4] = [0, 1, 10, 100];
/// Enough rows for fill to settle, and few enough that no layout's time field runs out at the lowest rate.
const ROWS: u64 = 10_000_000;
/// The servers' pages are large, and fewer rows than this fill too few of them.
const LEAST_SERVER_SAMPLE: u64 = 60_000;
const SHARDS: usize = 16;
const BUSIEST: [Metric; 3] = [Metric::BusiestRangeShard, Metric::BusiestModuloShard, Metric::BusiestHashShard];

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    fill(context)?;
    sharding(context)
}

/// `usual`, with the scenario's own value in its place among them.
fn axis<T: Ord>(usual: impl IntoIterator<Item = T>, own: T) -> Vec<T> {
    let mut values: Vec<T> = usual.into_iter().chain([own]).collect();
    values.sort();
    values.dedup();
    values
}

fn fill(context: &mut Context) -> anyhow::Result<()> {
    let scenario = context.scenario;
    let fleet = scenario.fleet_spec(Workload::Fleet);
    let schema = Schema::with_payload(scenario.decision_payload());
    let base = Trial { schema, rows: ROWS, ..context.any_trial(Workload::Fleet, Cache::Large) };
    let skews = axis(SKEWS_MS.map(Duration::from_millis), fleet.skew);
    let mut rows = Vec::new();
    // Rate and skew mean nothing to a counter or to a random key.
    for &scheme in scenario.schemes.iter().filter(|it| it.reads_clock()) {
        for engine in Engine::matching(Engine::is_modelled) {
            let trial = Trial { design: scenario.design(scheme), settings: engine.default_settings(), ..base.clone() };
            for &skew in &skews {
                rows.push((engine, scheme, Trial { fleet: FleetSpec { skew, ..fleet }, ..trial.clone() }));
            }
        }
    }
    let bar = progress::bar("maps", Some(rows.len() as u64));
    let found = parallel::map(&rows, |(engine, scheme, trial)| {
        let row = map_row(*engine, *scheme, trial, scenario.decision.sample)?;
        bar.inc(1);
        interrupt::check()?;
        Ok(row)
    })?;
    let spreads: Vec<f64> = found.iter().flat_map(|(_, spreads)| spreads).copied().collect();
    let [usual, widest] = [stats::median(&spreads), spreads.iter().copied().reduce(f64::max)]
        .map(|spread| (spread.unwrap_or_default() * 100.0).ceil());
    context.record_all(found.into_iter().map(|(measurement, _)| measurement));
    let description = format!(
        "Projected to {} rows from {}, with a mean delay of {} and {} of payload. A cell's bounds are typically \
         ±{usual} points, and at most ±{widest}",
        format_count(ROWS),
        counted(fleet.writers as usize, "writer"),
        format_duration(fleet.delay),
        format_size(base.schema.payload_bytes())
    );
    let case = Case::new(&MeasurementPath::new(Experiment::Maps).at(MapKind::Fill), [description]);
    context.describe_case(case.with_values_of(&base, &FLEET_SETTINGS).with_values_of(&base, &[Setting::PayloadBytes]));
    Ok(())
}

/// One row of the map, and each cell's distance to its further bound. A rate that the fleet cannot keep up has no cell.
fn map_row(engine: Engine, scheme: Scheme, trial: &Trial, sample: u64) -> anyhow::Result<(Measurement, Vec<f64>)> {
    let (model, fleet) = (engine.model()?, &trial.fleet);
    let path = MeasurementPath::new(Experiment::Maps).at(MapKind::Fill).at(engine).at(scheme);
    let path = path.at_label(Label::Skew, format_duration(fleet.skew));
    let least = if engine.is_server() { LEAST_SERVER_SAMPLE } else { 0 };
    let size = SampleSize { rows: least.max(sample / 5), most_rows: sample };
    let (mut curve, mut own) = (Vec::new(), Err("the fleet cannot keep up this rate for that many rows"));
    let mut spreads = Vec::new();
    for rate in axis(RATES, fleet.rate) {
        if scheme.uses_layout() && fleet.ceiling(&trial.design.layout) < rate as f64 {
            continue;
        }
        let trial = Trial { fleet: FleetSpec { rate, ..*fleet }, ..trial.clone() };
        let estimate = match model::predict(model, &trial, size, |_| ()) {
            Ok(prediction) => prediction.figure(Metric::LeafFill).known(),
            Err(error) if error.is::<FleetError>() => None,
            Err(error) => return Ok((path.failed(Metric::LeafFillByRate, error), Vec::new())),
        };
        let Some(estimate) = estimate else { continue };
        let fill = (estimate.value * 1e3).round() / 1e3;
        curve.push([rate as f64, fill]);
        spreads.push((estimate.high - estimate.value).max(estimate.value - estimate.low));
        if rate == fleet.rate {
            own = Ok(fill);
        }
    }
    Ok((path.figure(Metric::LeafFillByRate, own).with_curve(curve), spreads))
}

fn sharding(context: &mut Context) -> anyhow::Result<()> {
    let path = MeasurementPath::new(Experiment::Maps).at(MapKind::Shards);
    let case = fleet_case(context.scenario, &path, &context.any_trial(Workload::Fleet, Cache::Large), "");
    context.describe_case(case.saying(format!("{SHARDS} shards")).with(Setting::Shards, SHARDS as f64));
    for (scheme, name) in context.scheme_names().iter().enumerate() {
        let path = path.at_label(Label::Scheme, name);
        let shares = context.stream(scheme, Workload::Fleet).map(|stream| {
            let keys = stream.positions();
            let (stored, new) = keys.split_at(keys.len() / 2);
            let each = || new.iter().copied();
            [shards::by_range(stored, new, SHARDS), shards::by_modulo(each(), SHARDS), shards::by_hash(each(), SHARDS)]
        });
        interrupt::check()?;
        for (index, metric) in BUSIEST.into_iter().enumerate() {
            context.record(match &shares {
                Ok(shares) => path.figure(metric, shares[index].ok_or("there are too few rows")),
                Err(error) => path.failed(metric, error),
            });
        }
    }
    Ok(())
}
