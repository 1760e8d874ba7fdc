//! PostgreSQL's statistics views, and `pgstatindex`.

use std::thread;
use std::time::Duration;

use super::Postgres;
use crate::engine::sql::dialect::TableSql;
use crate::engine::sql::probes::{Probes, SqlTable, count, number, unless_refused, write_counters};
use crate::engine::sql::{Connection, Scratch, Server, ServerError, TableName};
use crate::trial::{Figures, Metric, Observation, Observations, Observed, Scope, TreeKind, TreeShape, Unavailable};

const GRANT: &str = "GRANT pg_stat_scan_tables";
/// The page header, and the B-tree's links at the page's end.
const PAGE_OVERHEAD: u64 = 24 + 16;
/// Before version 15, how long a session may hold its counts back, and how stale the collector's answer may be.
const COLLECTOR_INTERVAL: Duration = Duration::from_millis(520);
/// From version 15, a session hands in its counts unasked when it falls idle this long after it last did.
const FLUSH_INTERVAL: Duration = Duration::from_millis(1020);
const CHECKPOINTER_WAKING: Duration = Duration::from_millis(15);

pub(super) struct PostgresProbes {
    server: Server,
    /// `pgstatindex`, qualified by its schema.
    index_function: Observed<String>,
}

impl PostgresProbes {
    /// Installs `pgstattuple` in the scratch schema, if it is missing and that is allowed.
    pub(super) fn new(scratch: &Scratch, connection: &mut Connection) -> anyhow::Result<Self> {
        Ok(Self { server: scratch.server().clone(), index_function: find_index_function(scratch, connection)? })
    }

    /// An index's shape, and the share of its leaves that are out of order. This reads the whole index into the cache.
    fn tree(&self, connection: &mut Connection, index: &str) -> anyhow::Result<Observed<(TreeShape, f64)>> {
        let function = match &self.index_function {
            Ok(function) => function,
            Err(reason) => return Ok(Err(reason.clone())),
        };
        let sql = format!(
            "SELECT leaf_pages, avg_leaf_density, leaf_fragmentation, index_size FROM {function}('{index}'::regclass)"
        );
        // An empty index has NaN for both, which `max` turns into 0.
        let fraction =
            |percent: &str| percent.parse::<f64>().map(|percent| (percent * 100.0).round().max(0.0) / 10_000.0);
        let shape = connection.row(&sql).and_then(|[leaves, density, fragmentation, bytes]| {
            let (leaf_pages, bytes) = (number(&leaves)?, Ok(number(&bytes)?));
            let leaf_room = leaf_pages * (self.server.facts().page_bytes - PAGE_OVERHEAD);
            Ok((TreeShape { leaf_pages, leaf_room, fill: fraction(&density)?, bytes }, fraction(&fragmentation)?))
        });
        unless_refused(shape, &format!("needs {GRANT}"))
    }
}

impl Probes for PostgresProbes {
    /// The server does not count its dirty pages, so they are written out where a checkpoint is allowed.
    fn counters(&self, connection: &mut Connection, table: &SqlTable) -> anyhow::Result<Figures> {
        if table.dirty_as_written {
            self.checkpoint(connection)?;
        }
        let table = &table.name;
        publish(connection, &self.server, table)?;
        let mut counters = writes(connection, &self.server)?;
        let counted = connection.row(&format!(
            "SELECT current_setting('track_counts'), coalesce(idx_blks_read, 0), heap_blks_read
             FROM pg_statio_user_tables WHERE relid = '{table}'::regclass"
        ));
        let [index, heap] = match unless_refused(counted, "needs GRANT SELECT ON pg_statio_user_tables")? {
            Ok([tracked, index, heap]) if tracked == "on" => [Ok(number(&index)?), Ok(number(&heap)?)],
            Ok(_) => [const { Err(Unavailable::because("the server has track_counts off")) }; 2],
            Err(reason) => [Err(reason.clone()), Err(reason)],
        };
        counters.set(Metric::PageReads, Observation::counted(index, Scope::Table));
        counters.set(Metric::HeapPageReads, Observation::counted(heap, Scope::Table));
        Ok(counters)
    }

    fn disk_bytes(&self, connection: &mut Connection, table: &TableName) -> anyhow::Result<Observed<u64>> {
        let [heap, _, indexes] = sizes(connection, table)?;
        Ok(Ok(heap + indexes))
    }

    fn walk(&self, connection: &mut Connection, table: &SqlTable, rows: u64) -> anyhow::Result<Observations> {
        let [heap, key, indexes] = sizes(connection, &table.name)?;
        let (mut trees, mut fragmentation) = (Vec::new(), Ok(0.0));
        for kind in table.schema.root().trees() {
            let tree = self.tree(connection, &qualified_index(&table.name, kind))?;
            if kind == TreeKind::Primary {
                fragmentation = tree.clone().map(|(_, share)| share);
            }
            trees.push((kind, tree.map(|(shape, _)| shape)));
        }
        let mut observations = Observations::of_trees(rows, &trees);
        observations.total.set(Metric::Fragmentation, Observation::measured(fragmentation));
        let facts = self.server.facts();
        // Before version 16, adding a page to an index counts as reading it. The first page came before the load.
        let new_pages = (facts.major_version < 16).then(|| (Metric::NewPageReads, key / facts.page_bytes - 1));
        let sizes = [
            (Metric::IndexBytes, key),
            (Metric::SecondaryIndexBytes, indexes.saturating_sub(key)),
            (Metric::TableBytes, heap),
            (Metric::TotalBytes, heap + indexes),
        ];
        observations.total.set_counts(sizes.into_iter().chain(new_pages));
        Ok(observations)
    }

    fn checkpoint(&self, connection: &mut Connection) -> anyhow::Result<()> {
        if self.server.permissions().checkpoints {
            connection.execute("CHECKPOINT")?;
            // The checkpointer wakes us first, and hands in its counts afterwards.
            thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }
}

fn find_index_function(scratch: &Scratch, connection: &mut Connection) -> anyhow::Result<Observed<String>> {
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
        _ => Ok(Err(format!("{remedy}; a superuser can pass --allow-extension instead").into())),
    }
}

fn qualified_index(table: &TableName, tree: TreeKind) -> String {
    table.sibling(&Postgres.index_name(table, tree))
}

/// The bytes of the heap, of the primary key's index, and of all the indexes. They need no privilege.
fn sizes(connection: &mut Connection, table: &TableName) -> anyhow::Result<[u64; 3]> {
    let key = qualified_index(table, TreeKind::Primary);
    let [heap, key, indexes] = connection
        .row(&format!("SELECT pg_table_size('{table}'), pg_table_size('{key}'), pg_indexes_size('{table}')"))?;
    Ok([number(&heap)?, number(&key)?, number(&indexes)?])
}

fn writes(connection: &mut Connection, server: &Server) -> anyhow::Result<Figures> {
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
    Ok(write_counters(log_bytes, page_bytes, images))
}

/// Makes this session hand in its counts of work on `table`. Before version 15 that takes up to a second.
fn publish(connection: &mut Connection, server: &Server, table: &TableName) -> anyhow::Result<()> {
    // Before 16, pages that sessions write are counted only when the checkpointer wakes, which a reload makes it do.
    if server.facts().major_version < 16 && server.is_throwaway() {
        connection.execute("SELECT pg_reload_conf()")?;
        thread::sleep(CHECKPOINTER_WAKING);
    }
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
