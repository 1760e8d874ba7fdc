//! A table's heap. See `RelationGetBufferForTuple` in `hio.c`, and `fsmpage.c`, in PostgreSQL's source.

use super::super::model::{HEAP_ROOM, LINE_POINTER, PAGE_BYTES};
use super::MAP_SLOTS;
use super::tuples::{HEAP_HEADER, heap_tuple};
use crate::model::index::TreeSize;
use crate::model::pool::{BufferPool, PageId};
use crate::model::tables::{StoredRow, StoredTree, TreePlan};
use crate::trial::{Column, ColumnType};

/// The record of an insert, less the tuple from its null bitmap on.
const INSERT_RECORD: u64 = 54;
/// What `COPY` adds to a row, in the one record that it writes for a page's rows.
const COPIED_ROW: u64 = 8;
/// The free space map counts a page's room in steps of this.
const MAP_STEP: u64 = 32;
/// A value in a TOAST table is cut into rows of this many bytes. Each has a header, and an entry in an index.
const TOAST_CHUNK: u64 = 1996;
const TOAST_CHUNK_OVERHEAD: u64 = 42 + 22;

pub(super) struct Heap {
    types: Vec<ColumnType>,
    /// What the fill factor keeps free in each page.
    reserve: u64,
    pages: Vec<HeapPage>,
    /// The page that the last row went to.
    target: usize,
    /// Each page's room when a row last failed to fit in it, in steps.
    map: Vec<u8>,
    /// Where the next search of the map starts.
    next_slot: usize,
    toast_bytes: u64,
    is_copied: bool,
}

struct HeapPage {
    id: PageId,
    used: u16,
    rows: u16,
}

impl Heap {
    pub(super) fn new(columns: &[Column], plan: &TreePlan) -> Self {
        Self {
            types: columns.iter().map(|column| column.data_type.stored()).collect(),
            reserve: PAGE_BYTES * u64::from(100 - plan.fill_factor.unwrap_or(100).min(100)) / 100,
            pages: Vec::new(),
            target: 0,
            map: Vec::new(),
            next_slot: 0,
            toast_bytes: 0,
            is_copied: plan.is_bulk,
        }
    }

    /// The room for one more tuple, after its line pointer.
    fn free(&self, page: usize) -> u64 {
        (HEAP_ROOM - u64::from(self.pages[page].used)).saturating_sub(LINE_POINTER)
    }

    /// Moves `target` to a page with this much room: the same one, one that the map knows of, or a new one.
    fn find_room(&mut self, needed: u64, pool: &mut BufferPool) {
        while let Some(page) = self.pages.get(self.target) {
            pool.visit(page.id);
            if self.free(self.target) >= needed {
                return;
            }
            self.map[self.target] = (self.free(self.target) / MAP_STEP) as u8;
            // Only a vacuum tells the map's upper levels of room, so the search stays in one of its pages.
            let (first, steps) = (self.target - self.target % MAP_SLOTS, needed.div_ceil(MAP_STEP) as u8);
            let (start, end) = (self.next_slot.clamp(first, self.map.len()), self.map.len().min(first + MAP_SLOTS));
            let has_any = self.map[first..end].iter().max().is_some_and(|&most| most >= steps);
            let found = has_any.then(|| (start..end).chain(first..start).find(|&page| self.map[page] >= steps));
            self.target = found.flatten().inspect(|page| self.next_slot = page + 1).unwrap_or(self.pages.len());
        }
        self.pages.push(HeapPage { id: pool.create(), used: 0, rows: 0 });
        self.map.push(0);
    }
}

impl StoredTree for Heap {
    fn insert(&mut self, row: &mut StoredRow, pool: &mut BufferPool) {
        let (length, toasted) = heap_tuple(self.types.iter().copied().zip(row.cells.iter().copied()));
        for bytes in toasted {
            let chunks = bytes.div_ceil(TOAST_CHUNK);
            self.toast_bytes += bytes + chunks * TOAST_CHUNK_OVERHEAD;
            pool.traffic.logged += (bytes + chunks * (2 * INSERT_RECORD + TOAST_CHUNK_OVERHEAD / 2)) as f64;
        }
        let padded = length.next_multiple_of(8).min(HEAP_ROOM - 2 * LINE_POINTER);
        self.find_room((padded + self.reserve).min(HEAP_ROOM - 2 * LINE_POINTER), pool);
        let page = &mut self.pages[self.target];
        pool.change_holding(page.id, page.used.into());
        pool.traffic.leaf_changes += 1.0;
        pool.traffic.logged += match length - HEAP_HEADER {
            bytes if self.is_copied => bytes + COPIED_ROW + INSERT_RECORD * u64::from(page.rows == 0),
            bytes => (INSERT_RECORD + bytes).next_multiple_of(8),
        } as f64;
        (page.used, page.rows) = (page.used + (padded + LINE_POINTER) as u16, page.rows + 1);
        row.address = (self.target as u64) << 32 | u64::from(page.rows);
    }

    fn find(&mut self, row: &StoredRow, pool: &mut BufferPool) {
        pool.visit(self.pages[(row.address >> 32) as usize].id);
    }

    fn size(&self) -> TreeSize {
        TreeSize {
            levels: vec![self.pages.len() as f64],
            room_used: self.pages.iter().map(|page| f64::from(page.used)).sum(),
            leaf_room: HEAP_ROOM as f64,
            pages_per_leaf: 1.0,
            overflow_pages: self.toast_bytes as f64 / HEAP_ROOM as f64,
            reserved_pages: 0.0,
        }
    }

    fn fanout(&self) -> f64 {
        f64::INFINITY
    }

    /// `REINDEX` leaves the heap as it is.
    fn rebuilt_leaves(&self) -> f64 {
        self.pages.len() as f64
    }
}
