//! The traffic of ordered trees, which follows from their hot sets: the pages at the ends of their ranges.

use std::ops::Range;

use super::cache::CacheProjection;
use super::ranges::HotSet;
use super::replay::{Replay, follows_commits};
use super::trace::is_squeezed;
use super::{Growth, by_chance};
use crate::model::traffic::{TOUCH_ROWS, Traffic};

/// A cache of this many times the ordered trees' hot set keeps it, and has nearly all its room for other pages.
const ROOMY: f64 = 16.0;
/// A hot set with no more pages than this beside one path is used too often to leave any cache.
const FEW_PAGES: f64 = 6.0;
/// The shares by which a replay's traffic may be out, beyond what its smaller and larger caches show.
const REPLAY_UNCERTAINTY: f64 = 0.1;

/// A count of pages that was `sampled`, when the hot set that it follows has gone from `before` to `now`.
fn carry_over(sampled: f64, before: f64, now: f64) -> f64 {
    if now >= before { sampled + now - before } else { sampled * now / before }
}

impl CacheProjection<'_> {
    /// Whether, by `rows`, the primary key's hot set may fare otherwise in the cache than it did in the sample.
    pub(super) fn is_contended(&self, rows: f64) -> bool {
        let Some((trace, growth)) = self.window.trace.trees.iter().zip(self.growths).next_back() else { return false };
        let (sampled, cache_pages) = (trace.hot_pages(), self.table.cache_pages() as f64);
        let is_wide = sampled > growth.start.shape.levels.len() as f64 + FEW_PAGES;
        if self.table.model.eviction.is_err() || !(growth.ranges.count() > 1.0 || is_wide && is_squeezed(self.table)) {
            return false;
        }
        let hot = sampled.max(self.hot_set(growth, rows, &(growth.start_rows()..rows), rows).used);
        // Once a commit's dirty pages fill the cache, even the busiest clean branches leave it.
        let writes: f64 = self.rates(rows, &(rows..rows)).iter().map(|rate| rate.writes).sum();
        let dirty = writes * rows.min(self.table.flush_rows() as f64);
        hot * ROOMY * (1.0 + self.streamed(rows)) > cache_pages
            || (follows_commits(self.table) && dirty + hot > cache_pages * self.dirty_share())
    }

    /// As [`Self::rates`], with the reads and writes of a replay. Its bounds are those of the ends of `over`.
    pub(super) fn replayed_rates(&self, replay: &Replay, rows: f64, over: &Range<f64>) -> anyhow::Result<Vec<Traffic>> {
        let size = match self.bound {
            ..0.0 => over.start,
            0.0 => rows,
            _ => over.end,
        };
        let mut rates = self.rates(rows, over);
        let replayed = replay.rates(size, over, self.bound)?;
        let trees = rates.iter_mut().zip(self.growths).zip(replayed.into_iter().zip(self.window.costs(rows)));
        for ((rate, growth), (replayed, cost)) in trees {
            let levels = growth.levels(rows, self.bound);
            let new_pages = (levels.iter().sum::<f64>() / rows + cost.overflow_pages as f64).max(0.0);
            let mut writes = replayed.writes + new_pages;
            if !replay.flushes {
                // A flush adds a write for each page that it cleans and that changes again before it is evicted.
                let cleaned = rate.copies.min(self.table.cache_pages() as f64 / self.table.flush_rows() as f64);
                writes += cleaned * libm::pow((1.0 - replayed.reads).max(0.0), 1.0 - self.bound);
            }
            let unseen = self.unseen_siblings(growth, size, replay.warming_rows());
            let reads = replayed.reads + self.cold_siblings(growth, rows) + unseen.reads;
            writes += unseen.writes;
            let factor = libm::pow(1.0 + REPLAY_UNCERTAINTY + growth.trend.uncertainty, self.bound);
            (rate.reads, rate.writes) = (reads * factor, writes * factor);
        }
        Ok(rates)
    }

    /// The pages of an ordered tree of `rows` that `span` of the rows `over` use and change.
    fn hot_set(&self, growth: &Growth, rows: f64, over: &Range<f64>, span: f64) -> HotSet {
        let live = growth.ranges.live_shares(rows, over, self.bound);
        self.mean_hot_set(growth, &growth.levels(rows, self.bound), live, span)
    }

    fn mean_hot_set(&self, growth: &Growth, levels: &[f64], live: [f64; 2], span: f64) -> HotSet {
        let [a, b] = live.map(|live| growth.ranges.hot_set(levels, live, &growth.rate, span));
        let used = a.used.midpoint(b.used);
        HotSet { used, changed: if self.table.model.copies_path { used } else { a.changed.midpoint(b.changed) } }
    }

    /// The same as [`Self::hot_set`], for the sample's window.
    fn sampled_hot_set(&self, growth: &Growth, span: f64) -> HotSet {
        let over = self.window.first().rows..self.window.last().rows;
        let live = if growth.ranges.restart_by(over.end) {
            growth.ranges.live_shares(over.end, &over, 0.0)
        } else {
            [over.start.midpoint(over.end) / over.end; 2]
        };
        self.mean_hot_set(growth, &growth.start.shape.levels, live, span)
    }

    /// The pages that change between two flushes, given that `sampled` did in the sample.
    pub(super) fn open_pages(&self, growth: &Growth, sampled: f64, rows: f64, over: &Range<f64>, span: f64) -> f64 {
        let before = self.sampled_hot_set(growth, (self.table.flush_rows() as f64).min(self.window.rows()));
        // The upper bound allows one more changed branch, since the sample may have been too short to change any.
        let unseen = if self.table.model.copies_path { 0.0 } else { self.bound.max(0.0) };
        let sampled = (sampled + self.bound * growth.trend.open_doubt).max(sampled.min(1.0));
        carry_over(sampled, before.changed, self.hot_set(growth, rows, over, span).changed) + unseen
    }

    /// For the upper bound: a branch that fills may need siblings that have long left the cache.
    fn cold_siblings(&self, growth: &Growth, rows: f64) -> f64 {
        let has_left = growth.leaves(rows, self.bound) > self.table.cache_pages() as f64;
        let overflows = growth.fanout.overflows * growth.rate.parent_changes / growth.fanout.usual;
        f64::from(has_left) * self.bound.max(0.0) * 2.0 * overflows
    }

    /// For the upper bound: the misses of sibling leaves, where `warming_rows` are too few to show them.
    ///
    /// A split at the end of one range uses the first leaf of the next, which then lies idle until the next split. A run
    /// shows whether it stays cached only after each range has split, and after the cache has filled and let pages go.
    fn unseen_siblings(&self, growth: &Growth, rows: f64, warming_rows: f64) -> Traffic {
        let (Ok(eviction), true) = (self.table.model.eviction, self.bound > 0.0 && growth.ranges.count() > 1.0) else {
            return Traffic::default();
        };
        let rows_per_leaf = growth.start_rows() / growth.start.shape.leaves();
        let stay = self.residence(rows, 1.0, self.streamed(rows));
        let is_shown = warming_rows >= (rows_per_leaf * growth.ranges.count()).max(stay * eviction.spread());
        if is_shown || !self.is_full(rows) {
            return Traffic::default();
        }
        let writes = growth.rate.leaf_changes - 1.0;
        let siblings = Traffic { reads: writes + growth.rate.sibling_reads, writes, ..Traffic::default() };
        siblings * growth.ranges.slower_than(rows_per_leaf, stay / eviction.spread())
    }

    /// For the upper bound: once a commit's new pages fill the cache, each of one tree's can evict the clean branches
    /// of another. The sample shows that only for the levels that it had.
    fn evicted_levels(&self, growth: &Growth, rows: f64) -> f64 {
        let streamed = self.streamed(rows);
        let spills = streamed * self.table.flush_rows() as f64 > self.table.cache_pages() as f64 * self.dirty_share();
        if self.bound <= 0.0 || self.growths.len() < 2 || !follows_commits(self.table) || !spills {
            return 0.0;
        }
        let sampled = self.window.first().trees.iter().find(|tree| tree.kind == growth.start.kind);
        let sampled = sampled.map_or(0, |tree| tree.shape.levels.len());
        growth.levels(rows, self.bound).len().saturating_sub(sampled) as f64 * streamed.min(1.0)
    }

    /// Whether a tree is ordered, and still misses the cache at `rows` only as often as it did in the sample.
    pub(super) fn is_steady(&self, growth: &Growth, rows: f64) -> bool {
        let siblings = self.unseen_siblings(growth, rows, self.window.first().rows);
        growth.trend.open_pages.is_some() && self.evicted_levels(growth, rows) + siblings.reads == 0.0
    }

    pub(super) fn ordered(&self, growth: &Growth, open_pages: f64, rows: f64, over: &Range<f64>) -> Traffic {
        let (stretch, flush_rows) = (TOUCH_ROWS as f64, self.table.flush_rows() as f64);
        let mut rate = growth.rate;
        let (before, now) = (self.sampled_hot_set(growth, stretch), self.hot_set(growth, rows, over, stretch));
        rate.touched = carry_over(rate.touched * stretch, before.used, now.used) / stretch;
        // The window may have held more flushes than its share, or none.
        let copies = self.open_pages(growth, open_pages, rows, over, flush_rows.min(rows)) / flush_rows;
        rate.writes += copies - rate.copies;
        rate.reads = by_chance(rate.reads, self.window.rows(), self.bound) + self.cold_siblings(growth, rows);
        rate.reads += self.evicted_levels(growth, rows);
        rate = rate + self.unseen_siblings(growth, rows, self.window.first().rows);
        // Where there may be more leaves than the sample suggests, more splits have moved rows.
        let moved = self.bound.max(0.0) * growth.trend.uncertainty;
        // A sample whose ranges share their leaves also moves rows that later splits do not.
        let kept = 1.0 + self.bound.min(0.0) * growth.trend.uncertainty;
        (rate.moved, rate.moved_room) = (rate.moved * kept + moved, rate.moved_room * kept);
        rate.moved_room += moved * growth.start.shape.room_used / growth.trend.curve[0].0;
        rate
    }
}
