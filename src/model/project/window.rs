//! Simulates the first rows of a stream, and takes snapshots of their second half, from which the rest is projected.

use std::collections::VecDeque;

use anyhow::ensure;

use super::StreamShape;
use super::trace::Trace;
use crate::model::index::AnyTree;
use crate::model::snapshot::TableSnapshot;
use crate::model::traffic::Traffic;
use crate::model::tree::{EntryCost, RowId};
use crate::model::{ModelledTable, Simulation};
use crate::support::interrupt;

/// The window is cut into at most this many batches. The variance between them gives the projection's bounds.
const BATCHES: u64 = 8;
/// So many keys in a row show the sizes that keys have at one time.
const RECENT_KEYS: usize = 1024;

/// The second half of the simulated rows. The first half is left out as a warm-up.
pub(super) struct SampleWindow {
    /// The table at the end of the window.
    pub simulation: Simulation,
    /// The table at the start of the window, and after each batch.
    pub snapshots: Vec<TableSnapshot>,
    /// The pages that the window's last rows used, where the projection may need them.
    pub trace: Trace,
    pub first_key: u128,
    /// The greatest key at the window's start and at its end.
    greatest: [u128; 2],
    /// The window's last keys, and by how much the least of such keys rose over the window.
    recent: VecDeque<u128>,
    rise: u128,
}

impl SampleWindow {
    pub(super) fn simulate(
        table: &ModelledTable,
        mut keys: impl Iterator<Item = anyhow::Result<u128>>,
        stream: &StreamShape,
        sample_rows: u64,
    ) -> anyhow::Result<Self> {
        // Each batch holds whole cycles, because inserts cost more in some parts of a cycle than in others.
        let half = (sample_rows / 2) as f64;
        let cycle = stream.cycles.iter().map(|cycle| cycle.rows).filter(|&rows| rows <= half).fold(1.0, f64::max);
        let cycles = (half / cycle) as u64;
        let batches = cycles.min(BATCHES);
        let batch_rows = (cycles / batches) as f64 * cycle;

        let (mut simulation, mut snapshots) = (Simulation::of_table(table), Vec::new());
        let (mut greatest_at_start, mut greatest) = (0, 0);
        let (mut trace, mut first_key) = (Trace::default(), None);
        let (mut recent, mut least_at_start) = (VecDeque::with_capacity(RECENT_KEYS), 0);
        let least = |keys: &VecDeque<u128>| keys.iter().copied().min().unwrap_or(0);
        let traced_rows = Trace::wanted_rows(table, stream, sample_rows).min((batches as f64 * batch_rows) as u64);
        for left in (0..=batches).rev() {
            let until = sample_rows - (left as f64 * batch_rows) as u64;
            let mut batch = keys.by_ref().take((until - simulation.rows()) as usize).inspect(|key| {
                greatest = key.as_ref().map_or(0, |&key| key.max(greatest));
                first_key.get_or_insert(greatest);
                if recent.len() == RECENT_KEYS {
                    recent.pop_front();
                }
                recent.extend(key.as_ref().ok());
            });
            simulation
                .extend(batch.by_ref().take((sample_rows - traced_rows).saturating_sub(simulation.rows()) as usize))?;
            for key in batch {
                interrupt::check()?;
                trace.insert(&mut simulation, key?);
            }
            ensure!(simulation.rows() == until, "the keys ended after {} rows", simulation.rows());
            if left == batches {
                simulation.pool.open_window();
                (greatest_at_start, least_at_start) = (greatest, least(&recent));
            }
            snapshots.push(simulation.snapshot());
        }
        Ok(Self {
            simulation,
            snapshots,
            trace,
            first_key: first_key.unwrap_or(0),
            greatest: [greatest_at_start, greatest],
            rise: least(&recent).saturating_sub(least_at_start),
            recent,
        })
    }

    pub(super) fn index(&self, tree: usize) -> &dyn AnyTree {
        self.simulation.trees[tree].index.as_ref()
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

    /// An estimate of the row with this number. Only its key's size matters, so the key is extrapolated linearly.
    pub(super) fn row(&self, number: f64) -> RowId {
        let [first, last] = self.greatest.map(|key| key as f64);
        let key = last + (last - first) * (number - self.last().rows) / self.rows();
        RowId { key: key.min(u64::MAX as f64) as u128, number: number as u64 }
    }

    /// Endless rows like those around this number. Their keys differ in size where a field above the time is often zero.
    pub(super) fn rows_around(&self, number: f64) -> impl Iterator<Item = RowId> {
        let rise = (self.rise as f64 * (number - self.last().rows) / self.rows()) as u128;
        let row = move |key: &u128| RowId { key: key.saturating_add(rise).min(u64::MAX.into()), number: number as u64 };
        self.recent.iter().map(row).cycle()
    }

    /// What the row with this number takes in each tree.
    pub(super) fn costs(&self, number: f64) -> impl Iterator<Item = EntryCost> {
        self.simulation.trees.iter().map(move |tree| tree.index.cost(self.row(number)))
    }

    /// The mean of `value` over the window's rows.
    pub(super) fn mean(&self, value: impl Fn(RowId) -> f64) -> f64 {
        const POINTS: u32 = 256;
        let at = |point| self.first().rows + self.rows() * (f64::from(point) + 0.5) / f64::from(POINTS);
        (0..POINTS).map(|point| value(self.row(at(point)))).sum::<f64>() / f64::from(POINTS)
    }

    /// See [`Growth::room_ratio`](super::growth::Growth::room_ratio).
    pub(super) fn room_ratio(&self, tree: usize) -> f64 {
        let used = |snapshot: &TableSnapshot| snapshot.trees[tree].shape.room_used;
        (used(self.last()) - used(self.first())) / (self.mean(|row| self.index(tree).cost(row).room) * self.rows())
    }
}
