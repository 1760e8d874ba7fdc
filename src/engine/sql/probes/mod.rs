//! What a server can say about a table, an index and its own work.
//!
//! A probe fails only when the connection does. What the server will not tell is a reason, with the remedy.

mod mysql;
mod postgres;

use anyhow::Context;

use super::{Connection, Family, Scratch, Server, ServerError, Table};

/// A figure, or why there is none and what would give it.
pub(crate) type Probed<T> = Result<T, String>;

/// One B-tree.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct IndexShape {
    pub leaf_pages: u64,
    /// Bytes that a leaf has for entries.
    pub leaf_room: u64,
    /// The share of that room which is taken. InnoDB does not say: see [`IndexShape::fill_of`].
    pub fill: Option<f64>,
    /// The share of leaves whose right neighbour lies earlier in the file.
    pub fragmentation: Probed<f64>,
    pub bytes: u64,
}

impl IndexShape {
    /// The measured fill, or else that of `rows` InnoDB records of `record_bytes`, each with its half byte of directory.
    ///
    /// A record is its columns and a 5-byte header, and in the clustered index 13 bytes of transaction fields.
    pub(crate) fn fill_of(&self, rows: u64, record_bytes: u64) -> f64 {
        let calculated = || rows as f64 * (record_bytes as f64 + 0.5) / (self.leaf_pages * self.leaf_room) as f64;
        self.fill.unwrap_or_else(calculated)
    }
}

/// These need no privileges, but for InnoDB's file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::struct_field_names)]
pub(crate) struct Sizes {
    /// The rows: PostgreSQL's heap, or InnoDB's clustered index.
    pub table_bytes: u64,
    /// The primary key's tree, which in InnoDB is the table itself.
    pub primary_key_bytes: u64,
    /// All other indexes.
    pub secondary_bytes: u64,
    pub disk_bytes: Probed<u64>,
}

/// Running totals from any origin. All are server-wide.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Writes {
    /// WAL or redo.
    pub log_bytes: Probed<u64>,
    /// Data pages written out of the cache, in bytes.
    pub page_bytes: Probed<u64>,
    pub full_page_images: Probed<u64>,
}

/// Running totals of cache misses, from any origin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reads {
    /// In the table's indexes; for InnoDB, in anything.
    pub index_pages: Probed<u64>,
    /// PostgreSQL alone has a heap.
    pub heap_pages: Option<Probed<u64>>,
    pub is_server_wide: bool,
}

/// The probes for the tables of one scratch space.
pub(crate) struct Probes {
    server: Server,
    /// PostgreSQL's `pgstatindex`, qualified by its schema.
    index_function: Probed<String>,
}

impl Probes {
    /// Installs `pgstattuple` in the scratch schema, if it is missing and that is allowed.
    pub(crate) fn new(scratch: &Scratch, connection: &mut Connection) -> anyhow::Result<Self> {
        let index_function = match connection.family() {
            Family::Postgres => postgres::find_index_function(scratch, connection)?,
            Family::Mysql => Err(String::new()),
        };
        Ok(Self { server: scratch.server().clone(), index_function })
    }

    /// The index of that name (see [`Table::index`]), or the primary key. It passes through the cache.
    pub(crate) fn index(
        &self,
        connection: &mut Connection,
        table: &Table,
        index: Option<&str>,
    ) -> anyhow::Result<Probed<IndexShape>> {
        match (connection.family(), &self.index_function) {
            (Family::Postgres, Ok(function)) => postgres::index(connection, &self.server, function, table, index),
            (Family::Postgres, Err(reason)) => Ok(Err(reason.clone())),
            (Family::Mysql, _) => mysql::index(connection, &self.server, table, index),
        }
    }

    /// In InnoDB this samples a few pages through the cache.
    pub(crate) fn sizes(&self, connection: &mut Connection, table: &Table) -> anyhow::Result<Sizes> {
        match connection.family() {
            Family::Postgres => postgres::sizes(connection, table),
            Family::Mysql => mysql::sizes(connection, &self.server, table),
        }
    }

    /// [`Sizes::disk_bytes`] alone, which leaves the cache as it was.
    pub(crate) fn disk_bytes(&self, connection: &mut Connection, table: &Table) -> anyhow::Result<Probed<u64>> {
        match connection.family() {
            Family::Postgres => Ok(postgres::sizes(connection, table)?.disk_bytes),
            Family::Mysql => mysql::disk_bytes(connection, &self.server, table),
        }
    }

    /// Every connection that did work must [`publish`](Self::publish) first.
    pub(crate) fn writes(&self, connection: &mut Connection) -> anyhow::Result<Writes> {
        match connection.family() {
            Family::Postgres => postgres::writes(connection, &self.server),
            Family::Mysql => mysql::writes(connection, &self.server),
        }
    }

    /// Every connection that did work must [`publish`](Self::publish) first.
    pub(crate) fn reads(&self, connection: &mut Connection, table: &Table) -> anyhow::Result<Reads> {
        match self.server.family() {
            Family::Postgres => postgres::reads(connection, table),
            Family::Mysql => mysql::reads(connection),
        }
    }

    /// Makes a PostgreSQL session hand in its counts of work on `table`. Before version 15 this takes up to a second.
    pub(crate) fn publish(&self, connection: &mut Connection, table: &Table) -> anyhow::Result<()> {
        match connection.family() {
            Family::Postgres => postgres::publish(connection, &self.server, table),
            Family::Mysql => Ok(()),
        }
    }

    /// Whether [`checkpoint`](Self::checkpoint) does anything. InnoDB checkpoints as its redo log fills.
    pub(crate) fn can_checkpoint(&self) -> bool {
        self.server.family() == Family::Postgres && self.server.permissions().checkpoints
    }

    pub(crate) fn checkpoint(&self, connection: &mut Connection) -> anyhow::Result<()> {
        if self.can_checkpoint() { postgres::checkpoint(connection) } else { Ok(()) }
    }
}

/// Turns the server's refusal into a reason.
fn unless_refused<T>(outcome: anyhow::Result<T>, remedy: &str) -> anyhow::Result<Probed<T>> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        // MySQL goes on to name the user and host, which do not belong in a report.
        Err(error) => match ServerError::refusal(&error).and_then(|message| message.split(" to user ").next()) {
            Some(message) => Ok(Err(format!("{remedy} (the server said: {message})"))),
            None => Err(error),
        },
    }
}

fn number(text: &str) -> anyhow::Result<u64> {
    text.parse().with_context(|| format!("the server gave `{text}` for a count"))
}

fn count(connection: &mut Connection, sql: &str, remedy: &str) -> anyhow::Result<Probed<u64>> {
    unless_refused(connection.row(sql).and_then(|[text]| number(&text)), remedy)
}
