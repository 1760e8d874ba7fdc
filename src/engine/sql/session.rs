//! A scratch space with one connection, which its tables share.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use super::probes::Probes;
use super::{Connection, Scratch, Server};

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
        if let Some(settings) = server.dialect().facts().session_settings {
            connection.execute(settings)?;
        }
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
