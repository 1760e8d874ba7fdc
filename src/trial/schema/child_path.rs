//! The columns by which a statement finds a row's children.

use super::{Index, Table, Test, Values};

/// How the rows that one parent has in a child table are found, without reading the whole table for each parent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ChildPath {
    /// Through an index that starts with these columns, which copy the parent's.
    ByParent(Vec<usize>),
    /// One at a time, by these columns of their own unique key.
    ByOwnKey(Vec<usize>),
    /// They are not. Once their parents have gone, one pass deletes the rows in which these columns name no parent.
    AsOrphans(Vec<usize>),
}

impl ChildPath {
    pub(crate) fn of(table: &Table, chosen: &Table) -> Option<Self> {
        let is_link = |column: usize| {
            let is_lasting = |source: usize| chosen.columns[source].nulls == 0.0 && !chosen.columns[source].is_updated;
            table.columns[column].nulls == 0.0 && table.copied(column).is_some_and(is_lasting)
        };
        let links: Vec<usize> = (0..table.columns.len()).filter(|&column| is_link(column)).collect();
        let by_own_key = || {
            let mut keys = unique_keys(table).filter(|key| key.positions().all(|it| table.columns[it].nulls == 0.0));
            let has_no_null = |it: usize| table.copied(it).is_none_or(|source| chosen.columns[source].nulls == 0.0);
            keys.find(|key| key.positions().all(has_no_null)).map(|key| Self::ByOwnKey(key.positions().collect()))
        };
        let as_orphans = || covers_a_unique_key(table, chosen, &links).then(|| Self::AsOrphans(links.clone()));
        Self::indexed(table, chosen, &links).or_else(by_own_key).or_else(as_orphans)
    }

    /// Through an index whose first columns are among `links`, if they are enough to name one parent.
    pub(crate) fn indexed(table: &Table, chosen: &Table, links: &[usize]) -> Option<Self> {
        table.primary_key.iter().chain(&table.indexes).find_map(|index| {
            let leading: Vec<usize> = index.positions().take_while(|column| links.contains(column)).collect();
            let holds_all = index.filter.iter().all(|it| it.test == Test::NotNull && leading.contains(&it.column));
            let has_key = leading.iter().any(|&column| table.copied(column) == chosen.key_column());
            (holds_all && (has_key || covers_a_unique_key(table, chosen, &leading))).then_some(Self::ByParent(leading))
        })
    }
}

impl Table {
    /// The chosen table's column that this one copies.
    pub(crate) fn copied(&self, column: usize) -> Option<usize> {
        if let Values::Parent(source) = self.columns[column].values { Some(source) } else { None }
    }
}

fn unique_keys(table: &Table) -> impl Iterator<Item = &Index> {
    table.primary_key.iter().chain(&table.indexes).filter(|index| index.is_unique && index.filter.is_empty())
}

fn covers_a_unique_key(table: &Table, chosen: &Table, columns: &[usize]) -> bool {
    let is_copied = |source| columns.iter().any(|&column| table.copied(column) == Some(source));
    unique_keys(chosen).any(|key| key.positions().all(is_copied))
}
