//! The table in SQLite, and its counters.

use std::ffi::c_int;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement, ffi};

use super::PAGE_BYTES;
use crate::engine::store::{AlreadyThere, NoSecondaryIndex, Store, Visit, visit_pair};
use crate::id::Key;
use crate::support::files::ScratchDir;
use crate::trial::{Figures, Metric, Observations, Observed, Operation, RowValues, Scan, TreeKind, TreeShape, Trial};

struct Sqlite {
    connection: Connection,
    has_payload: bool,
    path: PathBuf,
    counts: Counts,
    _folder: ScratchDir,
}

/// Totals since the store was opened.
#[derive(Default)]
struct Counts {
    pages_written: u64,
    pages_read: u64,
    journal_bytes: u64,
}

pub(super) fn open(trial: &Trial, table_options: &str) -> anyhow::Result<Box<dyn Store>> {
    let folder = ScratchDir::new()?;
    let path = folder.path().join("store.sqlite");
    let connection = Connection::open(&path)?;
    // In pages, because a size in KiB includes headers that differ between platforms.
    let cache_pages = (trial.settings.cache_bytes / PAGE_BYTES).min(1 << 30);
    let key_type = if trial.design.is_integer() { "INTEGER" } else { "BLOB" };
    let has_payload = trial.schema.payload_bytes() > 0;
    let payload = if has_payload { ", payload BLOB" } else { "" };
    connection.execute_batch(&format!(
        "PRAGMA page_size = {PAGE_BYTES};
         PRAGMA cache_size = {cache_pages};
         PRAGMA synchronous = OFF;
         CREATE TABLE t (id {key_type} NOT NULL PRIMARY KEY{payload}) {table_options};"
    ))?;
    Ok(Box::new(Sqlite { connection, has_payload, path, counts: Counts::default(), _folder: folder }))
}

fn bind_key(statement: &mut Statement<'_>, key: &Key) -> anyhow::Result<()> {
    let Some(number) = key.as_integer() else { return Ok(statement.raw_bind_parameter(1, key.as_bytes())?) };
    let Ok(signed) = i64::try_from(number) else {
        bail!("key {key} is too large for SQLite's signed integers; use sled or redb for unsigned keys");
    };
    Ok(statement.raw_bind_parameter(1, signed)?)
}

impl Sqlite {
    /// Runs operations that are all of one kind, through one statement. The first is at `start` in its transaction.
    fn run(&self, start: usize, operations: &[Operation], values: &RowValues, visit: Visit<'_>) -> anyhow::Result<()> {
        let mut statement = self.connection.prepare_cached(&match operations[0] {
            Operation::Insert(_) => format!("INSERT INTO t VALUES (?{})", if self.has_payload { ", ?" } else { "" }),
            Operation::Get(_) => "SELECT * FROM t WHERE id = ?".to_owned(),
            Operation::Scan(Scan::All) => "SELECT * FROM t ORDER BY id".to_owned(),
            Operation::Scan(Scan::Last(rows)) => format!("SELECT * FROM t ORDER BY id DESC LIMIT {rows}"),
            Operation::Scan(Scan::LastInIndex { .. }) => bail!(NoSecondaryIndex),
        })?;
        for (position, operation) in (start..).zip(operations) {
            if let Operation::Insert(row) = operation {
                bind_key(&mut statement, &row.key)?;
                if self.has_payload {
                    statement.raw_bind_parameter(2, values.payload(&row.key))?;
                }
                if let Err(error) = statement.raw_execute() {
                    ensure!(error.sqlite_error_code() != Some(ErrorCode::ConstraintViolation), AlreadyThere(position));
                    return Err(error.into());
                }
                continue;
            } else if let Operation::Get(key) = operation {
                bind_key(&mut statement, key)?;
            }
            let mut rows = statement.raw_query();
            while let Some(row) = rows.next()? {
                let key = match row.get_ref(0)? {
                    ValueRef::Integer(key) => u64::try_from(key)?.into(),
                    other => Key::from_bytes(other.as_blob()?),
                };
                visit_pair(visit, key, if self.has_payload { row.get_ref(1)?.as_blob()? } else { &[] })?;
            }
        }
        Ok(())
    }

    /// Reads one of the connection's counters and resets it, since it has only 32 bits.
    #[allow(unsafe_code)]
    fn take_status(&self, counter: c_int) -> anyhow::Result<u64> {
        let (mut value, mut high_water) = (0, 0);
        // SAFETY: the handle is open for as long as `self.connection` lives, no other thread can be using it
        // (`Connection` is not `Sync`), and both pointers are to locals. rusqlite has no wrapper for this call.
        let code = unsafe {
            ffi::sqlite3_db_status(self.connection.handle(), counter, &raw mut value, &raw mut high_water, 1)
        };
        ensure!(code == ffi::SQLITE_OK, "SQLite would not give its cache counters (code {code})");
        Ok(u64::try_from(value)?)
    }

    fn collect_status(&mut self) -> anyhow::Result<()> {
        self.counts.pages_written += self.take_status(ffi::SQLITE_DBSTATUS_CACHE_WRITE)?;
        self.counts.pages_read += self.take_status(ffi::SQLITE_DBSTATUS_CACHE_MISS)?;
        Ok(())
    }
}

impl Store for Sqlite {
    fn version(&self) -> String {
        rusqlite::version().to_owned()
    }

    fn durability(&self) -> String {
        "A commit writes the rollback journal and its pages to the operating system (journal_mode DELETE), with no \
         sync to the device (synchronous OFF)."
            .to_owned()
    }

    fn execute(&mut self, operations: &[Operation], values: &RowValues, visit: Visit<'_>) -> anyhow::Result<()> {
        if let [Operation::Get(_) | Operation::Scan(_)] = operations {
            // One statement is a transaction by itself.
            return self.run(0, operations, values, visit);
        }
        let transaction = self.connection.unchecked_transaction()?;
        let mut start = 0;
        for alike in operations.chunk_by(Operation::shares_statement) {
            self.run(start, alike, values, visit)?;
            start += alike.len();
        }
        if operations.iter().all(|operation| operation.inserted().is_none()) {
            return Ok(transaction.commit()?);
        }
        // SQLite does not count its journal, and deletes it at the commit, which first adds the header page to it.
        // Touching that page now makes the journal complete while its size can still be read.
        transaction.execute_batch("PRAGMA user_version = 0")?;
        let journal =
            fs::metadata(self.path.with_extension("sqlite-journal")).context("cannot find SQLite's journal")?;
        transaction.commit()?;
        self.counts.journal_bytes += journal.len();
        self.collect_status()
    }

    fn counters(&mut self) -> anyhow::Result<Figures> {
        self.collect_status()?;
        Ok(Figures::of_counts([
            (Metric::BytesWritten, self.counts.pages_written * PAGE_BYTES + self.counts.journal_bytes),
            (Metric::LogBytes, self.counts.journal_bytes),
            (Metric::PageReads, self.counts.pages_read),
        ]))
    }

    fn disk_bytes(&mut self) -> anyhow::Result<Observed<u64>> {
        Ok(Ok(fs::metadata(&self.path)?.len()))
    }

    fn walk(&mut self, rows: u64) -> anyhow::Result<Observations> {
        // A connection of its own leaves the writer's cache as it was.
        let reader = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let mut select = reader.prepare(
            "SELECT sum(pagetype = 'leaf'), sum((pagetype = 'leaf') * (pgsize - unused)), sum(pgsize)
             FROM dbstat WHERE name <> 'sqlite_schema' GROUP BY name ORDER BY name = 't' DESC",
        )?;
        let trees = select.query_map([], |row| {
            let count = |column| row.get::<_, i64>(column).map(i64::unsigned_abs);
            let (leaf_pages, used_bytes, bytes) = (count(0)?, count(1)?, count(2)?);
            let leaf_room = leaf_pages * PAGE_BYTES;
            Ok(TreeShape { leaf_pages, leaf_room, fill: used_bytes as f64 / leaf_room as f64, bytes: Ok(bytes) })
        })?;
        let shapes: Vec<TreeShape> = trees.collect::<Result<_, _>>()?;
        // A table that has an index for its key is itself in order of arrival.
        let kinds = if shapes.len() > 1 { &[TreeKind::Heap, TreeKind::Primary][..] } else { &[TreeKind::Primary] };
        let trees: Vec<_> = kinds.iter().copied().zip(shapes.into_iter().map(Ok)).collect();
        Ok(Observations::of_trees(rows, &trees))
    }
}
