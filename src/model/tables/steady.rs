//! A full cache's traffic, given how often each kind of page is used.
//!
//! This is Che's approximation. A cache has one time, after which a page that nobody has used is gone. That time is
//! whatever makes the pages that are expected in the cache add up to its size. A row is the unit of time.

use crate::model::pool::{Eviction, MAX_USES};
use crate::model::traffic::{TOUCH_ROWS, Traffic};

/// Beyond this many visits in the cache's time, a page never leaves.
const ALWAYS_CACHED: f64 = 40.0;

/// Pages that are used alike, at random moments.
#[derive(Clone, Copy, Debug)]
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
}

impl PageClass {
    /// A `share` of the pages, which are `factor` times as busy and as full as the mean.
    pub(super) fn busier(self, factor: f64, share: f64) -> Self {
        let (visits, changes, image_room) = (self.visits * factor, self.changes * factor, self.image_room * factor);
        Self { pages: self.pages * share, visits, changes, image_room, ..self }
    }
}

pub(super) struct Cache<'a> {
    pub eviction: Eviction,
    pub classes: &'a [PageClass],
    /// Pages for each row that are filled and never used again.
    pub retired: f64,
    /// The table's age, which no page has been idle for longer than.
    pub rows: f64,
}

impl Cache<'_> {
    /// The chance that a page is not in the cache, if the cache's time is `time`.
    fn miss(&self, class: &PageClass, time: f64) -> f64 {
        match class.visits * time {
            ALWAYS_CACHED.. => 0.0,
            visits if class.is_in_turn => (1.0 - visits).max(0.0),
            visits if self.eviction == Eviction::ClockSweep => {
                1.0 / (1.0 + visits * sweeps_survived(visits, class.uses))
            }
            visits => libm::exp(-visits),
        }
    }

    fn cached_pages(&self, time: f64) -> f64 {
        // A page that was busy until it filled has every use that the clock can count.
        let idle_time = if self.eviction == Eviction::ClockSweep { time * (f64::from(MAX_USES) + 0.5) } else { time };
        let in_use = self.classes.iter().map(|class| class.pages * (1.0 - self.miss(class, time)));
        in_use.sum::<f64>() + self.retired * idle_time.min(self.rows)
    }

    /// Infinite if everything fits.
    fn time(&self, capacity: f64) -> f64 {
        if self.cached_pages(f64::INFINITY) <= capacity {
            return f64::INFINITY;
        }
        let (mut low, mut high) = (1e-2, 1e3 * self.rows);
        while high > low * 1.002 {
            let middle = f64::sqrt(low * high);
            if self.cached_pages(middle) > capacity { high = middle } else { low = middle }
        }
        low
    }

    /// One row's traffic apart from its new pages, and the part of its reads that is in heaps. Every changed page is
    /// written out each `flush_rows`.
    pub(super) fn traffic(&self, capacity: f64, flush_rows: f64) -> (Traffic, f64) {
        let time = self.time(capacity);
        let (mut traffic, mut heap_reads) = (Traffic::default(), 0.0);
        let stretch = TOUCH_ROWS as f64;
        for class in self.classes.iter().filter(|class| class.visits > 0.0) {
            let miss = self.miss(class, time);
            let miss = if class.is_in_turn { miss.ceil() } else { miss };
            let reads = class.pages * class.visits * miss;
            traffic.reads += reads;
            heap_reads += reads * f64::from(class.is_heap);
            traffic.touched += class.pages * -libm::expm1(-class.visits * stretch) / stretch;
            if class.changes > 0.0 {
                let copies = class.pages * -libm::expm1(-class.changes * flush_rows) / flush_rows;
                traffic.copies += copies;
                traffic.copied_room += copies * class.image_room;
                // A change costs no write if the page is still dirty: neither evicted nor flushed since the last one.
                let events = class.changes + class.visits * miss / (1.0 - miss).max(f64::EPSILON);
                let unflushed = 1.0 + libm::expm1(-events * flush_rows) / (events * flush_rows);
                traffic.writes += class.pages * class.changes * (1.0 - class.changes / events * unflushed);
            }
        }
        (traffic, heap_reads)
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
            let class = |pages: f64, uses| PageClass {
                pages,
                visits: 1.0 / pages,
                changes: 0.0,
                uses,
                image_room: 0.0,
                is_heap: false,
                is_in_turn: false,
            };
            let cache = Cache {
                eviction,
                classes: &[class(600.0, f64::from(uses)), class(5000.0, 1.0)],
                retired: 0.0,
                rows: 1e9,
            };
            let (expected, simulated) = (cache.traffic(1000.0, 1e9).0.reads, pool.traffic.reads / ROWS as f64);
            assert!((expected / simulated - 1.0).abs() < 0.02, "{eviction:?}, {uses}: {expected} against {simulated}");
        }
    }
}
