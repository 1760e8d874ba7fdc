//! Recommends a key for one table at its full size, and searches Snowflake layouts.
//!
//! [`advise`] screens the schemes against an [`AdviceRequest`], costs them with the model and any saved results, ranks
//! them, and ranks them again with each input changed.

mod changes;
mod costs;
mod evidence;
pub(crate) mod layouts;
mod properties;
mod rank;
mod reasons;
mod request;
mod screen;

use anyhow::Context;
use costs::CostCache;
use evidence::Evidence;
use rank::{Candidate, Outcome};
pub(crate) use request::{AdviceRequest, Need};

use crate::generator::Scheme;
use crate::model::Prediction;
use crate::results::advice::{Advice, Choice, Cost};
use crate::results::{Experiment, Measurement, MeasurementPath, Results};
use crate::support::parallel;
use crate::trial::fleet::FleetError;
use crate::trial::{Metric, Validation};

/// The advice, and its costs again as measurements. Loads in `saved` take precedence over the model.
pub(crate) fn advise(request: &AdviceRequest, saved: Option<&Results>) -> anyhow::Result<(Advice, Vec<Measurement>)> {
    let evidence = Evidence::new(request, saved)?;
    let cache = CostCache::new(&evidence);
    let costed = parallel::map_shown("schemes", &request.schemes, |&scheme| {
        match cache.get(scheme, request, request.sample_size()) {
            Ok(costs) => Ok(Some(Candidate { scheme, costs })),
            // A fleet that breaks a limit of the layout cannot be modelled, and the screening reports that limit.
            Err(error) if error.is::<FleetError>() && screen::breaks_a_limit(scheme, request) => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot model {scheme}")),
        }
    })?;
    let (mut eligible, out): (Vec<Candidate>, Vec<Candidate>) =
        costed.into_iter().flatten().partition(|it| screen::unmet(it.scheme, request).is_empty());
    rank::refine_ties(&mut eligible, request, &cache, true)?;
    let costed: Vec<&Candidate> = eligible.iter().chain(&out).collect();
    let eligible = &costed[..eligible.len()];
    let outcome = rank::contest(eligible, request);
    let order = rank::order(eligible, request);
    let ranked = rank::criteria(if eligible.is_empty() { &costed } else { eligible }, request);

    let (mut options, mut measurements, mut notes) = (Vec::new(), Vec::new(), evidence.notes.clone());
    for &scheme in order.iter().chain(request.schemes.iter().filter(|scheme| !order.contains(scheme))) {
        let rank = order.iter().position(|&placed| placed == scheme).map(|index| index as u32 + 1);
        let mut option = describe(scheme, request, rank, outcome.as_ref());
        if let Some(Candidate { costs, .. }) = costed.iter().find(|candidate| candidate.scheme == scheme) {
            let path = MeasurementPath::new(Experiment::Advice).at(request.engine).at(scheme);
            let (own, measured): (_, Vec<_>) = figures(&path, costs, &ranked).unzip();
            option.costs = own;
            measurements.extend(measured);
            for note in &costs.notes {
                let shared = costed.iter().all(|other| other.costs.notes.contains(note));
                let note = if shared { note.clone() } else { format!("{}: {note}", scheme.title()) };
                notes.extend((!notes.contains(&note)).then_some(note));
            }
        }
        options.push(option);
    }

    let conflict = screen::conflict(request);
    let (headline, because) = match &outcome {
        Some(outcome) => (outcome.headline(), outcome.grounds(&ranked, request)),
        None => reasons::no_scheme(&conflict, request),
    };
    let winner = outcome.as_ref().map(|outcome| outcome.winner);
    let advice = Advice {
        recommended: winner.map(|scheme| scheme.name().to_owned()),
        headline,
        because,
        too_close_to_call: outcome.iter().flat_map(Outcome::tied).map(|scheme| scheme.name().to_owned()).collect(),
        conflict: conflict.into_iter().map(str::to_owned).collect(),
        date: layouts::day(request.today_unix_ms),
        engine: request.engine.name().to_owned(),
        conditions: request.conditions(),
        drivers: request.drivers(),
        rule: rank::rule(eligible, request),
        options,
        changes: changes::try_all(request, winner, &cache)?,
        notes,
    };
    Ok((advice, measurements))
}

/// Everything about an option but its costs.
fn describe(scheme: Scheme, request: &AdviceRequest, rank: Option<u32>, outcome: Option<&Outcome>) -> Choice {
    let unmet = screen::unmet(scheme, request);
    Choice {
        scheme: scheme.name().to_owned(),
        title: scheme.title().to_owned(),
        rank,
        unmet: unmet.iter().map(|unmet| unmet.name.to_owned()).collect(),
        reason: rank.and(outcome).map_or_else(|| reasons::ruled_out(&unmet), |outcome| outcome.reason(scheme)),
        costs: Vec::new(),
        lifetime: properties::lifetime(scheme, request),
        collisions: properties::collisions(scheme, request),
        reveals: properties::reveals(scheme, request),
        to_operate: properties::to_operate(scheme).to_owned(),
        cautions: properties::cautions(scheme, request),
    }
}

fn figures(path: &MeasurementPath, costs: &Prediction, ranked: &[Metric]) -> impl Iterator<Item = (Cost, Measurement)> {
    let checkpoints = costs.value(costs::CHECKPOINTS.0).map(|_| costs::CHECKPOINTS);
    costs::SHOWN.into_iter().chain(checkpoints).map(move |(metric, title)| {
        let figure = costs.figure(metric);
        let measurement = path.observed(metric, figure);
        let cost = Cost {
            id: measurement.id.clone(),
            metric: measurement.metric.clone(),
            title: title.to_owned(),
            unit: measurement.unit.clone(),
            value: measurement.value,
            bounds: figure.known().filter(|it| it.low < it.high).map(|it| [it.low, it.high]),
            source: figure.source,
            validated: figure.is_validated(),
            validated_when_smaller: figure.validation == Validation::WhenSmaller,
            ranked: ranked.contains(&metric),
            reason: measurement.reason.clone(),
        };
        (cost, measurement)
    })
}
