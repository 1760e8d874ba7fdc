//! Says what a table's values are: as a scenario's settings, and in words where they were assumed.

use serde_json::{Value, json};

use super::column::ColumnDraft;
use super::defaults::Role;
use super::draft::TableDraft;
use crate::ddl::stated::{Origin, Setting, Source, StatedColumn, TableSettings};
use crate::support::units::format_count;
use crate::support::wording::{Unit, list};
use crate::trial::{Distribution, RowsPerParent, Values};

/// A setting, with the words that say the same.
type Phrase = (Setting, String);

fn phrase(key: &'static str, value: Value, is_stated: bool, words: String) -> Phrase {
    (Setting { key, value, origin: if is_stated { Origin::Stated } else { Origin::Assumed } }, words)
}

/// The assumed ones, as a clause.
fn assumed(phrases: Vec<Phrase>) -> Option<String> {
    let is_assumed = |(setting, words): &Phrase| setting.origin == Origin::Assumed && !words.is_empty();
    let words: Vec<String> = phrases.into_iter().filter(is_assumed).map(|(_, words)| words).collect();
    (!words.is_empty()).then(|| words.join("; "))
}

impl TableDraft {
    pub(super) fn settings(&self, root: &Self) -> TableSettings {
        let settings = |phrases: Vec<Phrase>| phrases.into_iter().map(|(setting, _)| setting).collect();
        let columns = self.columns.iter().map(|it| (it.column.name.clone(), settings(it.phrases(root)))).collect();
        TableSettings { name: self.name.clone(), own: settings(self.phrases(root)), columns }
    }

    /// Columns with the same assumptions share a sentence. Indexed columns come first, since they matter most.
    pub(super) fn assumptions(&self, root: &Self) -> Vec<String> {
        let is_indexed = |&at: &usize| self.indexes.iter().any(|it| it.index.positions().any(|column| column == at));
        let (indexed, others): (Vec<usize>, Vec<usize>) = (0..self.columns.len()).partition(is_indexed);
        let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
        for draft in indexed.into_iter().chain(others).map(|at| &self.columns[at]) {
            let Some(words) = assumed(draft.phrases(root)) else { continue };
            match groups.iter_mut().find(|(others, _)| *others == words) {
                Some((_, names)) => names.push(&draft.column.name),
                None => groups.push((words, vec![&draft.column.name])),
            }
        }
        let main = self.main_link().filter(|_| self.name != root.name);
        let spare =
            self.foreign_keys.iter().filter(|key| !key.referenced.is_empty() && Some(*key) != main).map(|key| {
                let names = list(key.columns.iter().map(|&at| &self.columns[at].column.name));
                let row = if main.is_some() { "the row's parent" } else { "the row itself" };
                format!(
                    "{}.{names}: where it is set, it holds the key of {row}, which stands for a recent row.",
                    self.name
                )
            });
        let rows = assumed(self.phrases(root)).map(|words| format!("{}: {words}.", self.name));
        let columns = groups.into_iter().map(|(words, names)| format!("{}.{}: {words}.", self.name, list(names)));
        rows.into_iter().chain(self.assumed.iter().cloned()).chain(columns).chain(spare).collect()
    }

    fn phrases(&self, root: &Self) -> Vec<Phrase> {
        if self.name == root.name {
            return Vec::new();
        }
        let (RowsPerParent { mean, share, is_uneven }, stated) = (self.rows, &self.stated);
        let rows = format!(
            "{} row{} for each row of {}",
            Unit::Number.full(mean),
            if (mean - 1.0).abs() < 1e-9 { "" } else { "s" },
            root.name
        );
        let spread = if mean > share { "each parent has about as many as the next".to_owned() } else { String::new() };
        vec![
            phrase("rows_per_parent", json!(mean), stated.rows_per_parent.is_some(), rows),
            phrase("parents_with_rows", json!(share), stated.parents_with_rows.is_some(), String::new()),
            phrase("uneven", json!(is_uneven), stated.uneven.is_some(), spread),
        ]
    }
}

impl ColumnDraft {
    fn phrases(&self, root: &TableDraft) -> Vec<Phrase> {
        let (column, StatedColumn { copies, distinct, nulls, width, .. }) = (&self.column, &self.stated);
        let is_stated = self.stated.values.is_some() || self.states_distribution();
        let source = |source: Source, words: &str| phrase("values", json!(source.name()), is_stated, words.to_owned());
        let count = |count: u64| {
            let words = format!("{} different value{}", format_count(count), if count == 1 { "" } else { "s" });
            phrase("distinct", json!(count), distinct.is_some(), words)
        };
        let mut phrases = match column.values {
            Values::Key => vec![source(Source::Key, "a key that each design makes and types")],
            Values::PublicKey => {
                let alone = if column.ascends_by_default { "ascends" } else { "is random" };
                vec![source(Source::PublicId, &format!("the public ID, which {alone} under a design without one"))]
            }
            Values::Parent(at) => {
                let name = &root.columns[at].column.name;
                vec![phrase("copies", json!(name), copies.is_some(), format!("the same as {}.{name}", root.name))]
            }
            Values::Counter => vec![source(Source::Counter, "higher in each new row")],
            Values::Position => vec![source(Source::Position, "counts up within each parent")],
            Values::PerParent { distinct } => {
                vec![source(Source::PerParent, "never the same twice under a parent"), count(distinct)]
            }
            Values::Clock => vec![source(Source::Clock, "follows the clock")],
            Values::Drawn(drawn) => {
                [vec![source(Source::Drawn, ""), count(drawn.distinct)], self.spread(drawn)].concat()
            }
            Values::Random | Values::HashOfKey | Values::Owner { .. } => {
                vec![source(Source::Random, "all different, in no order")]
            }
        };
        if self.is_declared && phrases[0].0.origin == Origin::Assumed {
            phrases[0].0.origin = Origin::Declared;
        }
        let is_retyped = matches!(column.values, Values::Key | Values::Parent(_));
        if column.data_type.has_width() && !is_retyped {
            let [least, most] = column.width;
            let (value, words) = if least == most {
                (json!(least), format!("{least} bytes"))
            } else {
                (json!([least, most]), format!("{least} to {most} bytes"))
            };
            phrases.push(phrase("width", value, width.is_some(), words));
        }
        if column.is_nullable {
            let share = Unit::Share.short(column.nulls);
            let words = if column.nulls > 0.0 { format!("null in {share} of rows") } else { "never null".to_owned() };
            phrases.push(phrase("nulls", json!(column.nulls), nulls.is_some(), words));
        }
        phrases
    }

    fn spread(&self, Distribution { skew, common, .. }: Distribution) -> Vec<Phrase> {
        let words = match common {
            Some(_) => String::new(),
            None if skew > 0.0 => format!("a few much more common than the rest (skew {skew})"),
            None => "all as common".to_owned(),
        };
        let mut phrases = vec![phrase("skew", json!(skew), self.stated.skew.is_some(), words)];
        if self.is_compared {
            let shown = |name: &String| match self.role {
                Role::Flag => (name == "1").to_string(),
                _ => format!("`{name}`"),
            };
            let rest = self.named[1..].iter().flatten().map(shown).collect::<Vec<_>>().join(", then ");
            let then =
                if rest.is_empty() || self.role == Role::Flag { String::new() } else { format!(", then {rest}") };
            match &self.named[0] {
                Some(name) => {
                    let value = if self.role == Role::Flag { json!(name == "1") } else { json!(name) };
                    let words = format!("{} is the most common{then}", shown(name));
                    phrases.push(phrase("usual", value, self.stated.usual.is_some(), words));
                }
                None => phrases[0].1.extend(["; a value that no index names is the most common", &then]),
            }
        }
        let share = |share: f64| format!("{} of rows have the most common", Unit::Share.short(share));
        phrases.extend(common.map(|it| phrase("usual_share", json!(it), self.stated.usual_share.is_some(), share(it))));
        phrases
    }
}
