//! A declared schema's tables and trees, as the results store them.

use super::AdviceRequest;
use crate::ddl::{Origin, Setting, TableSettings};
use crate::model::Prediction;
use crate::results::advice::{SchemaSummary, TableSummary, TreeCost};
use crate::trial::{Column, DesignName, Index, Metric, Table, TreeFigures, Values};

pub(super) fn describe(request: &AdviceRequest) -> Option<SchemaSummary> {
    let declared = request.declared.as_ref()?;
    let table = |table: &Table| TableSummary {
        name: table.name.clone(),
        rows_per_parent: table.rows_per_parent.mean,
        rows: (table.rows_per_parent.mean * request.trial.live_rows(request.trial.rows) as f64).round() as u64,
        columns: table.columns.len() as u64,
        indexes: table.trees().count() as u64,
        key_columns: key_columns(table, request.trial.schema.root()),
    };
    Some(SchemaSummary {
        tables: request.trial.schema.tables.iter().map(table).collect(),
        assumptions: declared.assumptions.clone(),
        stated: declared.settings.iter().flat_map(stated).collect(),
        left_out: declared.left_out.clone(),
        scenario: None,
    })
}

/// What the scenario says of a table and of each of its columns, a line each.
fn stated(table: &TableSettings) -> impl Iterator<Item = String> {
    let line = |subject: String, settings: &[Setting]| {
        let stated = settings.iter().filter(|setting| setting.origin == Origin::Stated);
        let values: Vec<String> = stated.map(|Setting { key, value, .. }| format!("{key} = {value}")).collect();
        (!values.is_empty()).then(|| format!("{subject}: {}", values.join(", ")))
    };
    let columns = table.columns.iter().filter_map(move |(name, own)| line(format!("{}.{name}", table.name), own));
    line(table.name.clone(), &table.own).into_iter().chain(columns)
}

/// The names of the columns that take the design's type.
fn key_columns(table: &Table, root: &Table) -> Vec<String> {
    let takes_type = |column: &&Column| match column.values {
        Values::Parent(source) => root.columns[source].values == Values::Key,
        values => values == Values::Key,
    };
    table.columns.iter().filter(takes_type).map(|column| column.name.clone()).collect()
}

/// Each tree's size under a design. Only a declared schema has trees that a reader knows by name.
pub(super) fn trees(design: DesignName, costs: &Prediction, request: &AdviceRequest) -> Vec<TreeCost> {
    if !request.trial.schema.is_declared {
        return Vec::new();
    }
    let tables = request.trial_for(design).tables(&request.engine.facts().table_rules);
    let tree = |TreeFigures { table, kind, figures }: &TreeFigures| {
        let table = tables.get(*table)?;
        Some(TreeCost {
            table: table.name.clone(),
            name: table.tree_name(*kind).to_owned(),
            kind: kind.name().to_owned(),
            columns: table.index(*kind).map(|index| column_names(index, table)).unwrap_or_default(),
            leaf_pages: figures.value(Metric::LeafPages).ok()?.round() as u64,
            bytes: figures.value(Metric::IndexBytes).ok()?.round() as u64,
        })
    };
    costs.observations.trees.iter().filter_map(tree).collect()
}

fn column_names(index: &Index, table: &Table) -> Vec<String> {
    index.positions().map(|column| table.columns[column].name.clone()).collect()
}
