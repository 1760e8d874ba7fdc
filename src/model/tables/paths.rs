//! The trees through which each kind of statement finds its rows. A tree is known by its position among the plans.

use std::ops::Range;

use super::ModelledSchema;
use crate::trial::{ChildPath, TreeKind, Values};

pub(super) struct Paths {
    /// The chosen table's primary key, its public column's index, and the one for an owner's newest rows.
    pub primary: usize,
    pub public: Option<usize>,
    pub owner: Option<usize>,
    pub tables: Vec<TablePaths>,
}

pub(super) struct TablePaths {
    /// The first holds the rows.
    pub trees: Range<usize>,
    /// The one that finds a parent's rows.
    pub by_parent: Option<usize>,
    /// For each foreign key that the engine checks: its first column, and the chosen table's trees that the check reads.
    pub checks: Vec<(usize, [Option<usize>; 2])>,
}

impl Paths {
    pub(super) fn new(schema: &ModelledSchema<'_>) -> Self {
        let (plans, root) = (&schema.plans, &schema.tables[0]);
        let trees = |table: usize| plans.partition_point(|it| it.0 < table)..plans.partition_point(|it| it.0 <= table);
        let starting_with = |table: usize, is_wanted: &dyn Fn(usize) -> bool| {
            trees(table).find(|&tree| plans[tree].1.leading_column().is_some_and(is_wanted))
        };
        let of_kind = |kind: TreeKind| trees(0).find(|&tree| plans[tree].1.kind == kind);
        let tables = schema.tables.iter().enumerate().map(|(number, table)| {
            let to_parent = || table.foreign_keys.iter().filter(|key| number > 0 && !key.referenced.is_empty());
            let checks = to_parent().filter(|key| key.is_enforced).map(|key| {
                let index = starting_with(0, &|column| key.referenced.contains(&column));
                // A check that locks the row goes on from the index to the heap.
                (key.columns[0], [index, of_kind(TreeKind::Heap).filter(|_| schema.model.logs_images)])
            });
            let by_parent = match ChildPath::of(table, root) {
                Some(ChildPath::ByParent(columns)) => trees(number).find(|&tree| {
                    plans[tree].1.order.iter().map(|part| part.column).take(columns.len()).eq(columns.iter().copied())
                }),
                _ => None,
            };
            TablePaths { trees: trees(number), by_parent, checks: checks.collect() }
        });
        Self {
            primary: of_kind(TreeKind::Primary).unwrap_or(0),
            public: starting_with(0, &|column| root.columns[column].values == Values::PublicKey),
            owner: schema.trial.owner_index().and_then(|index| of_kind(TreeKind::Secondary(index))),
            tables: tables.collect(),
        }
    }
}
