//! A trial's activity in sentences, which say what was assumed.

use std::time::Duration;

use super::{Activity, ReadKind, Retention, Trial};
use crate::support::period::in_words;
use crate::support::units::format_count;
use crate::support::wording::{Unit, list};

impl Trial {
    /// The names of the columns that an update changes.
    pub(crate) fn updated_columns(&self) -> Vec<String> {
        let mut root = self.schema.root().clone();
        root.choose_updated_columns();
        root.columns.into_iter().filter(|column| column.is_updated).map(|column| column.name).collect()
    }

    /// The name of the index along which an owner's newest rows are read.
    pub(crate) fn owner_index_name(&self) -> Option<&str> {
        self.owner_index().map(|number| self.schema.root().indexes[number].name.as_str())
    }

    /// A line each for the updates, the reads and the retention, where there are any.
    pub(crate) fn describe_activity(&self) -> Vec<String> {
        [self.describe_updates(), self.describe_reads(), self.describe_retention()].into_iter().flatten().collect()
    }

    fn describe_updates(&self) -> Option<String> {
        let Activity { updates, update_age, .. } = self.activity;
        let is_stated = self.schema.root().columns.iter().any(|column| column.is_updated);
        (updates > 0.0).then(|| {
            let (how_often, columns) = (how_often(updates, update_age), list(self.updated_columns()));
            format!("Updates: {how_often}. Each changes {columns}{}.", assumed(!is_stated))
        })
    }

    fn describe_reads(&self) -> Option<String> {
        let Activity { reads, read_age, old_reads, read_mix, owner_index, .. } = self.activity;
        let kind = |(kind, rate): (ReadKind, f64)| {
            let index = self.owner_index_name().filter(|_| kind == ReadKind::Newest).map(|name| {
                format!(" (the last {} in {name}{})", Activity::NEWEST_ROWS, owner_index.map_or(", assumed", |_| ""))
            });
            format!("{} {}{}", Unit::Share.short(rate / reads), kind.title(), index.unwrap_or_default())
        };
        (reads > 0.0).then(|| {
            let old = if old_reads > 0.0 {
                format!(", but {} ask for any row, however old", Unit::Share.short(old_reads))
            } else {
                String::new()
            };
            let kinds = list(self.read_rates().into_iter().filter(|(_, rate)| *rate > 0.0).map(kind));
            let is_usual = read_mix.map(f64::to_bits) == Activity::NONE.read_mix.map(f64::to_bits);
            format!("Reads: {}{old}. The mix{} is {kinds}.", how_often(reads, read_age), assumed(is_usual))
        })
    }

    fn describe_retention(&self) -> Option<String> {
        let how = match self.activity.retention {
            Retention::Delete => "are deleted",
            Retention::DropPartitions => "go with their partition",
        };
        Some(format!(
            "Retention: rows are kept for {}, and then {how}, a tenth at a time. Of {} inserted, {} {} left.",
            in_words(self.activity.retain?),
            format_count(self.rows),
            format_count(self.live_rows(self.rows)),
            if self.rows == 1 { "is" } else { "are" }
        ))
    }
}

fn how_often(count: f64, age: Duration) -> String {
    let usual = if age == Activity::DEFAULT_AGE { " (the default)" } else { "" };
    format!("{} for each row, at a mean age of {}{usual}", Unit::Number.full(count), in_words(age))
}

fn assumed(is_assumed: bool) -> &'static str {
    if is_assumed { " (assumed)" } else { "" }
}
