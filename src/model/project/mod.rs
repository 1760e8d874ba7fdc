//! Projects a table to any size from a simulation of its first rows, one tree at a time.

mod cache;
mod growth;
mod window;

use self::cache::CacheProjection;
use self::growth::{Fanout, Growth};
use self::window::SampleWindow;
use super::simulation::OUTGROWN_READS_PER_ROW;
use super::snapshot::{InsertWork, TableSnapshot};
use super::traffic::Traffic;
use super::{ModelledTable, Prediction, Simulation};
use crate::trial::TreeKind;

/// The fewest rows that are simulated. They fill a few dozen leaves in any engine.
const MIN_SAMPLE_ROWS: u64 = 20_000;
/// Writes are not spread evenly between flushes. The total may be out by this share of one interval's.
const UNWRITTEN_UNCERTAINTY: f64 = 0.3;
const STEPS_PER_DOUBLING: f64 = 16.0;

/// A period after which every writer moves to a new range of keys.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cycle {
    /// The period's length. It is infinite where writers never change their ranges.
    pub rows: f64,
    /// How many ranges are written at once.
    pub ranges: f64,
}

/// What is known of a whole stream of keys, of which only the first are simulated.
#[derive(Clone, Debug)]
pub(crate) struct StreamShape {
    pub rows: u64,
    /// How many of the rows are simulated one by one.
    pub sample_rows: u64,
    /// Random keys are spread evenly from zero up to this position. `None` is for keys that rise with time.
    pub random_span: Option<u128>,
    pub cycles: Vec<Cycle>,
    /// A share by which to widen the bounds, for what the sample cannot show.
    pub uncertainty: f64,
    /// How many rows of the real table each row stands for, where the stream is a scale model of it. Otherwise 1.
    pub scale: f64,
}

/// Sizes from `from` to `to`, both included, evenly spaced on a logarithmic scale.
fn steps(from: f64, to: f64) -> Vec<f64> {
    let count = (libm::log2(to / from) * STEPS_PER_DOUBLING).ceil().max(1.0);
    let inner = (0..count as u64).map(|step| from * libm::pow(to / from, step as f64 / count));
    inner.chain([to]).collect()
}

/// Predicts a table of `stream.rows` rows from the start of their `keys`.
pub(super) fn project(
    table: &ModelledTable,
    keys: impl Iterator<Item = anyhow::Result<u128>>,
    stream: &StreamShape,
) -> anyhow::Result<Prediction> {
    let rows = stream.rows as f64 / stream.scale;
    let sample_rows = stream.sample_rows.max(MIN_SAMPLE_ROWS);
    if stream.rows <= sample_rows {
        let mut simulation = Simulation::of_table(table);
        simulation.extend(keys.take(stream.rows as usize))?;
        return Ok(simulation.prediction());
    }
    let sample_rows = sample_rows.min(rows as u64);
    let mut scaled = table.clone();
    let settings = &mut scaled.trial.settings;
    for amount in [&mut settings.cache_bytes, &mut settings.batch_rows, &mut settings.checkpoint_rows] {
        *amount = (*amount as f64 / stream.scale).ceil() as u64;
    }
    let window = SampleWindow::simulate(&scaled, keys, stream, sample_rows)?;

    let mut growths: Vec<Growth> = Vec::new();
    for (tree, start) in window.last().trees.iter().cloned().enumerate() {
        let trend = match (start.kind, growths.last(), stream.random_span) {
            // Every secondary index is on random values, so each grows as the one before it does.
            (TreeKind::Secondary(1..), Some(previous), _) => previous.trend.clone(),
            (TreeKind::Secondary(_), ..) => growth::scattered(&window, tree, rows, u128::MAX)?,
            (TreeKind::Primary, _, Some(span)) => growth::scattered(&window, tree, rows, span)?,
            _ => growth::ordered(&window, tree, stream),
        };
        let fanout = Fanout::of(window.index(tree), &start.shape);
        growths.push(Growth { start, trend, rate: window.rate(tree), room_ratio: window.room_ratio(tree), fanout });
    }
    // The estimate, then the lower bound, then the upper bound.
    let snapshots = [0.0, -1.0, 1.0].map(|bound| {
        let cache = CacheProjection { table: &scaled, growths: &growths, bound };
        let mut snapshot = snapshot_at(rows, &window, &cache).scaled_up(stream.scale);
        if stream.uncertainty > 0.0 {
            widen_bounds(&mut snapshot, stream, bound);
        }
        for (tree, growth) in snapshot.trees.iter_mut().zip(&growths) {
            tree.shape.levels = growth.fanout.levels(tree.shape.leaves(), bound);
        }
        snapshot
    });
    let mut prediction = Prediction::new(table, sample_rows, &snapshots);
    if stream.scale > 1.0 && table.indexes() > 0 {
        // In a scale model, the secondary indexes' branches take too large a share of the smaller cache.
        prediction.withhold_traffic("secondary indexes do not scale down with keys this late; use a larger sample");
    }
    Ok(prediction)
}

/// Widens a bound by [`StreamShape::uncertainty`], which applies to the simulated rows as well as the projected ones.
fn widen_bounds(snapshot: &mut TableSnapshot, stream: &StreamShape, bound: f64) {
    let factor = 1.0 + bound * stream.uncertainty;
    // Traffic, and the row at which the cache is outgrown, scale less reliably than sizes, so they are widened more.
    let wide = libm::pow(1.0 + 3.0 * stream.uncertainty, bound);
    for tree in &mut snapshot.trees {
        tree.shape.levels[0] *= factor;
        tree.traffic = tree.traffic * wide;
    }
    let end = &mut snapshot.end.traffic;
    *end = *end * wide;
    if bound > 0.0 {
        end.touched = (end.touched * stream.scale).min(end.touched + snapshot.trees.len() as f64);
    }
    snapshot.outgrown_at = snapshot.outgrown_at.map(|rows| (rows / wide).min(snapshot.rows));
}

/// The table at `rows`, adding up its traffic on the way there.
fn snapshot_at(rows: f64, window: &SampleWindow, cache: &CacheProjection) -> TableSnapshot {
    let CacheProjection { table, growths, bound } = *cache;
    let start = window.last();
    let mut trees = start.trees.clone();
    let mut outgrown_at = start.outgrown_at;
    let costs = |rows| window.simulation.trees.iter().map(move |simulated| simulated.index.cost(window.row(rows)));
    let rates = |rows| cache.rates(rows, costs(rows).map(|cost| cost.overflow_pages as f64).sum());
    for step in steps(start.rows, rows).windows(2) {
        let (middle, added) = (step[0].midpoint(step[1]), step[1] - step[0]);
        let rates = rates(middle);
        if rates.iter().map(|rate| rate.reads).sum::<f64>() >= OUTGROWN_READS_PER_ROW {
            // Misses rise slowly from zero, so the row at which they pass the threshold is known only to a quarter.
            outgrown_at.get_or_insert((middle * (1.0 - 0.25 * bound)).clamp(start.rows, rows));
        }
        for ((tree, growth), (rate, cost)) in trees.iter_mut().zip(growths).zip(rates.into_iter().zip(costs(middle))) {
            tree.traffic = tree.traffic + rate * added;
            tree.shape.overflow_pages += cost.overflow_pages as f64 * added;
            tree.shape.reserved_pages += rate.reserved * added;
            tree.shape.room_used += cost.room * added * growth.room_ratio;
        }
    }
    for (tree, growth) in trees.iter_mut().zip(growths) {
        tree.shape.levels = growth.levels(rows, bound);
        tree.traffic.copies = growth.start.traffic.copies + cache.copies(growth, start.rows, rows);
    }
    let mut last: Traffic = rates(rows).into_iter().sum();
    let flush_rows = table.flush_rows() as f64;
    if bound < 0.0 && flush_rows < rows {
        // A simulation's last rates are those of a whole interval between flushes, over which the table has grown.
        let earlier: Traffic = rates((rows - flush_rows).max(start.rows)).into_iter().sum();
        (last.writes, last.copies) = (last.writes.min(earlier.writes), last.copies.min(earlier.copies));
    }
    let unwritten = unwritten(table, rows, last.writes, bound);
    let end = InsertWork::per_row(table, &trees, rows, last);
    TableSnapshot { rows, trees, end, unwritten, outgrown_at }
}

/// The pages that are dirty at the end: those changed since the last flush, as far as the cache holds them.
fn unwritten(table: &ModelledTable, rows: f64, writes_per_row: f64, bound: f64) -> f64 {
    let flush_rows = table.flush_rows() as f64;
    let per_row = writes_per_row + (table.model.transient_pages)(table);
    let dirtied_by = |rows: f64| (per_row * rows).min(table.cache_pages() as f64);
    dirtied_by(rows % flush_rows) - bound * UNWRITTEN_UNCERTAINTY * dirtied_by(flush_rows.min(rows))
}
