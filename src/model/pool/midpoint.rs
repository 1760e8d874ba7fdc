//! InnoDB's list of recent pages, which has a young part and an old one. See `buf0lru.cc` in its source.
//!
//! A page that is read starts at the head of the old part. It becomes young only if it is used again after a while, so
//! a page that is used once leaves far sooner than under plain LRU. A new page starts young.

use super::{BufferPool, MAIN, Page, PageId};

/// The defaults of `innodb_old_blocks_pct` and `innodb_old_blocks_time`.
const OLD_SHARE: f64 = 0.37;
pub(crate) const OLD_SECONDS: f64 = 1.0;
/// A shorter list is not split (`BUF_LRU_OLD_MIN_LEN`).
const LEAST_PAGES: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct Midpoint {
    /// The head of the old part. The young one is the main list.
    old: PageId,
    young_pages: usize,
    most_young: usize,
    /// Time is counted in the rows that have been inserted.
    now: u32,
    delay: u32,
}

/// The pages in the old part of a list of this many, if it has one.
pub(crate) fn old_pages(pages: f64) -> Option<f64> {
    (pages >= LEAST_PAGES as f64).then_some(OLD_SHARE * pages)
}

impl BufferPool {
    /// For `LeastRecent`, before any page is made. `rate` rows are inserted in a second.
    pub(crate) fn split_at_midpoint(&mut self, rate: u64) {
        if self.capacity < LEAST_PAGES {
            return;
        }
        let old = self.pages.len() as PageId;
        self.pages.push(Page { newer: old, older: old, ..Page::default() });
        let most_young = ((1.0 - OLD_SHARE) * self.capacity as f64) as usize;
        self.midpoint =
            Some(Midpoint { old, young_pages: 0, most_young, now: 0, delay: (OLD_SECONDS * rate as f64) as u32 });
    }

    pub(crate) fn pass_rows(&mut self, rows: usize) {
        if let Some(midpoint) = &mut self.midpoint {
            midpoint.now = midpoint.now.wrapping_add(rows as u32);
        }
    }

    pub(super) fn admit_at_midpoint(&mut self, midpoint: Midpoint, id: PageId, is_new: bool) {
        if self.cached >= self.capacity {
            self.evict_from(midpoint.old);
        }
        self.cached += 1;
        self.link(id, midpoint.old);
        (self.pages[id as usize].admitted_at, self.pages[id as usize].is_young) = (midpoint.now, false);
        if is_new {
            self.make_young(midpoint, id);
        }
    }

    pub(super) fn hit_at_midpoint(&mut self, midpoint: Midpoint, id: PageId) {
        let page = &self.pages[id as usize];
        if page.is_young || midpoint.now.wrapping_sub(page.admitted_at) >= midpoint.delay {
            self.make_young(midpoint, id);
        }
    }

    fn make_young(&mut self, mut midpoint: Midpoint, id: PageId) {
        self.unlink(id);
        self.link(id, MAIN);
        midpoint.young_pages += usize::from(!std::mem::replace(&mut self.pages[id as usize].is_young, true));
        if let Some(oldest) = self.oldest(MAIN).filter(|_| midpoint.young_pages > midpoint.most_young) {
            self.unlink(oldest);
            self.link(oldest, midpoint.old);
            self.pages[oldest as usize].is_young = false;
            midpoint.young_pages -= 1;
        }
        self.midpoint = Some(midpoint);
    }
}
