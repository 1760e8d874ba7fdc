//! The table to model, and how it is written.

use super::Engine;
use crate::id::KeyWidth;

/// The widest payload at which the model is held to the real engines.
pub(super) const VALIDATED_PAYLOAD_BYTES: u64 = 1024;
/// The width of the column under each secondary index.
pub(super) const COLUMN_BYTES: u64 = 8;

/// A table as `load` creates it, with any secondary indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Table {
    pub engine: Engine,
    pub width: KeyWidth,
    pub payload_bytes: u64,
    /// Each is on one 8-byte column of the payload, whose values are uniformly random.
    pub indexes: u64,
    pub cache_bytes: u64,
    /// Rows in a commit.
    pub batch_rows: u64,
    /// Rows between PostgreSQL's checkpoints. Zero for none.
    pub checkpoint_rows: u64,
}

impl Table {
    pub(crate) const DEFAULT_BATCH_ROWS: u64 = 10_000;
    pub(crate) const DEFAULT_CHECKPOINT_ROWS: u64 = 100_000;

    /// Keys only, with the engine's default cache.
    pub(crate) fn new(engine: Engine, width: KeyWidth) -> Self {
        Self {
            engine,
            width,
            payload_bytes: 0,
            indexes: 0,
            cache_bytes: engine.default_cache_bytes(),
            batch_rows: Self::DEFAULT_BATCH_ROWS,
            checkpoint_rows: Self::DEFAULT_CHECKPOINT_ROWS,
        }
    }

    pub(super) fn key_bytes(&self) -> u64 {
        self.width.bytes() as u64
    }

    pub(super) fn cache_pages(&self) -> u64 {
        // An insert holds a path and some siblings at once, so no engine works with fewer.
        (self.engine.spec().cached_pages)(self.cache_bytes / self.engine.spec().page_bytes).max(16)
    }

    /// Rows between the moments at which every changed page is written out.
    pub(super) fn flush_rows(&self) -> u64 {
        (self.engine.spec().flush_rows)(self).max(1)
    }
}
