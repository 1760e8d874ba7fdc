//! Cache traffic where an ordered tree's hot set competes for the cache.
//!
//! Misses then rise steeply with the hot set, in a way that depends on the details of eviction. So the sample's last
//! rows go through the engine's own cache again, with the branches that their ranges would have in a larger table.
//! The secondary indexes take part as random pages of trees of that size.

use std::ops::Range;

use super::skeleton::{Ordered, Scattered, Start};
use super::{Growth, SampleWindow};
use crate::model::index::scatter;
use crate::model::pool::Eviction;
use crate::model::traffic::Traffic;
use crate::model::{ModelledTable, Simulation};
use crate::support::interrupt;

/// The share by which the cache is made smaller and larger for the bounds.
const ROOM_UNCERTAINTY: f64 = 0.08;
/// Counts are taken to be within this many standard deviations of their expectations.
const DEVIATIONS: f64 = 3.0;

/// Whether eviction depends on how far a commit has gone, so that only whole commits show the traffic.
pub(super) fn follows_commits(table: &ModelledTable) -> bool {
    matches!(table.model.eviction, Ok(Eviction::CleanFirst { .. }))
}

pub(super) struct Replay<'a> {
    window: &'a SampleWindow,
    growths: &'a [Growth],
    /// The traced rows whose traffic is counted. Those before them warm the cache.
    counted: Range<usize>,
    /// Whether the counted rows are whole intervals between flushes. Otherwise there is no flush among them.
    pub flushes: bool,
    /// For each ordered tree: how far its ranges mix on each level, and one more than its greatest page number.
    traced: Vec<(Vec<f64>, usize)>,
}

impl<'a> Replay<'a> {
    /// `None` if the trace is too short for the engine's commits.
    pub(super) fn new(window: &'a SampleWindow, growths: &'a [Growth]) -> Option<Self> {
        let (table, rows) = (&window.simulation.table, window.trace.rows());
        let interval = usize::try_from(table.flush_rows()).unwrap_or(usize::MAX);
        let (counted, flushes) = match (rows / interval, follows_commits(table)) {
            (0, true) => return None,
            (1, true) => (0..interval, true),
            (0 | 1, false) => (rows.min(interval - 1) / 3..rows.min(interval - 1), false),
            (intervals, _) => (intervals.div_ceil(4) * interval..intervals * interval, true),
        };
        let traced = window.trace.trees.iter().zip(growths);
        let traced = traced.map(|(trace, growth)| (trace.mixing(&growth.ranges.of_row), trace.pages())).collect();
        Some(Self { window, growths, counted, flushes, traced })
    }

    /// How many rows warm the cache before any is counted.
    pub(super) fn warming_rows(&self) -> f64 {
        self.counted.start as f64
    }

    /// About how many inserts into one tree a call to [`Self::rates`] costs.
    pub(super) fn work(&self, rows: f64) -> f64 {
        let runs = if self.growths.iter().any(|growth| growth.ranges.restart_by(rows)) { 2 } else { 1 };
        let table = &self.window.simulation.table;
        let preloaded = if table.indexes() > 0 { table.cache_pages() as f64 } else { 0.0 };
        f64::from(runs) * ((self.counted.end * self.growths.len()) as f64 + preloaded)
    }

    /// Each tree's reads, and its writes of pages that are not new, for one of the rows `over` in a table of `rows`.
    pub(super) fn rates(&self, rows: f64, over: &Range<f64>, bound: f64) -> anyhow::Result<Vec<Traffic>> {
        let primary = &self.growths[self.traced.len() - 1];
        let [younger, older] = primary.ranges.live_shares(rows, over, bound);
        let mut counts = self.run(rows, older, bound)?;
        if younger < older {
            for (count, other) in counts.iter_mut().zip(self.run(rows, younger, bound)?) {
                *count = (*count + other) * 0.5;
            }
        }
        let rate = |count: f64| {
            let count = count.max(0.0);
            (count + bound * DEVIATIONS * (count + 1.0).sqrt()).max(0.0) / self.counted.len() as f64
        };
        Ok(counts.iter().map(|it| Traffic { reads: rate(it.reads), writes: rate(it.writes), ..*it }).collect())
    }

    /// Each tree's counts, when a share `live` of the primary key's rows are in its present ranges.
    fn run(&self, rows: f64, live: f64, bound: f64) -> anyhow::Result<Vec<Traffic>> {
        let mut table = self.window.simulation.table.clone();
        let cache_bytes = &mut table.trial.settings.cache_bytes;
        *cache_bytes = (*cache_bytes as f64 * (1.0 - ROOM_UNCERTAINTY * bound)) as u64;
        let mut simulation = Simulation::of_table(&table);
        let start = Start { dirty: !self.flushes, keeps_hits: bound < 0.0, copies_path: table.model.copies_path };

        let (ordered, scattered) = self.growths.split_at(self.traced.len());
        let ordered = ordered.iter().zip(&self.window.trace.trees).zip(&self.traced);
        let mut ordered: Vec<_> =
            ordered.map(|((growth, trace), traced)| Ordered::new(growth, trace, traced, rows, live, bound)).collect();
        let scattered =
            scattered.iter().map(|growth| Scattered::new(growth, rows, bound, &table, start, &mut simulation.pool));
        let mut scattered: Vec<_> = scattered.collect();

        let traffic = |simulation: &Simulation| simulation.trees.iter().map(|tree| *tree.traffic).collect::<Vec<_>>();
        let mut before = Vec::new();
        for row in 0..self.counted.end {
            interrupt::check()?;
            if row == self.counted.start {
                before = traffic(&simulation);
            }
            simulation.add_row(|_, pool| match pool.tree.checked_sub(ordered.len()) {
                None => ordered[pool.tree].insert(row, start, pool),
                Some(index) => scattered[index].insert(scatter((index as u64) << 48 | row as u64), start, pool),
            });
        }
        Ok(traffic(&simulation).into_iter().zip(before).map(|(after, before)| after - before).collect())
    }
}
