//! One session on any kind of server. No call waits longer than the URL's timeouts.

use std::any::Any;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};

use super::Target;
use super::throwaway::TIMEOUT_VARIABLE;
use crate::support::units::format_duration;
use crate::trial::Value;

/// What went wrong, without the server's address, since reasons end up in reports.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ServerError {
    /// The server said no, and is still there.
    #[error("{message}")]
    Refused { message: String, grounds: Grounds },
    #[error("the connection to the server was lost ({0})")]
    Broken(String),
    #[error("{0}")]
    Unreachable(String),
    #[error("the server did not answer within {} (to wait longer, set {parameter}=SECONDS in the URL, or {TIMEOUT_VARIABLE} for a throwaway server)", format_duration(*.waited))]
    Silent { waited: Duration, parameter: &'static str },
}

/// Why a server refused, as far as that changes what is done next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grounds {
    DuplicateKey,
    /// The only refusal that a grant can lift.
    NoPrivilege,
    Other,
}

impl ServerError {
    /// The server's message, if `error` is a refusal.
    pub(crate) fn refusal(error: &anyhow::Error) -> Option<&str> {
        match error.downcast_ref() {
            Some(Self::Refused { message, .. }) => Some(message),
            _ => None,
        }
    }

    /// Whether nothing more can be said to the server.
    pub(crate) fn is_loss(error: &anyhow::Error) -> bool {
        matches!(error.downcast_ref(), Some(Self::Broken(_) | Self::Unreachable(_) | Self::Silent { .. }))
    }

    pub(crate) fn is_duplicate_key(error: &anyhow::Error) -> bool {
        matches!(error.downcast_ref(), Some(Self::Refused { grounds: Grounds::DuplicateKey, .. }))
    }

    pub(crate) fn lacks_privilege(error: &anyhow::Error) -> bool {
        matches!(error.downcast_ref(), Some(Self::Refused { grounds: Grounds::NoPrivilege, .. }))
    }
}

/// A driver's prepared statement. It is good only on the connection that prepared it.
#[derive(Clone)]
pub(crate) struct Statement(pub Arc<dyn Any + Send + Sync>);

impl Statement {
    pub(crate) fn of_driver<T: Any>(&self) -> anyhow::Result<&T> {
        self.0.downcast_ref().context("the statement was prepared on another server")
    }
}

/// Why a server was given up on. Its connections share this, so that only one of them waits out a timeout.
pub(super) type Lost = Arc<OnceLock<ServerError>>;

pub(crate) type EachRow<'a> = &'a mut dyn FnMut(&[Value<'_>]) -> anyhow::Result<()>;

pub(crate) type Chunks<'a> = &'a mut dyn Iterator<Item = Vec<u8>>;

/// A client library behind [`Connection`], whose methods of the same names say what each must do.
pub(crate) trait Driver: Send {
    fn rows(&mut self, sql: &str) -> anyhow::Result<Vec<Vec<String>>>;

    fn prepare(&mut self, sql: &str) -> anyhow::Result<Statement>;

    fn run(&mut self, statement: &Statement, parameters: &[Value<'_>], each: EachRow<'_>) -> anyhow::Result<()>;

    fn changed_rows(&self) -> u64;

    fn close(&mut self, _statement: &Statement) -> anyhow::Result<()> {
        Ok(())
    }

    fn copy_in(&mut self, _statement: &Statement, _data: Chunks<'_>) -> anyhow::Result<()> {
        bail!("this server has no COPY")
    }

    fn last_insert_id(&self) -> Option<u64> {
        None
    }
}

pub(crate) struct Connection {
    driver: Box<dyn Driver>,
    lost: Lost,
}

impl Connection {
    pub(super) fn open(target: &Target, application: &str, lost: Lost) -> anyhow::Result<Self> {
        refuse_if_lost(&lost)?;
        let (copy, application) = (target.clone(), application.to_owned());
        let opened = connect_within(target.connect_timeout, move || copy.dialect.connect(&copy, &application));
        Ok(Self { driver: note_loss(&lost, opened)?, lost })
    }

    /// Calls the driver, unless the server was given up on.
    fn call<T>(&mut self, call: impl FnOnce(&mut dyn Driver) -> anyhow::Result<T>) -> anyhow::Result<T> {
        refuse_if_lost(&self.lost)?;
        note_loss(&self.lost, call(self.driver.as_mut()))
    }

    /// Runs statements in one round trip. A lone statement commits by itself unless a `BEGIN` came before.
    pub(crate) fn execute(&mut self, sql: &str) -> anyhow::Result<()> {
        self.rows(sql).map(drop)
    }

    /// A small result as text. `NULL` is the empty string.
    pub(crate) fn rows(&mut self, sql: &str) -> anyhow::Result<Vec<Vec<String>>> {
        self.call(|driver| driver.rows(sql))
    }

    /// The first row of a result that must have one, of `N` columns.
    pub(crate) fn row<const N: usize>(&mut self, sql: &str) -> anyhow::Result<[String; N]> {
        let first = self.rows(sql)?.into_iter().next();
        first.and_then(|row| row.try_into().ok()).with_context(|| format!("no fitting answer to `{sql}`"))
    }

    pub(crate) fn prepare(&mut self, sql: &str) -> anyhow::Result<Statement> {
        self.call(|driver| driver.prepare(sql))
    }

    /// Runs `statement` in one round trip, and streams its rows to `each`.
    pub(crate) fn run(
        &mut self,
        statement: &Statement,
        parameters: &[Value<'_>],
        mut each: impl FnMut(&[Value<'_>]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.call(|driver| driver.run(statement, parameters, &mut each))
    }

    /// The rows that the last `UPDATE` or `DELETE` of [`Self::run`] found, whether or not their values changed.
    pub(crate) fn changed_rows(&self) -> u64 {
        self.driver.changed_rows()
    }

    /// Frees a statement on a server that would otherwise keep it until the session ends.
    pub(crate) fn close(&mut self, statement: &Statement) -> anyhow::Result<()> {
        self.call(|driver| driver.close(statement))
    }

    /// Feeds `data` to PostgreSQL's `COPY ... FROM STDIN`.
    pub(crate) fn copy_in(&mut self, statement: &Statement, data: Chunks<'_>) -> anyhow::Result<()> {
        self.call(|driver| driver.copy_in(statement, data))
    }

    /// The `AUTO_INCREMENT` value that came back with MySQL's last insert. PostgreSQL has `RETURNING`.
    pub(crate) fn last_insert_id(&self) -> Option<u64> {
        self.driver.last_insert_id()
    }
}

/// Connects on a thread, because the drivers' own timeouts cover neither name look-up nor the log-in.
fn connect_within<T: Send + 'static>(
    timeout: Duration,
    connect: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || drop(sender.send(connect())))?;
    receiver.recv_timeout(timeout).map_err(|cause| match cause {
        RecvTimeoutError::Timeout => ServerError::Silent { waited: timeout, parameter: "connect_timeout" },
        RecvTimeoutError::Disconnected => ServerError::Unreachable("the driver failed during the log-in".to_owned()),
    })?
}

fn refuse_if_lost(lost: &Lost) -> anyhow::Result<()> {
    lost.get().map_or(Ok(()), |cause| Err(anyhow!(cause.clone()).context("the server was given up on earlier")))
}

/// A broken connection alone does not condemn the server: the next attempt to connect tells at once.
fn note_loss<T>(lost: &Lost, outcome: anyhow::Result<T>) -> anyhow::Result<T> {
    outcome.inspect_err(|error| {
        if let Some(cause @ (ServerError::Silent { .. } | ServerError::Unreachable(_))) = error.downcast_ref() {
            lost.get_or_init(|| cause.clone());
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connecting_thread_that_dies_is_no_timeout() {
        let error = connect_within::<()>(Duration::from_secs(60), || panic!("a driver's bug")).unwrap_err();
        assert_eq!(error.to_string(), "the driver failed during the log-in");
    }
}
