//! A scratch space with one connection, which its tables share.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use super::probes::Probes;
use super::{Connection, Scratch, Server};

pub(crate) struct SqlSession {
    connection: RefCell<Connection>,
    pub(super) probes: Box<dyn Probes>,
    tables_made: Cell<u32>,
    /// Dropped last, when the connection holds no locks.
    pub scratch: Scratch,
}

impl SqlSession {
    pub(crate) fn new(server: &Server) -> anyhow::Result<Rc<Self>> {
        let scratch = Scratch::new(server)?;
        let mut connection = scratch.connect()?;
        if let Some(settings) = server.dialect().session_settings() {
            connection.execute(settings)?;
        }
        let probes = server.dialect().probes(&scratch, &mut connection)?;
        Ok(Rc::new(Self { connection: connection.into(), probes, tables_made: Cell::new(0), scratch }))
    }

    pub(crate) fn server(&self) -> &Server {
        self.scratch.server()
    }

    /// Let go of it before calling any of the session's stores.
    pub(crate) fn connection(&self) -> RefMut<'_, Connection> {
        self.connection.borrow_mut()
    }

    pub(super) fn new_table_name(&self) -> String {
        self.tables_made.set(self.tables_made.get() + 1);
        format!("t{}", self.tables_made.get())
    }
}
