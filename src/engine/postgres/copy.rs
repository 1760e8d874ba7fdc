//! Binary `COPY`, through which idbench's own tables are filled.

use anyhow::ensure;

use crate::engine::sql::dialect::Inserter;
use crate::engine::sql::statements::SqlTables;
use crate::engine::sql::{Connection, Statement};
use crate::trial::{ColumnType, Row, RowValues, Value};

/// The signature of binary `COPY`, then no flags and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: &[u8] = &[0xff, 0xff];
const CHUNK_BYTES: usize = 64 << 10;
/// PostgreSQL counts a timestamp's microseconds from 2000-01-01.
const EPOCH_UNIX_US: i128 = 946_684_800_000_000;

pub(super) struct BinaryCopy(pub Statement);

fn push_row(chunk: &mut Vec<u8>, row: &Row, values: &RowValues, buffer: &mut Vec<u8>) {
    let columns = &values.tables()[0].columns;
    chunk.extend((columns.len() as u16).to_be_bytes());
    for (position, column) in columns.iter().enumerate() {
        let mut field = |bytes: &[u8]| {
            chunk.extend((bytes.len() as u32).to_be_bytes());
            chunk.extend(bytes);
        };
        match (column.data_type.stored(), values.get(&row.root(), position, buffer)) {
            (_, Value::Null) => chunk.extend((-1_i32).to_be_bytes()),
            (_, Value::Bytes(bytes)) => field(bytes),
            (ColumnType::INTEGER, Value::Int(number)) => field(&(number as i32).to_be_bytes()),
            (ColumnType::TIMESTAMP, Value::Int(unix_us)) => field(&((unix_us - EPOCH_UNIX_US) as i64).to_be_bytes()),
            (_, Value::Int(number)) => field(&(number as i64).to_be_bytes()),
        }
    }
}

impl Inserter for BinaryCopy {
    /// It is one statement, which commits by itself unless a transaction is open.
    fn insert(
        &self,
        connection: &mut Connection,
        _: &SqlTables,
        rows: &[&Row],
        values: &RowValues,
        _: bool,
    ) -> anyhow::Result<()> {
        for key in rows.iter().filter_map(|row| row.key.as_integer()) {
            ensure!(key >> 63 == 0, "key {key} is too large for PostgreSQL's signed bigint");
        }
        let (mut rows, mut next, mut buffer) = (rows.iter().peekable(), Some(HEADER.to_vec()), Vec::new());
        let mut chunks = std::iter::from_fn(|| {
            let mut chunk = next.take()?;
            while let Some(row) = rows.next_if(|_| chunk.len() < CHUNK_BYTES) {
                push_row(&mut chunk, row, values, &mut buffer);
            }
            match rows.peek() {
                Some(_) => next = Some(Vec::with_capacity(chunk.len())),
                None => chunk.extend(TRAILER),
            }
            Some(chunk)
        });
        connection.copy_in(&self.0, &mut chunks)
    }
}
