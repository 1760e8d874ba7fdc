//! Searches 64-bit layouts for the one with the fewest leaves.

mod space;

use std::time::Duration;

pub(crate) use space::{Constraints, YEAR_MS, day, disorder, usual_machines};

use super::projection::{self, Effort, Workload};
use crate::generator::Scheme;
use crate::id::{Layout, date};
use crate::model::{Estimate, Quantity, Table};
use crate::support::parallel;
use crate::support::units::format_duration;
use crate::trial::fleet::{FleetError, FleetSpec};

/// The model's error in a count of leaves.
const LEAF_ERROR: f64 = 0.01;

pub(crate) struct Search {
    pub table: Table,
    pub fleet: FleetSpec,
    pub rows: u64,
    pub constraints: Constraints,
    pub effort: Effort,
}

#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub layout: Layout,
    /// None is without limit.
    pub disorder: Option<Duration>,
    pub leaves: Estimate,
    pub fill: f64,
    pub projected: bool,
    /// Whether the model's leaves have been held to the real engine, on tables like this one.
    pub validated: bool,
    pub notes: Vec<String>,
    /// The constraint that it breaks.
    pub broken: Option<&'static str>,
}

pub(crate) struct Found {
    /// Or why no layout meets the constraints.
    pub best: Result<Candidate, String>,
    /// None where the fleet cannot run on it.
    pub default: Option<Candidate>,
    /// By rising disorder: each has clearly fewer leaves than those before. The best and the default are always on it.
    pub front: Vec<Candidate>,
    pub tried: usize,
}

pub(crate) fn snowflake() -> Scheme {
    Scheme::ALL.iter().copied().find(|scheme| scheme.uses_layout()).expect("Snowflake is a built-in scheme")
}

/// As `--epoch` takes it: a date where that is exact.
pub(crate) fn epoch_text(layout: &Layout) -> String {
    let epoch = layout.epoch_unix_ms();
    if epoch % 86_400_000 == 0 { day(epoch) } else { date::rfc3339(epoch).unwrap_or_else(|| epoch.to_string()) }
}

pub(crate) fn flags(layout: &Layout) -> String {
    format!("--layout {layout} --tick {} --epoch {}", format_duration(layout.tick()), epoch_text(layout))
}

/// A disorder, in words.
pub(crate) fn span(disorder: Option<Duration>) -> String {
    match disorder {
        None => "no limit".to_owned(),
        Some(span) if span >= Duration::from_secs(1) => format!("{}s", span.as_nanos() as f64 / 1e9),
        Some(span) => format_duration(span),
    }
}

impl Search {
    pub(crate) fn run(&self) -> anyhow::Result<Found> {
        let default = Layout::default().with_epoch_unix_ms(self.constraints.epoch_unix_ms)?;
        let others = self.constraints.candidates(&self.fleet).into_iter().filter(|layout| *layout != default);
        let layouts: Vec<Layout> = [default.clone()].into_iter().chain(others).collect();
        let tried = parallel::map(&layouts, |layout| match self.model(layout) {
            Err(error) if *layout == default && self.constraints.broken_by(layout, &self.fleet).is_some() => {
                if error.is::<FleetError>() {
                    Ok(None)
                } else {
                    Err(error)
                }
            }
            outcome => outcome.map(Some),
        })?;
        let mut tried: Vec<Candidate> = tried.into_iter().flatten().collect();
        // The sort is stable, so at equal disorder the default comes first.
        tried.sort_by_key(|candidate| candidate.disorder.unwrap_or(Duration::MAX));
        let default = tried.iter().find(|candidate| candidate.layout == default).cloned();
        let best = choose(&tried, default.as_ref()).cloned().ok_or_else(|| self.constraints.conflict(&self.fleet));

        let kept = |candidate: &Candidate| best.iter().chain(&default).any(|it| it.layout == candidate.layout);
        let (mut front, mut fewest) = (Vec::new(), f64::INFINITY);
        for candidate in &tried {
            if kept(candidate) || candidate.leaves.value * (1.0 + 2.0 * LEAF_ERROR) < fewest {
                front.push(candidate.clone());
                if candidate.broken.is_none() {
                    fewest = fewest.min(candidate.leaves.value);
                }
            }
        }
        Ok(Found { best, default, front, tried: tried.len() })
    }

    fn model(&self, layout: &Layout) -> anyhow::Result<Candidate> {
        let workload = Workload { scheme: snowflake(), layout, fleet: self.fleet, rows: self.rows };
        let prediction = projection::predict(&workload, &self.table, self.effort)?;
        let estimate = |quantity| prediction.figure(quantity).estimate.map_err(anyhow::Error::msg);
        Ok(Candidate {
            layout: layout.clone(),
            disorder: disorder(layout, &self.fleet),
            leaves: estimate(Quantity::LeafPages)?,
            fill: estimate(Quantity::LeafFill)?.value,
            projected: prediction.is_projected(),
            validated: prediction.figure(Quantity::LeafPages).validated,
            notes: prediction.notes.clone(),
            broken: self.constraints.broken_by(layout, &self.fleet),
        })
    }
}

/// The default unless another is clearly better. Of those level with the fewest leaves, it takes the finest tick, which
/// keeps a generator's waits short, and then the least disorder.
fn choose<'a>(by_disorder: &'a [Candidate], default: Option<&'a Candidate>) -> Option<&'a Candidate> {
    let allowed = by_disorder.iter().filter(|candidate| candidate.broken.is_none());
    let default = default.filter(|default| default.broken.is_none());
    let beats_default = |candidate: &&Candidate| {
        default.is_none_or(|it| candidate.leaves.high * (1.0 + LEAF_ERROR) < it.leaves.low * (1.0 - LEAF_ERROR))
    };
    let fewest = allowed.clone().filter(beats_default).map(|it| it.leaves.value).fold(f64::INFINITY, f64::min);
    let level = allowed.filter(|it| beats_default(it) && it.leaves.value <= fewest * (1.0 + 2.0 * LEAF_ERROR));
    level.min_by_key(|it| it.layout.tick()).or(default)
}
