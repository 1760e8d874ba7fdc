//! [`AnyTree`] hides which engine's split rules a tree follows, so that the rest of the model is not generic.

use super::pool::BufferPool;
use super::tree::{Entry, EntryCost, RowId, Rules, Tree};
use crate::support::stats::shards::mix;

/// An engine that reserves pages does so this many at a time.
pub(crate) const EXTENT_PAGES: u8 = 64;
/// A row's overflow pages beyond these are counted, but take no room in the cache.
const CACHED_OVERFLOW_PAGES: u64 = 4;
/// In an engine that rebalances siblings, [`AnyTree::thinned`] keeps or drops this many adjacent leaves together.
const SIBLING_RUN: usize = 16;

/// The size of one tree.
#[derive(Clone, Debug)]
pub(crate) struct TreeSize {
    /// Pages on each level, from the leaves up.
    pub levels: Vec<f64>,
    pub room_used: f64,
    pub leaf_room: f64,
    pub pages_per_leaf: f64,
    pub overflow_pages: f64,
    /// The sum of [`Rules::reserved_pages`] over the leaves.
    pub reserved_pages: f64,
}

impl TreeSize {
    pub(crate) fn leaves(&self) -> f64 {
        self.levels[0]
    }

    /// The size of two partitions' trees together.
    pub(crate) fn beside(mut self, other: &Self) -> Self {
        self.levels.resize(self.levels.len().max(other.levels.len()), 0.0);
        self.levels.iter_mut().zip(&other.levels).for_each(|(pages, more)| *pages += more);
        self.room_used += other.room_used;
        self.overflow_pages += other.overflow_pages;
        self.reserved_pages += other.reserved_pages;
        self
    }

    /// The size of this many partitions like it.
    pub(crate) fn times(&self, count: f64) -> Self {
        Self {
            levels: self.levels.iter().map(|pages| (pages * count).round()).collect(),
            room_used: self.room_used * count,
            overflow_pages: self.overflow_pages * count,
            reserved_pages: self.reserved_pages * count,
            ..*self
        }
    }

    pub(crate) fn pages(&self) -> f64 {
        self.levels.iter().sum::<f64>() + self.leaves() * (self.pages_per_leaf - 1.0) + self.overflow_pages
    }
}

pub(crate) trait AnyTree {
    /// `position` is the row's place in this tree's order.
    fn insert(&mut self, position: u128, row: RowId, pool: &mut BufferPool);
    /// Prefetches the leaves for the next inserts, which are at these positions. It changes no result.
    fn prefetch(&mut self, positions: &[u128], pool: &BufferPool);
    fn rows(&self) -> u64;
    fn shape(&self) -> TreeSize;
    fn cost(&self, row: RowId) -> EntryCost;
    fn fanout(&self) -> usize;
    /// See [`Rules::REBALANCES`].
    fn rebalances(&self) -> bool;
    /// A position that was inserted twice, if any was.
    fn repeated(&self) -> Option<u128>;
    /// The positions in each leaf, all in order.
    #[cfg(test)]
    fn leaves(&self) -> Vec<Vec<u128>>;
    /// A tree with a random half of these leaves. Their keys are shifted down to close the gaps left by the others.
    ///
    /// This tree's positions lie in `0..span`; the new span comes back with the new tree.
    fn thinned(&self, span: u128, salt: u64, pool: &mut BufferPool) -> (Box<dyn AnyTree>, u128);
}

/// An empty tree that follows `rules`.
pub(crate) fn empty_tree<R: Rules>(rules: R, pool: &mut BufferPool) -> Box<dyn AnyTree> {
    Box::new(ModelledTree { tree: Tree::new(pool), rules, rows: 0, overflow_pages: 0 })
}

struct ModelledTree<R: Rules> {
    rules: R,
    tree: Tree<R>,
    rows: u64,
    overflow_pages: u64,
}

impl<R: Rules> AnyTree for ModelledTree<R> {
    fn insert(&mut self, position: u128, row: RowId, pool: &mut BufferPool) {
        self.tree.seek(position, pool);
        self.rules.insert(&mut self.tree, position, row, pool);
        self.rows += 1;
        let overflow_pages = self.rules.cost(row).overflow_pages;
        if overflow_pages > 0 {
            self.overflow_pages += overflow_pages;
            let cached = overflow_pages.min(CACHED_OVERFLOW_PAGES);
            for _ in 0..cached {
                pool.create();
            }
            pool.traffic.touched += (overflow_pages - cached) as f64;
            pool.traffic.writes += (overflow_pages - cached) as f64;
        }
    }

    fn prefetch(&mut self, positions: &[u128], pool: &BufferPool) {
        self.tree.prefetch(positions, pool);
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn shape(&self) -> TreeSize {
        let (mut room_used, mut reserved_pages) = (0.0, 0.0);
        self.tree.each_leaf(|leaf, _| {
            room_used += self.rules.room_used(leaf);
            reserved_pages += self.rules.reserved_pages(leaf);
        });
        TreeSize {
            levels: self.tree.levels(),
            room_used,
            leaf_room: self.rules.leaf_room(),
            pages_per_leaf: self.rules.pages_per_leaf() as f64,
            overflow_pages: self.overflow_pages as f64,
            reserved_pages,
        }
    }

    fn cost(&self, row: RowId) -> EntryCost {
        self.rules.cost(row)
    }

    fn rebalances(&self) -> bool {
        R::REBALANCES
    }

    fn fanout(&self) -> usize {
        self.rules.fanout()
    }

    fn repeated(&self) -> Option<u128> {
        let (mut repeated, mut greatest_before) = (None, None);
        let (mut keys, mut slots) = (Vec::new(), Vec::new());
        self.tree.each_leaf(|leaf, after| {
            keys.clear();
            // A split may have parted two equal keys, so the neighbouring ones are checked with the leaf's own.
            keys.extend(greatest_before);
            keys.extend(leaf.entries.iter().map(|entry| entry.key()));
            keys.extend(after.filter(|_| self.rules.separators_are_rows()).map(Entry::key));
            greatest_before = keys.iter().copied().max();
            repeated = repeated.or_else(|| first_repeat(&keys, &mut slots));
        });
        repeated
    }

    #[cfg(test)]
    fn leaves(&self) -> Vec<Vec<u128>> {
        let mut leaves = Vec::new();
        self.tree.each_leaf(|leaf, _| {
            let mut keys: Vec<_> = leaf.entries.iter().map(|entry| entry.key()).collect();
            keys.sort_unstable();
            leaves.push(keys);
        });
        leaves
    }

    fn thinned(&self, span: u128, salt: u64, pool: &mut BufferPool) -> (Box<dyn AnyTree>, u128) {
        let run = if R::REBALANCES { SIBLING_RUN } else { 1 };
        let mut tree = Tree::<R>::new(pool);
        // Each node of the level being built, with the separator after it.
        let mut level = Vec::new();
        let (mut seen, mut start, mut new_start, mut rows) = (0, 0, 0, 0);
        self.tree.each_leaf(|leaf, after| {
            let end = after.map_or(span, Entry::key);
            // One run of each pair is chosen at random. Taking every other one would favour the left halves of splits.
            let lot = scatter(salt << 32 | (seen / run / 2) as u64) as usize;
            if (seen / run) % 2 == lot % 2 || (after.is_none() && level.is_empty()) {
                let shift = |key: u128| key.wrapping_sub(start).wrapping_add(new_start);
                let entries = leaf.entries.iter().map(|entry| entry.with_key(shift(entry.key()))).collect();
                let copy = tree.add_node(entries, Vec::new(), pool);
                tree.node(copy).state = R::shift_state(leaf.state, shift);
                level.push((copy, after.map(|separator| separator.with_key(shift(end)))));
                rows += leaf.entries.len() as u64;
                new_start = shift(end);
            }
            (seen, start) = (seen + 1, end);
        });
        if self.rules.separators_are_rows() {
            rows += level.len() as u64 - 1;
        }
        while level.len() > 1 {
            let branches = level.len().div_ceil(self.rules.fanout() * 3 / 4);
            let groups = level.chunks(level.len().div_ceil(branches)).map(|group| {
                let last = group.len() - 1;
                let separators = group[..last].iter().filter_map(|&(_, after)| after).collect();
                (tree.add_node(separators, group.iter().map(|&(id, _)| id).collect(), pool), group[last].1)
            });
            level = groups.collect();
        }
        tree.root = level[0].0;
        (Box::new(Self { rules: self.rules.clone(), tree, rows, overflow_pages: 0 }), new_start)
    }
}

/// Finds a repeat among one leaf's keys with a hash table in `slots`, which is several times quicker than sorting.
fn first_repeat(keys: &[u128], slots: &mut Vec<u16>) -> Option<u128> {
    slots.clear();
    slots.resize((keys.len() * 8).next_power_of_two(), u16::MAX);
    let mask = slots.len() - 1;
    for (at, &key) in keys.iter().enumerate() {
        let mut slot = scatter(key as u64 ^ (key >> 64) as u64) as usize & mask;
        while let Some(&other) = keys.get(usize::from(slots[slot])) {
            if other == key {
                return Some(key);
            }
            slot = (slot + 1) & mask;
        }
        slots[slot] = at as u16;
    }
    None
}

/// The output of `SplitMix64` at step `number`. It is one-to-one, and looks random even for consecutive numbers.
pub(crate) fn scatter(number: u64) -> u64 {
    mix(number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
