//! What [`LoadedTable`](super::LoadedTable) asks of an engine.

use crate::id::Key;
use crate::support::disk;
use crate::trial::{Figures, Observations, Observed, Operation, RowValues, Value};

/// Receives a row that was read: its key, and its cells in the columns whose values are
/// [`Random`](crate::trial::Values::HashOfKey).
pub(crate) type Visit<'a> = &'a mut dyn FnMut(Key, &[Value<'_>]) -> anyhow::Result<()>;

/// Passes on a row of a key-value store, in which an empty payload is no column at all.
pub(super) fn visit_pair(visit: Visit<'_>, key: Key, payload: &[u8]) -> anyhow::Result<()> {
    visit(key, &[Value::Bytes(payload)][..usize::from(!payload.is_empty())])
}

/// The operation at this position in a transaction inserts a key that the table has already.
#[derive(Debug, thiserror::Error)]
#[error("key {0} of the batch is a duplicate")]
pub(super) struct AlreadyThere(pub usize);

#[derive(Debug, thiserror::Error)]
#[error("a key-value store has no secondary index to read")]
pub(super) struct NoSecondaryIndex;

/// One table in an engine.
pub(crate) trait Store {
    /// The version of the engine that is running.
    fn version(&self) -> String;

    /// A sentence on what a commit waits for.
    fn durability(&self) -> String;

    /// Runs the operations in order, as one transaction. This is the call that is timed.
    ///
    /// A repeated key fails with [`AlreadyThere`].
    fn execute(&mut self, operations: &[Operation], values: &RowValues, visit: Visit<'_>) -> anyhow::Result<()>;

    /// Running totals from any origin, for the same metrics each time. Reading them must not disturb the cache.
    ///
    /// They include bytes written and page reads, if only to say why those are not available.
    fn counters(&mut self) -> anyhow::Result<Figures>;

    fn disk_bytes(&mut self) -> anyhow::Result<Observed<u64>>;

    /// Walks the trees of a table that holds `rows`. It is slow, and may disturb the cache and the counters.
    fn walk(&mut self, rows: u64) -> anyhow::Result<Observations>;

    /// Adds what the store knows of a failure's cause and remedy.
    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        disk::explain(error)
    }

    /// Forces a checkpoint, if the engine has them and that is allowed.
    fn checkpoint(&mut self) -> anyhow::Result<()> {
        Ok(())
    }
}
