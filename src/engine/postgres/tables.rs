//! PostgreSQL's types, indexes and queries. Rows go in through binary `COPY`.

use anyhow::ensure;

use super::Postgres;
use super::probes::PostgresProbes;
use crate::engine::sql::dialect::{BulkInsert, TableSql};
use crate::engine::sql::probes::{Probes, SqlTable};
use crate::engine::sql::{Connection, Scratch, Server, SqlSession, Statement, TableName};
use crate::trial::{ColumnType, KeyEncoding, Observed, Row, RowValues, TreeKind, Value};

impl TableSql for Postgres {
    fn key_type(&self, _: &Server, encoding: KeyEncoding) -> Observed<&'static str> {
        Ok(match encoding {
            KeyEncoding::Integer => "bigint",
            KeyEncoding::Integer32 => "integer",
            KeyEncoding::Native => "uuid",
            KeyEncoding::Binary | KeyEncoding::Swapped => "bytea",
            KeyEncoding::Text => "varchar(36)",
        })
    }

    fn column_type(&self, column_type: ColumnType) -> String {
        String::from(match column_type {
            ColumnType::INTEGER => "integer",
            ColumnType::BIGINT => "bigint",
            ColumnType::TIMESTAMP => "timestamptz",
            _ => "bytea",
        })
    }

    fn create_table(&self, session: &SqlSession, columns: &str, indexes: &[String]) -> anyhow::Result<TableName> {
        let connection = &mut session.connection();
        let table = session.scratch.create_table(connection, columns)?;
        for (number, columns) in indexes.iter().enumerate() {
            let index = self.index_name(&table, TreeKind::Secondary(number));
            connection.execute(&format!("CREATE INDEX {index} ON {table} ({columns})"))?;
        }
        Ok(table)
    }

    /// An index's name must be unique in its schema, so it starts with the table's.
    fn index_name(&self, table: &TableName, tree: TreeKind) -> String {
        match tree {
            TreeKind::Secondary(number) => format!("{}_i{number}", table.name),
            _ => format!("{}_pkey", table.name),
        }
    }

    fn placeholder(&self, number: usize) -> String {
        format!("${number}")
    }

    fn backward_scan(&self, _: &str, leading: Option<(&str, &str)>, last: &str) -> String {
        match leading {
            // With `=`, PostgreSQL could walk the primary key and filter.
            Some((column, value)) => {
                format!("WHERE {column} BETWEEN {value} AND {value} ORDER BY {column} DESC, {last} DESC")
            }
            None => format!("ORDER BY {last} DESC"),
        }
    }

    fn bulk_insert(&self, connection: &mut Connection, table: &SqlTable) -> anyhow::Result<Box<dyn BulkInsert>> {
        let statement = connection.prepare(&format!("COPY {} FROM STDIN (FORMAT binary)", table.name))?;
        Ok(Box::new(BinaryCopy { statement, encoding: table.encoding }))
    }

    fn probes(&self, scratch: &Scratch, connection: &mut Connection) -> anyhow::Result<Box<dyn Probes>> {
        Ok(Box::new(PostgresProbes::new(scratch, connection)?))
    }
}

/// The signature of binary `COPY`, then no flags and no extension.
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const COPY_TRAILER: &[u8] = &[0xff, 0xff];
const COPY_CHUNK_BYTES: usize = 64 << 10;
/// PostgreSQL counts a timestamp's microseconds from 2000-01-01.
const EPOCH_UNIX_US: i128 = 946_684_800_000_000;

struct BinaryCopy {
    statement: Statement,
    encoding: KeyEncoding,
}

impl BinaryCopy {
    fn push_row(&self, chunk: &mut Vec<u8>, row: &Row, values: &RowValues) {
        let field = |chunk: &mut Vec<u8>, bytes: &[u8]| {
            chunk.extend((bytes.len() as u32).to_be_bytes());
            chunk.extend(bytes);
        };
        let cells = values.of(row);
        chunk.extend((1 + cells.len() as u16).to_be_bytes());
        field(chunk, self.encoding.encode(&row.key).as_bytes());
        for cell in cells {
            match cell {
                (_, Value::Null) => chunk.extend((-1_i32).to_be_bytes()),
                (_, Value::Bytes(bytes)) => field(chunk, bytes),
                (ColumnType::INTEGER, Value::Int(number)) => field(chunk, &(number as i32).to_be_bytes()),
                (ColumnType::TIMESTAMP, Value::Int(unix_us)) => {
                    field(chunk, &((unix_us - EPOCH_UNIX_US) as i64).to_be_bytes());
                }
                (_, Value::Int(number)) => field(chunk, &(number as i64).to_be_bytes()),
            }
        }
    }
}

impl BulkInsert for BinaryCopy {
    fn insert(&self, connection: &mut Connection, rows: &[&Row], values: &RowValues) -> anyhow::Result<()> {
        for key in rows.iter().filter_map(|row| row.key.as_integer()) {
            ensure!(key >> 63 == 0, "key {key} is too large for PostgreSQL's signed bigint");
        }
        let (mut rows, mut next) = (rows.iter().peekable(), Some(COPY_HEADER.to_vec()));
        let mut chunks = std::iter::from_fn(|| {
            let mut chunk = next.take()?;
            while let Some(row) = rows.next_if(|_| chunk.len() < COPY_CHUNK_BYTES) {
                self.push_row(&mut chunk, row, values);
            }
            match rows.peek() {
                Some(_) => next = Some(Vec::with_capacity(chunk.len())),
                None => chunk.extend(COPY_TRAILER),
            }
            Some(chunk)
        });
        connection.copy_in(&self.statement, &mut chunks)
    }
}
