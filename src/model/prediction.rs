//! The model's answer: observations with their bounds, and what a reader should know of them.

use super::snapshot::{TableSnapshot, TreeSnapshot};
use super::{ModelledTable, validation};

use crate::trial::{
    Estimate, Kind, Metric, Observation, Observations, Observed, Scope, Source, TreeFigures, Unavailable, Validation,
};

/// A rate below one page in a million rows is an artefact of the projection's formulas, and is given as zero.
const LEAST_RATE: f64 = 1e-6;

const INDEXES_NOTE: &str =
    "Each secondary index is taken to be on an 8-byte column of the payload, with random values.";

/// What is predicted of each tree. Their totals leave out the secondary indexes, as a real engine's do.
pub(super) const OF_TREES: [Metric; 5] =
    [Metric::LeafPages, Metric::LeafSplits, Metric::LeafFill, Metric::Height, Metric::IndexBytes];
const SIZES: [Metric; 2] = [Metric::SecondaryIndexBytes, Metric::TotalBytes];
/// The figures for cache, log and writes. Unlike the sizes of the trees, they include the secondary indexes.
const TRAFFIC: [Metric; 10] = [
    Metric::BytesWritten,
    Metric::LogBytes,
    Metric::PageReads,
    Metric::FullPageImages,
    Metric::FinalPagesTouched,
    Metric::FinalBytesPerRow,
    Metric::FinalLogBytesPerRow,
    Metric::FinalReadsPerRow,
    Metric::FinalImagesPerRow,
    Metric::OutgrowsCacheAt,
];

/// Everything that is predicted of a whole table.
pub(super) fn metrics() -> impl Iterator<Item = Metric> {
    OF_TREES.into_iter().chain(SIZES).chain(TRAFFIC)
}

/// Whether a figure depends on which pages the cache keeps.
pub(crate) fn follows_cache(metric: Metric) -> bool {
    matches!(metric, Metric::PageReads | Metric::FinalReadsPerRow | Metric::BytesWritten | Metric::FinalBytesPerRow)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Prediction {
    /// Their bounds are where simulating every key would put them. The model's own error comes on top.
    pub observations: Observations,
    /// How many of the rows were inserted one by one.
    pub simulated_rows: u64,
    /// Sentences that a reader needs beside the figures.
    pub notes: Vec<String>,
    /// Whether cache misses are so far from the real engine's that schemes must not be ranked by them.
    pub misses_mislead: bool,
    /// The log of one more row at the final size. Zero in an engine without a log.
    pub final_log_bytes: f64,
}

impl Prediction {
    /// The first snapshot gives the estimates, and any others give their bounds.
    pub(super) fn new(table: &ModelledTable, simulated_rows: u64, snapshots: &[TableSnapshot]) -> Self {
        let rows = snapshots[0].rows.round() as u64;
        let source = if simulated_rows < rows { Source::Projected } else { Source::Modelled };
        let spills = snapshots.iter().any(|snapshot| snapshot.outgrown_at.is_some());
        let inputs = validation::Inputs::of_table(table, rows);
        let weakness = |metric| (table.model.weakness)(table, metric, spills);
        let observe = |metric, is_secondary: bool, value: &dyn Fn(&TableSnapshot) -> Observed<f64>| {
            let estimate = estimate(metric, snapshots.iter().map(value).collect());
            let is_untested = is_secondary || weakness(metric).is_some();
            let validation = if is_untested { Validation::None } else { inputs.of_figure(metric) };
            (metric, Observation { estimate, source, kind: Kind::Exact, scope: Scope::Table, validation })
        };

        let total = metrics().map(|metric| observe(metric, false, &|it| it.value(table, metric)));
        let trees = snapshots[0].trees.iter().enumerate().map(|(number, &TreeSnapshot { kind, .. })| {
            let figures = OF_TREES.map(|metric| {
                observe(metric, kind.is_secondary(), &|it| TreeSnapshot::value(&[&it.trees[number]], table, metric))
            });
            TreeFigures { table: 0, kind, figures: figures.into_iter().collect() }
        });
        let mut notes: Vec<String> = inputs.note().into_iter().collect();
        notes.extend((table.indexes() > 0).then(|| INDEXES_NOTE.to_owned()));
        for note in metrics().filter_map(weakness).map(|weakness| weakness.note.to_owned()) {
            notes.extend((!notes.contains(&note)).then_some(note));
        }
        let misses_mislead = weakness(Metric::FinalReadsPerRow).is_some_and(|weakness| weakness.misleads);
        let observations = Observations { rows, total: total.collect(), trees: trees.collect() };
        let final_log_bytes = (table.model.log_bytes)(table, &snapshots[0].end).unwrap_or(0.0);
        Self { observations, simulated_rows, notes, misses_mislead, final_log_bytes }
    }

    /// Takes away every figure that depends on the cache or on checkpoints.
    pub(super) fn withhold_traffic(&mut self, reason: &'static str) {
        for metric in TRAFFIC {
            let figure = self.figure(metric);
            if figure.estimate.is_ok() || metric == Metric::OutgrowsCacheAt {
                let withheld = Observation { estimate: Err(Unavailable::because(reason)), ..*figure };
                self.observations.total.set(metric, withheld);
            }
        }
    }

    pub(crate) fn figure(&self, metric: Metric) -> &Observation {
        self.observations.total.get(metric)
    }

    pub(crate) fn value(&self, metric: Metric) -> Option<f64> {
        self.figure(metric).value().ok()
    }

    /// Whether every row was modelled, or most were projected.
    pub(crate) fn source(&self) -> Source {
        if self.simulated_rows < self.observations.rows { Source::Projected } else { Source::Modelled }
    }
}

/// The first of `values` is the estimate, and the least and the greatest are its bounds.
pub(super) fn estimate(metric: Metric, values: Vec<Observed<f64>>) -> Observed<Estimate> {
    let round = |value: f64| match value {
        _ if metric.is_count() => value.round(),
        ..LEAST_RATE => 0.0,
        _ => value,
    };
    let likeliest = Estimate::exactly(round(values[0].clone()?));
    let values = values.into_iter().flatten().map(round);
    let widen = |range: Estimate, value| Estimate { low: range.low.min(value), high: range.high.max(value), ..range };
    Ok(values.fold(likeliest, widen))
}
