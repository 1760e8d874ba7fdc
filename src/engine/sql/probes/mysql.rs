//! InnoDB, in MySQL 8 and MariaDB 10.11 and later.

use super::{IndexShape, Probed, Reads, Sizes, Writes, number, unless_refused};
use crate::engine::sql::{Connection, Server, Table};

/// The headers, the trailer, and the two boundary records with their directory slots.
const PAGE_OVERHEAD: u64 = 132;

fn schema(table: &Table) -> String {
    table.schema.as_ref().map_or_else(|| "database()".to_owned(), |schema| format!("'{schema}'"))
}

/// Refreshes the statistics. Their page counts come from the file's allocation records, and are not sampled.
fn analyze(connection: &mut Connection, table: &Table) -> anyhow::Result<()> {
    for row in connection.rows(&format!("ANALYZE NO_WRITE_TO_BINLOG TABLE {table}"))? {
        if let [_, _, kind, text] = &row[..] {
            anyhow::ensure!(!kind.eq_ignore_ascii_case("error"), "ANALYZE TABLE failed: {text}");
        }
    }
    Ok(())
}

pub(super) fn index(
    connection: &mut Connection,
    server: &Server,
    table: &Table,
    index: Option<&str>,
) -> anyhow::Result<Probed<IndexShape>> {
    analyze(connection, table)?;
    // When MariaDB scans a small index whole, it leaves `n_leaf_pages` at 1, and the count is the sample's size.
    let rows = connection.rows(&format!(
        "SELECT max(if(stat_name = 'n_leaf_pages', stat_value, sample_size)), max(if(stat_name = 'size', stat_value, 0))
         FROM mysql.innodb_index_stats WHERE database_name = {} AND table_name = '{}' AND index_name = '{}'
         GROUP BY index_name",
        schema(table),
        table.name,
        index.unwrap_or("PRIMARY")
    ));
    Ok(
        match unless_refused(rows, "needs GRANT SELECT ON mysql.innodb_index_stats")?
            .map(|rows| rows.concat())
            .as_deref()
        {
            Ok([leaves, pages]) => Ok(IndexShape {
                leaf_pages: number(leaves)?,
                leaf_room: server.page_bytes() - PAGE_OVERHEAD,
                fill: None,
                fragmentation: Err("InnoDB does not report the order of its leaves".to_owned()),
                bytes: number(pages)? * server.page_bytes(),
            }),
            Ok(_) => Err("mysql.innodb_index_stats does not list the index".to_owned()),
            Err(reason) => Err(reason.clone()),
        },
    )
}

pub(super) fn sizes(connection: &mut Connection, server: &Server, table: &Table) -> anyhow::Result<Sizes> {
    analyze(connection, table)?;
    let [clustered, secondary] = connection.row(&format!(
        "SELECT data_length, index_length FROM information_schema.tables WHERE table_schema = {} AND table_name = '{}'",
        schema(table),
        table.name
    ))?;
    Ok(Sizes {
        table_bytes: number(&clustered)?,
        primary_key_bytes: number(&clustered)?,
        secondary_bytes: number(&secondary)?,
        disk_bytes: disk_bytes(connection, server, table)?,
    })
}

pub(super) fn disk_bytes(connection: &mut Connection, server: &Server, table: &Table) -> anyhow::Result<Probed<u64>> {
    let view = if server.is_mariadb() { "innodb_sys_tablespaces" } else { "innodb_tablespaces" };
    // InnoDB escapes the user's database name, but the table's own is unique there.
    let pattern = format!("{}/{}", table.schema.as_deref().unwrap_or("%"), table.name);
    let rows = connection.rows(&format!("SELECT file_size FROM information_schema.{view} WHERE name LIKE '{pattern}'"));
    let remedy = "needs GRANT PROCESS ON *.*, and innodb_file_per_table";
    Ok(match unless_refused(rows, remedy)? {
        Ok(rows) => rows.concat().first().and_then(|bytes| bytes.parse().ok()).ok_or_else(|| remedy.to_owned()),
        Err(reason) => Err(reason),
    })
}

fn status(connection: &mut Connection, name: &str) -> anyhow::Result<Probed<u64>> {
    let missing = format!("the server does not report {name}");
    let rows = unless_refused(connection.rows(&format!("SHOW GLOBAL STATUS LIKE '{name}'")), &missing)?;
    Ok(rows.and_then(|rows| rows.concat().get(1).and_then(|value| value.parse().ok()).ok_or(missing)))
}

pub(super) fn writes(connection: &mut Connection, server: &Server) -> anyhow::Result<Writes> {
    let position = if server.is_mariadb() { "Innodb_lsn_current" } else { "Innodb_redo_log_current_lsn" };
    let mut log_bytes = status(connection, position)?;
    if log_bytes.is_err() {
        // MySQL before 8.0.30.
        let report = unless_refused(connection.rows("SHOW ENGINE INNODB STATUS"), "needs GRANT PROCESS ON *.*")?;
        log_bytes = report.and_then(|rows| {
            let text = rows.concat().concat();
            let found = text.lines().find_map(|line| line.strip_prefix("Log sequence number")?.trim().parse().ok());
            found.ok_or_else(|| "the server does not report its log sequence number".to_owned())
        });
    }
    Ok(Writes {
        log_bytes,
        page_bytes: status(connection, "Innodb_pages_written")?.map(|pages| pages * server.page_bytes()),
        full_page_images: Err("InnoDB logs no page images; it has a doublewrite buffer instead".to_owned()),
    })
}

pub(super) fn reads(connection: &mut Connection) -> anyhow::Result<Reads> {
    Ok(Reads { index_pages: status(connection, "Innodb_buffer_pool_reads")?, heap_pages: None, is_server_wide: true })
}
