//! The driver for MySQL and MariaDB.

use std::error::Error as _;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use mysql::consts::CapabilityFlags;
use mysql::prelude::Queryable;
use mysql::{ClientIdentity, Conn, DriverError, Error, OptsBuilder, Row, SslOpts};

use super::login;
use crate::engine::sql::connection::{Driver, EachRow, Grounds};
use crate::engine::sql::tls::TlsMode;
use crate::engine::sql::{ServerError, Statement, Target};
use crate::trial::Value;

/// Shutdown in progress, and connection killed in MariaDB's and MySQL's numbering.
const DISCONNECT_CODES: [u16; 3] = [1053, 1927, 3169];
const DUPLICATE_ENTRY: u16 = 1062;
/// Access denied to a database, to a table, to a column, and for want of a global privilege.
const DENIED_CODES: [u16; 4] = [1044, 1142, 1143, 1227];

pub(super) struct Session {
    connection: Conn,
    timeout: Duration,
}

impl Session {
    pub(super) fn open(target: &Target) -> anyhow::Result<Self> {
        // The driver uses the process's default, and panics if the build has two providers and neither is chosen.
        let _ = crate::support::tls::provider().install_default();
        let mode = if target.is_socket() { TlsMode::Disable } else { target.tls.mode() };
        let opened = match login::connect(options(target, mode)) {
            Err(Error::DriverError(DriverError::TlsNotSupported)) if mode == TlsMode::Prefer => {
                login::connect(options(target, TlsMode::Disable))
            }
            opened => opened,
        };
        let connection = opened.map_err(|error| match error {
            Error::MySqlError(refusal) => refused(refusal),
            Error::DriverError(DriverError::CouldNotConnect(Some((_, cause, _)))) => ServerError::Unreachable(cause),
            Error::DriverError(DriverError::TlsNotSupported) => {
                ServerError::Unreachable("the server does not support TLS".to_owned())
            }
            Error::DriverError(DriverError::UnknownAuthPlugin(plugin)) => {
                ServerError::Unreachable(login::unsupported(&plugin))
            }
            other => ServerError::Unreachable(describe(&other)),
        })?;
        Ok(Self { connection, timeout: target.socket_timeout })
    }
}

impl Driver for Session {
    fn rows(&mut self, sql: &str) -> anyhow::Result<Vec<Vec<String>>> {
        let text = |cell| match cell {
            mysql::Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            _ => String::new(),
        };
        let (mut rows, timeout) = (Vec::<Row>::new(), self.timeout);
        let mut results = self.connection.query_iter(sql).map_err(|error| explain(error, timeout))?;
        // Each statement has a result. The driver drops the error of any that is not asked for.
        while let Some(result) = results.iter() {
            for row in result {
                rows.push(row.map_err(|error| explain(error, timeout))?);
            }
        }
        Ok(rows.into_iter().map(|row| row.unwrap().into_iter().map(text).collect()).collect())
    }

    fn prepare(&mut self, sql: &str) -> anyhow::Result<Statement> {
        Ok(Statement(Arc::new(self.connection.prep(sql).map_err(|error| explain(error, self.timeout))?)))
    }

    fn run(&mut self, statement: &Statement, parameters: &[Value<'_>], each: EachRow<'_>) -> anyhow::Result<()> {
        let (statement, timeout): (&mysql::Statement, _) = (statement.of_driver()?, self.timeout);
        let parameters = parameters.iter().map(|&value| parameter(value)).collect::<anyhow::Result<Vec<_>>>()?;
        for row in self.connection.exec_iter(statement, parameters).map_err(|error| explain(error, timeout))? {
            let cells = row.map_err(|error| explain(error, timeout))?.unwrap();
            each(&cells.iter().map(cell).collect::<anyhow::Result<Vec<_>>>()?)?;
        }
        Ok(())
    }

    fn changed_rows(&self) -> u64 {
        self.connection.affected_rows()
    }

    fn close(&mut self, statement: &Statement) -> anyhow::Result<()> {
        let statement: &mysql::Statement = statement.of_driver()?;
        Ok(self.connection.close(statement.clone()).map_err(|error| explain(error, self.timeout))?)
    }

    fn last_insert_id(&self) -> Option<u64> {
        Some(self.connection.last_insert_id()).filter(|&id| id != 0)
    }
}

fn options(target: &Target, mode: TlsMode) -> OptsBuilder {
    let tls = &target.tls;
    let identity = tls.certificate.clone().zip(tls.key.clone()).map(|(chain, key)| ClientIdentity::new(chain, key));
    let ssl = SslOpts::default()
        .with_root_cert_path(tls.roots.clone())
        .with_client_identity(identity)
        .with_danger_accept_invalid_certs(mode < TlsMode::VerifyCa)
        .with_danger_skip_domain_validation(mode < TlsMode::VerifyFull);
    let options = OptsBuilder::new()
        .user(Some(&target.user))
        .pass(target.password.as_ref())
        .db_name(target.database.as_ref())
        .ssl_opts((mode != TlsMode::Disable).then_some(ssl))
        // Otherwise the driver leaves a loopback address for whatever socket the server names.
        .prefer_socket(false)
        // The driver's cache closes the oldest statements, which a table may still hold.
        .stmt_cache_size(0)
        // An update counts a row that it found, even if it gave it the values that it had.
        .additional_capabilities(CapabilityFlags::CLIENT_FOUND_ROWS)
        .tcp_keepalive_time_ms(Some(10_000))
        .read_timeout(Some(target.socket_timeout))
        .write_timeout(Some(target.socket_timeout))
        .init(vec!["SET autocommit = 1"]);
    if target.is_socket() {
        options.socket(Some(&target.host))
    } else if target.host.contains(':') {
        options.ip_or_hostname(Some(format!("[{}]", target.host))).tcp_port(target.port)
    } else {
        options.ip_or_hostname(Some(&target.host)).tcp_port(target.port)
    }
}

fn parameter(value: Value<'_>) -> anyhow::Result<mysql::Value> {
    Ok(match value {
        Value::Null => mysql::Value::NULL,
        Value::Int(number) if number < 0 => mysql::Value::Int(number.try_into()?),
        Value::Int(number) => mysql::Value::UInt(number.try_into()?),
        Value::Bytes(bytes) => mysql::Value::Bytes(bytes.to_vec()),
    })
}

fn cell(value: &mysql::Value) -> anyhow::Result<Value<'_>> {
    Ok(match value {
        mysql::Value::NULL => Value::Null,
        mysql::Value::Int(number) => Value::Int((*number).into()),
        mysql::Value::UInt(number) => Value::Int((*number).into()),
        mysql::Value::Bytes(bytes) => Value::Bytes(bytes),
        _ => bail!("a column is neither an integer nor a string"),
    })
}

fn refused(refusal: mysql::MySqlError) -> ServerError {
    let grounds = match refusal.code {
        DUPLICATE_ENTRY => Grounds::DuplicateKey,
        code if DENIED_CODES.contains(&code) => Grounds::NoPrivilege,
        _ => Grounds::Other,
    };
    ServerError::Refused { message: refusal.message, grounds }
}

fn io_cause(error: &Error) -> Option<&io::Error> {
    match error {
        Error::IoError(cause) => Some(cause),
        Error::CodecError(codec) => codec.source()?.downcast_ref(),
        _ => None,
    }
}

/// Without the wrappers that the driver's own messages have.
fn describe(error: &Error) -> String {
    match (io_cause(error), error) {
        (Some(cause), _) => cause.to_string(),
        (None, Error::DriverError(cause)) => cause.to_string(),
        (None, other) => other.to_string(),
    }
}

fn explain(error: Error, timeout: Duration) -> ServerError {
    let kind = io_cause(&error).map(io::Error::kind);
    match error {
        Error::MySqlError(notice) if DISCONNECT_CODES.contains(&notice.code) => ServerError::Broken(notice.message),
        Error::MySqlError(refusal) => refused(refusal),
        _ if matches!(kind, Some(io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut)) => {
            ServerError::Silent { waited: timeout, parameter: "socket_timeout" }
        }
        other => ServerError::Broken(describe(&other)),
    }
}
