//! sled: nodes hold a fixed number of keys, whatever their size. See `node.rs` in its source.

use crate::model::index::empty_tree;
use crate::model::pool::BufferPool;
use crate::model::tree::{EntryCost, Node, RowId, Rules, Tree};
use crate::model::{EngineModel, TestedInputs};
use crate::trial::Unavailable;

const LEAF_KEYS: usize = super::LEAF_KEYS as usize;
const NO_PAGES: &str = "sled logs changes to nodes of no fixed size, which the model does not follow";

/// No figure that depends on the size of a page is reported.
pub(super) static MODEL: EngineModel = EngineModel {
    log_bytes: |_, _| Err(Unavailable::because(NO_PAGES)),
    bytes_written: |_, _| Err(Unavailable::because(NO_PAGES)),
    tested: TestedInputs { most_rows: 200_000, sizes: TestedInputs::LEAVES, ..TestedInputs::NONE },
    ..EngineModel::new(1, Err(NO_PAGES), |_, _, pool| empty_tree(SledRules, pool))
};

#[derive(Clone)]
struct SledRules;

/// `first_moved`, cut off after the first byte in which it differs from `last_kept`.
fn shortened(last_kept: u128, first_moved: u128) -> u128 {
    let dropped_bits = (last_kept ^ first_moved).checked_ilog2().unwrap_or(0) / 8 * 8;
    first_moved >> dropped_bits << dropped_bits
}

impl Rules for SledRules {
    type Entry = u128;
    type PageState = ();

    fn insert(&self, tree: &mut Tree<Self>, key: u128, _: RowId, pool: &mut BufferPool) {
        if tree.leaf().entries.len() == LEAF_KEYS {
            tree.split_leaf(self, LEAF_KEYS / 2 + 1, shortened, pool);
            tree.seek(key, pool);
        }
        tree.leaf().entries.push(key);
    }

    fn fanout(&self) -> usize {
        256
    }

    fn cost(&self, _: RowId) -> EntryCost {
        EntryCost { room: 1.0, per_leaf: LEAF_KEYS as f64, overflow_pages: 0 }
    }

    fn leaf_room(&self) -> f64 {
        LEAF_KEYS as f64
    }

    fn room_used(&self, leaf: &Node<Self>) -> f64 {
        leaf.entries.len() as f64
    }
}
