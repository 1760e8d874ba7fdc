//! Finds the chosen table and its children, and says which related tables are not counted.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};

use super::limits;
use super::stated::{StatedTable, StatedTables};
use super::syntax::{Catalog, Dialect, Reference, TableDefinition, TableId};
use super::values::singular;
use crate::support::wording::list;

pub(super) struct Family {
    /// The chosen table, then its children in the order in which they are created.
    pub members: Vec<Member>,
    pub dialect: Dialect,
    pub sql: String,
    pub left_out: Vec<String>,
}

pub(super) struct Member {
    pub name: String,
    /// Without the foreign keys that are in `links`.
    pub definition: TableDefinition,
    /// Its foreign keys to the chosen table.
    pub links: Vec<Reference>,
    pub stated: StatedTable,
}

impl Family {
    pub(super) fn find(catalog: &Catalog, table: Option<&str>, stated: &StatedTables) -> anyhow::Result<Self> {
        let root = catalog.choose(table)?;
        let name = |table: TableId| catalog.name(table).name.as_str();
        let mut described = BTreeMap::new();
        for (given, values) in stated {
            let table = catalog.choose(Some(given)).with_context(|| format!("[schema.tables.{given}]"))?;
            let is_new = described.insert(table, values).is_none();
            ensure!(is_new, "the scenario describes {} twice; keep one", name(table));
        }
        let links = catalog.links();
        let is_candidate = |table: &TableId| links.contains(&(*table, root)) || described.contains_key(table);
        let is_excluded = |table: &TableId| described.get(table).is_some_and(|it| it.rows_per_parent == Some(0.0));
        let (excluded, children): (Vec<_>, Vec<_>) =
            catalog.created().filter(|table| *table != root && is_candidate(table)).partition(is_excluded);
        ensure!(
            children.len() < limits::TABLES,
            "{} tables refer to {}, and at most {} can be counted; give the smallest rows_per_parent = 0 in a scenario",
            children.len(),
            name(root),
            limits::TABLES - 1
        );

        let (mut tables, mut members) = (Vec::new(), Vec::new());
        for table in [root].into_iter().chain(children) {
            let read = catalog.check_garbled(name(table), table == root).and_then(|()| catalog.definition(table));
            let mut definition = read.with_context(|| format!("table {}", name(table)))?;
            let is_link =
                |it: &Reference| catalog.find(&it.table, it.statement).map(|it| catalog.whole(it)) == Some(root);
            let links: Vec<Reference>;
            (links, definition.references) = definition.references.into_iter().partition(is_link);
            // The foreign key that made it a candidate may have been dropped since.
            if table == root || !links.is_empty() || described.contains_key(&table) {
                let stated = described.get(&table).copied().cloned().unwrap_or_default();
                members.push(Member { name: name(table).to_owned(), definition, links, stated });
                tables.push(table);
            }
        }
        for (member, &table) in members.iter_mut().zip(&tables) {
            if tables.iter().any(|&other| other != table && name(other).eq_ignore_ascii_case(name(table))) {
                member.name = catalog.name(table).to_string();
            }
        }

        let is_outside = |table: &TableId| !tables.contains(table) && !excluded.contains(table);
        let outside = || catalog.created().filter(|&table| catalog.whole(table) == table).filter(is_outside);
        let column = format!("{}_id", singular(name(root)));
        let is_grandchild = |table: &TableId| tables[1..].iter().any(|&child| links.contains(&(*table, child)));
        let mut left_out = catalog.not_run(&tables);
        let mut note = |found: Vec<TableId>, reason: String| {
            left_out.extend((!found.is_empty()).then(|| format!("{}: {reason}.", list(found.into_iter().map(name)))));
        };
        note(excluded.clone(), "not counted, since the scenario says rows_per_parent = 0".to_owned());
        note(
            outside().filter(|&table| catalog.has_word(table, &column)).collect(),
            format!(
                "not counted, since no foreign key ties {column} to {}. To count such a table, give its rows_per_parent in a scenario",
                name(root)
            ),
        );
        note(
            outside().filter(is_grandchild).collect(),
            format!(
                "not counted, since only tables that refer to {} itself are, and not those that refer to its children",
                name(root)
            ),
        );
        let sql = catalog.excerpt(members.iter().flat_map(|member| member.definition.sources.iter().copied()));
        Ok(Self { members, dialect: catalog.dialect, sql, left_out })
    }
}
