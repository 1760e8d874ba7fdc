//! A tree whose keys move on with time adds leaves at a steady rate, for as long as its rows keep their size.

use super::growth::Trend;
use super::{SampleWindow, StreamShape, steps};
use crate::model::snapshot::TableSnapshot;
use crate::trial::TreeKind;

/// The bounds are always at least this share apart from the estimate, for drift too slow for the sample to show.
const LEAST_UNCERTAINTY: f64 = 0.005;
/// Student's t at 99.5% for the batches of a full window.
const STANDARD_ERRORS: f64 = 4.0;
/// The uncertainty assumed when the window holds fewer than three batches, too few to estimate a variance from.
const UNREPEATED_UNCERTAINTY: f64 = 0.04;
/// When rows grow beyond their size in the sample, this share of the resulting change in leaves is uncertain.
const RESIZE_UNCERTAINTY: f64 = 0.15;

pub(super) fn grow(window: &SampleWindow, tree: usize, stream: &StreamShape) -> Trend {
    let (index, flush_rows) = (window.index(tree), window.simulation.table.flush_rows());
    let leaves = |snapshot: &TableSnapshot| snapshot.trees[tree].shape.leaves();
    let (first, last) = (window.first(), window.last());
    let added = (leaves(last) - leaves(first)).max(1.0);
    let slope = added / window.rows();

    // SQLite's integers grow with their value, and fewer then fit in a leaf.
    let leaf_share = |row| 1.0 / index.cost(row).per_leaf;
    let sampled_share = window.mean(leaf_share);
    let rows = stream.rows as f64 / stream.scale;
    let mut curve = vec![(last.rows, leaves(last))];
    let mut total = leaves(last);
    for step in steps(last.rows, rows).windows(2) {
        total += (step[1] - step[0]) * slope * leaf_share(window.row(step[0].midpoint(step[1]))) / sampled_share;
        curve.push((step[1], total));
    }
    let resized = (leaf_share(window.row(rows)) / sampled_share - 1.0).abs();

    let batches: Vec<f64> = window.snapshots.windows(2).map(|pair| leaves(&pair[1]) - leaves(&pair[0])).collect();
    let mut uncertainty = LEAST_UNCERTAINTY + 1.0 / added + RESIZE_UNCERTAINTY * resized + spread(&batches) / added;
    let mut ranges = 1.0;
    if last.trees[tree].kind == TreeKind::Primary {
        for cycle in stream.cycles.iter().filter(|cycle| cycle.rows > last.rows / 2.0) {
            // Each range has one partly filled leaf in the window, and leaves one or two behind when its cycle ends.
            let stranded = if cycle.rows < rows { 2.0 / (cycle.rows * slope) } else { 0.0 };
            ranges *= cycle.ranges;
            uncertainty += cycle.ranges * (0.5 / added + stranded);
        }
    }

    let traffic = last.trees[tree].traffic - first.trees[tree].traffic;
    let flushes = (last.rows / flush_rows as f64).ceil() - (first.rows / flush_rows as f64).ceil();
    let open_pages = if flushes >= 2.0 { traffic.copies / flushes } else { traffic.changed_in_window };
    Trend { curve, uncertainty: uncertainty.min(1.0), open_pages: Some(open_pages), ranges }
}

/// How far the sum of `batches` may be from its expectation.
fn spread(batches: &[f64]) -> f64 {
    let (count, sum) = (batches.len() as f64, batches.iter().sum::<f64>());
    if batches.len() < 3 {
        return UNREPEATED_UNCERTAINTY * sum;
    }
    let variance = batches.iter().map(|batch| (batch - sum / count).powi(2)).sum::<f64>() / (count - 1.0);
    STANDARD_ERRORS * (variance * count).sqrt()
}
