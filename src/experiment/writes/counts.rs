//! One load's page and byte counts, as measurements.

use crate::engine::{Engine, LoadOutcome, Point};
use crate::results::{Measurement, MeasurementPath};
use crate::trial::{Metric, TreeKind};

const SIZES: [Metric; 4] = [Metric::LeafPages, Metric::LeafSplits, Metric::LeafFill, Metric::IndexBytes];
const SERVER_SIZES: [Metric; 2] = [Metric::Fragmentation, Metric::TableBytes];

/// `walked` is the same load with its tree walked at every point.
pub(super) fn measurements(
    path: &MeasurementPath,
    engine: Engine,
    outcome: &anyhow::Result<LoadOutcome>,
    walked: Option<&LoadOutcome>,
) -> Vec<Measurement> {
    let outcome = match outcome {
        Ok(outcome) => outcome,
        Err(error) => {
            let sizes = SIZES.into_iter().map(|metric| path.failed(metric, error));
            let counts = [Metric::DiskBytes, Metric::BytesPerRow].map(|metric| path.failed(metric, error));
            return sizes.chain(counts.map(|it| it.exact_if(engine.facts().is_repeatable))).collect();
        }
    };
    let end = outcome.end();
    let with_curve = |metric, points: &[Point]| {
        let curve = curve(points, |point| point.observations.total.value(metric).ok());
        Some(path.observed(metric, end.total.find(metric)?).with_curve(curve))
    };
    let same_tree = walked.filter(|walked| walked.end().trees == end.trees).map_or(&[][..], LoadOutcome::points);
    let sizes = SIZES.into_iter().chain(SERVER_SIZES);
    let mut found: Vec<Measurement> = sizes.filter_map(|metric| with_curve(metric, same_tree)).collect();
    // Where the rows have a tree of their own, the figures above cover both trees, and these the key's index alone.
    if let Some(index) = end.tree(TreeKind::Heap).and(end.tree(TreeKind::Primary)) {
        found.push(path.observed(Metric::KeyIndexLeafPages, index.get(Metric::LeafPages)));
        found.push(path.observed(Metric::KeyIndexLeafFill, index.get(Metric::LeafFill)));
    }
    found.extend(with_curve(Metric::DiskBytes, outcome.points()));
    for (counter, per_row) in Metric::COUNTERS {
        let Some(total) = end.total.find(counter) else { continue };
        let mut before = 0.0;
        let stretches = curve(outcome.points(), |point| {
            let total = point.observations.total.value(counter).ok()?;
            Some((total - std::mem::replace(&mut before, total)) / point.stretch.rows as f64)
        });
        found.push(path.observed(per_row, &total.map(|total| total / end.rows as f64)).with_curve(stretches));
    }
    found
}

fn curve(points: &[Point], mut figure: impl FnMut(&Point) -> Option<f64>) -> Vec<[f64; 2]> {
    points.iter().filter_map(|point| Some([point.observations.rows as f64, figure(point)?])).collect()
}
