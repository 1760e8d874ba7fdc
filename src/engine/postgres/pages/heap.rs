//! A table's heap. See `hio.c`, `pruneheap.c` and `README.HOT` in PostgreSQL's source.

use super::super::model::{HEAP_ROOM, LINE_POINTER, PAGE_BYTES};
use super::free_space::FreeSpaceMap;
use super::tuples::{HEAP_HEADER, heap_tuple};
use crate::model::index::TreeSize;
use crate::model::pool::{BufferPool, PageId};
use crate::model::tables::{StoredRow, StoredTree, TreePlan};
use crate::trial::{Column, ColumnType};

/// The record of an insert, less the tuple from its null bitmap on.
const INSERT_RECORD: u64 = 54;
/// What `COPY` adds to a row, in the one record that it writes for a page's rows.
const COPIED_ROW: u64 = 8;
/// The record of an update within a page, with a few changed bytes. It leaves out what the two versions share.
const UPDATE_RECORD: f64 = 80.0;
/// A row that moves is locked first, and the record of its move names both pages.
const MOVE_RECORDS: u64 = 56 + 72;
/// That of a delete, and about that of a page's pruning or vacuuming.
const SHORT_RECORD: f64 = 56.0;
/// A value in a TOAST table is cut into rows of this many bytes. Each has a header, and an entry in an index.
const TOAST_CHUNK: u64 = 1996;
const TOAST_CHUNK_OVERHEAD: u64 = 42 + 22;
const MOST_SLOTS: u16 = 291;
const LONGEST_TUPLE: u64 = HEAP_ROOM - 2 * LINE_POINTER;

pub(super) struct Heap {
    types: Vec<ColumnType>,
    /// What the fill factor keeps free in each page.
    reserve: u64,
    pages: Vec<HeapPage>,
    /// The page that the last row went to.
    target: usize,
    map: FreeSpaceMap,
    toast_bytes: u64,
    dead_rows: u64,
    is_copied: bool,
}

/// A slot is a line pointer. Pruning frees a dead row's bytes, but only a vacuum frees a slot that an index points at.
#[derive(Default)]
struct HeapPage {
    id: PageId,
    /// The bytes of its tuples, and of those among them that are dead.
    bytes: u16,
    dead_bytes: u16,
    slots: u16,
    unused_slots: u16,
    /// The slots of dead versions that no index knows of, and of those that indexes do.
    prunable_slots: u16,
    dead_slots: u16,
    /// How many addresses it has given out.
    addresses: u32,
    /// Whether it has changed since the last vacuum.
    is_unvacuumed: bool,
}

impl HeapPage {
    fn used(&self) -> u64 {
        u64::from(self.bytes) + u64::from(self.slots) * LINE_POINTER
    }

    /// The room for one more tuple, after its line pointer.
    fn free(&self) -> u64 {
        let has_slot = self.slots < MOST_SLOTS || self.unused_slots > 0;
        (HEAP_ROOM - self.used()).saturating_sub(LINE_POINTER) * u64::from(has_slot)
    }

    fn change(&mut self, logged: f64, pool: &mut BufferPool) {
        pool.change_holding(self.id, self.used());
        pool.traffic.logged += logged;
        self.is_unvacuumed = true;
    }

    fn add(&mut self, bytes: u64) {
        self.bytes += bytes as u16;
        if self.unused_slots > 0 { self.unused_slots -= 1 } else { self.slots += 1 }
    }

    /// Gives how many versions are gone for good.
    fn prune(&mut self, pool: &mut BufferPool) -> u64 {
        self.change(SHORT_RECORD, pool);
        self.bytes -= std::mem::take(&mut self.dead_bytes);
        self.unused_slots += self.prunable_slots;
        std::mem::take(&mut self.prunable_slots).into()
    }
}

impl Heap {
    pub(super) fn new(columns: &[Column], plan: &TreePlan) -> Self {
        Self {
            types: columns.iter().map(|column| column.data_type.stored()).collect(),
            reserve: PAGE_BYTES * u64::from(100 - plan.fill_factor.unwrap_or(100).min(100)) / 100,
            pages: Vec::new(),
            target: 0,
            map: FreeSpaceMap::default(),
            toast_bytes: 0,
            dead_rows: 0,
            is_copied: plan.is_bulk,
        }
    }

    /// The row's length without its padding and with it, and the bytes of its values in the TOAST table.
    fn measure(&self, row: &StoredRow) -> (u64, u64, u64) {
        let (length, toasted) = heap_tuple(self.types.iter().copied().zip(row.cells.iter().copied()));
        let toasted = toasted.into_iter().map(|bytes| bytes + bytes.div_ceil(TOAST_CHUNK) * TOAST_CHUNK_OVERHEAD);
        (length, length.next_multiple_of(8).min(LONGEST_TUPLE), toasted.sum())
    }

    /// Puts a tuple in the page that the last one went to, or one that the map knows of, or a new one.
    fn place(&mut self, row: &mut StoredRow, bytes: u64, logged: u64, pool: &mut BufferPool) {
        let needed = (bytes + self.reserve).min(LONGEST_TUPLE);
        while let Some(page) = self.pages.get(self.target) {
            pool.visit(page.id);
            if page.free() >= needed {
                break;
            }
            self.map.record(self.target, page.free());
            self.target = self.map.search(self.target, needed).unwrap_or(self.pages.len());
        }
        if self.target >= self.pages.len() {
            self.target = self.pages.len();
            self.pages.push(HeapPage { id: pool.create(), ..HeapPage::default() });
        }
        let page = &mut self.pages[self.target];
        page.change((logged + INSERT_RECORD * u64::from(self.is_copied && page.slots == 0)) as f64, pool);
        pool.traffic.leaf_changes += 1.0;
        page.add(bytes);
        page.addresses += 1;
        (row.address, row.is_redirected) = ((self.target as u64) << 32 | u64::from(page.addresses), false);
    }

    /// Whoever reads a page that is nearly full prunes it.
    fn visit(&mut self, row: &StoredRow, pool: &mut BufferPool) -> &mut HeapPage {
        let page = &mut self.pages[(row.address >> 32) as usize];
        pool.visit(page.id);
        if page.dead_bytes > 0 && page.free() < self.reserve.max(PAGE_BYTES / 10) {
            self.dead_rows -= page.prune(pool);
        }
        page
    }

    /// The row's version dies. Unless a later one stays on the page, so does the slot that the indexes point at.
    fn kill(&mut self, row: &StoredRow, has_successor: bool) {
        let (bytes, page) = (self.measure(row).1, &mut self.pages[(row.address >> 32) as usize]);
        page.dead_bytes += bytes as u16;
        page.prunable_slots += u16::from(row.is_redirected);
        page.dead_slots += u16::from(!has_successor);
        self.dead_rows += u64::from(row.is_redirected) + u64::from(!has_successor);
    }
}

impl StoredTree for Heap {
    fn insert(&mut self, row: &mut StoredRow, pool: &mut BufferPool) {
        let (length, padded, toasted) = self.measure(row);
        self.toast_bytes += toasted;
        let data = length - HEAP_HEADER;
        let logged = if self.is_copied { data + COPIED_ROW } else { (INSERT_RECORD + data).next_multiple_of(8) };
        self.place(row, padded, logged + toasted + toasted.div_ceil(TOAST_CHUNK) * 2 * INSERT_RECORD, pool);
    }

    fn find(&mut self, row: &StoredRow, pool: &mut BufferPool) {
        self.visit(row, pool);
    }

    fn update(&mut self, before: &StoredRow, after: &mut StoredRow, changes_index: bool, pool: &mut BufferPool) {
        let (length, padded, _) = self.measure(after);
        let page = self.visit(before, pool);
        let fits = page.free() >= padded;
        page.change(if fits { UPDATE_RECORD } else { 0.0 }, pool);
        (after.address, after.is_redirected) = (before.address, !changes_index);
        if fits {
            page.add(padded);
            if changes_index {
                page.addresses += 1;
                after.address = before.address >> 32 << 32 | u64::from(page.addresses);
            }
        } else {
            self.place(after, padded, (MOVE_RECORDS + length - HEAP_HEADER).next_multiple_of(8), pool);
        }
        self.kill(before, after.is_redirected);
    }

    fn delete(&mut self, row: &StoredRow, pool: &mut BufferPool) {
        self.visit(row, pool).change(SHORT_RECORD, pool);
        self.toast_bytes = self.toast_bytes.saturating_sub(self.measure(row).2);
        self.kill(row, false);
    }

    fn dead_rows(&self) -> u64 {
        self.dead_rows
    }

    fn vacuum(&mut self, pool: &mut BufferPool) {
        for (number, page) in self.pages.iter_mut().enumerate().filter(|(_, page)| page.is_unvacuumed) {
            pool.scan(page.id);
            if page.dead_bytes > 0 || page.dead_slots > 0 {
                page.prune(pool);
                page.unused_slots += std::mem::take(&mut page.dead_slots);
            }
            if page.bytes == 0 {
                (page.slots, page.unused_slots) = (0, 0);
            }
            page.is_unvacuumed = false;
            self.map.record(number, page.free());
        }
        // Empty pages at the end of the file are given back.
        self.pages.truncate(self.pages.iter().rposition(|page| page.bytes > 0).map_or(0, |last| last + 1));
        self.map.publish(self.pages.len());
        self.dead_rows = 0;
    }

    fn size(&self) -> TreeSize {
        TreeSize {
            levels: vec![self.pages.len() as f64],
            room_used: self.pages.iter().map(|page| (page.used() - u64::from(page.dead_bytes)) as f64).sum(),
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
