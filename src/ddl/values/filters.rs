//! Turns the conditions of partial indexes into tests of the ranks of values.

use super::column::ColumnDraft;
use super::draft::TableDraft;
use crate::ddl::syntax::TermTest;
use crate::trial::{Condition, Test, Values};

impl TableDraft {
    /// Uniqueness is settled before this, and over all rows, so a term that is dropped cannot break it.
    pub(super) fn translate_filters(&mut self) {
        for (term, column) in self.indexes.iter().flat_map(|draft| &draft.terms) {
            if let (TermTest::Among { values, is_negated, .. }, Some(column)) = (&term.test, column) {
                self.columns[*column].name_values(values, *is_negated);
            }
        }
        for (draft, definition) in self.columns.iter_mut().zip(&self.definition.columns) {
            draft.fit_names(!definition.declared.labels.is_empty());
        }
        for draft in &mut self.indexes {
            for (term, column) in &draft.terms {
                match column.and_then(|column| Some((column, self.columns[column].tests(&term.test)?))) {
                    Some((column, tests)) => {
                        draft.index.filter.extend(tests.into_iter().map(|test| Condition { column, test }));
                    }
                    None => self.assumed.push(format!(
                        "Every row passes `{}` in the index {} of {}. idbench cannot tell which do.",
                        term.text, draft.index.name, self.name
                    )),
                }
            }
        }
    }
}

impl ColumnDraft {
    /// Gives values the next ranks. An index usually picks rare values or leaves out the most common one.
    fn name_values(&mut self, values: &[String], is_negated: bool) {
        for value in values {
            let value = Some(self.normalised(value));
            if self.named.contains(&value) {
            } else if is_negated && self.named[0].is_none() {
                self.named[0] = value;
            } else {
                self.named.push(value);
            }
        }
    }

    /// Makes room for the named values among the distinct ones. `is_closed` says that the DDL lists them all.
    fn fit_names(&mut self, is_closed: bool) {
        let capacity = self.column.capacity();
        let Values::Drawn(drawn) = &mut self.column.values else { return };
        if self.stated.distinct.is_none() && !is_closed {
            drawn.distinct = drawn.distinct.max(self.named.len() as u64).min(capacity);
        }
        if self.named.len() as u64 > drawn.distinct && self.named[0].is_none() {
            self.named.remove(0);
        }
    }

    /// `None` where idbench cannot tell which rows pass.
    fn tests(&self, test: &TermTest) -> Option<Vec<Test>> {
        let (values, is_negated, drawn) = match (test, self.column.values) {
            (TermTest::Null { is_negated }, _) => {
                return Some(vec![if *is_negated { Test::NotNull } else { Test::Null }]);
            }
            (TermTest::Among { passes_null: true, .. }, _) if self.column.nulls > 0.0 => return None,
            (TermTest::Among { values, is_negated, .. }, Values::Drawn(drawn)) => (values, *is_negated, drawn),
            _ => return None,
        };
        let values: Vec<Option<String>> = values.iter().map(|value| Some(self.normalised(value))).collect();
        let is_listed: Vec<bool> = self.named.iter().map(|name| values.contains(name)).collect();
        let (first, last) = (is_listed.iter().position(|&it| it)?, is_listed.iter().rposition(|&it| it)?);
        if last as u64 >= drawn.distinct {
            return None;
        }
        // A list of values is their whole range, less the gaps in it.
        let excluded = (first..=last).filter(|&rank| is_listed[rank] == is_negated).map(|rank| rank as u64);
        let range = (!is_negated).then_some(Test::Among(first as u64..last as u64 + 1));
        Some(range.into_iter().chain(excluded.map(|rank| Test::NotAmong(rank..rank + 1))).collect())
    }
}
