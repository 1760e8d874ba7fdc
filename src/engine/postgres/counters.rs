//! PostgreSQL's statistics views.

use std::fmt::Display;
use std::thread;
use std::time::Duration;

use crate::engine::sql::probes::{count, number, unless_refused, write_counters};
use crate::engine::sql::{Connection, Server, ServerError, TableName};
use crate::trial::{Figures, Metric, Observation, Scope, Unavailable};

pub(super) const NOT_TRACKED: Unavailable = Unavailable::because("the server has track_counts off");
/// Before version 15, how long a session may hold its counts back, and how stale the collector's answer may be.
const COLLECTOR_INTERVAL: Duration = Duration::from_millis(520);
/// From version 15, a session hands in its counts unasked when it falls idle this long after it last did.
const FLUSH_INTERVAL: Duration = Duration::from_millis(1020);
const CHECKPOINTER_WAKING: Duration = Duration::from_millis(15);

/// Tables or indexes, as a list in SQL.
pub(super) fn listed(names: impl IntoIterator<Item = impl Display>) -> String {
    names.into_iter().map(|name| format!("'{name}'::regclass")).collect::<Vec<_>>().join(", ")
}

pub(super) fn reads(connection: &mut Connection, server: &Server, names: &[TableName]) -> anyhow::Result<Figures> {
    let listed = listed(names);
    publish(connection, server, &listed)?;
    let mut counters = new_pages(connection, server, &listed)?;
    let counted = connection.row(&format!(
        "SELECT current_setting('track_counts'), coalesce(sum(idx_blks_read), 0), sum(heap_blks_read)
             FROM pg_statio_user_tables WHERE relid IN ({listed})"
    ));
    let [index, heap] = match unless_refused(counted, "needs GRANT SELECT ON pg_statio_user_tables")? {
        Ok([tracked, index, heap]) if tracked == "on" => [Ok(number(&index)?), Ok(number(&heap)?)],
        Ok(_) => [const { Err(NOT_TRACKED) }; 2],
        Err(reason) => [Err(reason.clone()), Err(reason)],
    };
    counters.set(Metric::PageReads, Observation::counted(index, Scope::Table));
    counters.set(Metric::HeapPageReads, Observation::counted(heap, Scope::Table));
    Ok(counters)
}

/// Before version 16, adding a page to a file counts as reading it. Later versions have no such counts.
pub(super) fn new_pages(connection: &mut Connection, server: &Server, listed: &str) -> anyhow::Result<Figures> {
    if server.facts().major_version >= 16 {
        return Ok(Figures::default());
    }
    let [indexes, heaps] = connection.row(&format!(
        "SELECT sum(pg_indexes_size(name)), sum(pg_relation_size(name)) FROM unnest(ARRAY[{listed}]) AS name"
    ))?;
    let [indexes, heaps] = [number(&indexes)?, number(&heaps)?].map(|it| it / server.facts().page_bytes);
    Ok(Figures::of_counts([(Metric::NewPageReads, indexes), (Metric::NewHeapPageReads, heaps)]))
}

pub(super) fn writes(connection: &mut Connection, server: &Server) -> anyhow::Result<Figures> {
    let log = "SELECT pg_wal_lsn_diff(pg_current_wal_insert_lsn(), '0/0')";
    let log_bytes = count(connection, log, "needs GRANT EXECUTE ON FUNCTION pg_current_wal_insert_lsn")?;
    let (version, page) = (server.facts().major_version, server.facts().page_bytes);
    let mut statistic = |figure: &str, view: &str, filter: &str| {
        count(connection, &format!("SELECT {figure} FROM {view} {filter}"), &format!("needs GRANT SELECT ON {view}"))
    };
    // Each counts the empty pages with which a file is extended.
    let relations = "WHERE object = 'relation'";
    let page_bytes = match version {
        ..16 => statistic(
            &format!("(buffers_checkpoint + buffers_clean + buffers_backend) * {page}"),
            "pg_stat_bgwriter",
            "",
        ),
        16..18 => statistic(&format!("(sum(writes) + sum(extends)) * {page}"), "pg_stat_io", relations),
        // From 18, `writes` and `extends` count calls, and one call may take many pages.
        18.. => statistic("sum(write_bytes) + sum(extend_bytes)", "pg_stat_io", relations),
    }?;
    let images = match version {
        ..14 => Err(Unavailable::because("PostgreSQL counts full-page images from version 14")),
        _ => statistic("wal_fpi", "pg_stat_wal", "")?,
    };
    // Before 16 these include the empty pages, which the counts of new pages take off again.
    let pages = match version {
        ..16 => page_bytes.clone().map(|bytes| bytes / page),
        16..18 => statistic("sum(writes)", "pg_stat_io", relations)?,
        18.. => statistic("sum(write_bytes)", "pg_stat_io", relations)?.map(|bytes| bytes / page),
    };
    Ok(write_counters(log_bytes, page_bytes, pages, images))
}

/// Before version 16, pages that sessions write are counted only when the checkpointer wakes, which a reload makes it do.
pub(super) fn wake_checkpointer(connection: &mut Connection, server: &Server) -> anyhow::Result<()> {
    if server.facts().major_version < 16 && server.is_throwaway() {
        connection.execute("SELECT pg_reload_conf()")?;
        thread::sleep(CHECKPOINTER_WAKING);
    }
    Ok(())
}

/// Makes this session hand in its counts of work on the `listed` tables. Before version 15 that takes up to a second.
pub(super) fn publish(connection: &mut Connection, server: &Server, listed: &str) -> anyhow::Result<()> {
    if server.facts().major_version >= 15 {
        // The counts go as the session falls idle, before it answers.
        return match connection.execute("SELECT pg_stat_force_next_flush()") {
            Err(error) if ServerError::refusal(&error).is_some() => {
                thread::sleep(FLUSH_INTERVAL);
                connection.execute("SELECT 1")
            }
            forced => forced,
        };
    }
    let held_back = format!(
        "SELECT sum(pg_stat_get_xact_blocks_fetched(indexrelid)) > 0 FROM pg_index WHERE indrelid IN ({listed})"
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
