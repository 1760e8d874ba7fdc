//! One table on its way from a definition to a [`Table`].

use anyhow::{Context, bail, ensure};

use super::column::ColumnDraft;
use super::defaults::Usage;
use crate::ddl::family::Member;
use crate::ddl::limits::INDEX_ENTRY_BYTES;
use crate::ddl::stated::{StatedColumn, StatedTable};
use crate::ddl::syntax::{IndexDefinition, Reference, TableDefinition, Term, TermTest};
use crate::support::units::format_count;
use crate::support::wording::list;
use crate::trial::{ColumnType, ForeignKey, Index, IndexColumn, RowsPerParent, Table, Values};

pub(super) struct TableDraft {
    pub name: String,
    /// Its columns are in the same order as `columns`.
    pub definition: TableDefinition,
    pub links: Vec<Reference>,
    pub stated: StatedTable,
    pub columns: Vec<ColumnDraft>,
    pub indexes: Vec<IndexDraft>,
    pub foreign_keys: Vec<ForeignKey>,
    pub rows: RowsPerParent,
    /// Assumptions beside those about single values.
    pub assumed: Vec<String>,
    pub left_out: Vec<String>,
}

pub(super) struct IndexDraft {
    pub index: Index,
    pub is_primary: bool,
    /// Its condition, with the column of each term that has one.
    pub terms: Vec<(Term, Option<usize>)>,
}

impl TableDraft {
    pub(super) fn new(Member { name, mut definition, links, stated }: Member) -> anyhow::Result<Self> {
        let (mut assumed, mut left_out) = (Vec::new(), Vec::new());
        settle_storage(&name, &mut definition, &links, &mut assumed, &mut left_out);
        let mut indexes = Vec::new();
        for index in &definition.indexes {
            match &index.obstacle {
                Some(reason) => left_out.push(format!("The index {} of {name}: {reason}.", index.name)),
                None => indexes.push(IndexDraft::new(index, &definition)?),
            }
        }
        let mut foreign_keys = Vec::new();
        for Reference { name, line, columns, .. } in &definition.references {
            let columns = definition.find_all(columns, *line)?;
            foreign_keys.push(ForeignKey { name: name.clone(), columns, referenced: Vec::new(), is_enforced: true });
        }
        let (columns, rows) = (Vec::new(), RowsPerParent::ONE);
        let mut draft =
            Self { name, definition, links, stated, columns, indexes, foreign_keys, rows, assumed, left_out };
        draft.add_columns()?;
        Ok(draft)
    }

    fn add_columns(&mut self) -> anyhow::Result<()> {
        let mut stated: Vec<Option<StatedColumn>> = vec![None; self.definition.columns.len()];
        for (name, values) in &self.stated.columns {
            let is_new = stated[self.position(name)?].replace(values.clone()).is_none();
            ensure!(is_new, "the scenario describes the column `{name}` twice; keep one");
        }
        let in_key: Vec<usize> = self.primary_key().into_iter().flat_map(Index::positions).collect();
        let columns = &mut self.definition.columns;
        let nullable_means_optional =
            columns.iter().enumerate().any(|(at, it)| !it.is_nullable && !in_key.contains(&at));
        for &at in &in_key {
            columns[at].is_nullable = false;
        }
        for (at, (definition, stated)) in columns.iter().zip(stated).enumerate() {
            let mut terms = self.indexes.iter().flat_map(|index| &index.terms);
            let mut linked = self.links.iter().flat_map(|link| &link.columns);
            let usage = Usage {
                is_foreign_key: self.foreign_keys.iter().any(|key| key.columns.contains(&at))
                    || linked.any(|name| name.eq_ignore_ascii_case(&definition.name)),
                is_compared: terms.any(|(term, it)| *it == Some(at) && matches!(term.test, TermTest::Among { .. })),
                nullable_means_optional,
            };
            let draft = ColumnDraft::new(definition, usage, stated.unwrap_or_default());
            self.columns.push(draft.with_context(|| format!("column {}", definition.name))?);
        }
        Ok(())
    }

    /// The column that a scenario means by `name`.
    pub(super) fn position(&self, name: &str) -> anyhow::Result<usize> {
        self.definition.position(name).with_context(|| {
            let names = list(self.definition.columns.iter().map(|column| &column.name));
            format!("the scenario names a column `{name}` that {} does not store; its columns are {names}", self.name)
        })
    }

    pub(super) fn primary_key(&self) -> Option<&Index> {
        self.indexes.iter().find(|draft| draft.is_primary).map(|draft| &draft.index)
    }

    pub(super) fn values(&self, column: usize) -> Values {
        self.columns[column].column.values
    }

    pub(super) fn with_values(&self, values: Values) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| self.values(column) == values).collect()
    }

    /// Refuses values that no engine would take.
    pub(super) fn check(&self, parent: Option<&Self>) -> anyhow::Result<()> {
        for ColumnDraft { column, .. } in &self.columns {
            match (column.values, parent) {
                (Values::Position | Values::PerParent { .. }, None) => {
                    bail!("column {}: only a child's rows have a parent; state other `values`", column.name)
                }
                (Values::PublicKey, Some(_)) => {
                    bail!("column {}: only the chosen table has a public ID; use values = \"random\"", column.name)
                }
                (Values::Parent(source), _) => {
                    let source = &parent.unwrap_or(self).columns[source].column;
                    ensure!(
                        column.is_nullable || source.nulls == 0.0,
                        "column {}: it cannot be null, and it copies {}, which can; give that one nulls = 0",
                        column.name,
                        source.name
                    );
                }
                _ => {}
            }
        }
        for IndexDraft { index, .. } in &self.indexes {
            let most = |at: usize| self.columns[at].column.bytes().max(self.columns[at].column.width[1].into());
            let sorted =
                index.columns.iter().map(|it| most(it.column).min(it.prefix_bytes.map_or(u64::MAX, u64::from)));
            let bytes: u64 = sorted.chain(index.included.iter().map(|&at| most(at))).sum();
            ensure!(
                bytes <= INDEX_ENTRY_BYTES,
                "an entry of the index {} could take {} bytes, and the limit is {}; give its columns a smaller `width`",
                index.name,
                format_count(bytes),
                format_count(INDEX_ENTRY_BYTES)
            );
        }
        Ok(())
    }

    pub(super) fn table(&self) -> Table {
        Table {
            name: self.name.clone(),
            columns: self.columns.iter().map(|draft| draft.column.clone()).collect(),
            primary_key: self.primary_key().cloned(),
            indexes: self.indexes.iter().filter(|draft| !draft.is_primary).map(|draft| draft.index.clone()).collect(),
            foreign_keys: self.foreign_keys.clone(),
            rows_per_parent: self.rows,
            fill_factor: self.definition.fill_factor,
        }
    }
}

/// Decides which columns are stored and in which character set, and notes what is stored in a way that is not costed.
fn settle_storage(
    name: &str,
    definition: &mut TableDefinition,
    links: &[Reference],
    assumed: &mut Vec<String>,
    left_out: &mut Vec<String>,
) {
    let TableDefinition { columns, indexes, references, .. } = definition;
    columns.retain_mut(|column| {
        if let ColumnType::Text { is_single_byte, .. } = &mut column.declared.data_type {
            *is_single_byte = column.is_single_byte.unwrap_or(definition.is_single_byte);
        }
        let mut in_keys = references.iter().chain(links).flat_map(|key| &key.columns);
        let is_stored = !column.is_virtual
            || indexes.iter().any(|index| index.uses(&column.name))
            || in_keys.any(|it| it.eq_ignore_ascii_case(&column.name));
        if column.is_virtual && is_stored {
            assumed.push(format!("{name}.{} is virtual and indexed. It is costed as if it were stored.", column.name));
        } else if column.is_virtual {
            left_out.push(format!("The column {name}.{}: it is virtual, and takes no room.", column.name));
        } else if !column.declared.is_known {
            left_out.push(format!(
                "The type of {name}.{}, {}: idbench does not know it, and costs the column as plain bytes of its width.",
                column.name, column.declared.name
            ));
        }
        is_stored
    });
    for index in indexes.iter().filter(|index| index.keeps_duplicates) {
        left_out.push(format!("deduplicate_items=off on {}: it is costed as an ordinary index.", index.name));
    }
    for option in &definition.uncosted {
        left_out.push(format!("{option} on {name}: it is costed as an ordinary table."));
    }
    if definition.is_partitioned {
        assumed.push(format!("{name} is partitioned. It is costed as one table, with one tree for each index."));
    }
    if let Some(partition) = &definition.sample_partition {
        assumed.push(format!("Every partition of {name} has the indexes and foreign keys that {partition} has."));
    }
}

impl IndexDraft {
    fn new(declared: &IndexDefinition, table: &TableDefinition) -> anyhow::Result<Self> {
        let IndexDefinition { line, is_primary, is_unique, fill_factor, .. } = *declared;
        let mut index = Index { name: declared.name.clone(), is_unique, fill_factor, ..Index::default() };
        // An index holds a column once, however often it is named.
        for part in &declared.parts {
            let column = table.find(&part.column, line)?;
            if index.positions().all(|other| other != column) {
                index.columns.push(IndexColumn {
                    column,
                    is_descending: part.is_descending,
                    prefix_bytes: part.prefix,
                });
            }
        }
        for column in table.find_all(&declared.included, line)? {
            if index.positions().chain(index.included.iter().copied()).all(|other| other != column) {
                index.included.push(column);
            }
        }
        let mut terms = Vec::new();
        for term in &declared.filter {
            let is_understood = term.test != TermTest::NotUnderstood;
            terms.push((term.clone(), is_understood.then(|| table.find(&term.column, line)).transpose()?));
        }
        Ok(Self { index, is_primary, terms })
    }
}
