//! A model of an engine's buffer pool, which counts misses and writes.

mod copies;
mod midpoint;
mod trace;

use std::collections::VecDeque;

use self::copies::Copies;
use self::midpoint::Midpoint;
pub(crate) use self::midpoint::{OLD_SECONDS, old_pages};
pub(crate) use self::trace::Access;
use self::trace::Traces;
use super::traffic::Traffic;

pub(crate) type PageId = u32;

/// Which page leaves a full cache.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Eviction {
    /// A hand sweeps the cache, takes one from each page's use count, and stops at a zero.
    #[default]
    ClockSweep,
    LeastRecent,
    /// The least recent clean page. Dirty pages leave only when they would pass this share of the cache.
    CleanFirst {
        dirty_share: f64,
    },
}

impl Eviction {
    /// By what factor an unused page's stay in the cache may differ from the mean stay.
    pub(super) fn spread(self) -> f64 {
        // A page that was busy outlasts a sweep for each of its uses, and one that was used once outlasts only one.
        if self == Self::ClockSweep { f64::from(MAX_USES + 1) } else { 2.0 }
    }
}

pub(super) const MAX_USES: u8 = 5;
/// The first two pages are the heads of circular lists, most recent first. Only `CleanFirst` uses the second.
const MAIN: PageId = 0;
const DIRTY: PageId = 1;

#[derive(Clone, Copy, Default)]
struct Page {
    /// The numbers of the rows that last used it and last changed it, from 1.
    used_at: u64,
    changed_at: u64,
    newer: PageId,
    older: PageId,
    uses: u8,
    cached: bool,
    /// Whether it has stayed in the cache since `changed_at`.
    kept_change: bool,
    /// Only a [`Midpoint`] uses these.
    admitted_at: u32,
    is_young: bool,
}

#[derive(Default)]
pub(crate) struct BufferPool {
    eviction: Eviction,
    capacity: usize,
    pages: Vec<Page>,
    /// For `ClockSweep`: the page in each buffer, the next buffer to look at, and the one that was filled last.
    frames: Vec<PageId>,
    hand: usize,
    last_frame: usize,
    /// The buffers that this statement's transient pages have taken, oldest first, as in PostgreSQL's ring buffer.
    ring: VecDeque<usize>,
    cached: usize,
    listed_dirty: usize,
    spill_pages: Option<usize>,
    midpoint: Option<Midpoint>,
    row: u64,
    /// The first row of the current thousand, the first since the last flush, and the first of the sample window.
    stretch_from: u64,
    flushed_before: u64,
    window_from: u64,
    copies: Option<Copies>,
    /// Which of the table's trees is being changed.
    pub tree: usize,
    /// Counts for the tree that is being changed. Boxed, since trees swap theirs in for each row.
    pub traffic: Box<Traffic>,
    pub traces: Traces,
}

impl BufferPool {
    pub(crate) fn new(eviction: Eviction, capacity: u64) -> Self {
        let head = |list| Page { newer: list, older: list, ..Page::default() };
        Self {
            eviction,
            capacity: usize::try_from(capacity).unwrap_or(usize::MAX),
            pages: vec![head(MAIN), head(DIRTY)],
            row: 1,
            stretch_from: 1,
            flushed_before: 1,
            ..Self::default()
        }
    }

    pub(crate) fn copy_on_write(&mut self) {
        self.copies = Some(Copies::default());
    }

    /// For `CleanFirst`. While dirty pages take this share of the cache, each page that comes in has the oldest of them
    /// written first. That one stays, as the most recent clean page.
    pub(crate) fn spill_at(&mut self, share: f64) {
        self.spill_pages = Some((share * self.capacity as f64) as usize);
    }

    /// A cache that never evicts, for trees whose traffic does not matter.
    pub(crate) fn unbounded() -> Self {
        Self::new(Eviction::ClockSweep, u64::MAX)
    }

    pub(crate) fn next_row(&mut self) {
        self.row += 1;
    }

    pub(crate) fn start_stretch(&mut self) {
        self.stretch_from = self.row;
    }

    /// Opens the sample window, from which [`Traffic::changed_in_window`] is counted.
    pub(crate) fn open_window(&mut self) {
        self.window_from = self.row;
    }

    /// A commit or a checkpoint makes every page clean.
    pub(crate) fn flush(&mut self) {
        self.flushed_before = self.row;
        while let Some(oldest) = self.oldest(DIRTY) {
            self.unlink(oldest);
            self.link(oldest, MAIN);
        }
        self.listed_dirty = 0;
        self.free_old_versions();
    }

    /// Adds a page to a tree. It starts cached and dirty.
    pub(crate) fn create(&mut self) -> PageId {
        let id = self.allocate();
        self.record(Access::Create, id);
        self.traffic.touched += 1.0;
        self.note_changed(id);
        self.change(id);
        id
    }

    /// Adds a page that is filled once and never read again, such as a heap page. It only takes room in the cache.
    ///
    /// Once a statement has taken `ring` frames for these, it uses them again unless another page is busy there.
    pub(crate) fn add_transient(&mut self, ring: usize) {
        let id = self.pages.len() as PageId;
        let is_idle = |&frame: &usize| self.pages[self.frames[frame] as usize].uses <= 1;
        let reused = if self.ring.len() >= ring { self.ring.pop_front().filter(is_idle) } else { None };
        if let Some(frame) = reused {
            let old = &mut self.pages[std::mem::replace(&mut self.frames[frame], id) as usize];
            (old.cached, old.kept_change) = (false, false);
            self.pages.push(Page { uses: 1, cached: true, changed_at: self.row, ..Page::default() });
        } else {
            self.allocate();
        }
        self.pages[id as usize].kept_change = true;
        if self.eviction == Eviction::ClockSweep {
            self.ring.push_back(reused.unwrap_or(self.last_frame));
        }
    }

    pub(crate) fn end_statement(&mut self) {
        self.ring.clear();
    }

    fn allocate(&mut self) -> PageId {
        let id = self.pages.len() as PageId;
        self.pages.push(Page { used_at: self.row, changed_at: self.row, ..Page::default() });
        self.admit(id, true);
        id
    }

    /// Changed pages that are yet to be written.
    pub(crate) fn dirty_pages(&self) -> usize {
        (0..self.pages.len()).filter(|&id| self.is_dirty(id as PageId)).count()
    }

    #[inline]
    pub(crate) fn visit(&mut self, id: PageId) {
        self.record(if self.holds(id) { Access::Hit } else { Access::Miss }, id);
        let page = &mut self.pages[id as usize];
        self.traffic.touched += f64::from(page.used_at < self.stretch_from);
        page.used_at = self.row;
        if !page.cached {
            self.traffic.reads += 1.0;
            self.admit(id, false);
        } else if self.eviction == Eviction::ClockSweep {
            page.uses = MAX_USES.min(page.uses + 1);
        } else if let Some(midpoint) = self.midpoint {
            self.hit_at_midpoint(midpoint, id);
        } else {
            let list = self.list_of(id);
            self.unlink(id);
            self.link(id, list);
        }
    }

    /// Changes a page that this row has visited.
    #[inline]
    pub(crate) fn change(&mut self, id: PageId) {
        self.record(Access::Change, id);
        let changed_at = self.pages[id as usize].changed_at;
        self.traffic.changed_in_window += f64::from(changed_at < self.window_from);
        self.dirty(id);
        if changed_at < self.flushed_before {
            self.traffic.copies += 1.0;
            self.note_changed(id);
            self.keep_old_version();
        }
    }

    /// As [`Self::change`], for a page with this much `room` in use.
    pub(crate) fn change_holding(&mut self, id: PageId, room: u64) {
        let copies = self.traffic.copies;
        self.change(id);
        self.traffic.copied_room += (self.traffic.copies - copies) * room as f64;
    }

    /// Reads a page as a vacuum does, through a few buffers of its own, so that nothing leaves the cache for it.
    pub(crate) fn scan(&mut self, id: PageId) {
        self.traffic.reads += f64::from(!self.holds(id));
    }

    /// How many pages have been created.
    pub(crate) fn page_count(&self) -> usize {
        self.pages.len() - [MAIN, DIRTY].len() - usize::from(self.midpoint.is_some())
    }

    #[inline]
    fn dirty(&mut self, id: PageId) {
        let was_dirty = self.is_dirty(id);
        let page = &mut self.pages[id as usize];
        page.changed_at = self.row;
        page.kept_change = page.cached;
        if was_dirty {
            return;
        }
        self.traffic.writes += 1.0;
        if let Eviction::CleanFirst { dirty_share } = self.eviction
            && page.cached
        {
            self.unlink(id);
            self.link(id, DIRTY);
            self.listed_dirty += 1;
            if self.listed_dirty as f64 > dirty_share * self.capacity as f64 {
                self.evict_from(DIRTY);
            }
        }
    }

    pub(crate) fn holds(&self, id: PageId) -> bool {
        self.pages[id as usize].cached
    }

    fn is_dirty(&self, id: PageId) -> bool {
        let page = &self.pages[id as usize];
        page.kept_change && page.changed_at >= self.flushed_before
    }

    fn list_of(&self, id: PageId) -> PageId {
        if matches!(self.eviction, Eviction::CleanFirst { .. }) && self.is_dirty(id) { DIRTY } else { MAIN }
    }

    fn admit(&mut self, id: PageId, is_new: bool) {
        if self.eviction == Eviction::ClockSweep {
            self.take_frame(id);
        } else if let Some(midpoint) = self.midpoint {
            self.admit_at_midpoint(midpoint, id, is_new);
        } else {
            if self.spill_pages.is_some_and(|pages| self.listed_dirty >= pages) {
                self.spill();
            }
            if self.cached >= self.capacity {
                // The pages that this row has used are pinned.
                let has_clean = self.oldest(MAIN).is_some_and(|page| self.pages[page as usize].used_at < self.row);
                self.evict_from(if has_clean || self.listed_dirty == 0 { MAIN } else { DIRTY });
            }
            self.link(id, MAIN);
            self.cached += 1;
        }
        let page = &mut self.pages[id as usize];
        (page.cached, page.uses) = (true, 1);
    }

    fn spill(&mut self) {
        let Some(id) = self.oldest(DIRTY) else { return };
        self.unlink(id);
        self.link(id, MAIN);
        self.pages[id as usize].kept_change = false;
        self.listed_dirty -= 1;
    }

    fn take_frame(&mut self, id: PageId) {
        if self.frames.len() < self.capacity {
            self.last_frame = self.frames.len();
            return self.frames.push(id);
        }
        loop {
            let frame = self.hand;
            self.hand = if frame + 1 == self.capacity { 0 } else { frame + 1 };
            let page = &mut self.pages[self.frames[frame] as usize];
            if page.uses == 0 {
                (page.cached, page.kept_change) = (false, false);
                (self.frames[frame], self.last_frame) = (id, frame);
                return;
            }
            page.uses -= 1;
        }
    }

    fn evict_from(&mut self, list: PageId) {
        let Some(id) = self.oldest(list) else { return };
        self.unlink(id);
        let page = &mut self.pages[id as usize];
        (page.cached, page.kept_change) = (false, false);
        self.cached -= 1;
        self.listed_dirty -= usize::from(list == DIRTY);
    }

    fn oldest(&self, list: PageId) -> Option<PageId> {
        Some(self.pages[list as usize].newer).filter(|&id| id != list)
    }

    fn unlink(&mut self, id: PageId) {
        let Page { newer, older, .. } = self.pages[id as usize];
        self.pages[newer as usize].older = older;
        self.pages[older as usize].newer = newer;
    }

    fn link(&mut self, id: PageId, list: PageId) {
        let newest = self.pages[list as usize].older;
        let page = &mut self.pages[id as usize];
        (page.newer, page.older) = (list, newest);
        self.pages[newest as usize].newer = id;
        self.pages[list as usize].older = id;
    }
}
