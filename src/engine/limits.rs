//! Refuses a trial that an engine could only fail on half-way, or would load as something else.

use anyhow::{bail, ensure};

use super::Engine;
use super::sql::paths::ChildPath;
use super::sql::statements::is_checked;
use crate::support::units::format_count;
use crate::support::wording::list;
use crate::trial::{ColumnType, Index, IndexColumn, KeyEncoding, Table, Trial, Values};

impl Engine {
    /// It starts no server, and makes nothing.
    pub(crate) fn ensure_loadable(self, trial: &Trial) -> anyhow::Result<()> {
        if !self.facts().has_tables {
            let is_bare = matches!(trial.design.encoding, None | Some(KeyEncoding::Integer | KeyEncoding::Binary));
            ensure!(
                trial.schema.is_key_value() && is_bare && trial.design.public.is_none(),
                "{self} is a key-value store, which holds a key and a payload alone; for a schema, indexes, a stored \
                 form or a public column, use one of {}",
                Self::names(&Self::matching(|engine| engine.facts().has_tables))
            );
        }
        let tables = trial.tables(&self.facts().table_rules);
        self.ensure_runs_activity(trial, &tables)?;
        for table in &tables {
            let rows = trial.rows as f64 * table.rows_per_parent.mean;
            let key_type = table.key_column().map(|column| table.columns[column].data_type.stored());
            ensure!(
                key_type != Some(ColumnType::INTEGER) || rows <= f64::from(i32::MAX),
                "`{}` would get {} rows, and a 32-bit key ends at {}; load fewer rows, or leave out `:int`",
                table.name.escape_debug(),
                format_count(rows as u64),
                format_count(i32::MAX as u64)
            );
            for index in table.primary_key.iter().chain(&table.indexes).filter(|index| index.is_unique) {
                ensure_distinct(trial.rows, &tables[0], table, index)?;
            }
        }
        Ok(())
    }

    fn ensure_runs_activity(self, trial: &Trial, tables: &[Table]) -> anyhow::Result<()> {
        let name = |table: &Table| table.name.escape_debug().to_string();
        if trial.activity.updates > 0.0 && !tables[0].columns.iter().any(|column| column.is_updated) {
            ensure!(trial.schema.is_declared, "a table of keys alone has nothing to update; give it a --payload");
            bail!(
                "`{}` has no column that an update could change without breaking a key; leave out the updates",
                name(&tables[0])
            );
        }
        if trial.partition_rows().is_some() {
            ensure!(
                self.facts().has_tables,
                "{self} is a key-value store, which has no partitions to drop; delete the old rows instead, or use one of {}",
                Self::names(&Self::matching(|engine| engine.facts().has_tables))
            );
        } else if trial.expiring_rows().is_some()
            && let Some(loose) = tables[1..].iter().find(|table| ChildPath::of(table, &tables[0]).is_none())
        {
            bail!(
                "a delete could not find its rows in `{}`, which has no key of its own and whose reference to its parent \
                 can be null; give it a primary key, or drop partitions instead",
                name(loose)
            );
        }
        Ok(())
    }

    /// A sentence for each of the schema's foreign keys to the chosen table that a load leaves unchecked.
    pub(crate) fn unchecked_foreign_keys(self, trial: &Trial) -> Vec<String> {
        let tables = trial.tables(&self.facts().table_rules);
        let keys = tables.iter().flat_map(|table| table.foreign_keys.iter().map(move |key| (table, key)));
        let left = keys.filter(|(table, key)| {
            key.is_enforced && !key.referenced.is_empty() && !is_checked(key, table, &tables[0])
        });
        let sentences = left.map(|(table, key)| {
            format!(
                "The foreign key `{}` of `{}` is not checked, since its values are not copies of a unique key of `{}`.",
                key.name.escape_debug(),
                table.name.escape_debug(),
                tables[0].name.escape_debug()
            )
        });
        sentences.collect()
    }
}

/// Fails if a unique index's columns have fewer values between them than it gets rows.
fn ensure_distinct(parents: u64, chosen: &Table, table: &Table, index: &Index) -> anyhow::Result<()> {
    let columns = || index.positions().map(|column| &table.columns[column]);
    // Rows with a null, or outside the filter, may repeat a value. A column that goes round repeats them all.
    let is_sparse = !index.filter.is_empty() || columns().any(|column| column.nulls > 0.0);
    if is_sparse && !columns().any(|column| matches!(column.values, Values::Counter | Values::Random)) {
        return Ok(());
    }
    let distinct: f64 = index.columns.iter().map(|&part| most_values(parents, chosen, table, part)).product();
    let rows = parents as f64 * table.rows_per_parent.mean;
    if distinct >= rows.floor() {
        return Ok(());
    }
    bail!(
        "the unique index `{}` of `{}` would get {} rows, and there are only {} different values of {}; load fewer rows, \
         or in a scenario give a column a wider type or more distinct values",
        index.name.escape_debug(),
        table.name.escape_debug(),
        format_count(rows as u64),
        format_count(distinct as u64),
        list(columns().map(|column| format!("`{}`", column.name.escape_debug())))
    )
}

/// The most different values that a part of an index can have.
fn most_values(parents: u64, chosen: &Table, table: &Table, part: IndexColumn) -> f64 {
    let column = &table.columns[part.column];
    let in_prefix =
        part.prefix_bytes.and_then(|bytes| 1_u64.checked_shl(bytes.saturating_mul(ColumnType::LETTER_BITS)));
    let capacity = column.capacity().min(in_prefix.unwrap_or(u64::MAX));
    match column.values {
        Values::Key | Values::PublicKey | Values::HashOfKey => f64::INFINITY,
        Values::Parent(column) => {
            most_values(parents, chosen, chosen, IndexColumn { column, ..part }).min(parents as f64)
        }
        Values::Position => table.rows_per_parent.most().min(capacity) as f64,
        Values::PerParent { distinct } | Values::Owner { distinct } => distinct.min(capacity) as f64,
        Values::Drawn(distribution) => distribution.distinct.min(capacity) as f64,
        // Random values are a shuffle of a power of two.
        Values::Random => (1_u64 << capacity.ilog2()) as f64,
        Values::Counter | Values::Clock => capacity as f64,
    }
}
