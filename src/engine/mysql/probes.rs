//! InnoDB's index statistics and status counters.

use anyhow::ensure;

use super::{Mysql, RECORD_HEADER, VERSION_BYTES, is_mariadb, stored_bytes};
use crate::engine::sql::dialect::TableSql;
use crate::engine::sql::probes::{Probes, SqlTable, number, unless_refused, write_counters};
use crate::engine::sql::{Connection, Server, TableName};
use crate::trial::{
    Column, Figures, KeyEncoding, Kind, Metric, Observation, Observations, Observed, Scope, TreeKind, TreeShape,
    Unavailable,
};

/// The headers, the trailer, and the two boundary records with their directory slots.
const PAGE_OVERHEAD: u64 = 132;

pub(super) struct InnodbProbes(pub Server);

impl Probes for InnodbProbes {
    fn counters(&self, connection: &mut Connection, table: &SqlTable) -> anyhow::Result<Figures> {
        let log_bytes = log_position(connection, &self.0)?;
        let pages = pages_written(connection, table.dirty_as_written)?;
        let images = Err(Unavailable::because("InnoDB logs no page images; it has a doublewrite buffer instead"));
        let mut counters = write_counters(log_bytes, pages.map(|pages| pages * self.0.facts().page_bytes), images);
        let reads = status(connection, "Innodb_buffer_pool_reads")?;
        counters.set(Metric::PageReads, Observation::counted(reads, Scope::Server));
        Ok(counters)
    }

    fn disk_bytes(&self, connection: &mut Connection, table: &TableName) -> anyhow::Result<Observed<u64>> {
        let view = if is_mariadb(&self.0) { "innodb_sys_tablespaces" } else { "innodb_tablespaces" };
        // InnoDB escapes the user's database name, but the table's own is unique there.
        let pattern = format!("{}/{}", table.schema.as_deref().unwrap_or("%"), table.name);
        let rows =
            connection.rows(&format!("SELECT file_size FROM information_schema.{view} WHERE name LIKE '{pattern}'"));
        let remedy = "needs GRANT PROCESS ON *.*, and innodb_file_per_table";
        let size = |rows: Vec<Vec<String>>| rows.concat().first()?.parse().ok();
        Ok(unless_refused(rows, remedy)?.and_then(|rows| size(rows).ok_or(Unavailable::because(remedy))))
    }

    fn walk(&self, connection: &mut Connection, table: &SqlTable, rows: u64) -> anyhow::Result<Observations> {
        analyze(connection, &table.name)?;
        let trees = table.schema.root().trees().map(|kind| Ok((kind, self.tree(connection, table, kind, rows)?)));
        let trees: Vec<_> = trees.collect::<anyhow::Result<_>>()?;
        let mut observations = Observations::of_trees(rows, &trees);
        let no_order = Unavailable::because("InnoDB does not report the order of its leaves");
        let reason = trees[0].1.clone().err().unwrap_or(no_order);
        observations.total.set(Metric::Fragmentation, Observation::unavailable(reason));

        let [clustered, secondary] = connection.row(&format!(
            "SELECT data_length, index_length FROM information_schema.tables WHERE table_schema = {} AND table_name = '{}'",
            schema(&table.name),
            table.name.name
        ))?;
        let (clustered, secondary) = (number(&clustered)?, number(&secondary)?);
        observations.total.set_counts([(Metric::IndexBytes, clustered), (Metric::TableBytes, clustered)]);
        // MySQL's change buffer merges secondary entries when it sees fit. MariaDB's is off or gone.
        let kind =
            if table.schema.root().indexes.is_empty() || is_mariadb(&self.0) { Kind::Exact } else { Kind::Timed };
        for (metric, bytes) in [(Metric::SecondaryIndexBytes, secondary), (Metric::TotalBytes, clustered + secondary)] {
            observations.total.set(metric, Observation { kind, ..Observation::counted(Ok(bytes), Scope::Table) });
        }
        Ok(observations)
    }
}

impl InnodbProbes {
    /// InnoDB does not say how full its leaves are, so that is calculated from the size of a record.
    fn tree(
        &self,
        connection: &mut Connection,
        table: &SqlTable,
        tree: TreeKind,
        rows: u64,
    ) -> anyhow::Result<Observed<TreeShape>> {
        // When MariaDB scans a small index whole, it leaves `n_leaf_pages` at 1, and the count is the sample's size.
        let statistics = connection.rows(&format!(
            "SELECT max(if(stat_name = 'n_leaf_pages', stat_value, sample_size)), max(if(stat_name = 'size', stat_value, 0))
             FROM mysql.innodb_index_stats WHERE database_name = {} AND table_name = '{}' AND index_name = '{}'
             GROUP BY index_name",
            schema(&table.name),
            table.name.name,
            Mysql.index_name(&table.name, tree)
        ));
        let statistics = unless_refused(statistics, "needs GRANT SELECT ON mysql.innodb_index_stats")?;
        let (leaf_pages, pages) = match statistics.map(|rows| rows.concat()).as_deref() {
            Ok([leaves, pages]) => (number(leaves)?, number(pages)?),
            Ok(_) => return Ok(Err(Unavailable::because("mysql.innodb_index_stats does not list the index"))),
            Err(reason) => return Ok(Err(reason.clone())),
        };
        let (page_bytes, record_bytes) = (self.0.facts().page_bytes, record_bytes(table, tree));
        // A leaf must hold two records, so InnoDB moves the payload of a longer one to pages of its own.
        if record_bytes >= (page_bytes - PAGE_OVERHEAD) / 2 {
            let reason = "InnoDB counts the overflow pages of rows this long among its leaves";
            return Ok(Err(Unavailable::because(reason)));
        }
        // Each record also takes half a byte of the page's directory.
        let leaf_room = leaf_pages * (page_bytes - PAGE_OVERHEAD);
        let fill = rows as f64 * (record_bytes as f64 + 0.5) / leaf_room as f64;
        // A change buffer may still hold a secondary index's entries.
        ensure!(fill <= 1.0 || tree.is_secondary(), "the server's count of {leaf_pages} leaves cannot hold the rows");
        Ok(Ok(TreeShape { leaf_pages, leaf_room, fill, bytes: Ok(pages * page_bytes) }))
    }
}

/// Every record has the primary key, a secondary index's too.
fn record_bytes(SqlTable { schema, encoding, .. }: &SqlTable, tree: TreeKind) -> u64 {
    let key_bytes = match encoding {
        KeyEncoding::Integer => 8,
        KeyEncoding::Integer32 => 4,
        KeyEncoding::Native | KeyEncoding::Binary | KeyEncoding::Swapped => 16,
        // Text has a byte for its length.
        KeyEncoding::Text => 37,
    };
    let bytes = |column: &Column| stored_bytes(column.bytes());
    let other_bytes = match tree {
        TreeKind::Secondary(index) => schema.root().indexes[index]
            .positions()
            .filter(|&it| it > 0)
            .map(|it| bytes(&schema.root().columns[it]))
            .sum(),
        _ => VERSION_BYTES + schema.other_columns().map(bytes).sum::<u64>(),
    };
    RECORD_HEADER + key_bytes + other_bytes
}

fn schema(table: &TableName) -> String {
    table.schema.as_ref().map_or_else(|| "database()".to_owned(), |schema| format!("'{schema}'"))
}

/// Refreshes the statistics. Their page counts come from the file's allocation records, and are not sampled.
fn analyze(connection: &mut Connection, table: &TableName) -> anyhow::Result<()> {
    for row in connection.rows(&format!("ANALYZE NO_WRITE_TO_BINLOG TABLE {table}"))? {
        if let [_, _, kind, text] = &row[..] {
            anyhow::ensure!(!kind.eq_ignore_ascii_case("error"), "ANALYZE TABLE failed: {text}");
        }
    }
    Ok(())
}

fn status(connection: &mut Connection, name: &str) -> anyhow::Result<Observed<u64>> {
    let missing = format!("the server does not report {name}");
    let rows = unless_refused(connection.rows(&format!("SHOW GLOBAL STATUS LIKE '{name}'")), &missing)?;
    Ok(rows.and_then(|rows| rows.concat().get(1).and_then(|value| value.parse().ok()).ok_or(missing.into())))
}

/// Pages written to the tables' files, and their copies in the doublewrite buffer.
fn pages_written(connection: &mut Connection, dirty_as_written: bool) -> anyhow::Result<Observed<u64>> {
    let flushed = status(connection, "Innodb_pages_written")?;
    let copied = status(connection, "Innodb_dblwr_pages_written")?;
    let mut due = Ok(0);
    if dirty_as_written {
        // MySQL's `DETECT_ONLY` keeps no copy of a page.
        let [setting] = connection.row("SELECT @@innodb_doublewrite")?;
        let writes = if ["0", "OFF", "DETECT_ONLY"].contains(&&*setting) { 1 } else { 2 };
        due = status(connection, "Innodb_buffer_pool_pages_dirty")?.map(|dirty| dirty * writes);
    }
    Ok([flushed, copied, due].into_iter().sum())
}

/// The log sequence number, which counts bytes of redo.
fn log_position(connection: &mut Connection, server: &Server) -> anyhow::Result<Observed<u64>> {
    let name = if is_mariadb(server) { "Innodb_lsn_current" } else { "Innodb_redo_log_current_lsn" };
    if let Ok(position) = status(connection, name)? {
        return Ok(Ok(position));
    }
    // MySQL before 8.0.30 has no such counter.
    let report = unless_refused(connection.rows("SHOW ENGINE INNODB STATUS"), "needs GRANT PROCESS ON *.*")?;
    Ok(report.and_then(|rows| {
        let text = rows.concat().concat();
        let found = text.lines().find_map(|line| line.strip_prefix("Log sequence number")?.trim().parse().ok());
        found.ok_or(Unavailable::because("the server does not report its log sequence number"))
    }))
}
