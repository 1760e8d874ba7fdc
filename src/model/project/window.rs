//! Simulates the sample, and watches the part of it that stands for the rest of the run.

use anyhow::ensure;

use super::StreamShape;
use crate::model::Simulation;
use crate::model::index::AnyTree;
use crate::model::snapshot::TableSnapshot;
use crate::model::traffic::Traffic;
use crate::model::tree::RowId;

/// The second half of the sample is watched in up to this many parts, whose spread gives the bounds.
const BATCHES: u64 = 8;

/// The sample's second half.
pub(super) struct SampleWindow {
    /// The table at the start of the window, and after each batch.
    pub snapshots: Vec<TableSnapshot>,
    /// The greatest key at the window's start and at its end.
    greatest: [u128; 2],
}

impl SampleWindow {
    pub(super) fn watch(
        simulation: &mut Simulation,
        mut keys: impl Iterator<Item = anyhow::Result<u128>>,
        stream: &StreamShape,
        sample_rows: u64,
    ) -> anyhow::Result<Self> {
        // Batches of whole cycles, so that each has its share of the cycle's cheap and dear parts.
        let half = (sample_rows / 2) as f64;
        let cycle = stream.cycles.iter().map(|cycle| cycle.rows).filter(|&rows| rows <= half).fold(1.0, f64::max);
        let cycles = (half / cycle) as u64;
        let batches = cycles.min(BATCHES);
        let batch_rows = (cycles / batches) as f64 * cycle;

        let mut window = Self { snapshots: Vec::new(), greatest: [0; 2] };
        for left in (0..=batches).rev() {
            let until = sample_rows - (left as f64 * batch_rows) as u64;
            let batch = keys.by_ref().take((until - simulation.rows()) as usize);
            let greatest = &mut window.greatest[1];
            simulation.extend(batch.inspect(|key| *greatest = key.as_ref().map_or(0, |&key| key.max(*greatest))))?;
            ensure!(simulation.rows() == until, "the keys ended after {} rows", simulation.rows());
            if left == batches {
                simulation.pool.mark();
                window.greatest[0] = window.greatest[1];
            }
            window.snapshots.push(simulation.snapshot());
        }
        Ok(window)
    }

    pub(super) fn first(&self) -> &TableSnapshot {
        &self.snapshots[0]
    }

    pub(super) fn last(&self) -> &TableSnapshot {
        &self.snapshots[self.snapshots.len() - 1]
    }

    pub(super) fn rows(&self) -> f64 {
        self.last().rows - self.first().rows
    }

    pub(super) fn rate(&self, tree: usize) -> Traffic {
        (self.last().trees[tree].traffic - self.first().trees[tree].traffic) * (1.0 / self.rows())
    }

    /// A row like the one with this number. Its key matters only for its size, so a straight line will do.
    pub(super) fn row(&self, number: f64) -> RowId {
        let [first, last] = self.greatest.map(|key| key as f64);
        let key = last + (last - first) * (number - self.last().rows) / self.rows();
        RowId { key: key.min(u64::MAX as f64) as u128, number: number as u64 }
    }

    /// The mean of `value` over the window's rows.
    pub(super) fn mean(&self, value: impl Fn(RowId) -> f64) -> f64 {
        const POINTS: u32 = 256;
        let at = |point| self.first().rows + self.rows() * (f64::from(point) + 0.5) / f64::from(POINTS);
        (0..POINTS).map(|point| value(self.row(at(point)))).sum::<f64>() / f64::from(POINTS)
    }

    /// See [`Growth::room_ratio`](super::growth::Growth::room_ratio).
    pub(super) fn room_ratio(&self, tree: usize, index: &dyn AnyTree) -> f64 {
        let used = |snapshot: &TableSnapshot| snapshot.trees[tree].shape.room_used;
        (used(self.last()) - used(self.first())) / (self.mean(|row| index.cost(row).room) * self.rows())
    }
}
