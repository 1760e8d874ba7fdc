//! The PostgreSQL driver, made blocking with a timeout on every wait.

use std::error::Error;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::{SinkExt, TryStreamExt};
use tokio::runtime::{self, Runtime};
use tokio::task::JoinHandle;
use tokio_postgres::config::{ChannelBinding, SslMode, SslNegotiation};
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Config, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::engine::sql::connection::{Chunks, Driver, EachRow, Grounds};
use crate::engine::sql::tls::TlsMode;
use crate::engine::sql::{ServerError, Statement, Target};
use crate::trial::Value;

pub(super) struct Session {
    // Dropped first, which tells the task to say goodbye.
    client: Client,
    events: EventLoop,
    changed_rows: u64,
}

/// Moves the connection's bytes, on the caller's thread and only while it waits.
struct EventLoop {
    runtime: Runtime,
    task: JoinHandle<Result<(), tokio_postgres::Error>>,
    timeout: Duration,
}

impl Drop for EventLoop {
    fn drop(&mut self) {
        let task = &mut self.task;
        let _ = self.runtime.block_on(async { tokio::time::timeout(Duration::from_millis(100), task).await });
    }
}

impl EventLoop {
    async fn with_timeout<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> anyhow::Result<T> {
        match tokio::time::timeout(self.timeout, work).await {
            Ok(outcome) => outcome.map_err(|error| explain(&error)),
            Err(_) => Err(ServerError::Silent { waited: self.timeout, parameter: "socket_timeout" }.into()),
        }
    }

    fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> anyhow::Result<T> {
        self.runtime.block_on(self.with_timeout(work))
    }
}

impl Session {
    pub(super) fn open(target: &Target, application: &str) -> anyhow::Result<Self> {
        // As in libpq, a Unix socket never has TLS.
        let mode = if target.is_socket() { TlsMode::Disable } else { target.tls.mode() };
        let mut config = Config::new();
        config.host(&target.host).port(target.port).user(&target.user).application_name(application);
        config.keepalives_idle(Duration::from_secs(10));
        config.keepalives_interval(Duration::from_secs(3)).keepalives_retries(3);
        config.ssl_mode(match mode {
            TlsMode::Disable => SslMode::Disable,
            TlsMode::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        if target.tls.channel_binding {
            config.channel_binding(ChannelBinding::Require);
        }
        if target.tls.direct {
            config.ssl_negotiation(SslNegotiation::Direct);
        }
        if let Some(address) = target.address {
            config.hostaddr(address);
        }
        if let Some(password) = &target.password {
            config.password(password);
        }
        if let Some(database) = &target.database {
            config.dbname(database);
        }
        if let Some(options) = &target.options {
            config.options(options);
        }
        let tls = MakeRustlsConnect::new(target.tls.client_config(mode)?);
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let (client, connection) =
            runtime.block_on(config.connect(tls)).map_err(|error| match error.as_db_error() {
                Some(refusal) => refused(refusal),
                None => ServerError::Unreachable(with_cause(&error)),
            })?;
        let task = runtime.spawn(connection);
        Ok(Self { client, events: EventLoop { runtime, task, timeout: target.socket_timeout }, changed_rows: 0 })
    }
}

impl Driver for Session {
    fn rows(&mut self, sql: &str) -> anyhow::Result<Vec<Vec<String>>> {
        let messages = self.events.wait(self.client.simple_query(sql))?;
        let rows = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => Some(row),
            _ => None,
        });
        rows.map(|row| (0..row.len()).map(|cell| Ok(row.try_get(cell)?.unwrap_or_default().to_owned())).collect())
            .collect()
    }

    fn prepare(&mut self, sql: &str) -> anyhow::Result<Statement> {
        Ok(Statement(Arc::new(self.events.wait(self.client.prepare(sql))?)))
    }

    fn run(&mut self, statement: &Statement, parameters: &[Value<'_>], each: EachRow<'_>) -> anyhow::Result<()> {
        let statement: &tokio_postgres::Statement = statement.of_driver()?;
        self.changed_rows = self.events.runtime.block_on(async {
            let mut rows = pin!(self.events.with_timeout(self.client.query_raw(statement, parameters)).await?);
            while let Some(row) = self.events.with_timeout(rows.try_next()).await? {
                each(&(0..row.len()).map(|cell| row.try_get(cell)).collect::<Result<Vec<Value<'_>>, _>>()?)?;
            }
            anyhow::Ok(rows.rows_affected().unwrap_or(0))
        })?;
        Ok(())
    }

    fn changed_rows(&self) -> u64 {
        self.changed_rows
    }

    fn copy_in(&mut self, statement: &Statement, data: Chunks<'_>) -> anyhow::Result<()> {
        let statement: &tokio_postgres::Statement = statement.of_driver()?;
        self.events.runtime.block_on(async {
            let mut sink = pin!(self.events.with_timeout(self.client.copy_in::<_, Bytes>(statement)).await?);
            for chunk in data {
                self.events.with_timeout(sink.send(chunk.into())).await?;
            }
            self.events.with_timeout(sink.finish()).await.map(drop)
        })
    }
}

fn refused(error: &tokio_postgres::error::DbError) -> ServerError {
    let grounds = match *error.code() {
        SqlState::UNIQUE_VIOLATION => Grounds::DuplicateKey,
        // An account that may use no schema in its search path is told that it has none to create in.
        SqlState::INSUFFICIENT_PRIVILEGE | SqlState::INVALID_SCHEMA_NAME => Grounds::NoPrivilege,
        _ => Grounds::Other,
    };
    ServerError::Refused { message: error.message().to_owned(), grounds }
}

fn explain(error: &tokio_postgres::Error) -> anyhow::Error {
    match error.as_db_error() {
        Some(refusal) if refusal.parsed_severity() == Some(Severity::Error) => refused(refusal).into(),
        Some(fatal) => ServerError::Broken(fatal.message().to_owned()).into(),
        None if error.is_closed() || error.source().is_some_and(<dyn Error>::is::<std::io::Error>) => {
            ServerError::Broken(with_cause(error)).into()
        }
        None => anyhow::Error::msg(with_cause(error)),
    }
}

fn with_cause(error: &tokio_postgres::Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

type Conversion<T> = Result<T, Box<dyn Error + Sync + Send>>;

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Conversion<IsNull> {
        match *self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) if *kind == Type::BOOL => (number != 0).to_sql(kind, out),
            Self::Int(number) if *kind == Type::INT2 => i16::try_from(number)?.to_sql(kind, out),
            Self::Int(number) if *kind == Type::INT4 => i32::try_from(number)?.to_sql(kind, out),
            Self::Int(number) => i64::try_from(number)?.to_sql_checked(kind, out),
            Self::Bytes(bytes) => bytes.to_sql(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    /// These types are sent as the text of their literals.
    fn encode_format(&self, kind: &Type) -> Format {
        let spelt = [Type::FLOAT4, Type::FLOAT8, Type::NUMERIC, Type::DATE, Type::TIME, Type::TIMESTAMPTZ];
        if matches!(self, Self::Bytes(_)) && spelt.contains(kind) { Format::Text } else { Format::Binary }
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Conversion<Self> {
        Ok(match *kind {
            Type::INT2 => Self::Int(i16::from_sql(kind, raw)?.into()),
            Type::INT4 => Self::Int(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Self::Int(i64::from_sql(kind, raw)?.into()),
            _ => Self::Bytes(raw),
        })
    }

    fn from_sql_null(_: &Type) -> Conversion<Self> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
