//! Answers for one workload at its full size: projection, layout search and ranking.
//!
//! [`advise`] screens the schemes against a [`Brief`], costs them with the model and any saved results, ranks them,
//! and ranks them again with each input changed.

mod brief;
mod changes;
mod costs;
mod evidence;
pub(crate) mod layouts;
mod nature;
pub(crate) mod projection;
mod rank;
mod reasons;
mod screen;

use anyhow::Context;
pub(crate) use brief::Brief;
use costs::{Assessor, Costs};
use evidence::Evidence;
use nature::Nature;
use rank::Entrant;
use reasons::Outcome;

use crate::generator::Scheme;
use crate::model::{Engine, Quantity};
use crate::results::advice::{Advice, Choice, Cost};
use crate::results::{Better, Measurement, Metric, Place, Results};
use crate::support::parallel;
use crate::trial::fleet::{FleetError, FleetSpec};

/// The advice, and its costs again as measurements. Loads in `measured` take precedence over the model.
pub(crate) fn advise(brief: &Brief, measured: Option<&Results>) -> anyhow::Result<(Advice, Vec<Measurement>)> {
    let evidence = Evidence::new(brief, measured)?;
    let assessor = Assessor::new(&evidence);
    let costed = parallel::map(&brief.schemes, |&scheme| match assessor.costs(scheme, brief, brief.effort()) {
        Ok(costs) => Ok(Some(Entrant { scheme, costs })),
        // The screen has the reason in its own words.
        Err(error) if error.is::<FleetError>() && screen::breaks_a_limit(scheme, brief) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot model {scheme}")),
    })?;
    let (mut eligible, out): (Vec<Entrant>, Vec<Entrant>) =
        costed.into_iter().flatten().partition(|it| screen::unmet(it.scheme, brief).is_empty());
    rank::look_closer(&mut eligible, brief, &assessor, true)?;
    let costed: Vec<&Entrant> = eligible.iter().chain(&out).collect();
    let eligible = &costed[..eligible.len()];
    let outcome = rank::contest(eligible, brief).map(|(winner, losses)| Outcome { entrants: eligible, winner, losses });
    let order = rank::order(eligible, brief);
    let ranked = rank::criteria(if eligible.is_empty() { &costed } else { eligible }, brief);

    let (mut options, mut measurements, mut notes) = (Vec::new(), Vec::new(), evidence.notes.clone());
    for &scheme in order.iter().chain(brief.schemes.iter().filter(|scheme| !order.contains(scheme))) {
        let rank = order.iter().position(|&placed| placed == scheme).map(|index| index as u32 + 1);
        let mut option = describe(scheme, brief, rank, outcome.as_ref());
        if let Some(Entrant { costs, .. }) = costed.iter().find(|entrant| entrant.scheme == scheme) {
            let place = Place::new("advice").at("engine", brief.decision.engine).at("scheme", scheme);
            let (own, measured): (_, Vec<_>) = figures(&place, costs, &ranked).unzip();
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

    let conflict = screen::conflict(brief);
    let (headline, because) = match &outcome {
        Some(outcome) => {
            (outcome.headline(), [vec![outcome.because()], outcome.doubts(&ranked, brief)].concat().join(" "))
        }
        None => reasons::no_scheme(&conflict, brief),
    };
    let winner = outcome.as_ref().map(|outcome| outcome.winner);
    let advice = Advice {
        recommended: winner.map(|scheme| scheme.name().to_owned()),
        headline,
        because,
        too_close_to_call: outcome.iter().flat_map(Outcome::tied).map(|scheme| scheme.name().to_owned()).collect(),
        conflict: conflict.into_iter().map(str::to_owned).collect(),
        date: layouts::day(brief.today_unix_ms),
        engine: brief.decision.engine.name().to_owned(),
        conditions: brief.conditions(),
        drivers: brief.drivers(),
        rule: rank::rule(eligible, brief),
        options,
        changes: changes::try_all(brief, winner, &assessor)?,
        notes,
    };
    Ok((advice, measurements))
}

pub(crate) fn is_server(engine: Engine) -> bool {
    matches!(engine.name(), "postgres" | "mysql")
}

/// A warning where the default delay, which is none, can change the answer.
pub(crate) fn doubt_about_delay(engine: Engine, fleet: &FleetSpec) -> Option<&'static str> {
    (engine.name() == "mysql" && fleet.delay.is_zero() && fleet.writers > 1).then_some(
        "The delay is zero. In InnoDB, a few milliseconds from making a key to committing it can raise or lower \
         ordered keys' leaves by a quarter. Give yours with --delay.",
    )
}

/// All but its costs.
fn describe(scheme: Scheme, brief: &Brief, rank: Option<u32>, outcome: Option<&Outcome>) -> Choice {
    let (nature, unmet) = (Nature::of(scheme), screen::unmet(scheme, brief));
    Choice {
        scheme: scheme.name().to_owned(),
        title: scheme.title().to_owned(),
        rank,
        unmet: unmet.iter().map(|unmet| unmet.name.to_owned()).collect(),
        reason: rank.and(outcome).map_or_else(|| reasons::ruled_out(&unmet), |outcome| outcome.reason(scheme)),
        costs: Vec::new(),
        lifetime: nature.lifetime(brief),
        collisions: nature.collisions(brief),
        reveals: nature::reveals(scheme, brief),
        to_operate: nature.to_operate().1.to_owned(),
        cautions: nature::cautions(scheme, brief),
    }
}

fn figures(place: &Place, costs: &Costs, ranked: &[Quantity]) -> impl Iterator<Item = (Cost, Measurement)> {
    costs::SHOWN.into_iter().zip(costs.figures).map(move |((quantity, title), figure)| {
        let higher = matches!(quantity, Quantity::LeafFill | Quantity::OutgrowsCacheAt);
        let better = if higher { Better::Higher } else { Better::Lower };
        let metric =
            Metric { name: quantity.name(), unit: quantity.unit(), better, kind: figure.kind, source: figure.source };
        let measurement = place.figure(metric, figure.estimate.map(|estimate| estimate.value));
        let cost = Cost {
            id: measurement.id.clone(),
            metric: measurement.metric.clone(),
            title: title.to_owned(),
            unit: measurement.unit.clone(),
            value: measurement.value,
            bounds: figure.estimate.ok().filter(|it| it.low < it.high).map(|it| [it.low, it.high]),
            source: figure.source,
            validated: figure.validated,
            ranked: ranked.contains(&quantity),
            reason: measurement.reason.clone(),
        };
        (cost, measurement)
    })
}
