//! How near the workload is to a cliff: modelled fill over rate and skew, and how its keys fall on shards.

use std::time::Duration;

use super::{Context, conditions};
use crate::advice::is_server;
use crate::advice::projection::{self, Effort, Workload};
use crate::experiment::scenario::{self, Scenario};
use crate::generator::Scheme;
use crate::model::{Engine, Quantity, Table};
use crate::results::{Better, Case, Measurement, Metric, Place, Source};
use crate::support::parallel;
use crate::support::stats::{self, shards};
use crate::support::units::{format_count, format_duration, format_size};
use crate::support::wording::counted;
use crate::support::{interrupt, progress};
use crate::trial::fleet::{FleetError, FleetSpec};

/// Its value is at the scenario's rate, and its curve is over rows a second.
const FILL: Metric = Metric::exact("leaf_fill_by_rate", "share", Better::Higher).with_source(Source::Projected);
const RATES: [u64; 5] = [100, 1000, 10_000, 100_000, 1_000_000];
const SKEWS_MS: [u64; 4] = [0, 1, 10, 100];
/// Far enough that fill has settled, and near enough for any layout at the lowest rate.
const ROWS: u64 = 10_000_000;
/// The servers' pages are large, and fewer rows than this fill too few of them.
const LEAST_SERVER_SAMPLE: u64 = 60_000;
const SHARDS: usize = 16;
const BUSIEST: [Metric; 3] = [
    Metric::exact("busiest_range_shard", "share", Better::Lower),
    Metric::exact("busiest_modulo_shard", "share", Better::Lower),
    Metric::exact("busiest_hash_shard", "share", Better::Lower),
];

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
    let fleet = scenario.fleet_spec(scenario::Workload::Fleet);
    let payload = scenario.decision.payload.unwrap_or(scenario.table.payload);
    let skews = axis(SKEWS_MS.map(Duration::from_millis), fleet.skew);
    let mut rows = Vec::new();
    // Rate and skew mean nothing to a counter or to a random key.
    for &scheme in scenario.schemes.iter().filter(|it| !it.assigned_by_database() && it.name() != "uuid-v4") {
        for &engine in Engine::ALL {
            let table = Table { payload_bytes: payload, ..Table::new(engine, scheme.width()) };
            rows.extend(skews.iter().map(|&skew| (scheme, table, FleetSpec { skew, ..fleet })));
        }
    }
    let bar = progress::bar("maps", Some(rows.len() as u64));
    let found = parallel::map(&rows, |(scheme, table, fleet)| {
        let row = map_row(scenario, *scheme, table, fleet);
        bar.inc(1);
        interrupt::check()?;
        Ok(row)
    })?;
    let spreads: Vec<f64> = found.iter().flat_map(|(_, spreads)| spreads).copied().collect();
    let [usual, widest] = [stats::median(&spreads), spreads.iter().copied().reduce(f64::max)]
        .map(|spread| (spread.unwrap_or_default() * 100.0).ceil());
    for (measurement, _) in found {
        context.record(measurement);
    }

    let mut case: Case =
        conditions::traffic(&Place::new("maps").at("map", "fill"), scenario, scenario::Workload::Fleet);
    case.settings.extend([("rows".to_owned(), ROWS as f64), ("payload_bytes".to_owned(), payload as f64)]);
    case.description = format!(
        "Projected to {} rows from {}, with a mean delay of {} and {} of payload. A cell's bounds are typically \
         ±{usual} points, and at most ±{widest}",
        format_count(ROWS),
        counted(fleet.writers as usize, "writer"),
        format_duration(fleet.delay),
        format_size(payload)
    );
    context.describe_case(case);
    Ok(())
}

/// The row, and how far each cell's bounds are from it. A rate that the fleet cannot keep up has no cell.
fn map_row(scenario: &Scenario, scheme: Scheme, table: &Table, fleet: &FleetSpec) -> (Measurement, Vec<f64>) {
    let place = Place::new("maps").at("map", "fill").at("engine", table.engine).at("scheme", scheme);
    let place = place.at("skew", format_duration(fleet.skew));
    let (layout, sample) = (scenario.layout(), scenario.decision.sample);
    let least = if is_server(table.engine) { LEAST_SERVER_SAMPLE } else { 0 };
    let effort = Effort { rows: least.max(sample / 5), most_rows: sample };
    let (mut curve, mut own) = (Vec::new(), Err("the fleet cannot keep up this rate for that many rows"));
    let mut spreads = Vec::new();
    for rate in axis(RATES, fleet.rate) {
        if scheme.uses_layout() && fleet.ceiling(layout) < rate as f64 {
            continue;
        }
        let workload = Workload { scheme, layout, fleet: FleetSpec { rate, ..*fleet }, rows: ROWS };
        let estimate = match projection::predict(&workload, table, effort) {
            Ok(prediction) => prediction.figure(Quantity::LeafFill).estimate.ok(),
            Err(error) if error.is::<FleetError>() => None,
            Err(error) => return (place.failed(FILL, error), Vec::new()),
        };
        let Some(estimate) = estimate else { continue };
        let fill = (estimate.value * 1e3).round() / 1e3;
        curve.push([rate as f64, fill]);
        spreads.push((estimate.high - estimate.value).max(estimate.value - estimate.low));
        if rate == fleet.rate {
            own = Ok(fill);
        }
    }
    (place.figure(FILL, own).with_curve(curve), spreads)
}

fn sharding(context: &mut Context) -> anyhow::Result<()> {
    let place = Place::new("maps").at("map", "shards");
    let mut case = conditions::traffic(&place, context.scenario, scenario::Workload::Fleet);
    case.description = format!("{}; {SHARDS} shards", case.description);
    case.settings.insert("shards".to_owned(), SHARDS as f64);
    context.describe_case(case);
    for (scheme, name) in context.scheme_names().iter().enumerate() {
        let place = place.at("scheme", name);
        let shares = context.stream(scheme, scenario::Workload::Fleet).map(|stream| {
            let (stored, new) = stream.keys.split_at(stream.keys.len() / 2);
            let each = || new.iter().copied();
            [shards::by_range(stored, new, SHARDS), shards::by_modulo(each(), SHARDS), shards::by_hash(each(), SHARDS)]
        });
        interrupt::check()?;
        for (index, metric) in BUSIEST.into_iter().enumerate() {
            context.record(match &shares {
                Ok(shares) => place.figure(metric, shares[index].ok_or("there are too few rows")),
                Err(error) => place.failed(metric, error),
            });
        }
    }
    Ok(())
}
