//! Cache traffic at sizes that are not simulated.
//!
//! An ordered tree goes on as it did in the sample, but for the growth of its hot set. For a scattered tree this uses
//! Che's approximation: a page stays cached for a fixed number of rows after its last use, the number in which the
//! distinct pages used fill the cache. Where the cache is short for an ordered tree's hot set, a replay gives the
//! reads and writes instead.

use std::ops::Range;

use super::{Growth, SampleWindow};
use crate::model::ModelledTable;
use crate::model::pool::Eviction;
use crate::model::traffic::{TOUCH_ROWS, Traffic};

/// Pages draw random keys in proportion to their ranges, which vary twofold. This is their relative variance.
const RANGE_VARIANCE: f64 = 0.04;
/// The shares by which traffic may be out, beyond the uncertainty in the number of leaves.
const SCATTERED_UNCERTAINTY: f64 = 0.05;
const CLEAN_FIRST_UNCERTAINTY: f64 = 0.2;
const CROWDING_UNCERTAINTY: f64 = 0.4;
const ORDERED_UNCERTAINTY: f64 = 0.35;
/// The share by which the room that a cache has for scattered pages may be out.
const ROOM_UNCERTAINTY: f64 = 0.08;
const MOST_FLUSHES_ADDED: f64 = 2000.0;

/// One level of a scattered tree, with its uses and changes for each row.
#[derive(Clone, Copy)]
struct Level {
    pages: f64,
    visits: f64,
    changes: f64,
}

impl Level {
    /// The expected number of distinct pages among `draws` random visits to this level.
    fn distinct(self, draws: f64) -> f64 {
        self.pages * (1.0 - libm::pow(1.0 + draws / self.pages * RANGE_VARIANCE, -1.0 / RANGE_VARIANCE))
    }

    /// The chance that a visit is to a page that none of the last `draws` visits used.
    fn chance_unseen(self, draws: f64) -> f64 {
        libm::pow(1.0 + draws / self.pages * RANGE_VARIANCE, -1.0 / RANGE_VARIANCE - 1.0)
    }
}

#[derive(Clone, Copy)]
pub(super) struct CacheProjection<'a> {
    pub table: &'a ModelledTable,
    pub window: &'a SampleWindow,
    pub growths: &'a [Growth],
    /// Which figure is wanted: -1 for the lower bound, 0 for the estimate, and 1 for the upper bound.
    pub bound: f64,
}

impl CacheProjection<'_> {
    fn levels(&self, growth: &Growth, rows: f64) -> Vec<Level> {
        let pages = growth.levels(rows, self.bound);
        let level = |(height, &count): (usize, &f64)| {
            let changes = match height {
                0 => growth.rate.leaf_changes,
                _ if self.table.model.copies_path => 1.0,
                _ => growth.rate.parent_changes * count / pages[1],
            };
            let looks = if height == 0 { growth.rate.sibling_reads } else { 0.0 };
            Level { pages: count, visits: changes.max(1.0) + looks, changes }
        };
        pages.iter().enumerate().map(level).collect()
    }

    fn scattered_levels(&self, rows: f64) -> Vec<Level> {
        let scattered = self.growths.iter().filter(|growth| growth.trend.open_pages.is_none());
        scattered.flat_map(|growth| self.levels(growth, rows)).collect()
    }

    /// The scattered pages that one commit copies, in an engine that copies on write.
    fn copies_in_a_commit(&self, rows: f64) -> f64 {
        if !self.table.model.copies_path {
            return 0.0;
        }
        let flush_rows = self.table.flush_rows() as f64;
        self.scattered_levels(rows).iter().map(|level| level.distinct(level.changes * flush_rows)).sum()
    }

    /// In an engine that copies on write, the share of its new pages that a commit must read back and write again.
    /// Each page that it reads back evicts another.
    fn reread_share(&self, rows: f64, dirty_share: f64) -> f64 {
        let kept = self.table.cache_pages() as f64 * dirty_share * (1.0 - ROOM_UNCERTAINTY * self.bound);
        let lost = 1.0 - kept / self.copies_in_a_commit(rows);
        if lost > 0.0 { lost * (1.0 - libm::log(lost)) } else { 0.0 }
    }

    /// The factor that takes an estimate of this tree's traffic to the bound that is wanted.
    fn bound_factor(&self, growth: &Growth) -> f64 {
        let uncertainty = match (growth.trend.open_pages, self.table.model.eviction) {
            (Some(_), _) => ORDERED_UNCERTAINTY + growth.trend.uncertainty,
            (None, Ok(Eviction::CleanFirst { .. })) => CLEAN_FIRST_UNCERTAINTY,
            (None, _) => SCATTERED_UNCERTAINTY,
        };
        libm::pow(1.0 + uncertainty, self.bound)
    }

    /// Che's characteristic time: for how many rows an unused page stays in `share` of the cache, found by bisection.
    /// Each row also brings in `streamed` new pages, which are never used again.
    pub(super) fn residence(&self, rows: f64, share: f64, streamed: f64) -> f64 {
        let (levels, pages) = (self.scattered_levels(rows), self.table.cache_pages() as f64);
        let open: f64 = self.growths.iter().filter_map(|growth| growth.trend.open_pages).sum();
        let old_versions = if share < 1.0 { 0.0 } else { self.copies_in_a_commit(rows).min(pages / 2.0) };
        let room = (pages - old_versions) * share * (1.0 - ROOM_UNCERTAINTY * self.bound) - open;
        let used = |residence: f64| {
            let kept = levels.iter().map(|&level| level.distinct(level.visits * self.stay(level, residence)));
            kept.sum::<f64>() + streamed * residence
        };
        let (mut short, mut long) = (1.0, 1e18_f64);
        for _ in 0..24 {
            let middle = (short * long).sqrt();
            if used(middle) < room { short = middle } else { long = middle }
        }
        short
    }

    /// How long an unused page of `level` stays cached, if one that is used only once stays for `residence`.
    ///
    /// The two differ only in the lower bound for a clock sweep. There a page that is used once outlasts two sweeps, and
    /// one that is used more often than the hand comes by gathers enough uses to outlast them all.
    fn stay(&self, level: Level, residence: f64) -> f64 {
        match self.table.model.eviction {
            Ok(sweep @ Eviction::ClockSweep) if self.bound < 0.0 => {
                residence * (level.visits * residence / level.pages).clamp(1.0, sweep.spread() / 2.0)
            }
            _ => residence,
        }
    }

    fn overflow_pages(&self, rows: f64) -> f64 {
        self.window.costs(rows).map(|cost| cost.overflow_pages as f64).sum()
    }

    /// The new pages that each row brings into the cache, and that are soon of no more use.
    pub(super) fn streamed(&self, rows: f64) -> f64 {
        let model = self.table.model;
        let ordered = self.growths.iter().filter(|growth| growth.trend.open_pages.is_some());
        let transient = (model.transient_pages)(self.table)
            .min((model.ring_pages)(self.table) as f64 / self.table.settings().batch_rows as f64);
        transient + self.overflow_pages(rows) + ordered.map(|it| it.leaves(rows, self.bound) / rows).sum::<f64>()
    }

    /// Whether a table of `rows` has brought in enough pages that some may have left the cache.
    pub(super) fn is_full(&self, rows: f64) -> bool {
        let scattered: f64 = self.scattered_levels(rows).iter().map(|level| level.pages).sum();
        let pages = scattered + self.copies_in_a_commit(rows) + self.streamed(rows) * rows;
        pages > self.table.cache_pages() as f64 * self.dirty_share() * (1.0 - ROOM_UNCERTAINTY)
    }

    pub(super) fn dirty_share(&self) -> f64 {
        if let Ok(Eviction::CleanFirst { dirty_share }) = self.table.model.eviction { dirty_share } else { 1.0 }
    }

    /// Each tree's traffic for one of the rows `over`, in a table of `rows`.
    pub(super) fn rates(&self, rows: f64, over: &Range<f64>) -> Vec<Traffic> {
        let (streamed, dirty_share) = (self.streamed(rows), self.dirty_share());
        let residences = [1.0, dirty_share].map(|share| self.residence(rows, share, streamed));
        let reread_share = self.reread_share(rows, dirty_share);
        let rate = |growth: &Growth| {
            let mut rate = match growth.trend.open_pages {
                Some(open_pages) => self.ordered(growth, open_pages, rows, over),
                None => self.scattered(growth, rows, residences, reread_share),
            } * self.bound_factor(growth);
            let flush_rows = self.table.flush_rows() as f64;
            let span = if flush_rows < rows { flush_rows } else { 0.0 };
            rate.copies = self.copied(growth, (rows - flush_rows).max(flush_rows), over, span) / flush_rows;
            rate
        };
        self.growths.iter().map(rate).collect()
    }

    /// A scattered tree's traffic for one row. `residences` are the residence times of any page and of a dirty one.
    fn scattered(&self, growth: &Growth, rows: f64, residences: [f64; 2], reread_share: f64) -> Traffic {
        let overflow_pages = growth.start.shape.overflow_pages / growth.trend.curve[0].0;
        let new_pages = growth.leaves(rows, self.bound) / rows + overflow_pages;
        let flush_rows = self.table.flush_rows() as f64;
        let clean_first = matches!(self.table.model.eviction, Ok(Eviction::CleanFirst { .. }));
        let mut rate = Traffic { touched: new_pages, writes: new_pages, reads: 0.0, ..growth.rate };
        for level in self.levels(growth, rows).into_iter().filter(|level| level.pages > 1.0) {
            let [residence, dirty_residence] = residences.map(|residence| self.stay(level, residence));
            // Past this point in a commit, dirty pages fill their share of the cache.
            let spill_rows = dirty_residence.min(flush_rows);
            let mut misses = level.chance_unseen(level.visits * residence);
            if clean_first && level.changes < level.visits {
                // Once dirty pages fill the cache, a clean branch is evicted at once, so only changed ones can hit.
                let (kept, changed) = (1.0 - misses, level.changes / level.visits);
                let warmed = 1.0 - level.distinct(level.changes * flush_rows) / (level.changes * flush_rows);
                let hits = warmed * kept * changed / (1.0 - kept * (1.0 - changed));
                misses += (1.0 - spill_rows / flush_rows) * (1.0 - hits - misses).max(0.0);
            }

            rate.touched += level.distinct(level.visits * TOUCH_ROWS as f64) / TOUCH_ROWS as f64;
            let rewrites = level.changes * (flush_rows - spill_rows) * level.chance_unseen(level.visits * spill_rows);
            let writes = (level.distinct(level.changes * spill_rows) + rewrites) / flush_rows;
            // A page that is written twice in a commit has been read back in between.
            let first_writes = level.distinct(level.changes * flush_rows) / flush_rows;
            let read_back = if clean_first { writes - first_writes * (1.0 - misses) } else { 0.0 };
            rate.reads += read_back.max(level.visits * misses) + reread_share * first_writes;
            rate.writes += writes + reread_share * first_writes;
        }
        if clean_first {
            // The ordered trees' new pages stay dirty until the commit, and can push out even the busiest branches.
            let crowding = (self.streamed(rows) * flush_rows / self.table.cache_pages() as f64).min(1.0);
            rate.reads *= 1.0 + self.bound.max(0.0) * CROWDING_UNCERTAINTY * crowding;
        }
        // Every row visits the root, and every flush writes it.
        rate.touched += 1.0 / TOUCH_ROWS as f64;
        rate.writes += 1.0 / flush_rows;
        rate
    }

    /// How many existing pages change in the `span` rows that follow a flush, in a table of `rows`.
    fn copied(&self, growth: &Growth, rows: f64, over: &Range<f64>, span: f64) -> f64 {
        let scattered = || self.levels(growth, rows).iter().map(|level| level.distinct(level.changes * span)).sum();
        let ordered = |sampled: f64| self.open_pages(growth, sampled, rows, over, span);
        if span <= 0.0 {
            0.0
        } else {
            growth.trend.open_pages.map_or_else(scattered, ordered) * self.bound_factor(growth)
        }
    }

    /// [`Traffic::copies`] between two sizes. It goes flush by flush, since one interval may be most of the run.
    pub(super) fn copies(&self, growth: &Growth, from: f64, to: f64) -> f64 {
        let flush_rows = self.table.flush_rows() as f64;
        let first = (from / flush_rows).floor().max(1.0);
        let flushes = ((to / flush_rows).ceil() - first).max(0.0);
        let terms = flushes.min(MOST_FLUSHES_ADDED);
        let after_flush = |term: u64| {
            let at = (first + ((term as f64 + 0.5) * flushes / terms).floor()) * flush_rows;
            let until = |rows: f64| self.copied(growth, at, &(at..at), (rows - at).min(flush_rows));
            (until(to) - until(from)) * flushes / terms
        };
        (0..terms as u64).map(after_flush).sum()
    }
}
