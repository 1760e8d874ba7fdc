//! A full cache's traffic, given how often each kind of page is used.
//!
//! This is Che's approximation. A cache has one time, after which a page that nobody has used is gone. That time is
//! whatever makes the pages that are expected in the cache add up to its size. A row is the unit of time.

use super::revisits::Revisit;
use crate::model::pool::{Eviction, MAX_USES};
use crate::model::traffic::{TOUCH_ROWS, Traffic};

/// Beyond this many visits in the cache's time, a page never leaves.
const ALWAYS_CACHED: f64 = 40.0;
/// Moments that stand for the whole time between two flushes, as shares of it.
const SINCE_FLUSH: [f64; 4] = [0.125, 0.375, 0.625, 0.875];

/// Pages that are used alike, at random moments.
#[derive(Clone, Debug, Default)]
pub(super) struct PageClass {
    pub pages: f64,
    /// For each page and each row.
    pub visits: f64,
    pub changes: f64,
    /// How many times a visit uses the page, as when three children go to one leaf.
    pub uses: f64,
    /// The room in use in one of these pages.
    pub image_room: f64,
    pub is_heap: bool,
    /// Whether they are used in turn instead, so that every gap between two visits is as long.
    pub is_in_turn: bool,
    /// Whether they never leave the cache.
    pub is_pinned: bool,
    /// The part of `visits` that reads by key or by public ID make.
    pub lookups: f64,
    /// For pages that inserts have left: the least and the most rows since then.
    pub ages: Option<[f64; 2]>,
    /// What comes on top of `visits` and `changes`, each with the entries whose worth of it a page gets for each row.
    /// These are not at random moments, since they follow the entry's insert and each other.
    pub revisits: Vec<(f64, Revisit)>,
}

impl PageClass {
    /// Other pages of the same tree, which are only read.
    pub(super) fn of_same_tree(&self, pages: f64, visits: f64) -> Self {
        Self { pages, visits, uses: 1.0, image_room: self.image_room, is_heap: self.is_heap, ..Self::default() }
    }

    /// A `share` of the pages, which are `factor` times as busy and as full as the mean.
    pub(super) fn busier(&self, factor: f64, share: f64) -> Self {
        let (visits, changes, image_room) = (self.visits * factor, self.changes * factor, self.image_room * factor);
        let revisits = self.revisits.iter().map(|&(entries, revisit)| (entries * factor, revisit)).collect();
        Self { pages: self.pages * share, visits, changes, image_room, revisits, ..*self }
    }

    /// The rate of the revisits that `count` counts and `is_summed` picks, less those that come within `time` of the
    /// last such visit to their entry.
    fn fresh(&self, time: f64, count: fn(&Revisit) -> f64, is_summed: fn(&Revisit) -> bool) -> f64 {
        let summed = self.revisits.iter().filter(|(_, it)| is_summed(it) && count(it) > 0.0);
        let fresh = summed.map(|(entries, revisit)| {
            // Another revisit spares this one a miss as far as their ages are alike.
            let repeats = self.revisits.iter().map(|(_, other)| count(other) * revisit.likeness(other.age)).sum();
            entries * count(revisit) * revisit.share_after_gap(time, repeats)
        });
        fresh.sum()
    }
}

pub(super) struct Cache<'a> {
    pub eviction: Eviction,
    pub classes: &'a [PageClass],
    /// For each tree: the pages that a row fills and leaves, and the rows after which it has run through them all.
    pub retired: &'a [(f64, f64)],
    /// The table's age, which no page has been idle for longer than.
    pub rows: f64,
    /// All the pages that there are. Classes can overlap, and so add up to more.
    pub pages: f64,
}

/// One row's traffic apart from its new pages, and two parts of its reads.
#[derive(Default)]
pub(super) struct CacheTraffic {
    pub traffic: Traffic,
    pub heap_reads: f64,
    pub lookup_reads: f64,
}

impl Cache<'_> {
    /// For how long a page with this many uses stays once it is idle, if the cache's time is `time`.
    fn stay(&self, time: f64, uses: f64) -> f64 {
        if self.eviction == Eviction::ClockSweep { time * (uses.min(f64::from(MAX_USES)) + 0.5) } else { time }
    }

    /// The visits to a page that could miss, and the chance that the page is not in the cache.
    fn miss(&self, class: &PageClass, time: f64) -> (f64, f64) {
        let rate = class.visits + class.fresh(self.stay(time, class.uses), |it| it.visits, |_| true);
        let all = class.visits + class.revisits.iter().map(|(entries, it)| entries * it.visits).sum::<f64>();
        let miss = match rate * time {
            ALWAYS_CACHED.. => 0.0,
            _ if class.is_pinned => 0.0,
            visits if class.is_in_turn => (1.0 - visits).max(0.0),
            visits if self.eviction == Eviction::ClockSweep => {
                1.0 / (1.0 + visits * sweeps_survived(visits, class.uses * all / rate))
            }
            visits => libm::exp(-visits),
        };
        (rate, miss)
    }

    /// The share of a class that is not still cached from when inserts used it. The rest are among the retired pages.
    fn cooled(&self, class: &PageClass, time: f64) -> f64 {
        class.ages.map_or(1.0, |[from, to]| ((to - self.stay(time, f64::INFINITY)) / (to - from)).clamp(0.0, 1.0))
    }

    fn cached_pages(&self, time: f64) -> f64 {
        let cached = |class: &PageClass| class.pages * self.cooled(class, time) * (1.0 - self.miss(class, time).1);
        // A page that was busy until it filled has every use that the clock can count.
        let retired = self.retired.iter().map(|&(pages, rows)| pages * self.stay(time, f64::INFINITY).min(rows));
        self.classes.iter().map(cached).chain(retired).sum()
    }

    /// Infinite if everything fits.
    fn time(&self, capacity: f64) -> f64 {
        if self.cached_pages(f64::INFINITY).min(self.pages) <= capacity {
            return f64::INFINITY;
        }
        let (mut low, mut high) = (1e-2, 1e3 * self.rows);
        while high > low * 1.002 {
            let middle = f64::sqrt(low * high);
            if self.cached_pages(middle) > capacity { high = middle } else { low = middle }
        }
        low
    }

    /// The least capacity at which a row has under `most_reads`.
    pub(super) fn capacity_for(&self, most_reads: f64) -> f64 {
        let (mut low, mut high) = (1e-2, 1e3 * self.rows);
        while high > low * 1.01 {
            let middle = f64::sqrt(low * high);
            if self.at(middle, f64::MAX).traffic.reads < most_reads { high = middle } else { low = middle }
        }
        self.cached_pages(high).min(self.pages)
    }

    /// Every changed page is written out each `flush_rows`.
    pub(super) fn traffic(&self, capacity: f64, flush_rows: f64) -> CacheTraffic {
        self.at(self.time(capacity), flush_rows)
    }

    fn at(&self, time: f64, flush_rows: f64) -> CacheTraffic {
        let (mut sum, stretch) = (CacheTraffic::default(), TOUCH_ROWS as f64);
        for class in self.classes.iter().filter(|class| class.visits > 0.0) {
            let (visits, miss) = self.miss(class, time);
            let miss = if class.is_in_turn { miss.ceil() } else { miss * self.cooled(class, time) };
            let (traffic, stay) = (&mut sum.traffic, self.stay(time, class.uses));
            traffic.reads += class.pages * visits * miss;
            sum.heap_reads += class.pages * visits * miss * f64::from(class.is_heap);
            sum.lookup_reads +=
                class.pages * (class.lookups + class.fresh(stay, |it| it.visits, |it| it.is_lookup)) * miss;
            let touches = class.visits + class.fresh(stretch / 2.0, |it| it.visits, |_| true);
            traffic.touched += class.pages * -libm::expm1(-touches * stretch) / stretch;

            // The changes that are the first to their entry since the last flush, and within `longest`.
            let changes_within = |longest: f64| {
                let fresh = |part: f64| class.fresh((part * flush_rows).min(longest), |it| it.changes, |_| true);
                class.changes + SINCE_FLUSH.map(fresh).iter().sum::<f64>() / SINCE_FLUSH.len() as f64
            };
            let changes = changes_within(stay);
            if changes > 0.0 {
                let copies = class.pages * -libm::expm1(-changes_within(f64::INFINITY) * flush_rows) / flush_rows;
                traffic.copies += copies;
                traffic.copied_room += copies * class.image_room;
                // A change costs no write if the page is still dirty: neither evicted nor flushed since the last one.
                let events = changes + visits * miss / (1.0 - miss).max(f64::EPSILON);
                let unflushed = 1.0 + libm::expm1(-events * flush_rows) / (events * flush_rows);
                traffic.writes += class.pages * changes * (1.0 - changes / events * unflushed);
            }
        }
        sum
    }
}

/// How many sweeps of the clock's hand a page lasts once it is read, if it gets `visits` of `uses` each in a sweep.
///
/// Each sweep takes one from its count, and evicts it at zero. So its stay is the sum of the times that it takes to
/// fall from each count to the next, and a fall from one count may first need falls from those above.
fn sweeps_survived(visits: f64, uses: f64) -> f64 {
    const MOST: usize = MAX_USES as usize;
    let (uses, none) = ((uses.round() as usize).clamp(1, MOST), libm::exp(-visits));
    let mut falls = [1.0; MOST + 1];
    for count in (0..MOST).rev() {
        let (mut chance, mut at_least, mut climbing) = (none, 1.0, 0.0);
        for visit in 1..=MOST {
            at_least -= chance;
            chance *= visits / visit as f64;
            // The counts that this visit reaches and the one before did not, less the one that the hand takes.
            let reached = (count + (visit - 1) * uses).max(count + 1).min(MOST)..(count + visit * uses).min(MOST);
            climbing += at_least * falls[reached].iter().sum::<f64>();
        }
        falls[count] = (1.0 + climbing) / none;
    }
    falls[..=uses].iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::index::scatter;
    use crate::model::pool::BufferPool;

    #[test]
    fn misses_are_those_of_a_simulated_cache() {
        const ROWS: u64 = 200_000;
        for (eviction, uses) in [(Eviction::LeastRecent, 1), (Eviction::ClockSweep, 1), (Eviction::ClockSweep, 3)] {
            let mut pool = BufferPool::new(eviction, 1000);
            let sets: [Vec<_>; 2] = [600, 5000].map(|count| (0..count).map(|_| pool.create()).collect());
            for row in 0..ROWS {
                for (set, repeats) in sets.iter().zip([uses, 1]) {
                    let page = set[scatter(row + ROWS * set.len() as u64) as usize % set.len()];
                    (0..repeats).for_each(|_| pool.visit(page));
                }
                pool.next_row();
            }
            let class = |pages: f64, uses| PageClass { pages, visits: 1.0 / pages, uses, ..PageClass::default() };
            let cache = Cache {
                eviction,
                classes: &[class(600.0, f64::from(uses)), class(5000.0, 1.0)],
                retired: &[],
                rows: 1e9,
                pages: 5600.0,
            };
            let (expected, simulated) = (cache.traffic(1000.0, 1e9).traffic.reads, pool.traffic.reads / ROWS as f64);
            assert!((expected / simulated - 1.0).abs() < 0.02, "{eviction:?}, {uses}: {expected} against {simulated}");
        }
    }
}
