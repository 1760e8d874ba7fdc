//! PostgreSQL and InnoDB: one table in a scratch space on a server.

mod insert;

use std::collections::HashSet;

use anyhow::{bail, ensure};

use self::insert::Inserter;
use super::payload::Payloads;
use super::registry::Opener;
use super::store::{AlreadyThere, Visit, key_from_bytes};
use super::{Count, Counter, Extent, Figure, Query, Scope, Settings, Shape, Spec, Store, Tree, Unavailable};
use crate::engine::sql::{Connection, Family, Probed, Probes, Scratch, Server, ServerError, Statement, Table, Value};
use crate::id::KeyWidth;

/// The longest `BINARY` column. Up to here an InnoDB payload needs no length bytes.
const LONGEST_FIXED_PAYLOAD: u64 = 255;
/// An InnoDB record's header and transaction fields.
const RECORD_OVERHEAD: u64 = 5 + 13;

pub(super) static POSTGRES: Spec = Spec {
    name: "postgres",
    title: "PostgreSQL",
    default_cache_bytes: 128 << 20,
    repeatable: false,
    notes: &[
        "Rows go to a heap in arrival order, through binary COPY, and keys to a bigint or uuid index beside it. The \
         rightmost leaf splits 90/10, and any other in half.",
        "Leaves, fill and fragmentation are the index's, from pgstatindex. Splits are derived as leaves minus one. Page \
         reads are the index's misses in shared_buffers; before version 16 they include each new page.",
        "Bytes written are WAL plus the pages added or written out so far. After a checkpoint, the first change to a page logs \
         all of it. Forced checkpoints come between commits, and are not timed.",
    ],
    open: Opener::OnServer(Family::Postgres),
};

pub(super) static MYSQL: Spec = Spec {
    name: "mysql",
    title: "InnoDB",
    default_cache_bytes: 128 << 20,
    repeatable: false,
    notes: &[
        "The table is one tree in key order, loaded by multi-row INSERT, with a BIGINT or BINARY(16) key. A full leaf \
         splits at the new row only if that lands beside the leaf's previous insert, and otherwise in half, so keys \
         that are only nearly in order can leave leaves half empty.",
        "Leaves come from mysql.innodb_index_stats. Splits are derived as leaves minus one, and fill from the size of \
         a record. Sizes include pages that are reserved and not yet used.",
        "Bytes written are redo plus the pages flushed so far; pages that are still dirty at the end are not counted.",
    ],
    open: Opener::OnServer(Family::Mysql),
};

pub(super) struct Served {
    connection: Connection,
    inserter: Inserter,
    lookup: Statement,
    /// The latest read of the last rows, and how many it asks for.
    last: Option<(u32, Statement)>,
    probes: Probes,
    table: Table,
    settings: Settings,
    rows: u64,
    /// Dropped last, when the connection holds no locks.
    scratch: Scratch,
}

impl Served {
    pub(super) fn create(server: &Server, settings: &Settings) -> anyhow::Result<Box<dyn Store>> {
        let family = server.family();
        let scratch = Scratch::new(server)?;
        let mut connection = scratch.connect()?;
        let key = match settings.width {
            KeyWidth::Bits64 => family.pick("bigint", "BIGINT UNSIGNED"),
            KeyWidth::Bits128 => family.pick("uuid", "BINARY(16)"),
        };
        let payload = match (family, settings.payload_bytes) {
            (_, 0) => String::new(),
            (Family::Postgres, _) => ", payload bytea NOT NULL".to_owned(),
            (Family::Mysql, bytes @ ..=LONGEST_FIXED_PAYLOAD) => format!(", payload BINARY({bytes}) NOT NULL"),
            (Family::Mysql, _) => ", payload MEDIUMBLOB NOT NULL".to_owned(),
        };
        let table = scratch.create_table(&mut connection, "t", &format!("id {key} NOT NULL PRIMARY KEY{payload}"))?;
        if family == Family::Postgres {
            // For this session alone. The table has no statistics, and reads are meant to go through the key.
            connection.execute("SET enable_seqscan = off; SET jit = off; SET max_parallel_workers_per_gather = 0")?;
        }
        Ok(Box::new(Self {
            probes: Probes::new(&scratch, &mut connection)?,
            inserter: Inserter::new(&mut connection, &table, settings.width)?,
            lookup: connection.prepare(&format!("SELECT * FROM {table} WHERE id = {}", family.pick("$1", "?")))?,
            last: None,
            connection,
            table,
            settings: *settings,
            rows: 0,
            scratch,
        }))
    }

    /// A server refuses a whole batch, and says which key it was only in prose.
    fn find_duplicate(&mut self, keys: &[u128]) -> anyhow::Result<Option<usize>> {
        let mut seen = HashSet::new();
        self.read(Query::Keys(keys), &mut |key, _| {
            seen.insert(key);
            Ok(())
        })?;
        Ok(keys.iter().position(|&key| !seen.insert(key)))
    }

    fn record_bytes(&self) -> u64 {
        let Settings { width, payload_bytes, .. } = self.settings;
        let length_bytes = if payload_bytes > LONGEST_FIXED_PAYLOAD { 2 } else { 0 };
        RECORD_OVERHEAD + width.bytes() as u64 + payload_bytes + length_bytes
    }
}

fn figure<T>(probed: Probed<T>) -> Figure<T> {
    probed.map_err(Unavailable::because)
}

impl Store for Served {
    fn version(&self) -> String {
        self.scratch.server().version().trim_start_matches("PostgreSQL ").to_owned()
    }

    fn durability(&self) -> String {
        let server = self.scratch.server();
        let whose = if server.is_throwaway() {
            "A throwaway server on this machine, which never syncs to the device."
        } else {
            "A server that was already running: its cache was not set, and server-wide counts include its other work."
        };
        format!("{whose} {}", server.durability())
    }

    fn commit(&mut self, keys: &[u128], payloads: &Payloads) -> anyhow::Result<()> {
        if let Err(error) = self.inserter.commit(&mut self.connection, keys, payloads) {
            if ServerError::is_duplicate_key(&error)
                && let Some(position) = self.find_duplicate(keys)?
            {
                bail!(AlreadyThere(position));
            }
            return Err(error);
        }
        self.rows += keys.len() as u64;
        Ok(())
    }

    fn checkpoint(&mut self) -> anyhow::Result<()> {
        self.probes.checkpoint(&mut self.connection)
    }

    fn read(&mut self, query: Query<'_>, visit: Visit<'_>) -> anyhow::Result<()> {
        let Self { connection, table, .. } = self;
        let mut emit = |row: &[Value<'_>]| {
            let key = match row.first() {
                Some(&Value::Int(key)) => u128::try_from(key)?,
                Some(Value::Bytes(key)) => key_from_bytes(key),
                _ => bail!("a row has no key"),
            };
            visit(key, if let Some(Value::Bytes(payload)) = row.get(1) { payload } else { &[] })
        };
        match query {
            Query::All => {
                let select = connection.prepare(&format!("SELECT * FROM {table} ORDER BY id"))?;
                connection.run(&select, &[], emit)
            }
            Query::Last(count) => {
                let select = match self.last.take() {
                    Some((prepared, select)) if prepared == count => select,
                    _ => connection.prepare(&format!("SELECT * FROM {table} ORDER BY id DESC LIMIT {count}"))?,
                };
                connection.run(&self.last.insert((count, select)).1, &[], emit)
            }
            Query::Keys(keys) => {
                connection.execute("BEGIN")?;
                for &key in keys {
                    crate::support::interrupt::check()?;
                    let bytes = key.to_be_bytes();
                    let value = match self.settings.width {
                        KeyWidth::Bits64 => Value::Int(key.try_into()?),
                        KeyWidth::Bits128 => Value::Bytes(&bytes),
                    };
                    connection.run(&self.lookup, &[value], &mut emit)?;
                }
                connection.execute("COMMIT")
            }
        }
    }

    fn counts(&mut self) -> anyhow::Result<Vec<Count>> {
        let Self { connection, probes, table, .. } = self;
        probes.publish(connection, table)?;
        let (writes, reads) = (probes.writes(connection)?, probes.reads(connection, table)?);
        let count = |counter, scope, value| Count { counter, scope, value: figure(value) };
        let written = writes.log_bytes.clone().and_then(|log| Ok(log + writes.page_bytes?));
        let mut counts = vec![
            count(Counter::BYTES_WRITTEN, Scope::Server, written),
            count(Counter::LOG_BYTES, Scope::Server, writes.log_bytes),
            count(Counter::FULL_PAGE_IMAGES, Scope::Server, writes.full_page_images),
            count(
                Counter::PAGE_READS,
                if reads.is_server_wide { Scope::Server } else { Scope::Store },
                reads.index_pages,
            ),
        ];
        counts.extend(reads.heap_pages.map(|pages| count(Counter::HEAP_PAGE_READS, Scope::Store, pages)));
        Ok(counts)
    }

    fn disk_bytes(&mut self) -> anyhow::Result<Figure<u64>> {
        self.probes.disk_bytes(&mut self.connection, &self.table).map(figure)
    }

    fn shape(&mut self) -> anyhow::Result<Shape> {
        Ok(self.walk()?.0?)
    }

    fn walk(&mut self) -> anyhow::Result<(Figure<Shape>, Option<Extent>)> {
        let family = self.connection.family();
        let sizes = self.probes.sizes(&mut self.connection, &self.table)?;
        let mut index = figure(self.probes.index(&mut self.connection, &self.table, None)?);
        // A leaf must hold two records, so InnoDB moves the payload of a longer one to pages of its own.
        if family == Family::Mysql && index.as_ref().is_ok_and(|index| self.record_bytes() >= index.leaf_room / 2) {
            index = Err(Unavailable::because("InnoDB counts the overflow pages of rows this long among its leaves"));
        }
        let fragmentation = index.clone().and_then(|index| figure(index.fragmentation));
        let extent = Extent { index_bytes: sizes.primary_key_bytes, table_bytes: sizes.table_bytes, fragmentation };
        let index = match index {
            Ok(index) => index,
            Err(reason) => return Ok((Err(reason), Some(extent))),
        };
        let (leaf_room, fill) = (index.leaf_pages * index.leaf_room, index.fill_of(self.rows, self.record_bytes()));
        ensure!(leaf_room > 0 && fill <= 1.0, "the server's count of {} leaves cannot hold the rows", index.leaf_pages);
        let tree = Tree {
            name: family.pick("primary_key", "table"),
            leaf_pages: index.leaf_pages,
            leaf_room,
            leaf_room_used: (leaf_room as f64 * fill).round() as u64,
            bytes: Ok(index.bytes),
        };
        Ok((Ok(Shape { trees: vec![tree] }), Some(extent)))
    }
}
