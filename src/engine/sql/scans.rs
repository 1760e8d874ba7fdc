//! Scans of the chosen table on a server.

use anyhow::{Context, ensure};

use super::statements::SqlTables;
use super::{Dialect, SqlSession, Statement};
use crate::trial::{Scan, Schema, TreeKind};

/// The scans that have been prepared, each with zero for its leading value, which is a parameter.
#[derive(Default)]
pub(super) struct Scans(Vec<(Scan, Statement)>);

impl Scans {
    /// The first time, it checks that a backward scan's plan follows the index and does not sort.
    pub(super) fn prepare(
        &mut self,
        session: &SqlSession,
        tables: &SqlTables,
        scan: Scan,
    ) -> anyhow::Result<Statement> {
        if let Some((_, statement)) = self.0.iter().find(|(known, _)| *known == scan) {
            return Ok(statement.clone());
        }
        let dialect = session.server().dialect();
        let (sql, index) = scan_sql(dialect, tables, scan, &dialect.placeholder(1))?;
        let mut connection = session.connection();
        if let Some(index) = index {
            let plan =
                connection.rows(&format!("EXPLAIN {}", scan_sql(dialect, tables, scan, "0")?.0))?.concat().join(" ");
            let sorts = plan.contains("Sort") || plan.contains("filesort");
            ensure!(plan.contains(&index) && !sorts, "the server would not read the newest rows along the index");
        }
        let statement = connection.prepare(&sql)?;
        self.0.push((scan, statement.clone()));
        Ok(statement)
    }
}

/// The query, and the index that it must follow. `value` stands for the scan's leading value.
fn scan_sql(dialect: Dialect, tables: &SqlTables, scan: Scan, value: &str) -> anyhow::Result<(String, Option<String>)> {
    let select = tables.select_keys();
    let (tree, leading, last, rows) = match scan {
        Scan::All => return Ok((format!("{select} ORDER BY {}", Schema::KEY), None)),
        Scan::Last(rows) => (TreeKind::Primary, None, Schema::KEY.to_owned(), rows),
        Scan::LastInIndex { index, leading, rows } => {
            let parts = &tables.tables[0].indexes.get(index).context("the table has no such index")?.columns;
            let [first, last] = [0, parts.len() - 1].map(|part| tables.column_name(0, parts[part].column));
            (TreeKind::Secondary(index), leading.map(|_| first), last, rows)
        }
    };
    let index = dialect.index_name(&tables.names[0], tree);
    let order = dialect.backward_scan(&index, leading.as_deref().map(|column| (column, value)), &last);
    Ok((format!("{select} {order} LIMIT {rows}"), Some(index)))
}
