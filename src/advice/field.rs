//! Costs the designs that compete, more closely where they tie.

use anyhow::Context;

use super::costs::CostCache;
use super::rank::{self, Candidate};
use super::{AdviceRequest, screen};
use crate::generator::Scheme;
use crate::model::Prediction;
use crate::support::{parallel, progress};
use crate::trial::fleet::FleetError;
use crate::trial::{DesignName, Estimate, Observation};

/// Every option that the fleet can run, with its costs.
pub(super) struct Field {
    pub eligible: Vec<Candidate>,
    /// Those that fail a requirement or a limit.
    pub out: Vec<Candidate>,
}

impl Field {
    pub(super) fn cost(request: &AdviceRequest, cache: &CostCache) -> anyhow::Result<Self> {
        let costed = parallel::map_shown("schemes", &request.options(), |&design| {
            match candidate(design, request, cache) {
                // A fleet that breaks a limit of the layout cannot be modelled, and the screening reports that limit.
                Err(error) if error.is::<FleetError>() && screen::breaks_a_limit(design, request) => Ok(None),
                outcome => outcome.map(Some).with_context(|| format!("cannot model {design}")),
            }
        })?;
        let (mut eligible, out): (Vec<Candidate>, Vec<Candidate>) =
            costed.into_iter().flatten().partition(|it| screen::unmet(it.design, request).is_empty());
        set_shared_traffic(&mut eligible, request, cache)?;
        refine_ties(&mut eligible, request, cache, true)?;
        Ok(Self { eligible, out })
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Candidate> + Clone {
        self.eligible.iter().chain(&self.out)
    }

    pub(super) fn find(&self, design: DesignName) -> Option<&Candidate> {
        self.all().find(|candidate| candidate.design == design)
    }

    /// The eligible designs, best first.
    pub(super) fn order(&self, request: &AdviceRequest) -> Vec<DesignName> {
        rank::order(&self.eligible.iter().collect::<Vec<_>>(), request)
    }
}

pub(super) fn candidate(design: DesignName, request: &AdviceRequest, cache: &CostCache) -> anyhow::Result<Candidate> {
    Ok(Candidate { design, costs: cache.get(design, request, request.sample_size())?, shared: None })
}

/// The best of those among `designs` that meet the requirements and limits.
pub(super) fn winner(
    designs: impl IntoIterator<Item = DesignName>,
    request: &AdviceRequest,
    cache: &CostCache,
) -> anyhow::Result<Option<DesignName>> {
    let eligible: Vec<DesignName> = designs.into_iter().filter(|&it| screen::unmet(it, request).is_empty()).collect();
    if eligible.len() < 2 {
        return Ok(eligible.first().copied());
    }
    let candidates = eligible.into_iter().map(|design| candidate(design, request, cache));
    let mut candidates: Vec<Candidate> = candidates.collect::<anyhow::Result<_>>()?;
    set_shared_traffic(&mut candidates, request, cache)?;
    refine_ties(&mut candidates, request, cache, false)?;
    Ok(rank::contest(&candidates.iter().collect::<Vec<_>>(), request).map(|outcome| outcome.winner))
}

/// Where designs differ in more than one tree, the cheapest one's traffic need not be traffic that they all have: a
/// random key and a random public column miss in different trees. What they share is what an ordered key would cost.
fn set_shared_traffic(candidates: &mut [Candidate], request: &AdviceRequest, cache: &CostCache) -> anyhow::Result<()> {
    let designs = || candidates.iter().map(|candidate| candidate.design);
    let differ_in_one_tree = !request.trial.schema.is_declared && designs().all(|design| design.public.is_none());
    if differ_in_one_tree || !request.engine.is_modelled() || designs().filter(|it| it.scatters()).count() < 2 {
        return Ok(());
    }
    let ordered = designs().find(|design| !design.scatters()).unwrap_or(Scheme::AUTO_INCREMENT.into());
    let shared = cache.get(ordered, request, request.sample_size())?.observations.total;
    for candidate in candidates {
        candidate.shared = Some(shared.clone());
    }
    Ok(())
}

/// Where only the projection's bounds keep the leaders tied, costs them again from a larger sample.
///
/// With `every_tie`, that is also done for a tie which would not change the winner.
fn refine_ties(
    candidates: &mut [Candidate],
    request: &AdviceRequest,
    cache: &CostCache,
    every_tie: bool,
) -> anyhow::Result<()> {
    // A larger sample does little for a schema's bounds, and would model every tree again.
    if request.trial.schema.is_declared {
        return Ok(());
    }
    let leaders = |candidates: &[Candidate]| -> Vec<DesignName> {
        let candidates: Vec<&Candidate> = candidates.iter().collect();
        rank::contest(&candidates, request).map(|it| [vec![it.winner], it.tied()].concat()).unwrap_or_default()
    };
    let certain = candidates.iter().map(|it| Candidate { costs: without_bounds(&it.costs), ..it.clone() });
    let (bounded, certain) = (leaders(candidates), leaders(&certain.collect::<Vec<_>>()));
    if bounded == certain || (!every_tie && bounded.first() == certain.first()) {
        return Ok(());
    }
    let close = candidates.iter_mut().filter(|it| bounded.contains(&it.design) || certain.contains(&it.design));
    let close: Vec<&mut Candidate> = close.collect();
    // Without `every_tie` this is one step of work that has its own bar.
    let bar = every_tie.then(|| progress::slow_bar("ties", close.len()));
    for candidate in close {
        candidate.costs = cache.get(candidate.design, request, request.larger_sample_size())?;
        bar.as_ref().inspect(|bar| bar.inc(1));
    }
    Ok(())
}

fn without_bounds(costs: &Prediction) -> Prediction {
    let mut certain = costs.clone();
    let exact = |figure: &Observation| Observation { estimate: figure.value().map(Estimate::exactly), ..*figure };
    certain.observations.total = costs.observations.total.iter().map(|(metric, it)| (metric, exact(it))).collect();
    certain
}
