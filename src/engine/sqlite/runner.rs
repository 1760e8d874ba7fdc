//! Runs statements in SQLite.

use anyhow::bail;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Statement};

use super::tables::bind;
use crate::engine::sql::activity::{Parameters, Runner};
use crate::engine::sql::connection::EachRow;
use crate::trial::Value;

/// Runs a statement whose parameters are bound.
pub(super) fn query(statement: &mut Statement<'_>, each: EachRow<'_>) -> anyhow::Result<()> {
    let (columns, mut rows) = (statement.column_count(), statement.raw_query());
    while let Some(row) = rows.next()? {
        let cell = |column| match row.get_ref(column)? {
            ValueRef::Null => Ok(Value::Null),
            ValueRef::Integer(number) => Ok(Value::Int(number.into())),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Ok(Value::Bytes(bytes)),
            ValueRef::Real(_) => bail!("a column is neither an integer nor a string"),
        };
        // Lookups are timed, and a key with its payload needs no allocation.
        match columns {
            1 => each(&[cell(0)?]),
            2 => each(&[cell(0)?, cell(1)?]),
            _ => each(&(0..columns).map(cell).collect::<anyhow::Result<Vec<_>>>()?),
        }?;
    }
    Ok(())
}

impl Runner for &Connection {
    /// The connection keeps its statements by their text.
    type Prepared = String;

    fn prepare_query(&mut self, sql: String) -> anyhow::Result<String> {
        Ok(sql)
    }

    fn run_query(&mut self, sql: &String, parameters: Parameters<'_>, each: EachRow<'_>) -> anyhow::Result<u64> {
        let Parameters { tables, values, record, columns } = parameters;
        let (mut statement, mut buffer) = (self.prepare_cached(sql)?, Vec::new());
        for (number, &position) in (1..).zip(columns) {
            let column = &tables.tables[record.table].columns[position];
            bind(&mut statement, number, column, values.get(record, position, &mut buffer))?;
        }
        query(&mut statement, each)?;
        Ok(self.changes())
    }
}
