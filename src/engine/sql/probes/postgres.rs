//! PostgreSQL 13 and later.

use std::thread;
use std::time::Duration;

use super::{IndexShape, Probed, Reads, Sizes, Writes, count, number, unless_refused};
use crate::engine::sql::{Connection, Scratch, Server, Table};

const GRANT: &str = "GRANT pg_stat_scan_tables";
/// The page header, and the B-tree's links at the page's end.
const PAGE_OVERHEAD: u64 = 24 + 16;
/// Before version 15, how long a session may hold its counts back, and how stale the collector's answer may be.
const COLLECTOR_INTERVAL: Duration = Duration::from_millis(520);
const CHECKPOINTER_WAKING: Duration = Duration::from_millis(15);

pub(super) fn find_index_function(scratch: &Scratch, connection: &mut Connection) -> anyhow::Result<Probed<String>> {
    let home = connection.rows("SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pgstattuple'")?;
    if let Some(schema) = home.iter().flatten().next() {
        return Ok(Ok(format!("{schema}.pgstatindex")));
    }
    let remedy = format!("needs CREATE EXTENSION pgstattuple in this database, and {GRANT}");
    match scratch.schema() {
        // There it is dropped with the rest.
        Some(schema) if scratch.server().permissions().extension => {
            let installed = connection.execute(&format!("CREATE EXTENSION pgstattuple SCHEMA {schema}"));
            unless_refused(installed.map(|()| format!("{schema}.pgstatindex")), &remedy)
        }
        _ => Ok(Err(format!("{remedy}; a superuser can pass --allow-extension instead"))),
    }
}

fn primary_key(table: &Table) -> String {
    format!("(SELECT indexrelid::regclass FROM pg_index WHERE indrelid = '{table}'::regclass AND indisprimary)")
}

pub(super) fn index(
    connection: &mut Connection,
    server: &Server,
    function: &str,
    table: &Table,
    index: Option<&str>,
) -> anyhow::Result<Probed<IndexShape>> {
    let index = index.map_or_else(|| primary_key(table), |name| format!("'{}'::regclass", table.sibling(name)));
    let sql = format!("SELECT leaf_pages, avg_leaf_density, leaf_fragmentation, index_size FROM {function}({index})");
    // An empty index has NaN for both, which `max` turns into 0.
    let fraction = |percent: &str| percent.parse::<f64>().map(|percent| (percent * 100.0).round().max(0.0) / 10_000.0);
    let shape = connection.row(&sql).and_then(|[leaves, density, fragmentation, bytes]| {
        Ok(IndexShape {
            leaf_pages: number(&leaves)?,
            leaf_room: server.page_bytes() - PAGE_OVERHEAD,
            fill: Some(fraction(&density)?),
            fragmentation: Ok(fraction(&fragmentation)?),
            bytes: number(&bytes)?,
        })
    });
    unless_refused(shape, &format!("needs {GRANT}"))
}

pub(super) fn sizes(connection: &mut Connection, table: &Table) -> anyhow::Result<Sizes> {
    let [heap, key, indexes] = connection.row(&format!(
        "SELECT pg_table_size('{table}'), coalesce(pg_table_size({}), 0), pg_indexes_size('{table}')",
        primary_key(table)
    ))?;
    let (table_bytes, primary_key_bytes, indexes) = (number(&heap)?, number(&key)?, number(&indexes)?);
    let secondary_bytes = indexes.saturating_sub(primary_key_bytes);
    Ok(Sizes { table_bytes, primary_key_bytes, secondary_bytes, disk_bytes: Ok(table_bytes + indexes) })
}

pub(super) fn writes(connection: &mut Connection, server: &Server) -> anyhow::Result<Writes> {
    let log = "SELECT pg_wal_lsn_diff(pg_current_wal_insert_lsn(), '0/0')";
    // Both count the empty page with which a file is extended.
    let pages = match server.major_version() {
        ..16 => "SELECT buffers_checkpoint + buffers_clean + buffers_backend FROM pg_stat_bgwriter",
        _ => "SELECT sum(coalesce(writes, 0) + coalesce(extends, 0)) FROM pg_stat_io WHERE object = 'relation'",
    };
    let statistics = "needs GRANT pg_read_all_stats";
    Ok(Writes {
        log_bytes: count(connection, log, "needs GRANT EXECUTE ON FUNCTION pg_current_wal_insert_lsn")?,
        page_bytes: count(connection, pages, statistics)?.map(|pages| pages * server.page_bytes()),
        full_page_images: match server.major_version() {
            ..14 => Err("PostgreSQL counts full-page images from version 14".to_owned()),
            _ => count(connection, "SELECT wal_fpi FROM pg_stat_wal", statistics)?,
        },
    })
}

pub(super) fn reads(connection: &mut Connection, table: &Table) -> anyhow::Result<Reads> {
    let counted = connection.row(&format!(
        "SELECT current_setting('track_counts'), coalesce(idx_blks_read, 0), heap_blks_read
         FROM pg_statio_user_tables WHERE relid = '{table}'::regclass"
    ));
    let pages = match unless_refused(counted, "needs GRANT SELECT ON pg_statio_user_tables")? {
        Ok([tracked, index, heap]) if tracked == "on" => Ok((number(&index)?, number(&heap)?)),
        Ok(_) => Err("the server has track_counts off".to_owned()),
        Err(reason) => Err(reason),
    };
    let (index_pages, heap_pages) = (pages.clone().map(|pages| pages.0), pages.map(|pages| pages.1));
    Ok(Reads { index_pages, heap_pages: Some(heap_pages), is_server_wide: false })
}

pub(super) fn publish(connection: &mut Connection, server: &Server, table: &Table) -> anyhow::Result<()> {
    // Before 16, pages that sessions write are counted only when the checkpointer wakes, which a reload makes it do.
    if server.major_version() < 16 && server.is_throwaway() {
        connection.execute("SELECT pg_reload_conf()")?;
        thread::sleep(CHECKPOINTER_WAKING);
    }
    if server.major_version() >= 15 {
        // The counts go as the session falls idle, before it answers.
        return connection.execute("SELECT pg_stat_force_next_flush()");
    }
    let held_back = format!(
        "SELECT sum(pg_stat_get_xact_blocks_fetched(indexrelid)) > 0 FROM pg_index WHERE indrelid = '{table}'::regclass"
    );
    for _ in 0..30 {
        if connection.row(&held_back)? != ["t"] {
            break;
        }
        thread::sleep(COLLECTOR_INTERVAL / 20);
    }
    thread::sleep(COLLECTOR_INTERVAL);
    Ok(())
}

pub(super) fn checkpoint(connection: &mut Connection) -> anyhow::Result<()> {
    connection.execute("CHECKPOINT")?;
    // The checkpointer wakes us first, and hands in its counts afterwards.
    thread::sleep(Duration::from_millis(5));
    Ok(())
}
