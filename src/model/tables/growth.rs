//! A table's costs at other sizes, and with other caches, than its trial's.

use super::ModelledSchema;
use super::projection::{Moment, ProjectedTree, Projection, sample_trees};
use crate::model::{EngineModel, SampleSize, checkpoints};
use crate::trial::Trial;

/// The trial's trees, sampled once at its own size. Each question after that is only arithmetic.
pub(crate) struct Growth<'a> {
    schema: ModelledSchema<'a>,
    trees: Vec<ProjectedTree>,
    log_between_checkpoints: Option<u64>,
}

/// What one more row costs, with its children and its share of the updates, the reads and the expiry.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowCosts {
    pub page_reads: f64,
    pub page_writes: f64,
    /// Pages and log together.
    pub bytes_written: f64,
    pub log_bytes: f64,
}

impl<'a> Growth<'a> {
    /// With `log_between_checkpoints`, the trial's interval is the timer's, and that much log brings a checkpoint sooner.
    pub(crate) fn new(
        model: &'static EngineModel,
        trial: &'a Trial,
        size: SampleSize,
        log_between_checkpoints: Option<u64>,
    ) -> anyhow::Result<Self> {
        let schema = ModelledSchema::new(model, trial)?;
        Ok(Self { trees: sample_trees(&schema, size)?, schema, log_between_checkpoints })
    }

    fn projection(&self) -> Projection<'_> {
        Projection { schema: &self.schema, trees: &self.trees, bound: 0.0 }
    }

    fn moment(&self, rows: f64, cache_bytes: u64) -> Moment {
        Moment { cache_pages: self.schema.model.cache_pages(cache_bytes) as f64, ..self.projection().moment(rows) }
    }

    /// The size of every tree and heap once `rows` have been inserted. Each row takes the room that it does in the trial.
    pub(crate) fn total_bytes(&self, rows: f64) -> f64 {
        let (trial, allocated) = (self.schema.trial, self.schema.rules.allocated_pages);
        let pages =
            self.schema.plans.iter().zip(&self.trees).map(|((_, plan), it)| allocated(plan.kind, &it.profile.size));
        let share = rows.min(trial.kept_rows()) / (trial.rows as f64).min(trial.kept_rows());
        pages.sum::<f64>() * share * self.schema.model.page_bytes as f64
    }

    pub(crate) fn costs(&self, rows: f64, cache_bytes: u64) -> anyhow::Result<RowCosts> {
        let (rules, moment) = (self.schema.rules, self.moment(rows, cache_bytes));
        let work = |checkpoint_rows| self.projection().rates(Moment { checkpoint_rows, ..moment }).0;
        let work = work(match self.log_between_checkpoints {
            Some(limit) => {
                checkpoints::solve(moment.checkpoint_rows, limit as f64, |it| Ok((rules.log_bytes)(&work(it))))?
            }
            None => moment.checkpoint_rows,
        });
        Ok(RowCosts {
            page_reads: work.traffic.reads,
            page_writes: self.schema.page_writes(&work),
            bytes_written: (rules.bytes_written)(&work),
            log_bytes: (rules.log_bytes)(&work),
        })
    }

    /// The least cache in which under one operation in a hundred misses. That leaves out what no cache short of the
    /// whole table would spare: reads of old rows, their expiry, and vacuum.
    pub(crate) fn hot_bytes(&self, rows: f64) -> f64 {
        self.projection().hot_pages(rows) * self.schema.model.page_bytes as f64
    }

    /// The rows inserted when [`Self::hot_bytes`] pass `cache_bytes`, if that is within `most_rows`.
    pub(crate) fn outgrows_at(&self, cache_bytes: u64, most_rows: f64) -> Option<f64> {
        self.projection().outgrown_at(self.moment(most_rows, cache_bytes))
    }
}
