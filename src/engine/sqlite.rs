//! SQLite, with its two kinds of table.

use std::ffi::c_int;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement, ffi};

use super::payload::Payloads;
use super::registry::Opener;
use super::store::{AlreadyThere, Visit, key_from_bytes};
use super::{Count, Counter, Figure, Query, Settings, Shape, Spec, Store, Tree};
use crate::id::KeyWidth;
use crate::support::scratch::ScratchDir;

const PAGE_BYTES: u64 = 4096;
const DEFAULT_CACHE_BYTES: u64 = 2000 << 10;

const COUNTING: &str = "Leaves and fill come from the dbstat table. Splits are derived as leaves minus one for each \
    tree; since SQLite rebalances, they mean pages added. Bytes written are database pages plus the rollback journal.";
const INTEGERS: &str = "Integers take only the bytes that they need, so small auto-increment keys take less room than \
    other 64-bit keys. A 128-bit key is a 16-byte blob.";

pub(super) static CLUSTERED: Spec = Spec {
    name: "sqlite",
    title: "SQLite (clustered)",
    default_cache_bytes: DEFAULT_CACHE_BYTES,
    repeatable: true,
    notes: &[
        "A WITHOUT ROWID table is one tree in key order. SQLite spreads a full leaf's rows over its siblings and adds a \
         page only when it must, so fill stays high whatever the order of the keys.",
        INTEGERS,
        COUNTING,
    ],
    open: Opener::Embedded(|settings| Sqlite::create(settings, "WITHOUT ROWID")),
};

pub(super) static ROWID: Spec = Spec {
    name: "sqlite-rowid",
    title: "SQLite (rowid)",
    default_cache_bytes: DEFAULT_CACHE_BYTES,
    repeatable: true,
    notes: &[
        "In an ordinary table a 64-bit key is the rowid, and there is one tree. A 128-bit key needs a unique index \
         beside the table: its leaves, splits, fill and size cover both trees together.",
        "A row with the greatest rowid so far starts a fresh leaf. Any other spreads a full leaf's rows over its siblings.",
        INTEGERS,
        COUNTING,
    ],
    open: Opener::Embedded(|settings| Sqlite::create(settings, "")),
};

struct Sqlite {
    connection: Connection,
    settings: Settings,
    path: PathBuf,
    pages_written: u64,
    pages_read: u64,
    journal_bytes: u64,
    _folder: ScratchDir,
}

impl Sqlite {
    fn create(settings: &Settings, table_options: &str) -> anyhow::Result<Box<dyn Store>> {
        let folder = ScratchDir::new()?;
        let path = folder.path().join("store.sqlite");
        let connection = Connection::open(&path)?;
        // In pages, because a size in KiB includes headers that differ between platforms.
        let cache_pages = (settings.cache_bytes / PAGE_BYTES).min(1 << 30);
        let key_type = match settings.width {
            KeyWidth::Bits64 => "INTEGER",
            KeyWidth::Bits128 => "BLOB",
        };
        let payload = if settings.has_payload() { ", payload BLOB" } else { "" };
        connection.execute_batch(&format!(
            "PRAGMA page_size = {PAGE_BYTES};
             PRAGMA cache_size = {cache_pages};
             PRAGMA synchronous = OFF;
             CREATE TABLE t (id {key_type} NOT NULL PRIMARY KEY{payload}) {table_options};"
        ))?;
        let settings = *settings;
        Ok(Box::new(Self {
            connection,
            settings,
            path,
            pages_written: 0,
            pages_read: 0,
            journal_bytes: 0,
            _folder: folder,
        }))
    }

    fn bind_key(&self, statement: &mut Statement<'_>, key: u128) -> anyhow::Result<()> {
        match self.settings.width {
            KeyWidth::Bits128 => statement.raw_bind_parameter(1, key.to_be_bytes())?,
            KeyWidth::Bits64 => {
                let Ok(signed) = i64::try_from(key) else {
                    bail!("key {key} is too large for SQLite's signed integers; use sled or redb for unsigned keys");
                };
                statement.raw_bind_parameter(1, signed)?;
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
        self.pages_written += self.take_status(ffi::SQLITE_DBSTATUS_CACHE_WRITE)?;
        self.pages_read += self.take_status(ffi::SQLITE_DBSTATUS_CACHE_MISS)?;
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

    fn commit(&mut self, keys: &[u128], payloads: &Payloads) -> anyhow::Result<()> {
        let transaction = self.connection.unchecked_transaction()?;
        let sql = if self.settings.has_payload() { "INSERT INTO t VALUES (?, ?)" } else { "INSERT INTO t VALUES (?)" };
        let mut insert = transaction.prepare_cached(sql)?;
        for (position, &key) in keys.iter().enumerate() {
            self.bind_key(&mut insert, key)?;
            if self.settings.has_payload() {
                insert.raw_bind_parameter(2, payloads.of(key))?;
            }
            if let Err(error) = insert.raw_execute() {
                ensure!(error.sqlite_error_code() != Some(ErrorCode::ConstraintViolation), AlreadyThere(position));
                return Err(error.into());
            }
        }
        drop(insert);
        // SQLite does not count its journal, and deletes it at the commit, which first adds the header page to it.
        // Touching that page now makes the journal complete while its size can still be read.
        transaction.execute_batch("PRAGMA user_version = 0")?;
        let journal =
            fs::metadata(self.path.with_extension("sqlite-journal")).context("cannot find SQLite's journal")?;
        transaction.commit()?;
        self.journal_bytes += journal.len();
        self.collect_status()
    }

    fn read(&mut self, query: Query<'_>, visit: Visit<'_>) -> anyhow::Result<()> {
        let has_payload = self.settings.has_payload();
        let mut emit = |statement: &mut Statement<'_>| {
            let mut rows = statement.raw_query();
            while let Some(row) = rows.next()? {
                let key = match row.get_ref(0)? {
                    ValueRef::Integer(key) => u128::try_from(key)?,
                    other => key_from_bytes(other.as_blob()?),
                };
                visit(key, if has_payload { row.get_ref(1)?.as_blob()? } else { &[] })?;
            }
            anyhow::Ok(())
        };
        match query {
            Query::All => emit(&mut self.connection.prepare("SELECT * FROM t ORDER BY id")?),
            Query::Last(count) => {
                let mut select =
                    self.connection.prepare_cached(&format!("SELECT * FROM t ORDER BY id DESC LIMIT {count}"))?;
                emit(&mut select)
            }
            Query::Keys(keys) => {
                let transaction = self.connection.unchecked_transaction()?;
                let mut select = transaction.prepare_cached("SELECT * FROM t WHERE id = ?")?;
                keys.iter().try_for_each(|&key| self.bind_key(&mut select, key).and_then(|()| emit(&mut select)))
            }
        }
    }

    fn counts(&mut self) -> anyhow::Result<Vec<Count>> {
        self.collect_status()?;
        Ok(vec![
            Counter::BYTES_WRITTEN.of_store(self.pages_written * PAGE_BYTES + self.journal_bytes),
            Counter::LOG_BYTES.of_store(self.journal_bytes),
            Counter::PAGE_READS.of_store(self.pages_read),
        ])
    }

    fn disk_bytes(&mut self) -> anyhow::Result<Figure<u64>> {
        Ok(Ok(fs::metadata(&self.path)?.len()))
    }

    fn shape(&mut self) -> anyhow::Result<Shape> {
        // A connection of its own leaves the writer's cache as it was.
        let reader = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let mut select = reader.prepare(
            "SELECT name = 't', sum(pagetype = 'leaf'), sum((pagetype = 'leaf') * (pgsize - unused)), sum(pgsize)
             FROM dbstat WHERE name <> 'sqlite_schema' GROUP BY name ORDER BY 1 DESC",
        )?;
        let trees = select.query_map([], |row| {
            let count = |column| row.get::<_, i64>(column).map(i64::unsigned_abs);
            Ok(Tree {
                name: if row.get(0)? { "table" } else { "key_index" },
                leaf_pages: count(1)?,
                leaf_room: count(1)? * PAGE_BYTES,
                leaf_room_used: count(2)?,
                bytes: Ok(count(3)?),
            })
        })?;
        Ok(Shape { trees: trees.collect::<Result<_, _>>()? })
    }
}
