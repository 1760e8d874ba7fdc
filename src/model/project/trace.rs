//! The pages that the last rows of the sample used in the ordered trees.

use super::StreamShape;
use super::replay::follows_commits;
use crate::model::pool::{Access, PageId};
use crate::model::{ModelledTable, Simulation};

/// A trace has at least this many rows, and this many for each range so that each splits a leaf or two.
const LEAST_ROWS: f64 = 40_000.0;
const ROWS_PER_RANGE: f64 = 1000.0;
/// This bounds a trace's memory, which is some 60 bytes a row.
const MOST_ROWS: f64 = 1e6;

/// Whether growth takes cache from an ordered tree's hot set: a secondary index's does, and in a cache of a few pages
/// so does one more level of branches.
pub(super) fn is_squeezed(table: &ModelledTable) -> bool {
    const FEW_PAGES: u64 = 256;
    table.indexes() > 0 || table.cache_pages() <= FEW_PAGES
}

/// One use of a page by an insert.
#[derive(Clone, Copy)]
pub(super) struct PageUse {
    pub access: Access,
    pub page: PageId,
    /// Where the page is on the insert's way down: 0 for the leaf, 1 for its parent. A sibling or a new page has none.
    pub level: Option<u8>,
}

/// What each traced row did in one tree.
#[derive(Default)]
pub(super) struct TreeTrace {
    uses: Vec<PageUse>,
    /// Where each row's uses end.
    ends: Vec<u32>,
}

impl TreeTrace {
    /// An insert visits each page from the root to the leaf, and then changes the leaf.
    fn push(&mut self, accesses: &[(Access, PageId)]) {
        let path = &accesses[..accesses.iter().take_while(|(access, _)| *access != Access::Change).count()];
        let level = |page| path.iter().rev().position(|&(_, other)| other == page).map(|level| level as u8);
        self.uses.extend(accesses.iter().map(|&(access, page)| PageUse { access, page, level: level(page) }));
        self.ends.push(self.uses.len() as u32);
    }

    /// The first use is of the root.
    pub(super) fn row(&self, row: usize) -> &[PageUse] {
        &self.uses[row.checked_sub(1).map_or(0, |before| self.ends[before] as usize)..self.ends[row] as usize]
    }

    /// One more than the greatest page number.
    pub(super) fn pages(&self) -> usize {
        self.uses.iter().map(|used| used.page as usize + 1).max().unwrap_or(0)
    }

    /// How many pages that are older than the trace were on some insert's way down. They are the tree's hot set.
    pub(super) fn hot_pages(&self) -> f64 {
        let (mut seen, mut hot) = (vec![false; self.pages()], 0.0);
        for used in self.uses.iter().filter(|used| used.level.is_some() || used.access == Access::Create) {
            hot += f64::from(!std::mem::replace(&mut seen[used.page as usize], true) && used.level.is_some());
        }
        hot
    }

    /// For each level from the leaves up, the share of inserts that found a page last used by another range.
    pub(super) fn mixing(&self, range_of_row: &[u32]) -> Vec<f64> {
        let (mut last_range, mut shares) = (vec![None; self.pages()], Vec::new());
        for (row, &range) in range_of_row.iter().enumerate() {
            for used in self.row(row) {
                let Some(level) = used.level.map(usize::from) else { continue };
                shares.resize(shares.len().max(level + 1), 0.0);
                if last_range[used.page as usize].replace(range).is_some_and(|last| last != range) {
                    shares[level] += 1.0 / range_of_row.len() as f64;
                }
            }
        }
        shares
    }
}

#[derive(Default)]
pub(super) struct Trace {
    /// The ordered trees, which are a table's first.
    pub trees: Vec<TreeTrace>,
    keys: Vec<u128>,
}

impl Trace {
    /// How many rows to trace. None are needed where the ordered trees will meet the cache as they did in the sample.
    pub(super) fn wanted_rows(table: &ModelledTable, stream: &StreamShape, sample_rows: u64) -> u64 {
        let ranges: f64 = stream.long_cycles(sample_rows).map(|cycle| cycle.ranges).product();
        if stream.random_span.is_some() || (ranges <= 1.0 && !is_squeezed(table)) {
            return 0;
        }
        let commits = if follows_commits(table) { 2.0 * table.flush_rows() as f64 } else { 0.0 };
        LEAST_ROWS.max(ROWS_PER_RANGE * ranges).max(2.0 * stream.late_rows).max(commits).min(MOST_ROWS) as u64
    }

    /// Inserts a key, and notes the pages that it uses.
    pub(super) fn insert(&mut self, simulation: &mut Simulation, key: u128) {
        if self.keys.is_empty() {
            let ordered = simulation.trees.iter().filter(|tree| !tree.kind.is_secondary()).count();
            self.trees.resize_with(ordered, TreeTrace::default);
            simulation.pool.traces.resize_with(ordered, Vec::new);
        }
        simulation.insert(key);
        self.keys.push(key);
        for (tree, accesses) in self.trees.iter_mut().zip(&mut simulation.pool.traces) {
            tree.push(accesses);
            accesses.clear();
        }
    }

    pub(super) fn rows(&self) -> usize {
        self.keys.len()
    }

    /// Each row's range, where keys that agree under `mask` are one range. The ranges are numbered in key order.
    pub(super) fn range_of_row(&self, mask: u128) -> Vec<u32> {
        let mut ranges: Vec<u128> = self.keys.iter().map(|key| key & mask).collect();
        ranges.sort_unstable();
        ranges.dedup();
        self.keys.iter().map(|key| ranges.partition_point(|&range| range < key & mask) as u32).collect()
    }
}
