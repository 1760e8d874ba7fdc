//! Measurements from the user's own engine, which take precedence over the model where their conditions match.

use std::collections::{BTreeMap, BTreeSet};

use super::brief::Brief;
use super::costs::{Costs, Figure};
use super::projection::{self, Effort, Workload};
use crate::generator::Scheme;
use crate::id::Layout;
use crate::model::{Estimate, Quantity, Table};
use crate::results::{Case, Kind, Measurement, Results, Source};
use crate::support::parallel;
use crate::support::units::{format_count, parse_duration};
use crate::support::wording::{Unit, list};
use crate::trial::fleet::FleetSpec;

/// Each with the metric of the writes experiment that measures it.
const TRAFFIC: [(Quantity, &str); 2] =
    [(Quantity::ReadsPerRow, "page_reads_per_row"), (Quantity::BytesPerRow, "bytes_per_row")];

/// One scheme's load into the real engine, with the keys and rows that the brief describes.
struct Load {
    scheme: Scheme,
    settings: BTreeMap<String, f64>,
    measurements: Vec<Measurement>,
    /// Measured leaves over modelled leaves.
    ratio: f64,
}

pub(super) struct Evidence {
    /// The brief that the loads match.
    brief: Brief,
    loads: Vec<Load>,
    pub notes: Vec<String>,
}

/// The settings that shape the tree at any size, each with its name in words.
fn stream(brief: &Brief) -> [(&'static str, &'static str, f64); 5] {
    let fleet = &brief.fleet;
    [
        ("writers", "writers", fleet.writers as f64),
        ("rate_per_second", "rate", fleet.rate as f64),
        ("skew_ms", "skew in ms", fleet.skew.as_secs_f64() * 1e3),
        ("delay_ms", "delay in ms", fleet.delay.as_secs_f64() * 1e3),
        ("payload_bytes", "payload in bytes", brief.payload as f64),
    ]
}

fn equal(settings: &BTreeMap<String, f64>, name: &str, wanted: f64) -> bool {
    settings.get(name).is_some_and(|had| (had - wanted).abs() <= wanted * 1e-9)
}

fn differences(case: &Case, brief: &Brief) -> Vec<String> {
    let differing = stream(brief).into_iter().filter(|&(name, _, wanted)| !equal(&case.settings, name, wanted));
    let words = differing.map(|(name, words, wanted)| {
        let had = case.settings.get(name).map_or_else(|| "not recorded".to_owned(), |&had| Unit::Number.full(had));
        format!("{words} ({had}, not {})", Unit::Number.full(wanted))
    });
    words.collect()
}

fn layout_of(results: &Results) -> Option<Layout> {
    let spelt = &results.scenario["snowflake"];
    let layout: Layout = spelt["layout"].as_str()?.parse().ok()?;
    let layout = layout.with_tick(parse_duration(spelt["tick"].as_str()?).ok()?).ok()?;
    layout.with_epoch_unix_ms(spelt["epoch"].as_i64()?).ok()
}

impl Evidence {
    pub(super) fn new(brief: &Brief, results: Option<&Results>) -> anyhow::Result<Self> {
        let mut evidence = Self { brief: brief.clone(), loads: Vec::new(), notes: Vec::new() };
        let engine = brief.decision.engine;
        let Some(results) = results else {
            evidence.notes.push("No saved results were given (--results), so no cost here is measured.".to_owned());
            return Ok(evidence);
        };
        let prefix = format!("writes/{engine}/");
        let cases: Vec<&Case> = results.cases.iter().filter(|case| case.id.starts_with(&prefix)).collect();
        let Some(nearest) = cases.iter().map(|case| differences(case, brief)).min_by_key(Vec::len) else {
            evidence
                .notes
                .push(format!("The results hold no load into {}, so no cost here is measured.", engine.title()));
            return Ok(evidence);
        };
        if !nearest.is_empty() {
            let (engine, differences) = (engine.title(), list(nearest));
            evidence.notes.push(format!("The results for {engine} were not used: they differ in {differences}."));
            return Ok(evidence);
        }
        let matching = cases.into_iter().filter(|case| differences(case, brief).is_empty()).collect::<Vec<_>>();
        let loads = parallel::map(&brief.schemes, |&scheme| Load::find(scheme, brief, results, &matching))?;
        evidence.loads = loads.into_iter().flatten().collect();
        evidence.notes = brief.schemes.iter().map(|&scheme| evidence.note(scheme)).collect();
        Ok(evidence)
    }

    fn note(&self, scheme: Scheme) -> String {
        let (brief, title) = (&self.brief, scheme.title());
        let Some(load) = self.load(scheme, brief) else {
            let layout = if scheme.uses_layout() { " in this layout" } else { "" };
            return format!("The results hold no load of {title}{layout}, so none of its costs is measured.");
        };
        let rows = format_count(load.settings["rows"] as u64);
        if !load.is_whole(brief) {
            return format!(
                "{title} was measured at {rows} rows, with {:.3} times the model's leaves, and its sizes here are \
                 scaled by that. Cache misses and bytes written at that size do not carry over, so they are the model's.",
                load.ratio
            );
        }
        let traffic = if load.has_same_traffic(brief) {
            "and so are cache misses and bytes written, where the engine counts them"
        } else {
            "but the cache, commit size, checkpoints or indexes differ, so cache misses and bytes written are the model's"
        };
        let used = load
            .measurements
            .iter()
            .filter(|it| load.has_same_traffic(brief) && TRAFFIC.iter().any(|(_, metric)| it.metric == *metric));
        let flags: BTreeSet<&String> = used.flat_map(|measurement| &measurement.flags).collect();
        let flags =
            if flags.is_empty() { String::new() } else { format!(" Those counts are flagged {}.", list(flags)) };
        format!("{title} was loaded with all {rows} rows. Its leaves are measured, {traffic}.{flags}")
    }

    fn load(&self, scheme: Scheme, brief: &Brief) -> Option<&Load> {
        let own = &self.brief;
        let same = (own.decision.engine, own.fleet, own.payload) == (brief.decision.engine, brief.fleet, brief.payload);
        let same = same && (!scheme.uses_layout() || own.layout == brief.layout);
        self.loads.iter().find(|load| same && load.scheme == scheme)
    }

    pub(super) fn correct(&self, scheme: Scheme, brief: &Brief, costs: &mut Costs) {
        let Some(load) = self.load(scheme, brief) else { return };
        let modelled_index = costs.get(Quantity::IndexBytes).estimate;
        let scaled = [
            (Quantity::LeafPages, load.ratio),
            (Quantity::IndexBytes, load.ratio),
            (Quantity::LeafFill, 1.0 / load.ratio),
        ];
        for (quantity, factor) in scaled {
            let figure = costs.get_mut(quantity);
            let scale =
                |value: f64| if quantity.is_count() { (value * factor).round() } else { (value * factor).min(1.0) };
            figure.estimate = figure.estimate.map(|estimate| each(estimate, scale));
            figure.source = Source::Projected;
            if load.is_whole(brief) {
                load.replace(figure, quantity.name(), |measurement| measurement.value);
            }
        }
        let index = *costs.get(Quantity::IndexBytes);
        let total = costs.get_mut(Quantity::TotalBytes);
        if let (Ok(before), Ok(after), Ok(whole)) = (modelled_index, index.estimate, total.estimate) {
            // A heap and any secondary indexes stay as the model has them.
            let shifted = Figure { estimate: Ok(each(whole, |value| value + after.value - before.value)), ..*total };
            *total = if whole == before { index } else { shifted };
        }
        if load.is_whole(brief) && load.has_same_traffic(brief) {
            for (quantity, metric) in TRAFFIC {
                load.replace(costs.get_mut(quantity), metric, at_end);
            }
        }
    }
}

/// The rate in the last stretch of a load. A count that wobbles comes in bursts, so it takes the later half's mean.
fn at_end(measurement: &Measurement) -> Option<f64> {
    let curve = &measurement.curve;
    let late = &curve[if measurement.kind == Kind::Exact { curve.len().checked_sub(1)? } else { curve.len() / 2 }..];
    measurement.value.filter(|_| !late.is_empty())?;
    Some(late.iter().map(|point| point[1]).sum::<f64>() / late.len() as f64)
}

fn each(estimate: Estimate, change: impl Fn(f64) -> f64) -> Estimate {
    Estimate { value: change(estimate.value), low: change(estimate.low), high: change(estimate.high) }
}

impl Load {
    /// Of the cases that match, one with the brief's cache is preferred.
    fn find(scheme: Scheme, brief: &Brief, results: &Results, cases: &[&Case]) -> anyhow::Result<Option<Self>> {
        if scheme.uses_layout() && layout_of(results).as_ref() != Some(&brief.layout) {
            return Ok(None);
        }
        let found = cases.iter().filter_map(|case| {
            let prefix = format!("{}/{scheme}/", case.id);
            let measurements: Vec<Measurement> =
                results.measurements.iter().filter(|it| it.id.starts_with(&prefix)).cloned().collect();
            let leaves = measurements.iter().find(|it| it.metric == Quantity::LeafPages.name())?.value?;
            let rows = *case.settings.get("rows")?;
            (leaves >= 1.0 && rows >= 1.0).then(|| (case.settings.clone(), measurements, leaves, rows as u64))
        });
        let cache = brief.table().cache_bytes as f64;
        let Some((settings, measurements, leaves, rows)) = found.max_by_key(|it| equal(&it.0, "cache_bytes", cache))
        else {
            return Ok(None);
        };
        let workload =
            Workload { rows, fleet: FleetSpec { seed: results.seed, ..brief.fleet }, ..brief.workload(scheme) };
        let modelled = projection::predict(&workload, &Table { indexes: 0, ..brief.table() }, Effort::THOROUGH)?;
        Ok(modelled.value(Quantity::LeafPages).map(|modelled| Self {
            scheme,
            settings,
            measurements,
            ratio: leaves / modelled,
        }))
    }

    fn is_whole(&self, brief: &Brief) -> bool {
        equal(&self.settings, "rows", brief.decision.rows as f64)
    }

    fn has_same_traffic(&self, brief: &Brief) -> bool {
        let (table, same) = (brief.table(), |name, wanted: u64| equal(&self.settings, name, wanted as f64));
        // A server that was left to its own checkpoints has none recorded, and so matches no interval.
        let checkpoints = !table.engine.has_checkpoints() || same("checkpoint_rows", table.checkpoint_rows);
        table.indexes == 0
            && same("cache_bytes", table.cache_bytes)
            && same("batch_rows", table.batch_rows)
            && checkpoints
    }

    fn replace(&self, figure: &mut Figure, metric: &str, read: impl Fn(&Measurement) -> Option<f64>) {
        let Some(measurement) = self.measurements.iter().find(|measurement| measurement.metric == metric) else {
            return;
        };
        if let Some(value) = read(measurement) {
            let estimate = Ok(Estimate { value, low: value, high: value });
            *figure = Figure { estimate, source: Source::Measured, kind: measurement.kind, validated: true };
        }
    }
}
