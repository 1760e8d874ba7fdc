//! SQLite: a full page shares its cells with its siblings. See `balance` in `btree.c` in its source.

use std::mem;

use super::PAGE_BYTES;
use super::cells::{Cells, varint_bytes};
use crate::model::index::empty_tree;
use crate::model::pool::{BufferPool, Eviction};
use crate::model::tree::{Entry, EntryCost, Node, NodeId, RowId, Rules, Step, Tree};
use crate::model::{EngineModel, ModelWeakness, ModelledTable, TestedInputs, follows_cache};
use crate::trial::{Metric, TreeKind};

pub(super) const LEAF_HEADER: u64 = 8;
pub(super) const CELL_POINTER: u64 = 2;
/// A branch has a child's number in its header and in each cell.
pub(super) const CHILD_POINTER: u64 = 4;
pub(super) const SIBLINGS: usize = 3;

pub(super) static CLUSTERED: EngineModel = EngineModel {
    log_bytes: |_, work| Ok(journal_bytes(work.traffic.copies, work.commits)),
    bytes_written: |_, work| {
        Ok((work.traffic.writes + work.commits) * PAGE_BYTES as f64 + journal_bytes(work.traffic.copies, work.commits))
    },
    weakness,
    schema: Some(&super::pages::CLUSTERED),
    tested: TestedInputs {
        most_rows: 300_000,
        sizes: TestedInputs::LEAVES_AND_BYTES,
        traffic: &[
            Metric::LogBytes,
            Metric::BytesWritten,
            Metric::PageReads,
            Metric::FinalBytesPerRow,
            Metric::FinalReadsPerRow,
        ],
        cache_bytes: [512 << 10, 128 << 20],
        batch_rows: [1, 10_000],
        checkpoint_rows: None,
    },
    tested_with_indexes: TestedInputs {
        most_rows: 30_000,
        sizes: TestedInputs::WITH_INDEXES,
        traffic: &[Metric::LogBytes, Metric::BytesWritten, Metric::FinalBytesPerRow],
        cache_bytes: [512 << 10, 128 << 20],
        batch_rows: [1, 10_000],
        checkpoint_rows: None,
    },
    ..EngineModel::new(PAGE_BYTES, Ok(Eviction::CleanFirst { dirty_share: 1.0 }), |table, kind, pool| {
        empty_tree(SqliteRules(Cells::new(table, kind, false)), pool)
    })
};

pub(super) static ROWID: EngineModel = EngineModel {
    trees: |table| {
        if table.trial.design.is_integer() { &[TreeKind::Primary] } else { &[TreeKind::Heap, TreeKind::Primary] }
    },
    tree: |table, kind, pool| empty_tree(SqliteRules(Cells::new(table, kind, true)), pool),
    weakness: |_, _, _| None,
    schema: Some(&super::pages::ROWID),
    ..CLUSTERED
};

fn weakness(table: &ModelledTable, metric: Metric, spills: bool) -> Option<ModelWeakness> {
    let row = RowId { key: u64::MAX.into(), number: 1 };
    let compares_overflow = Cells::new(table, TreeKind::Primary, false).size(row).1 > 0;
    (compares_overflow && spills && follows_cache(metric)).then_some(ModelWeakness {
        note: "SQLite reads a row's overflow page to compare its key, which the model leaves out: \
               misses can be several times these.",
        misleads: true,
    })
}

/// The rollback journal. Each commit also changes the file's first page.
pub(super) fn journal_bytes(copies: f64, commits: f64) -> f64 {
    const HEADER: f64 = 512.0;
    const ENTRY: f64 = PAGE_BYTES as f64 + 8.0;
    (copies + commits) * ENTRY + commits * HEADER
}

/// A row's key and its size in the page. The key is in two halves, since a `u128` would pad the cell to 32 bytes.
#[derive(Clone, Copy)]
struct Cell {
    high: u64,
    low: u64,
    bytes: u64,
}

impl Cell {
    fn new(key: u128, bytes: u64) -> Self {
        Self { high: (key >> 64) as u64, low: key as u64, bytes }
    }
}

impl Entry for Cell {
    fn key(self) -> u128 {
        u128::from(self.high) << 64 | u128::from(self.low)
    }

    fn with_key(self, key: u128) -> Self {
        Self::new(key, self.bytes)
    }
}

#[derive(Clone)]
struct SqliteRules(Cells);

#[derive(Clone, Copy, Default)]
struct PageState {
    /// In a leaf: the bytes of its cells and their pointers.
    used: u64,
    unsorted: bool,
}

/// The room in a page of one level, and what it adds to each cell.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Level {
    pub room: u64,
    pub per_cell: u64,
}

pub(super) const LEAF: Level = Level { room: PAGE_BYTES - LEAF_HEADER, per_cell: CELL_POINTER };
pub(super) const BRANCH: Level = Level { room: LEAF.room - CHILD_POINTER, per_cell: CELL_POINTER + CHILD_POINTER };

/// The cells that one page gets: up to `end`, taking `used` bytes.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub end: usize,
    used: u64,
}

/// Packs so many `cells`, each of which takes `cost`, into as few pages as will hold them, then evens the pages out from the right.
///
/// `gap` is 1 where the cell between two pages moves up to their parent.
pub(super) fn distribute(cells: usize, cost: impl Fn(usize) -> u64, level: Level, gap: usize) -> Vec<Share> {
    let mut shares = Vec::with_capacity(SIBLINGS + 2);
    let mut share = Share { end: 0, used: 0 };
    while share.end < cells {
        if share.used + cost(share.end) > level.room {
            shares.push(share);
            share = Share { end: share.end + gap, used: 0 };
        } else {
            share = Share { end: share.end + 1, used: share.used + cost(share.end) };
        }
    }
    shares.push(share);
    for right in (1..shares.len()).rev() {
        let leeway = if right + 1 == shares.len() { CELL_POINTER } else { 0 };
        while shares[right - 1].end > 1 {
            let (left, right_used) = (shares[right - 1], shares[right].used);
            let (leaving, arriving) = (cost(left.end - 1), cost(left.end - 1 + gap));
            if right_used > 0 && right_used + arriving + leaving > left.used + leeway {
                break;
            }
            shares[right].used += arriving;
            shares[right - 1] = Share { end: left.end - 1, used: left.used - leaving };
        }
    }
    shares
}

/// In a table's tree, a separator is a copy of the last rowid on its left.
fn rowid_separator(last: Cell) -> Cell {
    Cell::new(last.key() + 1, varint_bytes(last.low))
}

fn sort(node: &mut Node<SqliteRules>) {
    if mem::take(&mut node.state.unsorted) {
        // The stable sort, because it finds that most of the page is in order already.
        node.entries.sort_by_key(|cell| cell.key());
    }
}

impl SqliteRules {
    /// Relieves the overfull leaf, and then each branch above that needs it.
    fn balance(&self, tree: &mut Tree<Self>, new: Cell, pool: &mut BufferPool) {
        tree.forget_path();
        pool.traffic.parent_changes += 1.0;
        let mut level = LEAF;
        loop {
            let step = tree.path.pop().unwrap_or_else(|| {
                tree.root = tree.add_node(Vec::new(), vec![tree.root], pool);
                Step { branch: tree.root, child: 0 }
            });
            pool.change(tree.node(step.branch).page);
            if !(level == LEAF && self.0.by_rowid && Self::append_leaf(tree, step, new, pool)) {
                self.redistribute(tree, step, level, pool);
            }
            level = BRANCH;
            let used: u64 = tree.node(step.branch).entries.iter().map(|cell| cell.bytes + BRANCH.per_cell).sum();
            let sparse = !tree.path.is_empty() && BRANCH.room.saturating_sub(used) * 3 > PAGE_BYTES * 2;
            if used <= BRANCH.room && !sparse {
                return;
            }
        }
    }

    /// Gives `new` a leaf of its own, if it is the greatest under its parent.
    fn append_leaf(tree: &mut Tree<Self>, step: Step, new: Cell, pool: &mut BufferPool) -> bool {
        let is_last_child = step.child + 1 == tree.node(step.branch).children.len();
        let leaf = tree.leaf();
        sort(leaf);
        let [.., last_kept, last] = leaf.entries[..] else { return false };
        if !is_last_child || last.key() != new.key() {
            return false;
        }
        leaf.entries.pop();
        leaf.entries.shrink_to_fit();
        leaf.state.used -= new.bytes + CELL_POINTER;
        let fresh = tree.add_node(vec![new], Vec::new(), pool);
        tree.node(fresh).state.used = new.bytes + CELL_POINTER;
        let parent = tree.node(step.branch);
        parent.entries.push(rowid_separator(last_kept));
        parent.children.push(fresh);
        true
    }

    /// Shares out the cells of the child that `step` took and of its nearest siblings.
    fn redistribute(&self, tree: &mut Tree<Self>, step: Step, level: Level, pool: &mut BufferPool) {
        let gap = usize::from(level == BRANCH || !self.0.by_rowid);
        let family = &tree.node(step.branch).children;
        let count = family.len().min(SIBLINGS);
        let first = step.child.saturating_sub(1).min(family.len() - count);
        let mut pages: Vec<NodeId> = family[first..first + count].to_vec();

        let mut cells = Vec::with_capacity(pages.iter().map(|&id| tree.node(id).entries.len() + 1).sum());
        let mut grandchildren = Vec::new();
        for (at, &id) in (first..).zip(&pages) {
            if at != step.child {
                pool.visit(tree.node(id).page);
                pool.change(tree.node(id).page);
                pool.traffic.leaf_changes += f64::from(level == LEAF);
            }
            if at > first && gap == 1 {
                cells.push(tree.node(step.branch).entries[at - 1]);
            }
            let node = tree.node(id);
            sort(node);
            cells.append(&mut node.entries);
            grandchildren.append(&mut node.children);
        }

        let shares = distribute(cells.len(), |at| cells[at].bytes + level.per_cell, level, gap);
        tree.spare.extend(pages.iter().skip(shares.len()));
        pages.resize_with(shares.len(), || tree.add_node(Vec::new(), Vec::new(), pool));
        let mut start = 0;
        for (share, &id) in shares.iter().zip(&pages) {
            let node = tree.node(id);
            node.entries.extend_from_slice(&cells[start..share.end]);
            node.children.extend_from_slice(grandchildren.get(start..=share.end).unwrap_or_default());
            node.state.used = share.used;
            start = share.end + gap;
        }
        let separator = |share: &Share| if gap == 1 { cells[share.end] } else { rowid_separator(cells[share.end - 1]) };
        let parent = tree.node(step.branch);
        parent.entries.splice(first..first + count - 1, shares[..shares.len() - 1].iter().map(separator));
        parent.children.splice(first..first + count, pages);
    }
}

impl Rules for SqliteRules {
    type Entry = Cell;
    type PageState = PageState;
    const REBALANCES: bool = true;

    fn insert(&self, tree: &mut Tree<Self>, position: u128, row: RowId, pool: &mut BufferPool) {
        let cell = Cell::new(position, self.0.size(row).0);
        let leaf = tree.leaf();
        leaf.state.unsorted = leaf.state.unsorted || leaf.entries.last().is_some_and(|last| last.key() > cell.key());
        leaf.entries.push(cell);
        leaf.state.used += cell.bytes + CELL_POINTER;
        if leaf.state.used > LEAF.room {
            self.balance(tree, cell, pool);
        }
    }

    /// Separators vary in size, so this takes those of a large table.
    fn fanout(&self) -> usize {
        let row = RowId { key: 1 << 56, number: 1 << 24 };
        let bytes = if self.0.by_rowid { varint_bytes(row.key as u64) } else { self.0.size(row).0 };
        (BRANCH.room / (bytes + BRANCH.per_cell)) as usize + 1
    }

    fn cost(&self, row: RowId) -> EntryCost {
        let (bytes, overflow_pages) = self.0.size(row);
        let room = (bytes + CELL_POINTER) as f64;
        EntryCost { room, per_leaf: (LEAF.room as f64 / room).floor() + f64::from(!self.0.by_rowid), overflow_pages }
    }

    fn leaf_room(&self) -> f64 {
        PAGE_BYTES as f64
    }

    fn room_used(&self, leaf: &Node<Self>) -> f64 {
        (LEAF_HEADER + leaf.state.used) as f64
    }

    fn separators_are_rows(&self) -> bool {
        !self.0.by_rowid
    }
}
