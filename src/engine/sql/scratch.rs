//! The only place on a server where anything is made or dropped.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, anyhow};

use super::connection::Lost;
use super::{Connection, Dialect, Server, ServerError, Target};
use crate::support::interrupt::{self, CleanUp};
use crate::support::progress;

/// A uniquely named schema or, where the user has a place already, tables with a unique prefix.
///
/// It is dropped with this value, and on Ctrl-C. Threads may share it, each with a connection of its own.
pub(crate) struct Scratch {
    // Before `server`, which may be a throwaway one that stops when dropped.
    _removal: CleanUp,
    space: Arc<Space>,
    server: Server,
}

struct Space {
    name: String,
    is_schema: bool,
    tables: Mutex<Vec<TableName>>,
}

/// The name of a table in a scratch space. It displays as SQL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TableName {
    /// `None` for the connection's default schema.
    pub schema: Option<String>,
    pub name: String,
}

impl TableName {
    /// Something else in the table's schema, as SQL.
    pub(crate) fn sibling(&self, name: &str) -> String {
        self.schema.as_ref().map_or_else(|| name.to_owned(), |schema| format!("{schema}.{name}"))
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sibling(&self.name))
    }
}

impl Scratch {
    pub(crate) fn new(server: &Server) -> anyhow::Result<Self> {
        interrupt::watch();
        let name = format!("idbench_{:016x}", getrandom::u64().map_err(|error| anyhow!("no randomness: {error}"))?);
        let mut connection = server.open(&name)?;
        let is_schema = server.dialect().may_create_schema(&mut connection, server.target())?;
        if is_schema {
            let remedy = server.dialect().facts().schema_remedy;
            let created = connection.execute(&format!("CREATE SCHEMA {name}"));
            created.with_context(|| format!("cannot create the scratch schema {name} (if the connection was lost, look for it and drop it){remedy}"))?;
        }
        let space = Arc::new(Space { name, is_schema, tables: Mutex::default() });
        let removal = Space::removal(&space, server);
        Ok(Self { _removal: removal, space, server: server.clone() })
    }

    pub(crate) fn server(&self) -> &Server {
        &self.server
    }

    pub(crate) fn connect(&self) -> anyhow::Result<Connection> {
        self.server.open(&self.space.name)
    }

    /// The schema, for functions and sequences. Without one, only what goes with a table may be made.
    pub(crate) fn schema(&self) -> Option<&str> {
        self.space.is_schema.then_some(&self.space.name)
    }

    /// Tables are named `t1`, `t2` and so on. Given that name, `definition` gives what follows it in `CREATE TABLE`.
    pub(crate) fn create_table(
        &self,
        connection: &mut Connection,
        definition: impl FnOnce(&TableName) -> String,
    ) -> anyhow::Result<TableName> {
        let tables = || self.space.tables.lock().unwrap_or_else(PoisonError::into_inner);
        let name = format!("t{}", tables().len() + 1);
        let table = match self.schema() {
            Some(schema) => TableName { schema: Some(schema.to_owned()), name },
            None => TableName { schema: None, name: format!("{}_{name}", self.space.name) },
        };
        // Listed first, so that an interrupt cannot come between making it and listing it.
        tables().push(table.clone());
        if let Err(error) = connection.execute(&format!("CREATE TABLE {table} {}", definition(&table))) {
            if ServerError::refusal(&error).is_none() {
                return Err(error);
            }
            tables().retain(|listed| *listed != table);
            let grant = self.server.dialect().facts().table_grant;
            let needs_grant = ServerError::lacks_privilege(&error);
            return Err(if needs_grant { error.context(format!("it takes {grant}")) } else { error });
        }
        Ok(table)
    }
}

impl Space {
    fn removal(space: &Arc<Self>, server: &Server) -> CleanUp {
        let (doomed, target, is_throwaway) =
            (space.clone(), server.target().with_some_timeout(), server.is_throwaway());
        let warn = move |cause: &str| {
            if let Some(sql) = doomed.drop_statement(target.dialect).filter(|_| !is_throwaway) {
                progress::warn(format_args!(
                    "the scratch space may still be on {target}: {cause}. Remove it with: {sql}"
                ));
            }
        };
        let (doomed, target, lost, warn_of_error) =
            (space.clone(), server.target().with_some_timeout(), server.lost_to_removals(), warn.clone());
        let remove = move || {
            // After an interrupt a throwaway server is about to go, and it may be paused.
            let is_needless = is_throwaway && interrupt::check().is_err();
            if let Some(sql) = doomed.drop_statement(target.dialect).filter(|_| !is_needless)
                && let Err(error) = doomed.remove(&target, lost, &sql)
            {
                warn_of_error(&format!("{error:#}"));
            }
        };
        CleanUp::or_else(remove, move || warn("it did not answer in time"))
    }

    fn drop_statement(&self, dialect: Dialect) -> Option<String> {
        if self.is_schema {
            return Some(format!("DROP SCHEMA IF EXISTS {}{}", self.name, dialect.facts().drop_schema_options));
        }
        let tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        // MariaDB drops them one by one, so a table must come before the one that it refers to.
        let names: Vec<String> = tables.iter().rev().map(TableName::to_string).collect();
        (!names.is_empty()).then(|| format!("DROP TABLE IF EXISTS {}", names.join(", ")))
    }

    /// First ends our own sessions, which after Ctrl-C may be stuck holding locks.
    fn remove(&self, target: &Target, lost: Lost, drop: &str) -> anyhow::Result<()> {
        let mut connection = Connection::open(target, "idbench", lost)?;
        target.dialect.end_sessions(&mut connection, &self.name)?;
        connection.execute(drop)
    }
}
