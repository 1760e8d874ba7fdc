//! Sees to it that the values never break a primary key or a unique index, and decides the rows per parent, which can.

use anyhow::{bail, ensure};

use super::column::ColumnDraft;
use super::defaults::{self, Role};
use super::draft::{IndexDraft, TableDraft};
use crate::ddl::limits::ROWS_PER_PARENT;
use crate::ddl::stated::StatedTable;
use crate::support::units::format_count;
use crate::support::wording::list;
use crate::trial::{Column, ColumnType, Index, IndexColumn, RowsPerParent, Schema, Table, Values};

/// A column with this many values is most unlikely to run out in a load.
const AMPLE: u64 = 1 << 28;

/// How many rows get different values in a column.
fn different_rows(column: &Column) -> u64 {
    match column.values {
        Values::Key => u64::MAX,
        Values::Counter => column.capacity(),
        // Under a design without a public scheme, a public ID is random.
        Values::Random | Values::PublicKey => 1 << column.capacity().ilog2(),
        _ => 0,
    }
}

/// How many rows of one parent get different values in a column.
fn different_siblings(column: &Column) -> u64 {
    match column.values {
        Values::Position => column.capacity(),
        Values::PerParent { distinct } => distinct,
        _ => 1,
    }
}

/// The columns of an index that can tell rows apart. A short prefix of a value cannot.
fn telling<'a>(index: &'a Index, table: &'a Table) -> impl Iterator<Item = &'a Column> + Clone {
    let is_whole = |part: &&IndexColumn| {
        let column = &table.columns[part.column];
        let is_key = matches!(column.values, Values::Key | Values::PublicKey | Values::Parent(_));
        part.prefix_bytes.is_none_or(|bytes| !is_key && bytes >= column.code_letters())
    };
    index.columns.iter().filter(is_whole).map(|part| &table.columns[part.column])
}

/// How many parents differ in the columns that a child's index copies from them.
fn different_parents(index: &Index, table: &Table, parent: Option<&Table>) -> u64 {
    let of_copy = |column: &Column| match (column.values, parent) {
        (Values::Parent(source), Some(parent)) => different_rows(&parent.columns[source]),
        _ => 0,
    };
    telling(index, table).map(of_copy).max().unwrap_or(0)
}

/// How many rows of the chosen table can be loaded before an index could get one entry twice.
fn unique_until(index: &Index, table: &Table, parent: Option<&Table>) -> u64 {
    let own = |column: &Column| match (column.values, parent) {
        (Values::Parent(source), None) => different_rows(&table.columns[source]),
        _ => (different_rows(column) as f64 / table.rows_per_parent.mean).ceil() as u64,
    };
    let siblings_differ = telling(index, table).any(|it| different_siblings(it) >= table.rows_per_parent.most());
    let by_parent = if siblings_differ { different_parents(index, table, parent) } else { 0 };
    telling(index, table).map(own).max().unwrap_or(0).max(by_parent)
}

/// Refuses a load of so many rows that a unique column would run out of values.
pub(crate) fn check_rows(schema: &Schema, rows: u64) -> anyhow::Result<()> {
    for (number, table) in schema.tables.iter().enumerate() {
        for index in table.primary_key.iter().chain(&table.indexes).filter(|index| index.is_unique) {
            let most = unique_until(index, table, (number > 0).then(|| schema.root()));
            ensure!(
                rows <= most,
                "the unique index {} of {} runs out of values after about {} rows; load fewer, or widen {}",
                index.name,
                table.name,
                format_count(most),
                list(index.positions().map(|at| &table.columns[at].name))
            );
        }
    }
    Ok(())
}

impl TableDraft {
    pub(super) fn is_identifying(&self, column: usize) -> bool {
        let is_alone = |it: &IndexDraft| it.index.is_unique && it.index.positions().eq([column]);
        self.values(column) == Values::Key || self.indexes.iter().any(is_alone)
    }

    pub(super) fn make_unique(&mut self, parent: Option<&Self>) -> anyhow::Result<()> {
        let parent = parent.map(Self::table);
        let parent = parent.as_ref();
        for IndexDraft { index, .. } in self.indexes.iter_mut().filter(|draft| draft.is_primary) {
            if index.columns.iter_mut().filter_map(|part| part.prefix_bytes.take()).count() > 0 {
                self.assumed.push(format!("The primary key of {} holds whole values, and not prefixes.", self.name));
            }
        }
        if parent.is_some() {
            self.choose_rows(parent)?;
        }
        // A column that is made unique by itself serves every later index, so the narrowest go first.
        let table = self.table();
        let mut order: Vec<usize> = (0..self.indexes.len()).filter(|&at| self.indexes[at].index.is_unique).collect();
        order.sort_by_key(|&at| {
            let IndexDraft { index, terms, .. } = &self.indexes[at];
            (!terms.is_empty(), different_parents(index, &table, parent) > 0, index.columns.len())
        });
        for at in order {
            let until = |draft: &Self| unique_until(&draft.indexes[at].index, &draft.table(), parent);
            if until(self) < AMPLE {
                self.vary_a_column(at, parent);
            }
            if until(self) > 0 {
                continue;
            }
            let IndexDraft { index, terms, .. } = &mut self.indexes[at];
            let names = list(index.positions().map(|column| &self.columns[column].column.name));
            if terms.is_empty() && index.columns.iter().all(|part| part.prefix_bytes.is_none()) {
                let others = if different_parents(index, &table, parent) > 0 {
                    ", \"position\" or \"per-parent\" with enough values, or allow at most one row a parent"
                } else {
                    ""
                };
                bail!(
                    "the index {} is unique, but the stated values of {names} would repeat; give a column values = \
                     \"random\" or \"counter\"{others}",
                    index.name
                );
            }
            index.is_unique = false;
            self.assumed.push(format!(
                "The index {} of {} is costed as not unique, since the values of {names} may repeat in it.",
                index.name, self.name
            ));
        }
        Ok(())
    }

    fn choose_rows(&mut self, parent: Option<&Table>) -> anyhow::Result<()> {
        let (table, StatedTable { rows_per_parent, parents_with_rows, uneven, .. }) = (self.table(), &self.stated);
        let siblings = |at: usize| match &self.columns[at] {
            draft if draft.is_free() => draft.most_values(),
            draft => different_rows(&draft.column).max(different_siblings(&draft.column)),
        };
        let is_per_parent = |it: &&IndexDraft| {
            it.index.is_unique && it.terms.is_empty() && different_parents(&it.index, &table, parent) > 0
        };
        let most =
            self.indexes.iter().filter(is_per_parent).filter_map(|it| it.index.positions().map(siblings).max()).min();
        let is_optional_id = |&at: &usize| table.columns[at].is_nullable && self.columns[at].role != Role::Tenant;
        let is_optional = self.main_link().is_some_and(|key| key.columns.iter().any(is_optional_id));
        let usual = defaults::rows_per_parent(&self.name, is_optional).min(most.unwrap_or(u64::MAX) as f64);
        let mean = rows_per_parent.unwrap_or(parents_with_rows.map_or(usual, |share| share * usual.max(1.0)));
        let share = parents_with_rows.unwrap_or(mean.min(1.0));
        ensure!(share > 0.0, "no parent has rows; to leave the table out, say rows_per_parent = 0");
        ensure!(share <= mean, "`parents_with_rows` is above `rows_per_parent`, but each has at least one; lower it");
        ensure!(
            mean / share <= ROWS_PER_PARENT,
            "the parents that have rows would have more than 10,000 each; raise `parents_with_rows`"
        );
        self.rows = RowsPerParent { mean, share, is_uneven: uneven.unwrap_or(false) };
        Ok(())
    }

    /// Changes the column of a unique index that is the least likely to repeat in real life, so that it never does.
    fn vary_a_column(&mut self, at: usize, parent: Option<&Table>) {
        let IndexDraft { index, terms, .. } = &self.indexes[at];
        let (is_per_parent, most) = (different_parents(index, &self.table(), parent) > 0, self.rows.most());
        let fitness = |draft: &ColumnDraft| match draft.role {
            _ if draft.is_compared => 0,
            Role::Flag | Role::Category => 1,
            Role::Tenant => 2,
            Role::Reference => 3,
            Role::Time => 4,
            Role::Other => 5,
            Role::Identifier | Role::Serial => 6,
        };
        // A partial index is unique among few rows, which says little about a column that has its own distribution.
        let least_fitness = if terms.is_empty() { 0 } else { 4 };
        let candidates = index.positions().filter(|&at| {
            let draft = &self.columns[at];
            draft.is_free()
                && different_rows(&draft.column) == 0
                && fitness(draft) >= least_fitness
                && (!is_per_parent || draft.most_values() >= most)
        });
        let rank =
            |&at: &usize| (is_per_parent || self.columns[at].column.capacity() >= AMPLE, fitness(&self.columns[at]));
        let Some(chosen) = candidates.max_by_key(rank) else { return };
        let draft = &mut self.columns[chosen];
        let is_number = matches!(draft.column.data_type, ColumnType::Integer { .. })
            && !matches!(draft.role, Role::Tenant | Role::Reference | Role::Identifier);
        let distinct = if let Values::Drawn(drawn) = draft.column.values { drawn.distinct } else { 1000 };
        draft.column.values = match draft.role {
            _ if is_per_parent && is_number => Values::Position,
            Role::Time if !is_per_parent || draft.column.capacity() >= AMPLE => Values::Counter,
            _ if is_per_parent => Values::PerParent { distinct: distinct.min(draft.most_values()).max(most) },
            _ if is_number => Values::Counter,
            _ => Values::Random,
        };
    }
}

impl ColumnDraft {
    /// How many different values its type and its labels allow.
    fn most_values(&self) -> u64 {
        match (self.role, self.column.values) {
            (Role::Flag, _) => 2,
            (_, Values::Drawn(drawn)) if self.column.data_type == ColumnType::Enum => drawn.distinct,
            _ => self.column.capacity(),
        }
    }
}
