//! A scheme's figures at the table's full size.

use std::sync::{Mutex, PoisonError};

use super::brief::Brief;
use super::evidence::Evidence;
use super::projection::{self, Effort};
use crate::generator::Scheme;
use crate::id::Layout;
use crate::model::{Estimate, Prediction, Quantity, Table};
use crate::results::{Kind, Source};
use crate::trial::fleet::FleetSpec;

/// What is shown, with its title.
pub(super) const SHOWN: [(Quantity, &str); 8] = [
    (Quantity::ReadsPerRow, "Cache misses per insert"),
    (Quantity::PagesTouched, "Pages touched per 1,000 inserts"),
    (Quantity::BytesPerRow, "Bytes written per insert"),
    (Quantity::TotalBytes, "Size of table and indexes"),
    (Quantity::IndexBytes, "Size of the primary index"),
    (Quantity::LeafPages, "Leaf pages"),
    (Quantity::LeafFill, "Leaf fill"),
    (Quantity::OutgrowsCacheAt, "Rows at which inserts start to miss the cache"),
];

#[derive(Clone, Copy, Debug)]
pub(super) struct Figure {
    pub estimate: Result<Estimate, &'static str>,
    pub source: Source,
    pub kind: Kind,
    pub validated: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Costs {
    /// In the order of [`SHOWN`].
    pub figures: [Figure; SHOWN.len()],
    pub notes: Vec<String>,
    /// See [`Prediction::misses_mislead`].
    pub misses_mislead: bool,
}

fn position(quantity: Quantity) -> usize {
    SHOWN.iter().position(|(shown, _)| *shown == quantity).expect("only shown quantities are asked for")
}

pub(super) fn title(quantity: Quantity) -> &'static str {
    SHOWN[position(quantity)].1
}

impl Costs {
    pub(super) fn get(&self, quantity: Quantity) -> &Figure {
        &self.figures[position(quantity)]
    }

    pub(super) fn get_mut(&mut self, quantity: Quantity) -> &mut Figure {
        &mut self.figures[position(quantity)]
    }

    /// As if every estimate were certain.
    pub(super) fn without_bounds(&self) -> Self {
        let certain = |Estimate { value, .. }| Estimate { value, low: value, high: value };
        let figures = self.figures.map(|figure| Figure { estimate: figure.estimate.map(certain), ..figure });
        Self { figures, notes: Vec::new(), ..*self }
    }

    fn of(prediction: &Prediction) -> Self {
        let source = if prediction.is_projected() { Source::Projected } else { Source::Modelled };
        let figures = SHOWN.map(|(quantity, _)| {
            let figure = prediction.figure(quantity);
            Figure { estimate: figure.estimate, source, kind: Kind::Exact, validated: figure.validated }
        });
        Self { figures, notes: prediction.notes.clone(), misses_mislead: prediction.misses_mislead }
    }
}

type Question = (Scheme, Option<Layout>, FleetSpec, u64, Table, Effort);

/// Works out costs, and remembers them, since most changes of input leave some as they were.
pub(super) struct Assessor<'a> {
    evidence: &'a Evidence,
    known: Mutex<Vec<(Question, Costs)>>,
}

impl<'a> Assessor<'a> {
    pub(super) fn new(evidence: &'a Evidence) -> Self {
        Self { evidence, known: Mutex::default() }
    }

    pub(super) fn costs(&self, scheme: Scheme, brief: &Brief, effort: Effort) -> anyhow::Result<Costs> {
        let layout = scheme.uses_layout().then(|| brief.layout.clone());
        let question = (scheme, layout, brief.fleet, brief.decision.rows, brief.table(), effort);
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, costs)) = known().iter().find(|(asked, _)| *asked == question) {
            return Ok(costs.clone());
        }
        let mut costs = Costs::of(&projection::predict(&brief.workload(scheme), &brief.table(), effort)?);
        self.evidence.correct(scheme, brief, &mut costs);
        known().push((question, costs.clone()));
        Ok(costs)
    }
}
