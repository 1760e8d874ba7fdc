//! How one tree grows beyond the sample.

use crate::model::index::{AnyTree, TreeSize};
use crate::model::snapshot::TreeSnapshot;
use crate::model::traffic::Traffic;

#[derive(Clone)]
pub(super) struct Trend {
    /// Pairs of a row count and the leaves at that size, in rising order.
    pub curve: Vec<(f64, f64)>,
    /// The relative error in the number of leaves added after the sample.
    pub uncertainty: f64,
    /// How many existing pages change between two flushes. `None` where inserts are scattered over the whole tree.
    pub open_pages: Option<f64>,
    /// Ranges of keys that are written at once, each of which comes to have its own branches.
    pub ranges: f64,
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

    pub(super) fn levels(&self, rows: f64, bound: f64) -> Vec<f64> {
        self.fanout.levels(self.leaves(rows, bound), bound)
    }
}

/// How many children a branch has: usually, and at most.
#[derive(Clone, Copy)]
pub(super) struct Fanout {
    pub usual: f64,
    most: f64,
}

impl Fanout {
    pub(super) fn of(index: &dyn AnyTree, shape: &TreeSize) -> Self {
        let most = index.fanout() as f64;
        let usual = match shape.levels[..] {
            [leaves, parents, ..] if parents >= 8.0 => leaves / (parents - 0.5),
            _ => 0.7 * most,
        };
        Self { usual, most: most.max(usual) }
    }

    /// The pages on each level, from the leaves up. The bounds take branches to be full, or about half full.
    pub(super) fn levels(self, leaves: f64, bound: f64) -> Vec<f64> {
        let fanout = match bound {
            ..0.0 => self.most.min(self.usual * 1.4),
            0.0 => self.usual,
            _ => self.usual / 1.4,
        };
        let mut levels = vec![leaves];
        while let Some(&pages @ 1.5..) = levels.last() {
            levels.push(if pages <= self.most { 1.0 } else { (pages / fanout.max(2.0)).max(2.0) });
        }
        levels
    }
}
