//! A trial's table as the model sees it: a key, a payload, and secondary indexes on random columns.

use anyhow::ensure;

use super::EngineModel;
use crate::id::Key;
use crate::trial::{ColumnType, EngineSettings, Trial, Values};

/// The width of the column under each secondary index.
pub(crate) const COLUMN_BYTES: u64 = 8;

#[derive(Clone)]
pub(crate) struct ModelledTable {
    pub model: &'static EngineModel,
    pub trial: Trial,
}

impl ModelledTable {
    /// Refuses a trial that has more in it than the model follows.
    pub(super) fn new(model: &'static EngineModel, trial: &Trial) -> anyhow::Result<Self> {
        let Trial { schema, design, .. } = trial;
        ensure!(
            design.encoding.is_none() && [Key::INTEGER_BYTES, Key::UUID_BYTES].contains(&design.key_bytes),
            "the model has keys of 64 or 128 bits in the engine's natural type; load any other on a real engine"
        );
        for columns in &schema.indexes {
            let column = schema.column(&columns[0]).filter(|_| columns.len() == 1);
            ensure!(
                column.is_some_and(|it| (it.data_type, it.values) == (ColumnType::BigInt, Values::Random)),
                "the model has indexes on one random 8-byte column; load the index on ({}) on a real engine",
                columns.join(", ")
            );
        }
        Ok(Self { model, trial: trial.clone() })
    }

    pub(crate) fn settings(&self) -> &EngineSettings {
        &self.trial.settings
    }

    pub(crate) fn key_bytes(&self) -> u64 {
        self.trial.design.key_bytes as u64
    }

    /// Every column beside the key counts as payload.
    pub(crate) fn payload_bytes(&self) -> u64 {
        self.trial.schema.row_bytes()
    }

    /// How many secondary indexes there are.
    pub(crate) fn indexes(&self) -> u64 {
        self.trial.schema.index_count()
    }

    pub(crate) fn cache_pages(&self) -> u64 {
        // An insert holds a path and some siblings at once, so no engine works with fewer.
        (self.model.cached_pages)(self.settings().cache_bytes / self.model.page_bytes).max(16)
    }

    /// Rows between the moments at which every changed page is written out.
    pub(super) fn flush_rows(&self) -> u64 {
        (self.model.flush_rows)(self).max(1)
    }
}
