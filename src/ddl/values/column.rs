//! One column on its way to having values: a guess, with what the scenario states laid over it.

use anyhow::{bail, ensure};

use super::defaults::{self, Role, Usage};
use crate::ddl::stated::{Source, StatedColumn};
use crate::ddl::syntax::ColumnDefinition;
use crate::support::units::format_count;
use crate::trial::{Column, ColumnType, Distribution, Values};

pub(super) struct ColumnDraft {
    pub column: Column,
    pub role: Role,
    pub stated: StatedColumn,
    /// Whether the DDL decides where its values come from, as for a key or a foreign key.
    pub is_declared: bool,
    pub is_compared: bool,
    /// The values that the DDL names, by rank. The most common one may have no name.
    pub named: Vec<Option<String>>,
}

impl ColumnDraft {
    pub(super) fn new(definition: &ColumnDefinition, usage: Usage, stated: StatedColumn) -> anyhow::Result<Self> {
        let (column, role) = defaults::guess(definition, usage);
        let mut draft =
            Self { column, role, stated, is_declared: false, is_compared: usage.is_compared, named: vec![] };
        let usual = draft.stated.usual.clone().or_else(|| defaults::usual(definition, role));
        draft.named = vec![usual.map(|value| draft.normalised(&value))];
        draft.take_room(&definition.declared.name)?;
        draft.take_values()?;
        Ok(draft)
    }

    /// Whether idbench may still choose where its values come from.
    pub(super) fn is_free(&self) -> bool {
        let StatedColumn { values, copies, .. } = &self.stated;
        let is_tied = matches!(self.column.values, Values::Key | Values::PublicKey | Values::Parent(_));
        !self.is_declared && !is_tied && values.is_none() && copies.is_none() && !self.states_distribution()
    }

    pub(super) fn states_distribution(&self) -> bool {
        let StatedColumn { distinct, skew, usual, usual_share, .. } = &self.stated;
        distinct.is_some() || skew.is_some() || usual.is_some() || usual_share.is_some()
    }

    /// A flag's values have many spellings.
    pub(super) fn normalised(&self, value: &str) -> String {
        let is_true = ["1", "t", "true", "y", "yes", "on"].contains(&value.to_lowercase().as_str());
        if self.role == Role::Flag { u8::from(is_true).to_string() } else { value.to_owned() }
    }

    fn take_room(&mut self, type_name: &str) -> anyhow::Result<()> {
        let (column, StatedColumn { nulls, width, .. }) = (&mut self.column, &self.stated);
        column.nulls = nulls.unwrap_or(column.nulls);
        ensure!(column.is_nullable || column.nulls == 0.0, "it cannot be null; remove `nulls`");
        let Some(width) = *width else { return Ok(()) };
        match column.data_type {
            ColumnType::Binary { limit: Some(limit), is_padded: true } if width != [limit; 2] => {
                bail!("every {type_name} has {limit} bytes; remove `width`")
            }
            ColumnType::Text { limit: Some(limit), .. } | ColumnType::Binary { limit: Some(limit), .. } => {
                ensure!(width[1] <= limit, "its type is {type_name}; use a `width` of at most {limit}");
            }
            data_type => ensure!(data_type.has_width(), "its type, {type_name}, has a fixed size; remove `width`"),
        }
        column.width = width;
        Ok(())
    }

    fn take_values(&mut self) -> anyhow::Result<()> {
        let StatedColumn { values, ref copies, distinct, skew, ref usual, usual_share, .. } = self.stated;
        let capacity = self.column.capacity();
        let mut drawn = if let Values::Drawn(guess) = self.column.values { guess } else { Distribution::even(100_000) };
        if let Some(distinct) = distinct.filter(|&distinct| distinct > capacity) {
            let remedy = if self.column.data_type.has_width() { ", or raise the least `width`" } else { "" };
            let (distinct, capacity) = (format_count(distinct), format_count(capacity));
            bail!("idbench can give it {capacity} different values, and not {distinct}; lower `distinct`{remedy}");
        }
        drawn.distinct = distinct.unwrap_or(drawn.distinct.min(capacity));
        drawn.common = usual_share.or(drawn.common.filter(|_| skew.is_none()));
        drawn.skew = skew.unwrap_or(drawn.skew);
        let is_drawn = self.states_distribution();
        ensure!(
            copies.is_none() || (values.is_none() && !is_drawn),
            "it `copies` another column, so only its `nulls` can be stated; remove the rest"
        );
        if let Some(source) = values.filter(|&source| source != Source::Drawn) {
            let is_allowed = source == Source::PerParent && skew.is_none() && usual.is_none() && usual_share.is_none();
            ensure!(!is_drawn || is_allowed, "values = \"{source}\" has no distribution; remove it, or use \"drawn\"");
        }
        self.column.values = match values {
            None if !is_drawn && !matches!(self.column.values, Values::Drawn(_)) => self.column.values,
            None | Some(Source::Drawn) => Values::Drawn(drawn),
            Some(Source::Key) => Values::Key,
            Some(Source::PublicId) => Values::PublicKey,
            Some(Source::Random) => Values::Random,
            Some(Source::Counter) => Values::Counter,
            Some(Source::Clock) => Values::Clock,
            Some(Source::Position) => Values::Position,
            Some(Source::PerParent) => Values::PerParent { distinct: drawn.distinct },
        };
        Ok(())
    }
}
