//! One session, with the same face for both families. No call waits longer than the URL's timeouts.

use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};

use super::{Family, Target, mysql, postgres};
use crate::support::units::format_duration;

/// What went wrong, without the server's address, since reasons end up in reports.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ServerError {
    /// The server said no, and is still there. `code` is PostgreSQL's SQLSTATE or MySQL's error number.
    #[error("{message}")]
    Refused { code: String, message: String },
    #[error("the connection to the server was lost ({0})")]
    Broken(String),
    #[error("{0}")]
    Unreachable(String),
    #[error("the server did not answer within {} (to wait longer, set {parameter}=SECONDS in the URL)", format_duration(*.waited))]
    Silent { waited: Duration, parameter: &'static str },
}

impl ServerError {
    /// The server's message, if `error` is a refusal.
    pub(crate) fn refusal(error: &anyhow::Error) -> Option<&str> {
        match error.downcast_ref() {
            Some(Self::Refused { message, .. }) => Some(message),
            _ => None,
        }
    }

    pub(crate) fn is_duplicate_key(error: &anyhow::Error) -> bool {
        matches!(error.downcast_ref(), Some(Self::Refused { code, .. }) if code == "23505" || code == "1062")
    }
}

/// A parameter, or a cell of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value<'a> {
    Null,
    Int(i128),
    /// Binary strings and text; in PostgreSQL, any type in its binary form, such as the 16 bytes of a `uuid`.
    Bytes(&'a [u8]),
}

/// Prepared on one connection, and good only there.
#[derive(Clone)]
pub(crate) struct Statement(Prepared);

#[derive(Clone)]
enum Prepared {
    Postgres(tokio_postgres::Statement),
    Mysql(::mysql::Statement),
}

/// Why a server was given up on. Its connections share this, so that only one of them waits out a timeout.
pub(super) type Lost = Arc<OnceLock<ServerError>>;

pub(super) type EachRow<'a> = &'a mut dyn FnMut(&[Value<'_>]) -> anyhow::Result<()>;

enum Driver {
    Postgres(Box<postgres::Session>),
    Mysql(mysql::Session),
}

pub(crate) struct Connection {
    driver: Driver,
    lost: Lost,
}

impl Connection {
    /// PostgreSQL lists the session under `application`.
    pub(super) fn open(target: &Target, application: &str, lost: Lost) -> anyhow::Result<Self> {
        refuse_if_lost(&lost)?;
        // On a thread, because the drivers' own timeouts cover neither name look-up nor the log-in.
        let (sender, receiver) = mpsc::channel();
        let (copy, application) = (target.clone(), application.to_owned());
        thread::Builder::new().spawn(move || {
            let _ = sender.send(match copy.family {
                Family::Postgres => postgres::Session::open(&copy, &application).map(Box::new).map(Driver::Postgres),
                Family::Mysql => mysql::Session::open(&copy).map(Driver::Mysql),
            });
        })?;
        let silent = ServerError::Silent { waited: target.connect_timeout, parameter: "connect_timeout" };
        let opened = receiver.recv_timeout(target.connect_timeout).unwrap_or_else(|_| Err(silent.into()));
        Ok(Self { driver: note_loss(&lost, opened)?, lost })
    }

    pub(crate) fn family(&self) -> Family {
        match self.driver {
            Driver::Postgres(_) => Family::Postgres,
            Driver::Mysql(_) => Family::Mysql,
        }
    }

    /// Runs one statement, which commits by itself unless a `BEGIN` came before.
    pub(crate) fn execute(&mut self, sql: &str) -> anyhow::Result<()> {
        self.rows(sql).map(drop)
    }

    /// A small result as text. `NULL` is the empty string.
    pub(crate) fn rows(&mut self, sql: &str) -> anyhow::Result<Vec<Vec<String>>> {
        refuse_if_lost(&self.lost)?;
        let rows = match &mut self.driver {
            Driver::Postgres(session) => session.rows(sql),
            Driver::Mysql(session) => session.rows(sql),
        };
        note_loss(&self.lost, rows)
    }

    /// The first row of a result that must have one, of `N` columns.
    pub(crate) fn row<const N: usize>(&mut self, sql: &str) -> anyhow::Result<[String; N]> {
        let first = self.rows(sql)?.into_iter().next();
        first.and_then(|row| row.try_into().ok()).with_context(|| format!("no fitting answer to `{sql}`"))
    }

    /// Placeholders are `$1` in PostgreSQL and `?` in MySQL.
    pub(crate) fn prepare(&mut self, sql: &str) -> anyhow::Result<Statement> {
        refuse_if_lost(&self.lost)?;
        let prepared = match &mut self.driver {
            Driver::Postgres(session) => session.prepare(sql).map(Prepared::Postgres),
            Driver::Mysql(session) => session.prepare(sql).map(Prepared::Mysql),
        };
        note_loss(&self.lost, prepared).map(Statement)
    }

    /// Runs `statement` in one round trip, and streams its rows to `each`.
    pub(crate) fn run(
        &mut self,
        statement: &Statement,
        parameters: &[Value<'_>],
        mut each: impl FnMut(&[Value<'_>]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        refuse_if_lost(&self.lost)?;
        let outcome = match (&mut self.driver, &statement.0) {
            (Driver::Postgres(session), Prepared::Postgres(statement)) => session.run(statement, parameters, &mut each),
            (Driver::Mysql(session), Prepared::Mysql(statement)) => session.run(statement, parameters, &mut each),
            _ => bail!("the statement was prepared on another server"),
        };
        note_loss(&self.lost, outcome)
    }

    /// Feeds `data` to PostgreSQL's `COPY ... FROM STDIN`.
    pub(crate) fn copy_in(&mut self, statement: &Statement, data: impl Iterator<Item = Vec<u8>>) -> anyhow::Result<()> {
        refuse_if_lost(&self.lost)?;
        let (Driver::Postgres(session), Prepared::Postgres(statement)) = (&mut self.driver, &statement.0) else {
            bail!("only PostgreSQL has COPY");
        };
        note_loss(&self.lost, session.copy_in(statement, data))
    }

    /// The `AUTO_INCREMENT` value that came back with MySQL's last insert. PostgreSQL has `RETURNING`.
    pub(crate) fn last_insert_id(&self) -> Option<u64> {
        match &self.driver {
            Driver::Postgres(_) => None,
            Driver::Mysql(session) => session.last_insert_id(),
        }
    }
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
