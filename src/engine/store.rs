//! What the replay driver asks of an engine.

use super::payload::Payloads;
use super::{Count, Extent, Figure, Shape};
use crate::id::KeyWidth;

/// How a store is set up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub width: KeyWidth,
    /// Zero for a table of keys alone, which has no value column at all.
    pub payload_bytes: u64,
    pub cache_bytes: u64,
}

impl Settings {
    pub(super) fn has_payload(&self) -> bool {
        self.payload_bytes > 0
    }
}

/// A read through the primary key, in one transaction.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Query<'a> {
    /// Every row, least key first.
    All,
    /// So many rows, greatest key first.
    Last(u32),
    /// Each of these that exists, in this order.
    Keys(&'a [u128]),
}

/// Receives a row's key and payload.
pub(super) type Visit<'a> = &'a mut dyn FnMut(u128, &[u8]) -> anyhow::Result<()>;

/// The key at this position in a batch was in the table already.
#[derive(Debug, thiserror::Error)]
#[error("key {0} of the batch is a duplicate")]
pub(super) struct AlreadyThere(pub usize);

/// One table in a store of its own.
pub(super) trait Store {
    /// The version of the engine that is running.
    fn version(&self) -> String;

    /// A sentence on what a commit waits for.
    fn durability(&self) -> String;

    /// Inserts the rows in order and commits them, or fails with [`AlreadyThere`]. The only write that is timed.
    fn commit(&mut self, keys: &[u128], payloads: &Payloads) -> anyhow::Result<()>;

    fn read(&mut self, query: Query<'_>, visit: Visit<'_>) -> anyhow::Result<()>;

    /// Running totals from any origin, the same counters in the same order each time. They include
    /// [`Counter::BYTES_WRITTEN`](super::Counter::BYTES_WRITTEN) and [`Counter::PAGE_READS`](super::Counter::PAGE_READS),
    /// if only to say why those are not available. Reading them must not disturb the cache.
    fn counts(&mut self) -> anyhow::Result<Vec<Count>>;

    fn disk_bytes(&mut self) -> anyhow::Result<Figure<u64>>;

    /// Walks the trees. It is slow, and may disturb the cache and the counters.
    fn shape(&mut self) -> anyhow::Result<Shape>;

    /// The shape, which a server may withhold, and what a server tells beside it.
    fn walk(&mut self) -> anyhow::Result<(Figure<Shape>, Option<Extent>)> {
        Ok((Ok(self.shape()?), None))
    }

    /// Forces a checkpoint, if the engine has them and that is allowed.
    fn checkpoint(&mut self) -> anyhow::Result<()> {
        Ok(())
    }
}

/// Big-endian, so that byte order is key order.
pub(super) fn key_from_bytes(bytes: &[u8]) -> u128 {
    bytes.iter().fold(0, |key, &byte| key << 8 | u128::from(byte))
}
