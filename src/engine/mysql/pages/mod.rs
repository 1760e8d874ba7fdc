//! The model of a schema in InnoDB: a table's rows are in one index, and the others point at them by its key.

mod index;
mod records;

use super::extents::allocated_pages;
use super::model::{COMMIT_REDO, REDO_BETWEEN_FLUSHES};
use super::{PAGE_BYTES, TABLE_RULES};
use crate::model::TestedInputs;
use crate::model::tables::{Flush, RowId, SchemaRules, TreePlan, Work};
use crate::trial::{Index, Metric, Table, TreeKind};

/// Transactions take turns among this many rollback segments. Each has a header page, and an undo page that it reuses.
const ROLLBACK_SEGMENTS: u64 = 128;

pub(super) static RULES: SchemaRules = SchemaRules {
    table_rules: TABLE_RULES,
    plans,
    tree: |columns, plan, pool| Box::new(index::Index::new(columns, plan, pool)),
    allocated_pages: |_, size| allocated_pages(size),
    flush: Flush::AfterLogBytes(REDO_BETWEEN_FLUSHES),
    commit_pages: [2 * ROLLBACK_SEGMENTS, 2],
    log_bytes,
    // Each page goes to the doublewrite buffer first.
    bytes_written: |work| log_bytes(work) + 2.0 * (work.traffic.writes - work.unwritten).max(0.0) * PAGE_BYTES as f64,
    tested: TestedInputs {
        most_rows: 300_000,
        sizes: TestedInputs::OF_SCHEMAS,
        traffic: &[Metric::FinalLogBytesPerRow, Metric::FinalReadsPerRow],
        cache_bytes: [6 << 20, 128 << 20],
        batch_rows: [1, 500],
        checkpoint_rows: None,
    },
};

/// Without a primary key, the rows go under the first unique index that has no null, or else under a hidden counter.
fn plans(table: &Table) -> Vec<TreePlan> {
    let can_hold_rows = |index: &Index| {
        index.is_unique
            && index.columns.iter().all(|it| !table.columns[it.column].is_nullable && it.prefix_bytes.is_none())
    };
    let indexes = || table.trees().filter_map(|kind| Some((kind, table.index(kind)?)));
    let clustered = indexes().find(|&(kind, index)| kind == TreeKind::Primary || can_hold_rows(index));
    let Some((clustered, key)) = clustered else {
        let others = indexes().map(|(kind, index)| TreePlan::of_index(kind, index, Some(RowId::Assigned)));
        return [TreePlan::of_rows(table, TreeKind::Heap, None, Some(RowId::Assigned))]
            .into_iter()
            .chain(others)
            .collect();
    };
    let others = indexes().filter(|&(kind, _)| kind != clustered);
    let others = others.map(|(kind, index)| TreePlan::of_index(kind, index, None).pointing_to(key));
    [TreePlan::of_rows(table, clustered, Some(key), None)].into_iter().chain(others).collect()
}

fn log_bytes(work: &Work) -> f64 {
    work.traffic.logged + work.commits * COMMIT_REDO as f64
}
