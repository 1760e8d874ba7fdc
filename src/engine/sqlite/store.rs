//! The tables in SQLite, and its counters.

use std::collections::HashMap;
use std::ffi::c_int;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement, ffi};

use super::PAGE_BYTES;
use super::tables::{self, bind, tree_name};
use crate::engine::sql::connection::EachRow;
use crate::engine::sql::statements::SqlTables;
use crate::engine::store::{AlreadyThere, Store, Visit, WalkedTrees, observe_trees};
use crate::support::files::ScratchDir;
use crate::trial::{
    Figures, Metric, Observations, Observed, Operation, RowValues, Scan, Schema, TreeKind, TreeShape, Trial, Value,
};

/// Room for every kind of read, beside an `INSERT` for each table.
const CACHED_READS: usize = 16;

struct Sqlite {
    connection: Connection,
    tables: SqlTables,
    /// An `INSERT` of one row, for each table.
    inserts: Vec<String>,
    /// The start of every read.
    select: String,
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

pub(super) fn open(trial: &Trial, keyed_options: &str) -> anyhow::Result<Box<dyn Store>> {
    let folder = ScratchDir::new()?;
    let path = folder.path().join("store.sqlite");
    let connection = Connection::open(&path)?;
    // In pages, because a size in KiB includes headers that differ between platforms.
    let cache_pages = (trial.settings.cache_bytes / PAGE_BYTES).min(1 << 30);
    connection.execute_batch(&format!(
        "PRAGMA page_size = {PAGE_BYTES};
         PRAGMA cache_size = {cache_pages};
         PRAGMA synchronous = OFF;
         PRAGMA foreign_keys = ON;"
    ))?;
    let tables = tables::create(&connection, trial, keyed_options)?;
    let inserts = tables
        .iter()
        .map(|(table, name)| format!("INSERT INTO {name} VALUES ({})", vec!["?"; table.columns.len()].join(", ")));
    let (inserts, select): (Vec<String>, _) = (inserts.collect(), tables.select_keys());
    connection.set_prepared_statement_cache_capacity(inserts.len() + CACHED_READS);
    Ok(Box::new(Sqlite { connection, tables, inserts, select, path, counts: Counts::default(), _folder: folder }))
}

/// Runs a statement whose parameters are bound.
fn query(statement: &mut Statement<'_>, each: EachRow<'_>) -> anyhow::Result<()> {
    let (columns, mut rows) = (statement.column_count(), statement.raw_query());
    while let Some(row) = rows.next()? {
        let cell = |column| match row.get_ref(column)? {
            ValueRef::Null => Ok(Value::Null),
            ValueRef::Integer(number) => Ok(Value::Int(number.into())),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Ok(Value::Bytes(bytes)),
            ValueRef::Real(_) => bail!("a column is neither an integer nor a string"),
        };
        // Lookups are timed, and a key with its payload needs no allocation.
        match columns {
            1 => each(&[cell(0)?]),
            2 => each(&[cell(0)?, cell(1)?]),
            _ => each(&(0..columns).map(cell).collect::<anyhow::Result<Vec<_>>>()?),
        }?;
    }
    Ok(())
}

impl Sqlite {
    /// Runs operations that are all of one kind. The first is at `start` in its transaction.
    fn run(&self, start: usize, operations: &[Operation], values: &RowValues, visit: Visit<'_>) -> anyhow::Result<()> {
        let (select, key) = (&self.select, Schema::KEY);
        let mut statement = self.connection.prepare_cached(&match operations[0] {
            Operation::Update { .. }
            | Operation::Read { .. }
            | Operation::Delete(_)
            | Operation::DropPartition(_)
            | Operation::Clean { .. } => anyhow::bail!("this engine takes only inserts and reads by key"),
            Operation::Insert(_) => return self.insert(start, operations, values),
            Operation::Get(_) => format!("{select} WHERE {key} = ?"),
            Operation::Scan(Scan::All) => format!("{select} ORDER BY {key}"),
            Operation::Scan(Scan::Last(rows)) => format!("{select} ORDER BY {key} DESC LIMIT {rows}"),
            Operation::Scan(Scan::LastInIndex { .. }) => bail!("only a server is read along a secondary index"),
        })?;
        let (chosen, mut buffer) = (&self.tables.tables[0], Vec::new());
        let key_column = &chosen.columns[chosen.key_column().unwrap_or_default()];
        for operation in operations {
            if let Operation::Get(key) = operation {
                bind(&mut statement, 1, key_column, values.key(key, &mut buffer))?;
            }
            query(&mut statement, &mut |row| visit(self.tables.encoding.decode(row.first())?, &row[1..]))?;
        }
        Ok(())
    }

    /// Inserts all the chosen table's rows, then each child table's.
    fn insert(&self, start: usize, operations: &[Operation], values: &RowValues) -> anyhow::Result<()> {
        let mut buffer = Vec::new();
        for (number, (table, sql)) in self.tables.tables.iter().zip(&self.inserts).enumerate() {
            let mut statement = self.connection.prepare_cached(sql)?;
            for (position, row) in (start..).zip(operations.iter().filter_map(Operation::inserted)) {
                for record in row.records(number) {
                    for (at, column) in table.columns.iter().enumerate() {
                        bind(&mut statement, at + 1, column, values.get(&record, at, &mut buffer))?;
                    }
                    let Err(error) = statement.raw_execute() else { continue };
                    ensure!(error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation), error);
                    ensure!(self.tables.is_declared, AlreadyThere(position));
                    return Err(error).context(self.tables.repeated_value([number]));
                }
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

    fn read_table(&mut self, table: usize, each: EachRow<'_>) -> anyhow::Result<()> {
        query(&mut self.connection.prepare(&self.tables.select_all(table))?, each)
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
            "SELECT sum(pagetype = 'leaf'), sum((pagetype = 'leaf') * (pgsize - unused)), sum(pgsize), name
             FROM dbstat GROUP BY name",
        )?;
        let shapes = select.query_map([], |row| {
            let count = |column| row.get::<_, i64>(column).map(i64::unsigned_abs);
            let (leaf_pages, used_bytes, bytes) = (count(0)?, count(1)?, count(2)?);
            let leaf_room = leaf_pages * PAGE_BYTES;
            let fill = used_bytes as f64 / leaf_room as f64;
            Ok((row.get(3)?, TreeShape { leaf_pages, leaf_room, fill, bytes: Ok(bytes) }))
        })?;
        let shapes: HashMap<String, TreeShape> = shapes.collect::<Result<_, _>>()?;
        let walked = self.tables.iter().map(|(table, name)| {
            let shape = |kind| Some((kind, Ok(shapes.get(&tree_name(name, kind))?.clone())));
            let mut trees: WalkedTrees = [TreeKind::Heap].into_iter().chain(table.trees()).filter_map(shape).collect();
            // Where the primary key has no index of its own, the table itself is in its order.
            if table.primary_key.is_some() && trees.iter().all(|(kind, _)| *kind != TreeKind::Primary) {
                trees[0].0 = TreeKind::Primary;
            }
            trees
        });
        let mut observations = observe_trees(rows, &walked.collect::<Vec<_>>(), self.tables.is_declared);
        let bytes = |counts: fn(TreeKind) -> bool| {
            let trees = observations.trees.iter().filter(|tree| counts(tree.kind));
            trees.filter_map(|tree| tree.figures.value(Metric::IndexBytes).ok()).sum::<f64>() as u64
        };
        let sizes =
            [(Metric::SecondaryIndexBytes, bytes(TreeKind::is_secondary)), (Metric::TotalBytes, bytes(|_| true))];
        observations.total.set_counts(sizes);
        Ok(observations)
    }
}
