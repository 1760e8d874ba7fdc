//! The ranking rule. [`rule`] is the same in words, and goes into every record.

use super::AdviceRequest;
use super::costs::{self, CostCache};
use crate::generator::{KeyOrder, Scheme};
use crate::model::Prediction;
use crate::trial::{Estimate, Kind, Metric, Observation, Source, Validation};

/// The model's error, as a share either way. Each engine's facts have the error in its validated figures, and an
/// unvalidated size adds this.
const UNVALIDATED_SIZE_ERROR: f64 = 0.01;
const UNVALIDATED_TRAFFIC_ERROR: f64 = 0.8;
/// For a measured count that differs from run to run.
const RUN_TO_RUN_ERROR: f64 = 0.2;
/// A difference of one page in a hundred inserts counts for nothing, however large as a ratio.
const NEGLIGIBLE_PAGES_PER_ROW: f64 = 0.01;
/// Nor does this much more written each second, or a size that is larger by this share of the cache.
const NEGLIGIBLE_BYTES_PER_SECOND: f64 = 100e3;
const NEGLIGIBLE_CACHE_SHARE: f64 = 0.01;

pub(super) struct Candidate {
    pub scheme: Scheme,
    pub costs: Prediction,
}

/// Why a candidate did not win.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Loss {
    /// It is clearly dearer in this than that scheme.
    Dearer(Metric, Scheme),
    MoreToOperate,
    Unordered,
    Larger,
}

/// The winner among some candidates, and why each of the others lost.
pub(super) struct Outcome<'a> {
    pub candidates: &'a [&'a Candidate],
    pub winner: Scheme,
    pub losses: Vec<(Scheme, Loss)>,
}

impl Outcome<'_> {
    /// The losers that are not clearly dearer than any other candidate.
    pub(super) fn tied(&self) -> Vec<Scheme> {
        self.losses.iter().filter(|(_, loss)| !matches!(loss, Loss::Dearer(..))).map(|&(scheme, _)| scheme).collect()
    }
}

/// The costs to compare, in order: those that every candidate has.
pub(super) fn criteria(candidates: &[&Candidate], request: &AdviceRequest) -> Vec<Metric> {
    let known = |metric: &Metric| candidates.iter().all(|candidate| candidate.costs.figure(*metric).estimate.is_ok());
    // Without a model of the cache, pages touched stand in for misses once the bare rows cannot fit in it.
    let spills = request.trial.rows as f64 * (8 + request.trial.schema.payload_bytes()) as f64
        > request.trial.settings.cache_bytes as f64;
    // They also stand in where the model knows that its misses are far from the real engine's.
    let misses_hold = !candidates.iter().any(|it| it.costs.misses_mislead);
    let misses = [misses_hold.then_some(Metric::FinalReadsPerRow), spills.then_some(Metric::FinalPagesTouched)];
    let misses = misses.into_iter().flatten().find(known);
    let size = [Metric::TotalBytes, Metric::LeafPages].into_iter().find(known);
    [misses, Some(Metric::FinalBytesPerRow).filter(known), size].into_iter().flatten().collect()
}

pub(super) fn negligible(metric: Metric, request: &AdviceRequest) -> f64 {
    let bytes = NEGLIGIBLE_CACHE_SHARE * request.trial.settings.cache_bytes as f64;
    match metric {
        Metric::TotalBytes => bytes,
        Metric::FinalBytesPerRow => {
            (NEGLIGIBLE_BYTES_PER_SECOND / request.trial.fleet.rate as f64).max(bytes / request.trial.rows as f64)
        }
        Metric::FinalReadsPerRow => NEGLIGIBLE_PAGES_PER_ROW,
        Metric::FinalPagesTouched => NEGLIGIBLE_PAGES_PER_ROW * 1000.0,
        _ => 0.0,
    }
}

fn is_size(metric: Metric) -> bool {
    matches!(metric, Metric::TotalBytes | Metric::LeafPages)
}

fn error(metric: Metric, figure: &Observation, request: &AdviceRequest) -> f64 {
    let facts = request.engine.facts();
    match (is_size(metric), figure.validation != Validation::None) {
        _ if figure.source == Source::Measured && figure.kind == Kind::Exact => 0.0,
        // One background flush can land in any scheme's load.
        _ if metric == Metric::FinalBytesPerRow && facts.flushes_on_a_timer => UNVALIDATED_TRAFFIC_ERROR,
        _ if figure.source == Source::Measured => RUN_TO_RUN_ERROR,
        (true, true) => facts.size_error,
        (true, false) => facts.size_error + UNVALIDATED_SIZE_ERROR,
        (false, true) => facts.traffic_error,
        (false, false) => UNVALIDATED_TRAFFIC_ERROR,
    }
}

/// For each candidate, the scheme that is clearly cheaper in `metric`, if one is.
fn beaten(candidates: &[&Candidate], metric: Metric, request: &AdviceRequest) -> Vec<Option<Scheme>> {
    let figures = candidates.iter().map(|candidate| candidate.costs.figure(metric));
    let least = figures.clone().filter_map(Observation::known).map(|it| it.value).fold(f64::INFINITY, f64::min);
    // Every key pays for the secondary indexes, so the error applies only to the traffic beyond the best key's.
    let shared = !is_size(metric) && (metric != Metric::FinalBytesPerRow || request.trial.schema.index_count() > 0);
    let common = if shared { least } else { 0.0 };
    let ranges = figures.map(|figure| {
        figure.estimate.as_ref().map_or([0.0, f64::INFINITY], |estimate| {
            let own = if estimate.value > 0.0 { 1.0 - common / estimate.value } else { 1.0 };
            let error_factor = 1.0 + error(metric, figure, request);
            [estimate.low / error_factor, estimate.high * error_factor]
                .map(|end| estimate.value + (end - estimate.value) * own)
        })
    });
    let ranges: Vec<[f64; 2]> = ranges.collect();
    let Some((best, [_, high])) = candidates.iter().zip(&ranges).min_by(|a, b| a.1[1].total_cmp(&b.1[1])) else {
        return Vec::new();
    };
    let line = high * (1.0 + request.margin as f64 / 100.0) + negligible(metric, request);
    ranges.iter().map(|[low, _]| (*low > line).then_some(best.scheme)).collect()
}

/// `None` if there is no candidate.
pub(super) fn contest<'a>(candidates: &'a [&'a Candidate], request: &AdviceRequest) -> Option<Outcome<'a>> {
    let (mut left, mut losses) = (candidates.to_vec(), Vec::new());
    let criteria = criteria(candidates, request);
    for &metric in &criteria {
        let mut beaten = beaten(&left, metric, request).into_iter();
        left.retain(|candidate| {
            let by = beaten.next().flatten();
            losses.extend(by.map(|by| (candidate.scheme, Loss::Dearer(metric, by))));
            by.is_none()
        });
    }
    let standing = |candidate: &Candidate| {
        let facts = candidate.scheme.facts();
        let size = criteria.last().and_then(|&size| candidate.costs.figure(size).known());
        (facts.coordination, facts.order == KeyOrder::Random, size.map(|size| size.value as u64))
    };
    let winner = *left.iter().min_by_key(|candidate| standing(candidate))?;
    for candidate in left.iter().filter(|candidate| candidate.scheme != winner.scheme) {
        let loss = match (standing(candidate), standing(winner)) {
            (own, best) if own.0 != best.0 => Loss::MoreToOperate,
            (own, best) if own.1 != best.1 => Loss::Unordered,
            _ => Loss::Larger,
        };
        losses.push((candidate.scheme, loss));
    }
    Some(Outcome { candidates, winner: winner.scheme, losses })
}

/// Where only the projection's bounds keep the leaders tied, costs them again from a larger sample.
///
/// With `every_tie`, that is also done for a tie which would not change the winner.
pub(super) fn refine_ties(
    candidates: &mut [Candidate],
    request: &AdviceRequest,
    cache: &CostCache,
    every_tie: bool,
) -> anyhow::Result<()> {
    let leaders = |candidates: &[Candidate]| -> Vec<Scheme> {
        let candidates: Vec<&Candidate> = candidates.iter().collect();
        contest(&candidates, request).map(|it| [vec![it.winner], it.tied()].concat()).unwrap_or_default()
    };
    let certain = candidates.iter().map(|it| Candidate { scheme: it.scheme, costs: without_bounds(&it.costs) });
    let (bounded, certain) = (leaders(candidates), leaders(&certain.collect::<Vec<_>>()));
    if bounded == certain || (!every_tie && bounded.first() == certain.first()) {
        return Ok(());
    }
    let close = candidates.iter_mut().filter(|it| bounded.contains(&it.scheme) || certain.contains(&it.scheme));
    let close: Vec<&mut Candidate> = close.collect();
    // Without `every_tie` this is one step of work that has its own bar.
    let bar = every_tie.then(|| crate::support::progress::slow_bar("ties", close.len()));
    for candidate in close {
        candidate.costs = cache.get(candidate.scheme, request, request.larger_sample_size())?;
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

/// Each place goes to the winner among those that have none yet.
pub(super) fn order(candidates: &[&Candidate], request: &AdviceRequest) -> Vec<Scheme> {
    let mut left = candidates.to_vec();
    let next = || {
        let winner = contest(&left, request)?.winner;
        left.retain(|candidate| candidate.scheme != winner);
        Some(winner)
    };
    std::iter::from_fn(next).collect()
}

pub(super) fn rule(candidates: &[&Candidate], request: &AdviceRequest) -> Vec<String> {
    let mut steps = vec![
        "A scheme is out if it fails a requirement, has too few machine numbers, cannot sustain the peak rate or runs \
         out within the table's life."
            .to_owned(),
    ];
    if candidates.is_empty() {
        return steps;
    }
    let compared = criteria(candidates, request).into_iter().map(|metric| {
        let errors = candidates.iter().map(|candidate| error(metric, candidate.costs.figure(metric), request));
        format!("{} (error {:.2} times)", costs::title(metric).to_lowercase(), 1.0 + errors.fold(0.0, f64::max))
    });
    steps.extend([
        format!(
            "The rest are compared at the full size on one cost at a time, with no weights: {}. A scheme that is \
             clearly dearer than another in one cost drops out before the next.",
            compared.collect::<Vec<_>>().join(", then ")
        ),
        format!(
            "Clearly dearer means that its lower bound is more than {}% above the other's upper bound, once both are \
             widened by the model's error. For misses and pages touched, and for bytes written with \
             secondary indexes, bounds and error apply to the excess over \
             the best scheme's. Under one page in a hundred inserts, 100 kB written a second, or a hundredth of the \
             cache in all is no difference.",
            request.margin
        ),
        "Those left are too close to call. The tie goes to the one with less to operate (the database's counter, \
         then a UUID or ULID, then Snowflake), then to an ordered key over a random one, then to the smaller estimate."
            .to_owned(),
    ]);
    steps
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trial::Observations;

    fn projected(estimate: Estimate, validated: bool) -> Observation {
        let validation = if validated { Validation::Full } else { Validation::None };
        Observation { estimate: Ok(estimate), source: Source::Projected, validation, ..Observation::measured(Ok(0.0)) }
    }

    /// With bounds `spread` either side of its size, both in GB.
    fn candidate(name: &str, misses: f64, size: f64, spread: f64) -> Candidate {
        let [value, low, high] = [size, size - spread, size + spread].map(|gigabytes| gigabytes * 1e9);
        let mut observations = Observations::default();
        observations.total.set(Metric::FinalReadsPerRow, projected(Estimate::exactly(misses), true));
        observations.total.set(Metric::TotalBytes, projected(Estimate { value, low, high }, true));
        let costs = Prediction { observations, ..Prediction::default() };
        Candidate { scheme: name.parse().unwrap(), costs }
    }

    fn outcome(first: &Candidate, second: &Candidate) -> (&'static str, Loss) {
        let request = AdviceRequest::sample_for_tests();
        let pair = [first, second];
        let Outcome { winner, losses, .. } = contest(&pair, &request).unwrap();
        assert_eq!(contest(&[second, first], &request).unwrap().winner, winner);
        (winner.name(), losses[0].1)
    }

    #[test]
    fn a_saving_must_clear_the_bounds_the_error_and_the_margin() {
        let snowflake = candidate("snowflake", 0.0, 100.0, 0.0);
        let dearer = Loss::Dearer(Metric::TotalBytes, snowflake.scheme);
        assert_eq!(outcome(&snowflake, &candidate("uuid-v7", 0.0, 108.0, 0.0)), ("snowflake", dearer));
        assert_eq!(outcome(&snowflake, &candidate("uuid-v7", 0.0, 106.0, 0.0)), ("uuid-v7", Loss::MoreToOperate));
        assert_eq!(outcome(&snowflake, &candidate("uuid-v7", 0.0, 120.0, 15.0)), ("uuid-v7", Loss::MoreToOperate));
    }

    #[test]
    fn misses_that_every_scheme_has_do_not_hide_a_difference() {
        let [ordered, random] = [("uuid-v7", 6.0, 130.0), ("uuid-v4", 7.0, 100.0)].map(|(name, value, size)| {
            let mut candidate = candidate(name, value, size, 0.0);
            let misses = projected(Estimate { value, low: value * 0.9, high: value * 1.1 }, false);
            candidate.costs.observations.total.set(Metric::FinalReadsPerRow, misses);
            candidate
        });
        assert_eq!(outcome(&ordered, &random), ("uuid-v7", Loss::Dearer(Metric::FinalReadsPerRow, ordered.scheme)));
    }

    #[test]
    fn misses_come_before_size_unless_they_are_negligible() {
        let ordered = candidate("uuid-v7", 0.0, 130.0, 0.0);
        assert_eq!(outcome(&ordered, &candidate("uuid-v4", 0.5, 100.0, 0.0)).0, "uuid-v7");
        assert_eq!(outcome(&ordered, &candidate("uuid-v4", 0.005, 100.0, 0.0)).0, "uuid-v4");
        assert_eq!(outcome(&ordered, &candidate("uuid-v4", 0.0, 129.0, 0.0)), ("uuid-v7", Loss::Unordered));
    }
}
