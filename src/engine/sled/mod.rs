//! sled: a log-structured store whose leaves hold a fixed number of keys.

mod model;
mod store;

use super::{EngineFacts, Opener};

/// A leaf that holds this many keys splits on its next visit.
const LEAF_KEYS: u64 = 17;

pub(super) static FACTS: EngineFacts = EngineFacts {
    in_default_run: true,
    default_cache_bytes: 1 << 30,
    notes: &[
        "sled splits a leaf 9/8 once it holds 17 keys, whatever their size, and has no special case for appends. \
         Ascending keys therefore leave every leaf half full, and split more often than random keys do.",
        "Leaves are counted in the tree's own dump. Splits are derived as leaves minus one, and fill is keys per leaf \
         over 17.",
        "sled appends changes to a log instead of rewriting pages, so scattered keys cost it little extra writing. \
         Bytes written are the whole process's, as Linux counts them, and vary a little between runs.",
        "sled treats its cache size as a target and evicts late, so it holds more than a small cache allows.",
    ],
    why_ascending_is_sparse: Some("sled halves a full leaf even on an append, and ascending keys never refill it"),
    model: Some(&model::MODEL),
    ..EngineFacts::new("sled", "sled", Opener::Embedded(store::open))
};
