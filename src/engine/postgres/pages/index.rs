//! A B-tree index. See `nbtinsert.c` and `nbtsort.c` in PostgreSQL's source.

use super::super::model::{
    BRANCH_FILL_FACTOR, INDEX_ROOM, LEAF_FILL_FACTOR, LINE_POINTER, PAGE_BYTES, SPLIT_RECORDS, TIE_BREAKER,
};
use super::dead_entries;
use super::posting::{self, DEAD, Tuple};
use super::split::Overfull;
use super::tuples::index_tuple;
use crate::model::index::TreeSize;
use crate::model::pool::BufferPool;
use crate::model::tables::{BTree, Node, SortKey, StoredRow, StoredTree, TreePlan, packed_pages};
use crate::model::tree::NodeId;
use crate::trial::{Column, ColumnType};

/// The record of an insert, less its tuple, and that of a deduplication, less 4 bytes for each list.
const INSERT_RECORD: u64 = 48;
/// A fresh index has lists of up to a tenth of a page.
const LONGEST_BUILT_LIST: u64 = 812;

pub(super) struct Index {
    tree: BTree<HighKey>,
    key: SortKey,
    /// The columns of a tuple. The first `sorted` of them are the key.
    stored: Vec<(usize, ColumnType)>,
    sorted: usize,
    is_unique: bool,
    can_deduplicate: bool,
    is_slice: bool,
    fill_factor: f64,
    entry: Vec<u64>,
    /// Pages that the last vacuum emptied. The next one frees them.
    emptied: Vec<NodeId>,
    dead_entries: u64,
}

/// Every leaf but the last keeps a copy of the separator after it.
#[derive(Default)]
struct HighKey {
    room: u64,
}

impl Index {
    pub(super) fn new(columns: &[Column], plan: &TreePlan, pool: &mut BufferPool) -> Self {
        let key = SortKey::new(columns, plan, true);
        let stored: Vec<_> =
            plan.stored.iter().map(|part| (part.column, columns[part.column].data_type.stored())).collect();
        // Two values of these types can be equal and yet be written differently, as 1.0 and 1.00 are.
        let may_differ = |data_type| {
            matches!(data_type, ColumnType::Float { .. } | ColumnType::Decimal { .. } | ColumnType::Document)
        };
        Self {
            tree: BTree::new(key.word_count(), pool),
            key,
            can_deduplicate: stored.len() == plan.order.len()
                && !stored.iter().any(|&(_, data_type)| may_differ(data_type)),
            stored,
            sorted: plan.order.len(),
            is_unique: plan.is_unique,
            is_slice: plan.is_slice,
            fill_factor: plan.fill_factor.map_or(LEAF_FILL_FACTOR, |percent| f64::from(percent) / 100.0),
            entry: Vec::new(),
            emptied: Vec::new(),
            dead_entries: 0,
        }
    }

    /// The length of a tuple of the row's first `columns`.
    fn tuple_bytes(&self, row: &StoredRow, columns: usize) -> u64 {
        index_tuple(self.stored[..columns].iter().map(|&(column, data_type)| (data_type, row.cells[column])))
    }

    fn make_entry(&mut self, row: &StoredRow) {
        let note = posting::note(self.tuple_bytes(row, self.stored.len()));
        self.key.entry(row, row.address, note).clone_into(&mut self.entry);
    }

    /// Finds the place of the row's entry, which it leaves in `self.entry`.
    fn seek(&mut self, row: &StoredRow, pool: &mut BufferPool) -> usize {
        self.make_entry(row);
        self.tree.seek(&self.entry, pool)
    }

    /// Tries to spare a full leaf its split: first by removing dead entries, and then by merging equal keys.
    fn make_room(&mut self, row: &StoredRow, needed: u64, pool: &mut BufferPool) {
        let mut log = |items: usize, each: u64| {
            pool.traffic.logged +=
                if items > 0 { (INSERT_RECORD + each * items as u64).next_multiple_of(8) as f64 } else { 0.0 };
        };
        if self.dead_entries > 0 {
            log(dead_entries::remove_known(self.tree.leaf(), &self.entry), 2);
            if self.has_room(needed) {
                return;
            } else if row.repeats_key {
                log(dead_entries::remove_likely(self.tree.leaf()), 2);
                if self.has_room(needed.max(PAGE_BYTES / 24)) {
                    return;
                }
            }
        }
        // A unique index expects equal keys only in a row's versions, and where one is null.
        let has_null = || self.stored.iter().any(|&(column, _)| row.cells[column].is_none());
        if self.can_deduplicate && (!self.is_unique || row.repeats_key || has_null()) && self.tree.leaf().len() > 1 {
            log(posting::deduplicate(self.tree.leaf(), &self.key, self.sorted, &self.entry), 4);
        }
    }

    fn has_room(&mut self, bytes: u64) -> bool {
        let leaf = self.tree.leaf();
        leaf.used + leaf.state.room + bytes <= INDEX_ROOM
    }

    /// The leaf has taken the entry at `position`, and has no room for it.
    fn split(&mut self, row: &StoredRow, position: usize, pool: &mut BufferPool) {
        let next = self.tree.next_leaf();
        let value_continues = next.is_some_and(|(_, fork)| {
            let separator = self.tree.node(fork.branch).entry(fork.child);
            self.key.equal_columns(separator, &self.entry) == self.sorted
        });
        // Nulls sort last, and a sample does not merge them, so they are at the end of the real tree too.
        let is_null = row.cells[self.stored[0].0].is_none();
        let leaf = &*self.tree.leaf();
        let (tuples, high_key_room) = (posting::tuples(leaf), leaf.state.room);
        let overfull = Overfull {
            leaf,
            tuples: &tuples,
            new: tuples.partition_point(|tuple| tuple.start < position),
            key: &self.key,
            columns: self.sorted,
            high_key_room,
            is_rightmost: next.is_none() && (!self.is_slice || is_null),
            value_continues,
            fill_factor: self.fill_factor,
        };
        let Tuple { start: keep, key_bytes, .. } = tuples[overfull.tuples_kept().max(1)];

        // A separator ends with the first column that differs, and has an address only if none does.
        let mut separator = leaf.entry(keep).to_vec();
        let columns = self.key.equal_columns(leaf.entry(keep - 1), &separator) + 1;
        let key_bytes = if columns >= self.stored.len() {
            key_bytes
        } else {
            self.tuple_bytes(row, columns.min(self.sorted)).min(key_bytes)
        };
        let bytes = key_bytes + if columns > self.sorted { TIE_BREAKER } else { 0 };
        if columns <= self.sorted {
            separator[self.key.words_of_columns(columns)..].fill(0);
        }
        separator[self.key.word_count()] = bytes + LINE_POINTER;

        if let Some((next, _)) = next {
            // Its link to the left has to point at the new page.
            self.tree.visit_and_change(next, pool);
        }
        let is_slice = self.is_slice;
        let keep_children = |branch: &Node<HighKey>, _, is_rightmost: bool| {
            (branch.children.len() as f64 * if is_rightmost && !is_slice { BRANCH_FILL_FACTOR } else { 0.5 }) as usize
        };
        let right = self.tree.split_leaf(keep, separator, INDEX_ROOM, keep_children, pool);
        self.tree.leaf().state.room = bytes + LINE_POINTER;
        let right = self.tree.node(right);
        right.state.room = high_key_room;
        let moved = tuples.len() - tuples.partition_point(|tuple| tuple.start < keep);
        pool.traffic.logged += SPLIT_RECORDS + (right.used - moved as u64 * LINE_POINTER + 2 * bytes) as f64;
    }
}

impl StoredTree for Index {
    fn insert(&mut self, row: &mut StoredRow, pool: &mut BufferPool) {
        let mut position = self.seek(row, pool);
        self.tree.change(self.tree.leaf, pool);
        let bytes = posting::key_bytes(&self.entry);
        if !self.has_room(bytes + LINE_POINTER) {
            self.make_room(row, bytes + LINE_POINTER, pool);
            position = self.tree.locate(&self.entry);
        }
        let position = posting::insert(self.tree.leaf(), position, &self.entry);
        pool.traffic.logged += (INSERT_RECORD + bytes) as f64;
        if !self.has_room(0) && self.tree.leaf().len() > 1 {
            self.split(row, position, pool);
        }
    }

    fn find(&mut self, row: &StoredRow, pool: &mut BufferPool) {
        let position = self.seek(row, pool);
        if self.is_unique && self.dead_entries > 0 {
            dead_entries::mark_known(self.tree.leaf(), position, &self.entry[..self.key.words_of_columns(self.sorted)]);
        }
    }

    fn update(&mut self, before: &StoredRow, after: &mut StoredRow, _: bool, pool: &mut BufferPool) {
        self.insert(after, pool);
        self.delete(before, pool);
    }

    /// The index is not read. Its entry stays until something finds that the row is dead.
    fn delete(&mut self, row: &StoredRow, _: &mut BufferPool) {
        self.make_entry(row);
        let position = self.tree.locate(&self.entry);
        if self.tree.leaf().has_before(position, &self.entry) {
            *self.tree.leaf().note(position - 1) |= DEAD;
            self.dead_entries += 1;
        }
    }

    fn vacuum(&mut self, pool: &mut BufferPool) {
        let mut freed = std::mem::take(&mut self.emptied);
        freed.append(&mut self.tree.spare);
        // It reads the whole file, and so the pages that are out of the tree too.
        for &id in &freed {
            pool.scan(self.tree.node(id).page);
        }
        for id in self.tree.leaves() {
            let leaf = self.tree.node(id);
            pool.scan(leaf.page);
            let first = leaf.entries().next().map(<[u64]>::to_vec);
            let removed = posting::remove(leaf, |entry| dead_entries::has(DEAD, entry));
            let Some(first) = first.filter(|_| removed > 0) else { continue };
            self.tree.change(id, pool);
            pool.traffic.logged += (INSERT_RECORD + 2 * removed as u64) as f64;
            self.tree.locate(&first);
            if let Some((next, _)) = self.tree.next_leaf().filter(|_| self.tree.node(id).len() == 0) {
                for sibling in self.tree.previous_leaf().into_iter().chain([next]) {
                    self.tree.visit_and_change(sibling, pool);
                }
                self.tree.unlink_leaf(false, pool);
                pool.traffic.logged += 2.0 * SPLIT_RECORDS;
            }
        }
        self.emptied = std::mem::replace(&mut self.tree.spare, freed);
        self.dead_entries = 0;
    }

    /// As `pgstatindex` has it: the high key counts, and so does the line pointer that one more tuple would need.
    fn size(&self) -> TreeSize {
        let reserved_pages = (self.emptied.len() + self.tree.spare.len()) as f64;
        TreeSize { reserved_pages, ..self.tree.size(INDEX_ROOM, |leaf| leaf.state.room + LINE_POINTER) }
    }

    fn fanout(&self) -> f64 {
        self.tree.fanout(INDEX_ROOM)
    }

    fn rebuilt_leaves(&self) -> f64 {
        let (words, levels) = (self.key.words_of_columns(self.sorted), self.tree.levels());
        let (mut tuples, mut last) = (Vec::<Tuple>::new(), &[][..]);
        for entry in levels[0].iter().flat_map(|leaf| leaf.entries()).filter(|entry| !dead_entries::has(DEAD, entry)) {
            let may_join = self.can_deduplicate && !self.is_unique && *last == entry[..words];
            if !(may_join && tuples.last_mut().is_some_and(|list| list.absorb(1, LONGEST_BUILT_LIST))) {
                tuples.push(Tuple { start: 0, rows: 1, key_bytes: posting::key_bytes(entry) });
            }
            last = &entry[..words];
        }
        packed_pages(
            tuples.iter().map(|tuple| tuple.room() as f64),
            INDEX_ROOM as f64 - PAGE_BYTES as f64 * (1.0 - self.fill_factor),
        )
    }
}
