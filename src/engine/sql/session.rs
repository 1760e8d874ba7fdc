//! The connection that a scratch space's tables share.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use super::activity::{Parameters, Runner};
use super::connection::EachRow;
use super::probes::Probes;
use super::{Connection, Scratch, Server, Statement};
use crate::trial::Value;

/// A scratch space with one connection, which its tables share.
pub(crate) struct SqlSession {
    connection: RefCell<Connection>,
    pub(super) probes: Box<dyn Probes>,
    /// Dropped last, when the connection holds no locks.
    pub scratch: Scratch,
}

impl SqlSession {
    pub(crate) fn new(server: &Server) -> anyhow::Result<Rc<Self>> {
        let scratch = Scratch::new(server)?;
        let mut connection = scratch.connect()?;
        connection.execute(server.dialect().facts().session_settings)?;
        let probes = server.dialect().probes(&scratch, &mut connection)?;
        Ok(Rc::new(Self { connection: connection.into(), probes, scratch }))
    }

    pub(crate) fn server(&self) -> &Server {
        self.scratch.server()
    }

    /// Drop this borrow before calling any of the session's stores, since they borrow the connection too.
    pub(crate) fn connection(&self) -> RefMut<'_, Connection> {
        self.connection.borrow_mut()
    }
}

impl Runner for Connection {
    type Prepared = Statement;

    fn prepare_query(&mut self, sql: String) -> anyhow::Result<Statement> {
        self.prepare(&sql)
    }

    fn run_query(&mut self, query: &Statement, parameters: Parameters<'_>, each: EachRow<'_>) -> anyhow::Result<u64> {
        let Parameters { tables, values, record, columns } = parameters;
        let mut buffers = vec![(Vec::new(), String::new()); columns.len()];
        let cells = columns.iter().zip(&mut buffers).map(|(&position, (bytes, text))| {
            let (column, value) = (&tables.tables[record.table].columns[position], values.get(record, position, bytes));
            if value == Value::Null || !tables.syntax().takes_as_text(column) {
                return Ok(value);
            }
            tables.syntax().push_literal(text, column, value)?;
            Ok(Value::Bytes(text.split('\'').nth(1).unwrap_or(text).as_bytes()))
        });
        self.run(query, &cells.collect::<anyhow::Result<Vec<_>>>()?, each)?;
        Ok(self.changed_rows())
    }
}
