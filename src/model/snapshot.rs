//! A table at one size, simulated or projected, and the figures that follow from it.

use super::ModelledTable;
use super::index::TreeSize;
use super::traffic::{TOUCH_ROWS, Traffic};
use crate::trial::{EngineSettings, Metric, Observed, TreeKind, Unavailable};

pub(super) const NO_IMAGES: Unavailable = Unavailable::because("only PostgreSQL logs full-page images");
pub(crate) const TOO_SHORT: Unavailable =
    Unavailable::because("the rows do not cover a whole interval after a checkpoint");
pub(super) const NOT_OUTGROWN: Unavailable =
    Unavailable::because("the pages being written still fit in the cache at this size");

/// One tree's size, and the traffic of all its inserts so far.
#[derive(Clone, Debug)]
pub(crate) struct TreeSnapshot {
    pub kind: TreeKind,
    pub shape: TreeSize,
    pub traffic: Traffic,
}

impl TreeSnapshot {
    /// One of the size metrics, for these trees together.
    pub(super) fn value(trees: &[&Self], table: &ModelledTable, metric: Metric) -> Observed<f64> {
        let each = || trees.iter().copied();
        match metric {
            Metric::LeafPages => Ok(leaves(each())),
            Metric::LeafSplits => Ok(each().map(|tree| tree.shape.leaves() - 1.0).sum()),
            Metric::LeafFill => Ok(fill(&each())),
            Metric::Height => Ok(each().map(|tree| tree.shape.levels.len()).max().unwrap_or(1) as f64),
            Metric::IndexBytes => bytes_of(table, allocated_pages(table, each())),
            _ => Err(Unavailable::because("the model has no such figure")),
        }
    }
}

/// `value`, unless the engine has no pages of a fixed size to count.
fn of_pages(table: &ModelledTable, value: f64) -> Observed<f64> {
    table.model.eviction.map(|_| value).map_err(Unavailable::because)
}

fn bytes_of(table: &ModelledTable, pages: f64) -> Observed<f64> {
    of_pages(table, pages * table.model.page_bytes as f64)
}

/// What some inserts did in all the trees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InsertWork {
    pub rows: f64,
    pub commits: f64,
    /// Checkpoints, not counting one after the last row. Each puts an image of the heap's last page in the log.
    pub checkpoints: f64,
    /// Pages that are still dirty in the cache.
    pub unwritten: f64,
    /// Leaves added.
    pub leaves: f64,
    pub fill: f64,
    pub traffic: Traffic,
}

impl InsertWork {
    /// The work of one more row in a table of `rows`, given that row's `traffic`.
    pub(crate) fn per_row(table: &ModelledTable, trees: &[TreeSnapshot], rows: f64, traffic: Traffic) -> Self {
        let EngineSettings { batch_rows, checkpoint_rows, .. } = *table.settings();
        let commits = 1.0 / rows.min(batch_rows as f64);
        let checkpoints = if checkpoint_rows == 0 { 0.0 } else { 1.0 / checkpoint_rows as f64 };
        let (leaves, fill) = (leaves(trees.iter()) / rows, fill(&trees.iter()));
        Self { rows: 1.0, commits, checkpoints, unwritten: 0.0, leaves, fill, traffic }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct TableSnapshot {
    pub rows: f64,
    pub trees: Vec<TreeSnapshot>,
    /// The cost of one more row at this size.
    pub end: InsertWork,
    /// Pages that are still dirty in the cache.
    pub unwritten: f64,
    /// The row count at which inserts started to miss the cache.
    pub outgrown_at: Option<f64>,
}

fn leaves<'a>(trees: impl Iterator<Item = &'a TreeSnapshot>) -> f64 {
    trees.map(|tree| tree.shape.leaves()).sum()
}

fn allocated_pages<'a>(table: &ModelledTable, trees: impl Iterator<Item = &'a TreeSnapshot>) -> f64 {
    trees.fold(0.0, |pages, tree| pages + (table.model.allocated_pages)(&tree.shape))
}

fn fill<'a>(trees: &(impl Iterator<Item = &'a TreeSnapshot> + Clone)) -> f64 {
    let room: f64 = trees.clone().map(|tree| tree.shape.leaves() * tree.shape.leaf_room).sum();
    (trees.clone().map(|tree| tree.shape.room_used).sum::<f64>() / room).min(1.0)
}

impl TableSnapshot {
    /// The same table with each page and each row standing for `factor` of them. Its height is not adjusted.
    pub(crate) fn scaled_up(mut self, factor: f64) -> Self {
        self.rows *= factor;
        self.outgrown_at = self.outgrown_at.map(|rows| rows * factor);
        self.end.commits /= factor;
        self.end.checkpoints /= factor;
        for TreeSnapshot { shape, traffic, .. } in &mut self.trees {
            shape.levels[0] *= factor;
            shape.room_used *= factor;
            shape.overflow_pages *= factor;
            shape.reserved_pages *= factor;
            *traffic = *traffic * factor;
        }
        self
    }

    pub(crate) fn value(&self, table: &ModelledTable, metric: Metric) -> Observed<f64> {
        let model = table.model;
        let (secondary, primary): (Vec<_>, Vec<_>) = self.trees.iter().partition(|tree| tree.kind.is_secondary());
        let total = InsertWork {
            rows: self.rows,
            commits: (self.rows / table.settings().batch_rows as f64).ceil(),
            checkpoints: ((self.rows - 1.0) / table.flush_rows() as f64).floor(),
            unwritten: self.unwritten,
            leaves: leaves(self.trees.iter()),
            fill: fill(&self.trees.iter()),
            traffic: self.trees.iter().map(|tree| tree.traffic).sum(),
        };
        let all_pages = allocated_pages(table, self.trees.iter());
        let heap_pages = ((model.heap_pages)(table) * self.rows).ceil();
        let images = |value: f64| if model.logs_images { Ok(value) } else { Err(NO_IMAGES) };
        let is_too_short = model.logs_images && self.rows < 2.0 * table.settings().checkpoint_rows as f64;
        match metric {
            Metric::SecondaryIndexBytes => TreeSnapshot::value(&secondary, table, Metric::IndexBytes),
            Metric::TotalBytes => bytes_of(table, all_pages + heap_pages),
            Metric::BytesWritten => (model.bytes_written)(table, &total),
            Metric::LogBytes => (model.log_bytes)(table, &total),
            Metric::PageReads => of_pages(table, total.traffic.reads),
            Metric::FullPageImages => images(total.traffic.copies + total.checkpoints),
            Metric::FinalPagesTouched => Ok(self.end.traffic.touched * self.rows.min(TOUCH_ROWS as f64)),
            Metric::FinalBytesPerRow | Metric::FinalLogBytesPerRow | Metric::FinalImagesPerRow if is_too_short => {
                Err(TOO_SHORT)
            }
            Metric::FinalBytesPerRow => (model.bytes_written)(table, &self.end),
            Metric::FinalLogBytesPerRow => (model.log_bytes)(table, &self.end),
            Metric::FinalReadsPerRow => of_pages(table, self.end.traffic.reads),
            Metric::FinalImagesPerRow => images(self.end.traffic.copies + self.end.checkpoints),
            Metric::OutgrowsCacheAt => of_pages(table, 0.0).and(self.outgrown_at.ok_or(NOT_OUTGROWN)),
            _ => TreeSnapshot::value(&primary, table, metric),
        }
    }
}
