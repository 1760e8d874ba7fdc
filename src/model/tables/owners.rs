//! The chosen table's rows in the order of its owner's index. A modelled tree holds entries, and cannot give rows back.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{ModelledSchema, RowId, SortKey, StoredRow, TreePlan};
use crate::trial::{Activity, Row};

pub(super) struct RowsByOwner {
    key: SortKey,
    rows: BTreeMap<Vec<u64>, Arc<Row>>,
    /// A descending index has the newest rows first.
    is_descending: bool,
}

impl RowsByOwner {
    /// For the index at this position among the plans.
    pub(super) fn new(schema: &ModelledSchema<'_>, tree: usize) -> Self {
        let plan = TreePlan { row_id: Some(RowId::Assigned), ..schema.plans[tree].1.clone() };
        let is_descending = plan.order.get(1).is_some_and(|part| part.is_descending);
        Self { key: SortKey::new(&schema.tables[0].columns, &plan, false), rows: BTreeMap::new(), is_descending }
    }

    pub(super) fn insert(&mut self, stored: &StoredRow, row: Arc<Row>) {
        self.rows.insert(self.key.entry(stored, stored.number, 0).to_vec(), row);
    }

    pub(super) fn remove(&mut self, stored: &StoredRow) {
        self.rows.remove(self.key.entry(stored, stored.number, 0));
    }

    /// The newest rows of this row's owner.
    pub(super) fn newest(&mut self, stored: &StoredRow) -> Vec<Arc<Row>> {
        let words = self.key.words_of_columns(1);
        let first = self.key.entry(stored, 0, 0)[..words].to_vec();
        let last = [first.clone(), vec![u64::MAX; self.key.word_count() + 1]].concat();
        let (rows, count) = (self.rows.range(first..last).map(|(_, row)| row.clone()), Activity::NEWEST_ROWS as usize);
        if self.is_descending { rows.take(count).collect() } else { rows.rev().take(count).collect() }
    }
}
