//! Trees that are only page numbers, with no keys. They use a cache as trees of any size would.

use super::Growth;
use super::trace::TreeTrace;
use crate::model::ModelledTable;
use crate::model::pool::{Access, BufferPool, PageId};
use crate::model::traffic::Traffic;

/// A level's pages count as each range's own if fewer than this share of inserts follow another range's.
const LITTLE_MIXING: f64 = 0.1;
/// A random level is cut to this many times the cache, or a million pages. Nearly every visit misses either way.
const MOST_CACHES: u64 = 100;

/// How a run treats pages that are older than it.
#[derive(Clone, Copy)]
pub(super) struct Start {
    /// Whether those that start in the cache are dirty, as they are long after a flush.
    pub dirty: bool,
    /// Whether a page that the sample found cached is cached at its first use, however late that comes.
    pub keeps_hits: bool,
    pub copies_path: bool,
}

/// No page of a tree has this number, so it marks one that has not been used yet.
const UNUSED: PageId = 0;

/// The page in `slot`. At its first use it is in the cache if `cached`.
#[inline]
fn page(slot: &mut PageId, cached: bool, start: Start, pool: &mut BufferPool) -> PageId {
    if *slot == UNUSED {
        *slot = pool.add_stored();
        if cached && (start.keeps_hits || !pool.is_full()) {
            pool.preload(*slot, start.dirty);
        }
    }
    *slot
}

/// A new page's first write is left out, since the projection knows better how many there are.
fn create(pool: &mut BufferPool) -> PageId {
    pool.traffic.writes -= 1.0;
    pool.create()
}

/// Something that happens at an even pace, in fewer than all rows.
struct Pace {
    per_row: f64,
    due: f64,
}

impl Pace {
    fn next_row(&mut self) -> bool {
        self.due += self.per_row;
        let happens = self.due >= 1.0;
        self.due -= f64::from(happens);
        happens
    }
}

/// The changes to each level above the leaves' parents. Where clean pages leave first, one change keeps a branch cached
/// until the commit. Such changes come in waves, so the lower bound takes many and the upper bound none.
fn upper_changes(growth: &Growth, levels: &[f64], bound: f64) -> Vec<Pace> {
    let waves = (1.0 - bound).powi(3);
    let per_row = |level: usize| if level < 2 { 0.0 } else { growth.rate.parent_changes * levels[level] / levels[1] };
    (0..levels.len()).map(|level| Pace { per_row: per_row(level) * waves, due: 0.0 }).collect()
}

/// An ordered tree, whose inserts use pages as the traced ones did.
pub(super) struct Ordered<'a> {
    trace: &'a TreeTrace,
    range_of_row: &'a [u32],
    /// The pages that stand for the sample's.
    sampled: Vec<PageId>,
    levels: Vec<Ends>,
    upper_changes: Vec<Pace>,
}

/// The pages of one level at which the ranges end.
struct Ends {
    of_range: Vec<usize>,
    pages: Vec<PageId>,
    /// Whether each range has its own page here, and had in the sample. The sample's pages then serve as they are.
    as_sampled: bool,
}

impl<'a> Ordered<'a> {
    pub(super) fn new(
        growth: &'a Growth,
        trace: &'a TreeTrace,
        traced: &(Vec<f64>, usize),
        rows: f64,
        live: f64,
        bound: f64,
    ) -> Self {
        let levels = &growth.levels(rows, bound);
        let (ranges, (mixing, sampled_pages)) = (&growth.ranges, traced);
        let ends = |(level, &pages): (usize, &f64)| {
            let sampled_mixing = mixing.get(level).copied().unwrap_or(f64::from(ranges.count() > 1.0));
            let as_sampled = sampled_mixing.max(ranges.mixing(pages * live)) < LITTLE_MIXING;
            Ends { of_range: ranges.ends(pages * live), pages: vec![UNUSED; ranges.count() as usize], as_sampled }
        };
        let upper_changes = upper_changes(growth, levels, bound);
        let levels = levels.iter().enumerate().map(ends).collect();
        Self { trace, range_of_row: &ranges.of_row, sampled: vec![UNUSED; *sampled_pages], levels, upper_changes }
    }

    pub(super) fn insert(&mut self, row: usize, start: Start, pool: &mut BufferPool) {
        let (uses, range) = (self.trace.row(row), self.range_of_row.get(row).map_or(0, |&range| range as usize));
        let sampled_height = uses[0].level.map_or(0, |level| usize::from(level) + 1);
        for (ends, changes) in self.levels.iter_mut().zip(&mut self.upper_changes).skip(sampled_height).rev() {
            let id = page(&mut ends.pages[ends.of_range[range]], true, start, pool);
            pool.visit(id);
            if changes.next_row() || start.copies_path {
                pool.change(id);
            }
        }
        let leaves_stand_in = !self.levels[0].as_sampled;
        for used in uses {
            let slot = match used.level.and_then(|level| self.levels.get_mut(usize::from(level))) {
                Some(ends) if !ends.as_sampled => &mut ends.pages[ends.of_range[range]],
                _ => &mut self.sampled[used.page as usize],
            };
            if used.access == Access::Create {
                *slot = create(pool);
                continue;
            }
            let id = page(slot, used.access != Access::Miss, start, pool);
            if start.keeps_hits
                && leaves_stand_in
                && used.level.is_none()
                && used.access == Access::Hit
                && !pool.holds(id)
            {
                // A sibling may have stayed cached as a range's last leaf, but here a stand-in took those visits.
                pool.preload(id, start.dirty);
            }
            if used.access == Access::Change { pool.change(id) } else { pool.visit(id) }
        }
    }
}

/// A secondary index, whose inserts go to random leaves.
pub(super) struct Scattered {
    /// The pages of each level, from the leaves up.
    levels: Vec<Vec<PageId>>,
    upper_changes: Vec<Pace>,
    /// For each row, and still to come: splits, changed siblings, siblings that are only read, and new pages.
    rates: [f64; 4],
    due: [f64; 4],
}

impl Scattered {
    pub(super) fn new(
        growth: &Growth,
        rows: f64,
        bound: f64,
        table: &ModelledTable,
        start: Start,
        pool: &mut BufferPool,
    ) -> Self {
        let most = table.cache_pages().saturating_mul(MOST_CACHES).max(1 << 20) as f64;
        let level = |pages: &f64| vec![UNUSED; pages.min(most).round().max(1.0) as usize];
        let mut levels: Vec<_> = growth.levels(rows, bound).iter().map(level).collect();
        let share = (table.cache_pages() / table.indexes()) as usize;
        for slot in levels.iter_mut().flat_map(|level| level.iter_mut().take(share)) {
            page(slot, true, Start { keeps_hits: true, ..start }, pool);
        }
        let Traffic { parent_changes, leaf_changes, sibling_reads, .. } = growth.rate;
        let rates = [parent_changes, leaf_changes - 1.0, sibling_reads, growth.leaves(rows, bound) / rows];
        Self { levels, upper_changes: upper_changes(growth, &growth.levels(rows, bound), bound), rates, due: [0.0; 4] }
    }

    /// `place` is the row's place in the tree's order, as a share of 2⁶⁴.
    pub(super) fn insert(&mut self, place: u64, start: Start, pool: &mut BufferPool) {
        let (height, Self { levels, upper_changes, rates, due }) = (self.levels.len(), self);
        let mut page_at = |level: usize, offset: isize, pool: &mut BufferPool| {
            let pages = &mut levels[level];
            let at = ((u128::from(place) * pages.len() as u128) >> 64) as usize;
            let at = at.saturating_add_signed(offset).min(pages.len() - 1);
            page(&mut pages[at], false, start, pool)
        };
        for level in (0..height).rev() {
            let id = page_at(level, 0, pool);
            pool.visit(id);
            if upper_changes[level].next_row() || level == 0 || start.copies_path {
                pool.change(id);
            }
        }
        for (due, rate) in due.iter_mut().zip(rates) {
            *due += *rate;
        }
        if due[0] < 1.0 {
            return;
        }
        let [_, changed, read, new] = due.each_mut().map(|due| std::mem::replace(due, due.fract()) as usize);
        for (sibling, offset) in [1, -1].into_iter().cycle().take(changed + read).enumerate() {
            let id = page_at(0, offset, pool);
            pool.visit(id);
            if sibling < changed {
                pool.change(id);
            }
        }
        for _ in 0..new {
            create(pool);
        }
        let parent = page_at(1.min(height - 1), 0, pool);
        pool.change(parent);
    }
}
