//! Ordinary `INSERT`s of many rows, with their values as literals.

use super::Connection;
use super::dialect::Inserter;
use super::statements::SqlTables;
use crate::support::interrupt;
use crate::trial::{Row, RowValues};

/// Sends each table's rows in turn, in as few round trips as their length allows.
pub(crate) struct MultiRowInsert {
    /// A message ends with the row that takes it past this length.
    pub message_bytes: usize,
}

impl Inserter for MultiRowInsert {
    fn insert(
        &self,
        connection: &mut Connection,
        tables: &SqlTables,
        rows: &[&Row],
        values: &RowValues,
        must_commit: bool,
    ) -> anyhow::Result<()> {
        let (mut sql, mut buffer) = (String::new(), Vec::new());
        let (mut statements, mut has_begun) = (0, false);
        for (number, (table, name)) in tables.iter().enumerate() {
            let mut is_open = false;
            for record in rows.iter().flat_map(|row| row.records(number)) {
                if sql.len() > self.message_bytes {
                    interrupt::check()?;
                    if must_commit && !std::mem::replace(&mut has_begun, true) {
                        connection.execute("BEGIN")?;
                    }
                    connection.execute(&sql)?;
                    sql.clear();
                }
                if is_open && !sql.is_empty() {
                    sql.push_str(",(");
                } else {
                    sql.extend([if sql.is_empty() { "" } else { ";" }, "INSERT INTO ", &name.to_string(), " VALUES ("]);
                    (is_open, statements) = (true, statements + 1);
                }
                for (position, column) in table.columns.iter().enumerate() {
                    tables.syntax().push_literal(&mut sql, column, values.get(&record, position, &mut buffer))?;
                    sql.push(if position + 1 < table.columns.len() { ',' } else { ')' });
                }
            }
        }
        if has_begun {
            connection.execute(&sql)?;
            connection.execute("COMMIT")
        } else if must_commit && statements > 1 {
            connection.execute(&format!("BEGIN;{sql};COMMIT"))
        } else {
            connection.execute(&sql)
        }
    }
}
