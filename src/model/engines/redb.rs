//! redb: a copy-on-write tree. See `btree_mutator.rs` and `cached_file.rs` in its source.

use super::{Order, Spec, Weakness};
use crate::model::index::index;
use crate::model::pool::{Eviction, Pool};
use crate::model::table::COLUMN_BYTES;
use crate::model::tree::{Cost, Node, Row, Rules, Tree};
use crate::model::{Quantity, Table};

const PAGE_BYTES: u64 = 4096;
const LEAF_HEADER: u64 = 4;
const BRANCH_HEADER: u64 = 8;
/// A page number and a checksum.
const CHILD_BYTES: u64 = 24;
/// A value of no fixed width has its end recorded.
const OFFSET_BYTES: u64 = 4;
/// What a commit writes beside the table: the file's header, the list of tables, and redb's own tables.
const COMMIT_BYTES: f64 = 4.0 * PAGE_BYTES as f64 + 640.0;
/// A commit also lists the pages that it replaced.
const FREED_PAGE_BYTES: f64 = 10.0;

pub(super) static REDB: Spec = Spec {
    name: "redb",
    title: "redb",
    page_bytes: PAGE_BYTES,
    default_cache_bytes: 1 << 30,
    cached_pages: |buffers| buffers,
    eviction: Ok(Eviction::CleanFirst { dirty_share: 0.5 }),
    flush_rows: |table| table.batch_rows,
    copies_path: true,
    logs_images: false,
    orders: |_| &[Order::Key],
    tree: |table, order, pool| index(Redb::new(table, order), pool),
    heap_pages: |_| 0.0,
    passing_pages: |_| 0.0,
    ring_pages: |_| u64::MAX,
    premise: None,
    log_bytes: |_, _| Err("redb has no log"),
    bytes_written: |table, work| {
        let extra_pages = work.leaves * (Redb::new(table, Order::Key).pages_per_leaf() - 1) as f64;
        let pages = (work.traffic.writes + extra_pages) * PAGE_BYTES as f64;
        Ok(pages + work.traffic.copies * FREED_PAGE_BYTES + work.commits * COMMIT_BYTES)
    },
    weakness,
};

fn weakness(table: &Table, quantity: Quantity, spills: bool) -> Option<Weakness> {
    /// redb divides its cache into 131 parts, and with only a few pages in each it evicts busy ones.
    const SMALL_CACHE_PAGES: u64 = 1024;
    ((spills || table.cache_pages() <= SMALL_CACHE_PAGES) && quantity.follows_cache()).then_some(Weakness::mild(
        "Short of cache, redb reads and writes more than the model says: up to half as much again.",
    ))
}

#[derive(Clone)]
struct Redb {
    key_bytes: u64,
    entry_bytes: u64,
    capacity: usize,
}

impl Redb {
    fn new(table: &Table, order: Order) -> Self {
        let (key_bytes, value_bytes) = match (order, table.payload_bytes) {
            (Order::Column(_), _) => (COLUMN_BYTES + table.key_bytes(), 0),
            (_, 0) => (table.key_bytes(), 0),
            (_, payload_bytes) => (table.key_bytes(), payload_bytes + OFFSET_BYTES),
        };
        let entry_bytes = key_bytes + value_bytes;
        Self { key_bytes, entry_bytes, capacity: ((PAGE_BYTES - LEAF_HEADER) / entry_bytes).max(1) as usize }
    }
}

impl Rules for Redb {
    type Entry = u128;
    type Note = ();

    fn entry(&self, position: u128, _: Row) -> u128 {
        position
    }

    fn insert(&self, tree: &mut Tree<Self>, key: u128, pool: &mut Pool) {
        for step in &tree.path {
            pool.change(tree.nodes[step.branch as usize].page);
        }
        tree.leaf().entries.push(key);
        let count = tree.leaf().entries.len();
        if count > self.capacity {
            let greatest = tree.is_rightmost() && tree.leaf().entries.iter().all(|&other| other <= key);
            let keep = if greatest { self.capacity } else { count.div_ceil(2) };
            // Keys in the gap go right.
            tree.split_leaf(self, keep, |last_kept, first_moved| first_moved.min(last_kept.saturating_add(1)), pool);
        }
    }

    fn fanout(&self) -> usize {
        ((PAGE_BYTES - BRANCH_HEADER + self.key_bytes) / (CHILD_BYTES + self.key_bytes)) as usize
    }

    fn cost(&self, _: Row) -> Cost {
        Cost { room: self.entry_bytes as f64, per_leaf: self.capacity as f64, overflow_pages: 0 }
    }

    fn leaf_room(&self) -> f64 {
        (self.pages_per_leaf() * PAGE_BYTES) as f64
    }

    fn room_used(&self, leaf: &Node<Self>) -> f64 {
        (leaf.entries.len() as u64 * self.entry_bytes) as f64
    }

    fn pages_per_leaf(&self) -> u64 {
        (LEAF_HEADER + self.entry_bytes).div_ceil(PAGE_BYTES).next_power_of_two()
    }
}
