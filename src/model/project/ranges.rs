//! The ranges of keys that an ordered tree takes at once, and the pages at their ends.
//!
//! With a machine field above the time, each writer adds to a range of its own. Young ranges are short, and share
//! their pages. As they lengthen, each comes to have its own leaf, then its own parent, and so on up the tree.

use std::ops::Range;

use super::{SampleWindow, StreamShape};
use crate::model::traffic::Traffic;

/// The moment at which a cycle ends may be out by these shares of the cycle and of the rows so far.
const CYCLE_UNCERTAINTY: f64 = 0.02;
const DRIFT_UNCERTAINTY: f64 = 0.005;

#[derive(Clone)]
pub(super) struct Ranges {
    /// Each range's share of the rows, in key order.
    shares: Vec<f64>,
    /// The same ranges in classes of like share: how many there are, and their mean share.
    classes: Vec<(f64, f64)>,
    /// The rows of each cycle after which the ranges start anew, and how far into it the first row was.
    cycles: Vec<(f64, f64)>,
    /// The range of each traced row. It is empty for a tree that has one range.
    pub of_row: Vec<u32>,
}

/// The pages that some inserts use and change.
#[derive(Clone, Copy, Default)]
pub(super) struct HotSet {
    pub used: f64,
    pub changed: f64,
}

impl Ranges {
    pub(super) fn one() -> Self {
        Self { shares: vec![1.0], classes: vec![(1.0, 1.0)], cycles: Vec::new(), of_row: Vec::new() }
    }

    /// The primary key's ranges that outlast the sample. Those of a shorter cycle are already in the sample's rates.
    pub(super) fn of_keys(window: &SampleWindow, stream: &StreamShape) -> Self {
        let long = || stream.long_cycles(window.simulation.rows()).filter(|cycle| cycle.mask != 0);
        let of_row = window.trace.range_of_row(long().fold(0, |mask, cycle| mask | cycle.mask));
        let Some(&last @ 1..) = of_row.iter().max() else { return Self::one() };
        let mut shares = vec![0.0; last as usize + 1];
        for &range in &of_row {
            shares[range as usize] += 1.0 / of_row.len() as f64;
        }
        let mut sorted = shares.clone();
        sorted.sort_by(f64::total_cmp);
        let classes = sorted.chunk_by(|a, b| libm::log2(*a).floor() >= libm::log2(*b).floor());
        let classes = classes.map(|class| (class.len() as f64, class.iter().sum::<f64>() / class.len() as f64));
        let cycles = long().map(|cycle| (cycle.rows, cycle.rows_before(window.first_key)));
        Self { shares, classes: classes.collect(), cycles: cycles.collect(), of_row }
    }

    pub(super) fn count(&self) -> f64 {
        self.shares.len() as f64
    }

    /// Whether the ranges start anew before the table has `rows`.
    pub(super) fn restart_by(&self, rows: f64) -> bool {
        self.cycles
            .iter()
            .any(|&(cycle, before)| cycle * (1.0 - CYCLE_UNCERTAINTY) - before < rows * (1.0 + DRIFT_UNCERTAINTY))
    }

    /// The share of a table of `rows` that is in the present ranges, for the younger and the older half of the rows
    /// `over`. The bounds take the least and the greatest share in each half, since traffic rises with it.
    pub(super) fn live_shares(&self, rows: f64, over: &Range<f64>, bound: f64) -> [f64; 2] {
        const POINTS: usize = 32;
        let cycle = if bound > 0.0 { self.cycles.last() } else { self.cycles.first() };
        let Some(&(cycle, before)) = cycle.filter(|cycle| cycle.0.is_finite() && self.restart_by(over.end)) else {
            return [1.0; 2];
        };
        let doubt = bound.abs() * (CYCLE_UNCERTAINTY * cycle + DRIFT_UNCERTAINTY * over.end);
        let step = (over.end - over.start + 2.0 * doubt).min(cycle) / POINTS as f64;
        let mut ages: [f64; POINTS] = std::array::from_fn(|point| {
            let row = (over.end + doubt - step * (point as f64 + 0.5)).max(0.0);
            ((row + before) % cycle).min(row)
        });
        ages.sort_by(f64::total_cmp);
        [0.25, 0.75].map(|middle| {
            let age = ages[((middle + 0.25 * bound) * (POINTS - 1) as f64).round() as usize];
            ((age + bound * step) / rows).clamp(0.0, 1.0)
        })
    }

    /// Which of a level's `pages` holds the end of each range. Ranges that share a page get the same number.
    pub(super) fn ends(&self, pages: f64) -> Vec<usize> {
        let (mut position, mut page, mut number) = (0.0, 0.0, 0);
        let end = |share: &f64| {
            let is_first = position == 0.0;
            position += share * pages.max(1.0);
            // Rounding must not carry the last range on to a page beyond the last.
            let last_page = std::mem::replace(&mut page, (position - 1e-6_f64).floor());
            number += usize::from(!is_first && page > last_page);
            number
        };
        self.shares.iter().map(end).collect()
    }

    /// The share of inserts that find a page last used by another range, on a level of `pages`.
    pub(super) fn mixing(&self, pages: f64) -> f64 {
        self.classes.iter().map(|&(count, share)| count * share * (1.0 - share * pages.max(1.0)).max(0.0)).sum()
    }

    /// The share of inserts that go to ranges which take more than `rows` to gain `entries`.
    pub(super) fn slower_than(&self, entries: f64, rows: f64) -> f64 {
        self.classes.iter().filter(|&&(_, share)| share * rows < entries).map(|&(count, share)| count * share).sum()
    }

    /// The sum of `chance` over a level's hot pages. It is given each one's share of the rows.
    fn sum(&self, pages: f64, chance: impl Fn(f64) -> f64) -> f64 {
        let of_class = |&(count, share): &(f64, f64)| {
            let page_share = share.max(1.0 / pages.max(1.0));
            count * share / page_share * chance(page_share)
        };
        self.classes.iter().map(of_class).sum()
    }

    /// The hot pages that `span` rows use and change, when the present ranges are a share `live` of each of `levels`.
    pub(super) fn hot_set(&self, levels: &[f64], live: f64, rate: &Traffic, span: f64) -> HotSet {
        let used = |pages: f64| self.sum(pages * live, |share| 1.0 - libm::pow(1.0 - share.min(1.0), span));
        // A range fills its pages at a steady pace, so their splits are evenly spaced.
        let split = |pages: f64, per_row: f64| self.sum(pages * live, |share| (share * span * per_row).min(1.0));
        let splitting = split(levels[0], rate.parent_changes) / rate.parent_changes.max(f64::MIN_POSITIVE);
        let changed = used(levels[0]) + splitting * (rate.leaf_changes - 1.0).max(0.0);
        let mut hot = HotSet { used: changed + splitting * rate.sibling_reads, changed };
        for &pages in &levels[1..] {
            hot.used += used(pages);
            hot.changed += split(pages, rate.parent_changes * pages / levels[1]);
        }
        hot
    }
}
