//! How one tree grows beyond the sample.

use super::ranges::Ranges;
use super::{SampleWindow, StreamShape, steps};
use crate::model::index::{AnyTree, TreeSize, scatter};
use crate::model::pool::BufferPool;
use crate::model::prefetch::LANES;
use crate::model::snapshot::{TableSnapshot, TreeSnapshot};
use crate::model::traffic::Traffic;
use crate::support::interrupt;
use crate::trial::TreeKind;

#[derive(Clone)]
pub(super) struct Trend {
    /// Pairs of a row count and the leaves at that size, in rising order.
    pub curve: Vec<(f64, f64)>,
    /// The relative error in the number of leaves added after the sample.
    pub uncertainty: f64,
    /// How many existing pages change between two flushes. `None` where inserts are scattered over the whole tree.
    pub open_pages: Option<f64>,
    /// The pages by which that may be out, since the sample has only so many flushes.
    pub open_doubt: f64,
}

/// All that is needed to project one tree beyond the sample.
pub(super) struct Growth {
    /// The tree at the end of the sample.
    pub start: TreeSnapshot,
    pub trend: Trend,
    /// The mean traffic for one row, over the sample's second half.
    pub rate: Traffic,
    /// The leaf space in use, divided by the rows' own size. Page headers raise it, and rows held in branches lower it.
    pub room_ratio: f64,
    pub fanout: Fanout,
    pub ranges: Ranges,
}

impl Growth {
    /// The leaves in a table of `rows`. `bound` is -1 for the lower bound, 0 for the estimate and 1 for the upper.
    pub(super) fn leaves(&self, rows: f64, bound: f64) -> f64 {
        let after = self.trend.curve.partition_point(|&(at, _)| at < rows).min(self.trend.curve.len() - 1);
        let (rows_0, leaves_0) = after.checked_sub(1).map_or((0.0, 1.0), |before| self.trend.curve[before]);
        let (rows_1, leaves_1) = self.trend.curve[after];
        let leaves = leaves_0 + (leaves_1 - leaves_0) * (rows - rows_0) / (rows_1 - rows_0);
        let start = self.start.shape.leaves();
        // Only the leaves added after the sample are uncertain, so a short projection has narrow bounds.
        let added = (leaves - start).max(0.0);
        let error =
            if self.trend.open_pages.is_some() { added } else { (4.0 * added).min(leaves) } * self.trend.uncertainty;
        (leaves + bound * (error + added.sqrt().min(2.0))).max(start.min(leaves))
    }

    pub(super) fn start_rows(&self) -> f64 {
        self.trend.curve[0].0
    }

    pub(super) fn levels(&self, rows: f64, bound: f64) -> Vec<f64> {
        self.fanout.levels(self.leaves(rows, bound), bound)
    }
}

/// How many children a branch has: usually, at most, and on average for each bound.
#[derive(Clone, Copy)]
pub(super) struct Fanout {
    pub usual: f64,
    most: f64,
    fullest: f64,
    emptiest: f64,
    /// How often a branch may overflow for each one that is added, beyond what the sample shows.
    pub overflows: f64,
}

impl Fanout {
    pub(super) fn of(index: &dyn AnyTree, shape: &TreeSize, ranges: &Ranges) -> Self {
        let most = index.fanout() as f64;
        let usual = match shape.levels[..] {
            [leaves, parents, ..] if parents >= 8.0 => leaves / (parents - 0.5),
            _ => 0.7 * most,
        };
        let most = most.max(usual);
        if ranges.count() > 1.0 {
            // Ranges that grow in step split their branches in waves, so the sample's branches say little of later ones.
            let emptiest = (usual / 1.4).min(most / 2.5);
            // Sharing with two siblings takes a third of their free room, and no page is added until that is all gone.
            let overflows = if index.rebalances() { libm::log(most) / libm::log(1.5) } else { 1.0 };
            return Self { usual, most, fullest: most, emptiest, overflows };
        }
        Self { usual, most, fullest: most.min(usual * 1.4), emptiest: usual / 1.4, overflows: 1.0 }
    }

    /// The pages on each level, from the leaves up. The bounds take branches to be full, or about half full.
    pub(super) fn levels(self, leaves: f64, bound: f64) -> Vec<f64> {
        let fanout = match bound {
            ..0.0 => self.fullest,
            0.0 => self.usual,
            _ => self.emptiest,
        };
        let mut levels = vec![leaves];
        while let Some(&pages @ 1.5..) = levels.last() {
            levels.push(if pages <= self.most { 1.0 } else { (pages / fanout.max(2.0)).max(2.0) });
        }
        levels
    }
}

/// The bounds are always at least this share apart from the estimate, for drift too slow for the sample to show.
const LEAST_UNCERTAINTY: f64 = 0.005;
/// Student's t at 99.5% for the batches of a full window.
const STANDARD_ERRORS: f64 = 4.0;
/// Fewer batches give no estimate of their variance.
const LEAST_BATCHES: usize = 3;
/// The uncertainty that is assumed then.
const UNREPEATED_UNCERTAINTY: f64 = 0.04;
/// When rows grow beyond their size in the sample, this share of the resulting change in leaves is uncertain.
const RESIZE_UNCERTAINTY: f64 = 0.15;

/// A tree whose keys move on with time adds leaves at a steady rate, for as long as its rows keep their size.
pub(super) fn ordered(window: &SampleWindow, tree: usize, stream: &StreamShape) -> Trend {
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
    if last.trees[tree].kind == TreeKind::Primary {
        for cycle in stream.long_cycles(window.simulation.rows()) {
            // Each range has one partly filled leaf in the window, and leaves one or two behind when its cycle ends.
            let stranded = if cycle.rows < rows { 2.0 / (cycle.rows * slope) } else { 0.0 };
            uncertainty += cycle.ranges * (0.5 / added + stranded);
        }
        if batches.len() < LEAST_BATCHES {
            // One cycle may strand a leaf for each range where another does not, and the window has too few to tell.
            let seen = stream.cycles.iter().rfind(|cycle| cycle.rows <= last.rows / 2.0);
            uncertainty += seen.map_or(0.0, |cycle| 0.5 * cycle.ranges / added);
        }
    }

    let traffic = last.trees[tree].traffic - first.trees[tree].traffic;
    let flushes = (last.rows / flush_rows as f64).ceil() - (first.rows / flush_rows as f64).ceil();
    let open_pages = if flushes >= 2.0 { traffic.copies / flushes } else { traffic.changed_in_window };
    let open_doubt = 2.0 * (open_pages / flushes.max(1.0)).sqrt();
    Trend { curve, uncertainty: uncertainty.min(1.0), open_pages: Some(open_pages), open_doubt }
}

/// How far the sum of `batches` may be from its expectation.
fn spread(batches: &[f64]) -> f64 {
    let (count, sum) = (batches.len() as f64, batches.iter().sum::<f64>());
    if batches.len() < LEAST_BATCHES {
        return UNREPEATED_UNCERTAINTY * sum;
    }
    let variance = batches.iter().map(|batch| (batch - sum / count).powi(2)).sum::<f64>() / (count - 1.0);
    STANDARD_ERRORS * (variance * count).sqrt()
}

/// The relative sampling error is this divided by the square root of the number of leaves sampled.
const SAMPLING_UNCERTAINTY: f64 = 1.0;
/// At most this many leaves are kept, which bounds the work for each doubling of the table.
const ENOUGH_LEAVES: f64 = 5000.0;

/// A tree of uniformly random keys, whose fill rises and falls as its leaves split in waves.
///
/// What becomes of a leaf depends only on the keys that land in its own range. So a sample of the leaves can stand
/// for them all: drop half, insert random keys into the rest until their rows double, and repeat. Each doubling of the
/// table then costs the same, and the waves keep their phase and fade as they do in the whole tree.
///
/// Projects a tree whose keys lie in `0..span` to a table of `rows`.
pub(super) fn scattered(window: &SampleWindow, tree: usize, rows: f64, span: u128) -> anyhow::Result<Trend> {
    let index = window.index(tree);
    let (sample_rows, sample_leaves) = (window.last().rows, index.shape().leaves());
    let most_leaves = sample_leaves.min(ENOUGH_LEAVES);
    let mut curve = vec![(sample_rows, sample_leaves)];
    let mut pool = BufferPool::unbounded();
    let (mut sample, mut span) = index.thinned(span, 0, &mut pool);
    // Rows of the table for each row of the sample.
    let mut weight = sample_rows / sample.rows() as f64;
    let (mut thinnings, mut draws) = (0, 1 << 63);
    for step in steps(sample_rows, rows).windows(2) {
        interrupt::check()?;
        while sample.shape().leaves() > most_leaves.max(2.0) {
            thinnings += 1;
            let rows_before = sample.rows();
            (sample, span) = sample.thinned(span, thinnings, &mut pool);
            weight *= rows_before as f64 / sample.rows() as f64;
        }
        let mut new_rows = window.rows_around(step[0].midpoint(step[1]));
        let more = ((step[1] / weight).round() as u64).saturating_sub(sample.rows());
        let positions: Vec<u128> = (draws..draws + more).map(|draw| part_of(span, scatter(draw))).collect();
        draws += more;
        for positions in positions.chunks(LANES) {
            sample.prefetch(positions, &pool);
            for (&position, row) in positions.iter().zip(&mut new_rows) {
                sample.insert(position, row, &mut pool);
            }
        }
        curve.push((step[1], step[1] * sample.shape().leaves() / sample.rows() as f64));
    }
    let uncertainty = LEAST_UNCERTAINTY + SAMPLING_UNCERTAINTY / most_leaves.sqrt();
    Ok(Trend { curve, uncertainty, open_pages: None, open_doubt: 0.0 })
}

/// `span` × `fraction` ÷ 2⁶⁴.
fn part_of(span: u128, fraction: u64) -> u128 {
    (span >> 64) * u128::from(fraction) + ((u128::from(span as u64) * u128::from(fraction)) >> 64)
}
