//! PostgreSQL's statistics views, and `pgstatindex`.

use std::thread;
use std::time::Duration;

use super::Postgres;
use crate::engine::sql::dialect::TableSql;
use crate::engine::sql::probes::{Probes, count, number, unless_refused, write_counters};
use crate::engine::sql::statements::SqlTables;
use crate::engine::sql::{Connection, Scratch, Server, ServerError, TableName};
use crate::engine::store::{WalkedTrees, observe_trees};
use crate::trial::{
    Figures, Metric, Observation, Observations, Observed, Scope, TreeFigures, TreeKind, TreeShape, Unavailable,
};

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
    fn counters(&self, connection: &mut Connection, tables: &SqlTables) -> anyhow::Result<Figures> {
        if tables.dirty_as_written {
            self.checkpoint(connection)?;
        }
        let listed = tables.names.iter().map(|name| format!("'{name}'::regclass")).collect::<Vec<_>>().join(", ");
        publish(connection, &self.server, &listed)?;
        let mut counters = writes(connection, &self.server)?;
        let counted = connection.row(&format!(
            "SELECT current_setting('track_counts'), coalesce(sum(idx_blks_read), 0), sum(heap_blks_read)
             FROM pg_statio_user_tables WHERE relid IN ({listed})"
        ));
        let [index, heap] = match unless_refused(counted, "needs GRANT SELECT ON pg_statio_user_tables")? {
            Ok([tracked, index, heap]) if tracked == "on" => [Ok(number(&index)?), Ok(number(&heap)?)],
            Ok(_) => [const { Err(Unavailable::because("the server has track_counts off")) }; 2],
            Err(reason) => [Err(reason.clone()), Err(reason)],
        };
        counters.set(Metric::PageReads, Observation::counted(index, Scope::Table));
        counters.set(Metric::HeapPageReads, Observation::counted(heap, Scope::Table));
        // Before version 16, adding a page to a file counts as reading it.
        if self.server.facts().major_version < 16 {
            let [indexes, heaps] = connection.row(&format!(
                "SELECT sum(pg_indexes_size(name)), sum(pg_relation_size(name)) FROM unnest(ARRAY[{listed}]) AS name"
            ))?;
            let [indexes, heaps] = [number(&indexes)?, number(&heaps)?].map(|it| it / self.server.facts().page_bytes);
            counters.set_counts([(Metric::NewPageReads, indexes), (Metric::NewHeapPageReads, heaps)]);
        }
        Ok(counters)
    }

    fn disk_bytes(&self, connection: &mut Connection, tables: &SqlTables) -> anyhow::Result<Observed<u64>> {
        let sizes = tables.names.iter().map(|name| size(connection, "pg_total_relation_size", &name.to_string()));
        sizes.sum::<anyhow::Result<u64>>().map(Ok)
    }

    fn walk(&self, connection: &mut Connection, tables: &SqlTables, rows: u64) -> anyhow::Result<Observations> {
        let (mut walked, mut fragmentation) = (Vec::new(), None);
        for (table, name) in tables.iter() {
            let mut trees = WalkedTrees::new();
            for kind in table.trees() {
                let tree = self.tree(connection, &qualified_index(name, kind))?;
                // The first is the chosen table's primary key.
                fragmentation.get_or_insert_with(|| tree.clone().map(|(_, share)| share));
                trees.push((kind, tree.map(|(shape, _)| shape)));
            }
            walked.push(trees);
        }
        let mut observations = observe_trees(rows, &walked, tables.is_declared);
        observations.total.set(Metric::Fragmentation, Observation::measured(fragmentation.unwrap_or(Ok(0.0))));

        // Sizes need no privilege. A heap's includes its maps, and the TOAST table that holds its long values.
        let (mut heaps, mut secondary, mut primary) = (0, 0, Vec::new());
        for tree in &mut observations.trees {
            let bytes = size(connection, "pg_table_size", &qualified_index(&tables.names[tree.table], tree.kind))?;
            tree.figures.set_counts([(Metric::IndexBytes, bytes)]);
            if tree.kind.is_secondary() { secondary += bytes } else { primary.push(bytes) }
        }
        for (table, name) in tables.names.iter().map(TableName::to_string).enumerate() {
            let pages = size(connection, "pg_relation_size", &name)? / self.server.facts().page_bytes;
            let bytes = size(connection, "pg_table_size", &name)?;
            let figures = Figures::of_counts([(Metric::LeafPages, pages), (Metric::IndexBytes, bytes)]);
            observations.trees.push(TreeFigures { table, kind: TreeKind::Heap, figures });
            heaps += bytes;
        }
        observations.trees.sort_by_key(|tree| tree.table);
        observations.total.set_counts([
            (Metric::IndexBytes, primary[0]),
            (Metric::SecondaryIndexBytes, secondary),
            (Metric::TableBytes, heaps),
            (Metric::TotalBytes, heaps + secondary + primary.iter().sum::<u64>()),
        ]);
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

/// What one of the server's size functions says of a table or an index.
fn size(connection: &mut Connection, function: &str, relation: &str) -> anyhow::Result<u64> {
    let [bytes] = connection.row(&format!("SELECT {function}('{relation}')"))?;
    number(&bytes)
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

/// Makes this session hand in its counts of work on the `listed` tables. Before version 15 that takes up to a second.
fn publish(connection: &mut Connection, server: &Server, listed: &str) -> anyhow::Result<()> {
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
