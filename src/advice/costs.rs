//! A design's figures at the table's full size.

use std::sync::{Mutex, PoisonError};

use super::AdviceRequest;
use super::evidence::Evidence;
use super::rank::Candidate;
use super::verify::Corrections;
use crate::engine::Engine;
use crate::model::{self, EngineModel, Prediction, SampleSize};
use crate::support::units::format_count;
use crate::support::wording::Unit;
use crate::trial::{DesignName, Metric, Observation, Source, Trial, Validation};

/// A share of the bytes written that is far within the model's own error.
const NEGLIGIBLE_SHARE: f64 = 0.01;

/// What is shown, with its title.
pub(super) const SHOWN: [(Metric, &str); 8] = [
    (Metric::FinalReadsPerRow, "Cache misses per insert"),
    (Metric::FinalPagesTouched, "Pages touched per 1,000 inserts"),
    (Metric::FinalBytesPerRow, "Bytes written per insert"),
    (Metric::TotalBytes, "Size of table and indexes"),
    (Metric::IndexBytes, "Size of the primary index"),
    (Metric::LeafPages, "Leaf pages"),
    (Metric::LeafFill, "Leaf fill"),
    (Metric::OutgrowsCacheAt, "Rows at which inserts start to miss the cache"),
];

/// Shown too, in an engine that has checkpoints.
pub(super) const CHECKPOINTS: (Metric, &str) = (Metric::CheckpointRows, "Rows between checkpoints");

pub(super) fn title(metric: Metric) -> &'static str {
    SHOWN.iter().chain([&CHECKPOINTS]).find(|(shown, _)| *shown == metric).map_or(metric.name(), |(_, title)| title)
}

/// An engine without a model has no costs but those of a load like the request's.
#[derive(Debug, thiserror::Error)]
#[error("{0} has no model, so its advice needs --results from a run with the same writers, rate and payload")]
pub(super) struct NoEvidence(pub Engine);

/// Its last part is the log between checkpoints, where that can shorten the trial's interval.
type Question = (Engine, Trial, SampleSize, Option<u64>);

/// Works out costs, and remembers them, since most changes of input leave some as they were.
pub(super) struct CostCache<'a> {
    evidence: &'a Evidence,
    corrections: Option<Corrections>,
    /// Without the corrections, which are known only once some costs are.
    known: Mutex<Vec<(Question, Prediction)>>,
}

impl<'a> CostCache<'a> {
    pub(super) fn new(evidence: &'a Evidence) -> Self {
        Self { evidence, corrections: None, known: Mutex::default() }
    }

    pub(super) fn correct_by(&mut self, corrections: Corrections) {
        self.corrections = Some(corrections);
    }

    pub(super) fn get(
        &self,
        design: DesignName,
        request: &AdviceRequest,
        size: SampleSize,
    ) -> anyhow::Result<Prediction> {
        let mut costs = self.uncorrected(design, request, size)?;
        if let Some(corrections) = &self.corrections {
            corrections.apply(design, request, &mut costs, true);
        }
        Ok(costs)
    }

    /// Today's table just after its indexes are rebuilt. `None` outside the SQL engines that have a model.
    pub(super) fn rebuilt(&self, today: &Candidate, request: &AdviceRequest) -> anyhow::Result<Option<Prediction>> {
        let facts = request.engine.facts();
        let Some(model) = facts.model.filter(|_| facts.has_tables) else { return Ok(None) };
        let mut trial = request.trial_for(today.design);
        if let Some(rows) = today.costs.value(Metric::CheckpointRows) {
            trial.settings.checkpoint_rows = (rows as u64).min(trial.rows / 2).max(1);
        }
        let mut costs = model::predict_rebuilt(model, &trial, request.sample_size(), |_| ())?;
        if let Some(corrections) = &self.corrections {
            corrections.apply(today.design, request, &mut costs, false);
        }
        Ok(Some(costs))
    }

    fn uncorrected(&self, design: DesignName, request: &AdviceRequest, size: SampleSize) -> anyhow::Result<Prediction> {
        let question = (request.engine, request.trial_for(design), size, request.log_between_checkpoints());
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, costs)) = known().iter().find(|(asked, _)| *asked == question) {
            return Ok(costs.clone());
        }
        let mut costs = match request.engine.facts().model {
            Some(model) => predict(model, question.1.clone(), request, size)?,
            None => self.evidence.in_proportion(design, request).ok_or(NoEvidence(request.engine))?,
        };
        self.evidence.correct(design, request, &mut costs.observations.total);
        known().push((question, costs.clone()));
        Ok(costs)
    }
}

/// Predicts the trial with the checkpoints that its own keys would bring about.
fn predict(
    model: &'static EngineModel,
    mut trial: Trial,
    request: &AdviceRequest,
    size: SampleSize,
) -> anyhow::Result<Prediction> {
    let timer_rows = trial.settings.checkpoint_rows;
    if let Some(log_bytes) = request.log_between_checkpoints() {
        trial.settings.checkpoint_rows =
            model::checkpoint_rows(model, &trial, log_bytes, request.search_sample_size())?;
    }
    let rows = trial.settings.checkpoint_rows;
    // The cost of a row needs a whole interval after the first checkpoint. A shorter one will do if it changes nothing.
    let is_shortened = request.log_between_checkpoints().is_some() && rows > trial.rows / 2;
    if is_shortened {
        trial.settings.checkpoint_rows = (trial.rows / 2).max(1);
    }
    let mut costs = model::predict(model, &trial, size, |_| ())?;
    // After a checkpoint, a changed page is logged whole and written once more.
    let checkpoint_bytes = costs.value(Metric::FinalImagesPerRow).map(|pages| 2.0 * pages * model.page_bytes as f64);
    if is_shortened && checkpoint_bytes > costs.value(Metric::FinalBytesPerRow).map(|bytes| NEGLIGIBLE_SHARE * bytes) {
        let withheld = Observation { estimate: Err(model::TOO_SHORT), ..*costs.figure(Metric::FinalBytesPerRow) };
        costs.observations.total.set(Metric::FinalBytesPerRow, withheld);
    }
    let mut interval = Observation { source: Source::Calculated, ..Observation::measured(Ok(rows as f64)) };
    if rows < timer_rows {
        (interval.source, interval.validation) = (costs.source(), Validation::None);
        costs.notes.push(format!(
            "The WAL forces a checkpoint every {} rows, which is every {} seconds. A larger max_wal_size makes them rarer.",
            format_count(rows),
            Unit::Number.short(rows as f64 / trial.fleet.rate as f64)
        ));
    }
    if request.engine.facts().has_checkpoints {
        costs.observations.total.set(Metric::CheckpointRows, interval);
    }
    Ok(costs)
}
