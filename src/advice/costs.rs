//! A scheme's figures at the table's full size.

use std::sync::{Mutex, PoisonError};

use super::AdviceRequest;
use super::evidence::Evidence;
use crate::engine::Engine;
use crate::generator::Scheme;
use crate::model::{self, Prediction, SampleSize};
use crate::trial::{Metric, Trial};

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

pub(super) fn title(metric: Metric) -> &'static str {
    SHOWN.iter().find(|(shown, _)| *shown == metric).map_or(metric.name(), |(_, title)| title)
}

/// An engine without a model has no costs but those of a load like the request's.
#[derive(Debug, thiserror::Error)]
#[error("{0} has no model, so its advice needs --results from a run with the same writers, rate and payload")]
pub(super) struct NoEvidence(pub Engine);

type Question = (Engine, Trial, SampleSize);

/// Works out costs, and remembers them, since most changes of input leave some as they were.
pub(super) struct CostCache<'a> {
    evidence: &'a Evidence,
    known: Mutex<Vec<(Question, Prediction)>>,
}

impl<'a> CostCache<'a> {
    pub(super) fn new(evidence: &'a Evidence) -> Self {
        Self { evidence, known: Mutex::default() }
    }

    pub(super) fn get(&self, scheme: Scheme, request: &AdviceRequest, size: SampleSize) -> anyhow::Result<Prediction> {
        let question = (request.engine, request.trial_for(scheme), size);
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, costs)) = known().iter().find(|(asked, _)| *asked == question) {
            return Ok(costs.clone());
        }
        let mut costs = match request.engine.facts().model {
            Some(model) => model::predict(model, &question.1, size, |_| ())?,
            None => self.evidence.in_proportion(scheme, request).ok_or(NoEvidence(request.engine))?,
        };
        self.evidence.correct(scheme, request, &mut costs.observations.total);
        known().push((question, costs.clone()));
        Ok(costs)
    }
}
