//! MySQL's types, indexes and queries. Rows go in through multi-row `INSERT`s.

use std::fmt::Write;

use super::probes::InnodbProbes;
use super::{LONGEST_BINARY, Mysql, is_mariadb};
use crate::engine::sql::dialect::{BulkInsert, TableSql};
use crate::engine::sql::probes::{Probes, SqlTable};
use crate::engine::sql::{Connection, Scratch, Server, SqlSession, TableName};
use crate::trial::{ColumnType, KeyEncoding, Observed, Row, RowValues, TreeKind, Unavailable, Value};

const LONGEST_INSERT_BYTES: u64 = 4 << 20;

impl TableSql for Mysql {
    fn key_type(&self, server: &Server, encoding: KeyEncoding) -> Observed<&'static str> {
        Ok(match encoding {
            KeyEncoding::Integer => "BIGINT UNSIGNED",
            KeyEncoding::Integer32 => "INTEGER",
            KeyEncoding::Native if is_mariadb(server) => "uuid",
            KeyEncoding::Native => return Err(Unavailable::because("MySQL has no UUID type; MariaDB has, from 10.7")),
            KeyEncoding::Binary | KeyEncoding::Swapped => "BINARY(16)",
            KeyEncoding::Text => "CHAR(36) CHARACTER SET utf8mb4",
        })
    }

    fn column_type(&self, column_type: ColumnType) -> String {
        String::from(match column_type {
            ColumnType::INTEGER => "INTEGER",
            ColumnType::BIGINT => "BIGINT",
            ColumnType::TIMESTAMP => "DATETIME(6)",
            ColumnType::Binary { limit: Some(bytes), .. } if u64::from(bytes) <= LONGEST_BINARY => {
                return format!("BINARY({bytes})");
            }
            _ => "MEDIUMBLOB",
        })
    }

    /// The indexes are a part of the statement, because `CREATE INDEX` would take one more privilege.
    fn create_table(&self, session: &SqlSession, columns: &str, indexes: &[String]) -> anyhow::Result<TableName> {
        let indexes = indexes.iter().enumerate().map(|(number, columns)| format!(", INDEX i{number} ({columns})"));
        let definitions = indexes.fold(columns.to_owned(), |all, index| all + &index);
        session.scratch.create_table(&mut session.connection(), &definitions)
    }

    fn index_name(&self, _: &TableName, tree: TreeKind) -> String {
        match tree {
            TreeKind::Secondary(number) => format!("i{number}"),
            _ => "PRIMARY".to_owned(),
        }
    }

    fn placeholder(&self, _: usize) -> String {
        "?".to_owned()
    }

    fn backward_scan(&self, index: &str, leading: Option<(&str, &str)>, last: &str) -> String {
        let filter = leading.map(|(column, value)| format!("WHERE {column} = {value}")).unwrap_or_default();
        format!("FORCE INDEX ({index}) {filter} ORDER BY {last} DESC")
    }

    fn bulk_insert(&self, connection: &mut Connection, table: &SqlTable) -> anyhow::Result<Box<dyn BulkInsert>> {
        let [packet] = connection.row("SELECT @@max_allowed_packet")?;
        let longest_bytes = LONGEST_INSERT_BYTES.min(packet.parse::<u64>()? / 2);
        let opening = format!("INSERT INTO {} VALUES ", table.name);
        Ok(Box::new(MultiRowInsert { opening, longest_bytes, encoding: table.encoding }))
    }

    fn probes(&self, scratch: &Scratch, _: &mut Connection) -> anyhow::Result<Box<dyn Probes>> {
        Ok(Box::new(InnodbProbes(scratch.server().clone())))
    }
}

struct MultiRowInsert {
    opening: String,
    longest_bytes: u64,
    encoding: KeyEncoding,
}

impl BulkInsert for MultiRowInsert {
    /// A byte takes two characters, and a key at most 44 with its punctuation.
    fn most_rows(&self, row_bytes: u64) -> usize {
        (self.longest_bytes / (44 + 2 * row_bytes)).max(1) as usize
    }

    fn insert(&self, connection: &mut Connection, rows: &[&Row], values: &RowValues) -> anyhow::Result<()> {
        let mut sql = self.opening.clone();
        for row in rows {
            sql.push('(');
            match self.encoding {
                KeyEncoding::Native | KeyEncoding::Text => write!(sql, "'{}'", row.key)?,
                encoding => push_literal(&mut sql, Value::of_key(&encoding.encode(&row.key))),
            }
            for cell in values.of(row) {
                sql.push(',');
                match cell {
                    (ColumnType::TIMESTAMP, Value::Int(unix_us)) => {
                        let time = jiff::Timestamp::from_microsecond(unix_us as i64)?;
                        write!(sql, "'{}'", jiff::tz::Offset::UTC.to_datetime(time))?;
                    }
                    (_, value) => push_literal(&mut sql, value),
                }
            }
            sql.push_str("),");
        }
        sql.pop();
        connection.execute(&sql)
    }
}

fn push_literal(sql: &mut String, value: Value<'_>) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    match value {
        Value::Null => sql.push_str("NULL"),
        Value::Int(number) => sql.push_str(itoa::Buffer::new().format(number)),
        Value::Bytes(bytes) => {
            sql.push_str("x'");
            let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
            sql.extend(digits.map(|digit| char::from(DIGITS[usize::from(digit)])));
            sql.push('\'');
        }
    }
}
