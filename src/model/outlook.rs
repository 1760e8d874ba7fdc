//! A table at one size, simulated or projected, and the figures that follow from it.

use super::engines::{Known, Order};
use super::index::Shape;
use super::traffic::{TOUCH_ROWS, Traffic};
use super::{Quantity, Table};

pub(super) const NOT_OUTGROWN: &str = "the pages being written still fit in the cache at this size";

/// One tree, and all that it took to build.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub order: Order,
    pub shape: Shape,
    pub traffic: Traffic,
}

impl Part {
    fn is_secondary(&self) -> bool {
        matches!(self.order, Order::Column(_))
    }
}

/// What some inserts did in all the trees.
#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub rows: f64,
    pub commits: f64,
    /// Those that more rows followed. Each costs an image of the heap's last page.
    pub checkpoints: f64,
    /// Pages that are still dirty in the cache.
    pub unwritten: f64,
    /// Leaves added.
    pub leaves: f64,
    pub fill: f64,
    pub traffic: Traffic,
}

impl Work {
    /// One more row in a table of `rows`.
    pub(super) fn per_row(table: &Table, parts: &[Part], rows: f64, traffic: Traffic) -> Self {
        let commits = 1.0 / rows.min(table.batch_rows as f64);
        let checkpoints = if table.checkpoint_rows == 0 { 0.0 } else { 1.0 / table.checkpoint_rows as f64 };
        Self {
            rows: 1.0,
            commits,
            checkpoints,
            unwritten: 0.0,
            leaves: leaves(parts.iter()) / rows,
            fill: fill(&parts.iter()),
            traffic,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Outlook {
    pub rows: f64,
    pub parts: Vec<Part>,
    /// For each of the last rows.
    pub end: Work,
    pub unwritten: f64,
    pub outgrown_at: Option<f64>,
}

fn leaves<'a>(parts: impl Iterator<Item = &'a Part>) -> f64 {
    parts.map(|part| part.shape.leaves()).sum()
}

fn fill<'a>(parts: &(impl Iterator<Item = &'a Part> + Clone)) -> f64 {
    let room: f64 = parts.clone().map(|part| part.shape.leaves() * part.shape.leaf_room).sum();
    (parts.clone().map(|part| part.shape.room_used).sum::<f64>() / room).min(1.0)
}

impl Outlook {
    /// The same table with each page and each row standing for `factor` of them. Its height is not adjusted.
    pub(super) fn magnified(mut self, factor: f64) -> Self {
        self.rows *= factor;
        self.outgrown_at = self.outgrown_at.map(|rows| rows * factor);
        self.end.commits /= factor;
        self.end.checkpoints /= factor;
        for Part { shape, traffic, .. } in &mut self.parts {
            shape.levels[0] *= factor;
            shape.room_used *= factor;
            shape.overflow_pages *= factor;
            *traffic = *traffic * factor;
        }
        self
    }

    pub(super) fn value(&self, table: &Table, quantity: Quantity) -> Known<f64> {
        let spec = table.engine.spec();
        let primary = self.parts.iter().filter(|part| !part.is_secondary());
        let secondary = self.parts.iter().filter(|part| part.is_secondary());
        let total = Work {
            rows: self.rows,
            commits: (self.rows / table.batch_rows as f64).ceil(),
            checkpoints: ((self.rows - 1.0) / table.flush_rows() as f64).floor(),
            unwritten: self.unwritten,
            leaves: leaves(self.parts.iter()),
            fill: fill(&self.parts.iter()),
            traffic: self.parts.iter().map(|part| part.traffic).sum(),
        };
        let paged = |value: f64| spec.eviction.map(|_| value);
        let bytes = |pages: f64| paged(pages * spec.page_bytes as f64);
        let heap_pages = ((spec.heap_pages)(table) * self.rows).ceil();
        let images =
            |value: f64| if spec.logs_images { Ok(value) } else { Err("only PostgreSQL logs full-page images") };
        let after_checkpoint = || {
            let seen = !spec.logs_images || self.rows >= 2.0 * table.checkpoint_rows as f64;
            if seen { Ok(()) } else { Err("the rows do not cover a whole interval after a checkpoint") }
        };
        match quantity {
            Quantity::LeafPages => Ok(leaves(primary)),
            Quantity::LeafSplits => Ok(primary.map(|part| part.shape.leaves() - 1.0).sum()),
            Quantity::LeafFill => Ok(fill(&primary)),
            Quantity::Height => Ok(primary.map(|part| part.shape.levels.len()).max().unwrap_or(1) as f64),
            Quantity::IndexBytes => bytes(primary.map(|part| part.shape.pages()).sum()),
            Quantity::SecondaryBytes => bytes(secondary.fold(0.0, |pages, part| pages + part.shape.pages())),
            Quantity::TotalBytes => bytes(self.parts.iter().map(|part| part.shape.pages()).sum::<f64>() + heap_pages),
            Quantity::BytesWritten => (spec.bytes_written)(table, &total),
            Quantity::LogBytes => (spec.log_bytes)(table, &total),
            Quantity::PageReads => paged(total.traffic.reads),
            Quantity::FullPageImages => images(total.traffic.copies + total.checkpoints),
            Quantity::PagesTouched => Ok(self.end.traffic.touched * self.rows.min(TOUCH_ROWS as f64)),
            Quantity::BytesPerRow => after_checkpoint().and((spec.bytes_written)(table, &self.end)),
            Quantity::ReadsPerRow => paged(self.end.traffic.reads),
            Quantity::ImagesPerRow => after_checkpoint().and(images(self.end.traffic.copies + self.end.checkpoints)),
            Quantity::OutgrowsCacheAt => spec.eviction.and(self.outgrown_at.ok_or(NOT_OUTGROWN)),
        }
    }
}
