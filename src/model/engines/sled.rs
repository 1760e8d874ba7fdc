//! sled: nodes hold a fixed number of keys, whatever their size. See `node.rs` in its source.

use super::{Order, Spec};
use crate::model::index::index;
use crate::model::pool::Pool;
use crate::model::tree::{Cost, Node, Row, Rules, Tree};

/// A leaf that holds this many splits on its next visit.
const LEAF_KEYS: usize = 17;
const NO_PAGES: &str = "sled logs changes to nodes of no fixed size, which the model does not follow";

pub(super) static SLED: Spec = Spec {
    name: "sled",
    title: "sled",
    // Nothing that depends on this is reported.
    page_bytes: 1,
    default_cache_bytes: 1 << 30,
    cached_pages: |buffers| buffers,
    eviction: Err(NO_PAGES),
    flush_rows: |table| table.batch_rows,
    copies_path: false,
    logs_images: false,
    orders: |_| &[Order::Key],
    tree: |_, _, pool| index(Sled, pool),
    heap_pages: |_| 0.0,
    passing_pages: |_| 0.0,
    ring_pages: |_| u64::MAX,
    premise: None,
    log_bytes: |_, _| Err(NO_PAGES),
    bytes_written: |_, _| Err(NO_PAGES),
    weakness: |_, _, _| None,
};

#[derive(Clone)]
struct Sled;

/// `first_moved`, cut off after the first byte in which it differs from `last_kept`.
fn shortened(last_kept: u128, first_moved: u128) -> u128 {
    let dropped_bits = (last_kept ^ first_moved).checked_ilog2().unwrap_or(0) / 8 * 8;
    first_moved >> dropped_bits << dropped_bits
}

impl Rules for Sled {
    type Entry = u128;
    type Note = ();

    fn entry(&self, position: u128, _: Row) -> u128 {
        position
    }

    fn insert(&self, tree: &mut Tree<Self>, key: u128, pool: &mut Pool) {
        if tree.leaf().entries.len() == LEAF_KEYS {
            tree.split_leaf(self, LEAF_KEYS / 2 + 1, shortened, pool);
            tree.seek(key, pool);
        }
        tree.leaf().entries.push(key);
    }

    fn fanout(&self) -> usize {
        256
    }

    fn cost(&self, _: Row) -> Cost {
        Cost { room: 1.0, per_leaf: LEAF_KEYS as f64, overflow_pages: 0 }
    }

    fn leaf_room(&self) -> f64 {
        LEAF_KEYS as f64
    }

    fn room_used(&self, leaf: &Node<Self>) -> f64 {
        leaf.entries.len() as f64
    }
}
