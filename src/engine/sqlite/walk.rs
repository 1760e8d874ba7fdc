//! The shape of each of SQLite's trees, from its `dbstat` table.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::PAGE_BYTES;
use super::tables::tree_name;
use crate::engine::partitions::Partitions;
use crate::engine::sql::activity::Partition;
use crate::engine::sql::statements::SqlTables;
use crate::engine::store::{WalkedTrees, observe_trees};
use crate::trial::{Metric, Observations, TreeKind, TreeShape};

pub(super) fn walk(path: &Path, partitions: &Partitions<Partition<String>>, rows: u64) -> anyhow::Result<Observations> {
    // A connection of its own leaves the writer's cache as it was.
    let reader = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut select = reader.prepare(
        "SELECT sum(pagetype = 'leaf'), sum((pagetype = 'leaf') * (pgsize - unused)), sum(pgsize), name
             FROM dbstat GROUP BY name",
    )?;
    let shapes = select.query_map([], |row| {
        let count = |column| row.get::<_, i64>(column).map(i64::unsigned_abs);
        let (leaf_pages, used_bytes, bytes) = (count(0)?, count(1)?, count(2)?);
        let leaf_room = leaf_pages * PAGE_BYTES;
        let fill = used_bytes as f64 / leaf_room as f64;
        Ok((row.get(3)?, TreeShape { leaf_pages, leaf_room, fill, bytes: Ok(bytes) }))
    })?;
    let shapes: HashMap<String, TreeShape> = shapes.collect::<Result<_, _>>()?;
    partitions.walk(rows, |partition, rows| Ok(observe(&shapes, &partition.tables, rows)))
}

fn observe(shapes: &HashMap<String, TreeShape>, tables: &SqlTables, rows: u64) -> Observations {
    let walked = tables.iter().map(|(table, name)| {
        let shape = |kind| Some((kind, Ok(shapes.get(&tree_name(name, kind))?.clone())));
        let mut trees: WalkedTrees = [TreeKind::Heap].into_iter().chain(table.trees()).filter_map(shape).collect();
        // Where the primary key has no index of its own, the table itself is in its order.
        if table.primary_key.is_some() && trees.iter().all(|(kind, _)| *kind != TreeKind::Primary) {
            trees[0].0 = TreeKind::Primary;
        }
        trees
    });
    let mut observations = observe_trees(rows, &walked.collect::<Vec<_>>(), tables.is_declared);
    let bytes = |counts: fn(TreeKind) -> bool| {
        let trees = observations.trees.iter().filter(|tree| counts(tree.kind));
        trees.filter_map(|tree| tree.figures.value(Metric::IndexBytes).ok()).sum::<f64>() as u64
    };
    let sizes = [(Metric::SecondaryIndexBytes, bytes(TreeKind::is_secondary)), (Metric::TotalBytes, bytes(|_| true))];
    observations.total.set_counts(sizes);
    observations
}
