//! Each tree's size, as `predict` and `load` both give it.

use serde::Serialize;

use crate::engine::Engine;
use crate::support::units::{format_count, format_size};
use crate::support::wording::Unit;
use crate::trial::{Metric, Observations, TreeFigures, Trial};

#[derive(Serialize)]
pub(super) struct Tree {
    pub table: String,
    pub name: String,
    pub kind: &'static str,
    /// A heap's pages.
    pub leaf_pages: Option<u64>,
    pub leaf_splits: Option<u64>,
    pub leaf_fill: Option<f64>,
    pub bytes: Option<u64>,
}

pub(super) fn list(engine: Engine, trial: &Trial, observations: &Observations) -> Vec<Tree> {
    let tables = trial.tables(&engine.facts().table_rules);
    let tree = |&TreeFigures { table, kind, ref figures }| {
        let count = |metric| figures.value(metric).ok().map(|value| value as u64);
        Tree {
            table: tables[table].name.clone(),
            name: tables[table].tree_name(kind).to_owned(),
            kind: kind.name(),
            leaf_pages: count(Metric::LeafPages),
            leaf_splits: count(Metric::LeafSplits),
            leaf_fill: figures.value(Metric::LeafFill).ok(),
            bytes: count(Metric::IndexBytes),
        }
    };
    observations.trees.iter().map(tree).collect()
}

/// A line for each table, and under it one for each of its trees.
pub(super) fn lines(trees: &[Tree]) -> Vec<String> {
    let shown = |name: &str| name.escape_debug().to_string();
    let names =
        trees.iter().flat_map(|tree| [shown(&tree.table).chars().count(), shown(&tree.name).chars().count() + 2]);
    let width = names.max().unwrap_or(0);
    let line =
        |name: &str, [pages, fill, size]: [&str; 3]| format!("{name:width$}  {pages:>13}  {fill:>6}  {size:>10}");
    let mut lines = vec![line("", ["Leaf pages", "Fill", "Size"])];
    for own in trees.chunk_by(|a, b| a.table == b.table) {
        let bytes: Option<u64> = own.iter().map(|tree| tree.bytes).sum();
        lines.push(line(&shown(&own[0].table), ["", "", &bytes.map(format_size).unwrap_or_default()]));
        lines.extend(own.iter().map(|tree| {
            let fill = tree.leaf_fill.map(|fill| Unit::Share.short(fill));
            let cells = [tree.leaf_pages.map(format_count), fill, tree.bytes.map(format_size)];
            line(&format!("  {}", shown(&tree.name)), cells.each_ref().map(|cell| cell.as_deref().unwrap_or("–")))
        }));
    }
    lines
}
