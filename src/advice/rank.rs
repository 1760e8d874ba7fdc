//! The ranking rule. [`rule`] is the same in words, and goes into every record.

use super::brief::Brief;
use super::costs::{self, Assessor, Costs, Figure};
use super::nature::Nature;
use crate::generator::Scheme;
use crate::model::Quantity;
use crate::results::{Kind, Source};

/// The model's error, as a ratio either way less 1: for sizes, then for traffic in PostgreSQL and in other engines;
/// and for unvalidated figures.
const SIZE_ERROR: f64 = 0.01;
const POSTGRES_TRAFFIC_ERROR: f64 = 0.05;
const TRAFFIC_ERROR: f64 = 0.15;
const UNVALIDATED_SIZE_ERROR: f64 = 0.02;
const UNVALIDATED_TRAFFIC_ERROR: f64 = 0.8;
/// For a measured count that differs from run to run.
const WOBBLE: f64 = 0.2;
/// A difference of one page in a hundred inserts counts for nothing, however large as a ratio.
const NEGLIGIBLE_PAGES_PER_ROW: f64 = 0.01;
/// Nor does this much more written each second, or a size that is larger by this share of the cache.
const NEGLIGIBLE_BYTES_PER_SECOND: f64 = 100e3;
const NEGLIGIBLE_CACHE_SHARE: f64 = 0.01;

pub(super) struct Entrant {
    pub scheme: Scheme,
    pub costs: Costs,
}

/// Why an entrant did not win.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Loss {
    /// It is clearly dearer in this than that scheme.
    Dearer(Quantity, Scheme),
    MoreToOperate,
    Unordered,
    Larger,
}

/// The costs to compare, in order: those that every entrant has.
pub(super) fn criteria(entrants: &[&Entrant], brief: &Brief) -> Vec<Quantity> {
    let known = |quantity: &Quantity| entrants.iter().all(|entrant| entrant.costs.get(*quantity).estimate.is_ok());
    // Without a model of the cache, pages touched stand in for misses once the bare rows cannot fit in it.
    let spills = brief.decision.rows as f64 * (8 + brief.payload) as f64 > brief.table().cache_bytes as f64;
    // The same holds where the model disowns its misses.
    let disowned = entrants.iter().any(|it| it.costs.misses_mislead);
    let misses = (!disowned)
        .then_some(Quantity::ReadsPerRow)
        .into_iter()
        .chain(spills.then_some(Quantity::PagesTouched))
        .find(known);
    let size = [Quantity::TotalBytes, Quantity::LeafPages].into_iter().find(known);
    [misses, Some(Quantity::BytesPerRow).filter(known), size].into_iter().flatten().collect()
}

pub(super) fn negligible(quantity: Quantity, brief: &Brief) -> f64 {
    let bytes = NEGLIGIBLE_CACHE_SHARE * brief.table().cache_bytes as f64;
    match quantity {
        Quantity::TotalBytes => bytes,
        Quantity::BytesPerRow => {
            (NEGLIGIBLE_BYTES_PER_SECOND / brief.fleet.rate as f64).max(bytes / brief.decision.rows as f64)
        }
        Quantity::ReadsPerRow => NEGLIGIBLE_PAGES_PER_ROW,
        Quantity::PagesTouched => NEGLIGIBLE_PAGES_PER_ROW * 1000.0,
        _ => 0.0,
    }
}

fn is_size(quantity: Quantity) -> bool {
    matches!(quantity, Quantity::TotalBytes | Quantity::LeafPages)
}

fn error(quantity: Quantity, figure: &Figure, brief: &Brief) -> f64 {
    match (is_size(quantity), figure.validated) {
        _ if figure.source == Source::Measured && figure.kind == Kind::Exact => 0.0,
        // One background flush can land in any scheme's load.
        (false, _) if brief.decision.engine.name() == "mysql" => UNVALIDATED_TRAFFIC_ERROR,
        _ if figure.source == Source::Measured => WOBBLE,
        (true, true) => SIZE_ERROR,
        (true, false) => UNVALIDATED_SIZE_ERROR,
        (false, true) if brief.decision.engine.name() == "postgres" => POSTGRES_TRAFFIC_ERROR,
        (false, true) => TRAFFIC_ERROR,
        (false, false) => UNVALIDATED_TRAFFIC_ERROR,
    }
}

/// For each entrant, the scheme that is clearly cheaper in `quantity`, if one is.
fn beaten(entrants: &[&Entrant], quantity: Quantity, brief: &Brief) -> Vec<Option<Scheme>> {
    let figures = entrants.iter().map(|entrant| entrant.costs.get(quantity));
    let least =
        figures.clone().filter_map(|figure| figure.estimate.ok()).map(|it| it.value).fold(f64::INFINITY, f64::min);
    // The traffic that even the best key has comes from secondary indexes, so any doubt about it is common to all.
    let shared = !is_size(quantity) && (quantity != Quantity::BytesPerRow || brief.decision.indexes > 0);
    let common = if shared { least } else { 0.0 };
    let ranges = figures.map(|figure| {
        figure.estimate.map_or([0.0, f64::INFINITY], |estimate| {
            let own = if estimate.value > 0.0 { 1.0 - common / estimate.value } else { 1.0 };
            let doubt = 1.0 + error(quantity, figure, brief);
            [estimate.low / doubt, estimate.high * doubt].map(|end| estimate.value + (end - estimate.value) * own)
        })
    });
    let ranges: Vec<[f64; 2]> = ranges.collect();
    let Some((best, [_, high])) = entrants.iter().zip(&ranges).min_by(|a, b| a.1[1].total_cmp(&b.1[1])) else {
        return Vec::new();
    };
    let line = high * (1.0 + brief.decision.margin as f64 / 100.0) + negligible(quantity, brief);
    ranges.iter().map(|[low, _]| (*low > line).then_some(best.scheme)).collect()
}

/// The winner, and why each of the others lost.
pub(super) fn contest(entrants: &[&Entrant], brief: &Brief) -> Option<(Scheme, Vec<(Scheme, Loss)>)> {
    let (mut left, mut losses) = (entrants.to_vec(), Vec::new());
    let criteria = criteria(entrants, brief);
    for &quantity in &criteria {
        let mut beaten = beaten(&left, quantity, brief).into_iter();
        left.retain(|entrant| {
            let by = beaten.next().flatten();
            losses.extend(by.map(|by| (entrant.scheme, Loss::Dearer(quantity, by))));
            by.is_none()
        });
    }
    let standing = |entrant: &Entrant| {
        let nature = Nature::of(entrant.scheme);
        let size = criteria.last().and_then(|&size| entrant.costs.get(size).estimate.ok());
        (nature.to_operate().0, nature == Nature::Random, size.map(|size| size.value as u64))
    };
    let winner = *left.iter().min_by_key(|entrant| standing(entrant))?;
    for entrant in left.iter().filter(|entrant| entrant.scheme != winner.scheme) {
        let loss = match (standing(entrant), standing(winner)) {
            (own, best) if own.0 != best.0 => Loss::MoreToOperate,
            (own, best) if own.1 != best.1 => Loss::Unordered,
            _ => Loss::Larger,
        };
        losses.push((entrant.scheme, loss));
    }
    Some((winner.scheme, losses))
}

/// Where only the projection's bounds keep the leaders tied, costs them again from a larger sample.
///
/// With `every_tie`, that is also done for a tie which would not change the winner.
pub(super) fn look_closer(
    entrants: &mut [Entrant],
    brief: &Brief,
    assessor: &Assessor,
    every_tie: bool,
) -> anyhow::Result<()> {
    let leaders = |entrants: &[Entrant]| -> Vec<Scheme> {
        let Some((winner, losses)) = contest(&entrants.iter().collect::<Vec<_>>(), brief) else { return Vec::new() };
        let tied = losses.into_iter().filter(|(_, loss)| !matches!(loss, Loss::Dearer(..)));
        [winner].into_iter().chain(tied.map(|(scheme, _)| scheme)).collect()
    };
    let certain = entrants.iter().map(|it| Entrant { scheme: it.scheme, costs: it.costs.without_bounds() });
    let (bounded, certain) = (leaders(entrants), leaders(&certain.collect::<Vec<_>>()));
    if bounded == certain || (!every_tie && bounded.first() == certain.first()) {
        return Ok(());
    }
    for entrant in entrants.iter_mut().filter(|it| bounded.contains(&it.scheme) || certain.contains(&it.scheme)) {
        entrant.costs = assessor.costs(entrant.scheme, brief, brief.closer_effort())?;
    }
    Ok(())
}

/// Each place goes to the winner among those that have none yet.
pub(super) fn order(entrants: &[&Entrant], brief: &Brief) -> Vec<Scheme> {
    let mut left = entrants.to_vec();
    let next = || {
        let (winner, _) = contest(&left, brief)?;
        left.retain(|entrant| entrant.scheme != winner);
        Some(winner)
    };
    std::iter::from_fn(next).collect()
}

pub(super) fn rule(entrants: &[&Entrant], brief: &Brief) -> Vec<String> {
    let mut steps = vec![
        "A scheme is out if it fails a requirement, has too few machine numbers, cannot sustain the peak rate or runs \
         out within the table's life."
            .to_owned(),
    ];
    if entrants.is_empty() {
        return steps;
    }
    let compared = criteria(entrants, brief).into_iter().map(|quantity| {
        let errors = entrants.iter().map(|entrant| error(quantity, entrant.costs.get(quantity), brief));
        format!("{} (error {:.2} times)", costs::title(quantity).to_lowercase(), 1.0 + errors.fold(0.0, f64::max))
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
            brief.decision.margin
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
    use crate::experiment::scenario::Scenario;
    use crate::model::Estimate;

    /// With bounds `spread` either side of its size, both in GB.
    fn entrant(name: &str, misses: f64, size: f64, spread: f64) -> Entrant {
        let blank = Figure { estimate: Err(""), source: Source::Projected, kind: Kind::Exact, validated: true };
        let mut costs = Costs { figures: [blank; costs::SHOWN.len()], notes: Vec::new(), misses_mislead: false };
        costs.get_mut(Quantity::ReadsPerRow).estimate = Ok(Estimate { value: misses, low: misses, high: misses });
        let [value, low, high] = [size, size - spread, size + spread].map(|gigabytes| gigabytes * 1e9);
        costs.get_mut(Quantity::TotalBytes).estimate = Ok(Estimate { value, low, high });
        Entrant { scheme: name.parse().unwrap(), costs }
    }

    fn outcome(first: &Entrant, second: &Entrant) -> (&'static str, Loss) {
        let brief = Brief::new(&Scenario::default()).unwrap();
        let (winner, losses) = contest(&[first, second], &brief).unwrap();
        assert_eq!(contest(&[second, first], &brief).unwrap().0, winner);
        (winner.name(), losses[0].1)
    }

    #[test]
    fn a_saving_must_clear_the_bounds_the_error_and_the_margin() {
        let snowflake = entrant("snowflake", 0.0, 100.0, 0.0);
        let dearer = Loss::Dearer(Quantity::TotalBytes, snowflake.scheme);
        assert_eq!(outcome(&snowflake, &entrant("uuid-v7", 0.0, 108.0, 0.0)), ("snowflake", dearer));
        assert_eq!(outcome(&snowflake, &entrant("uuid-v7", 0.0, 106.0, 0.0)), ("uuid-v7", Loss::MoreToOperate));
        assert_eq!(outcome(&snowflake, &entrant("uuid-v7", 0.0, 120.0, 15.0)), ("uuid-v7", Loss::MoreToOperate));
    }

    #[test]
    fn misses_that_every_scheme_has_do_not_hide_a_difference() {
        let [ordered, random] = [("uuid-v7", 6.0, 130.0), ("uuid-v4", 7.0, 100.0)].map(|(name, value, size)| {
            let mut entrant = entrant(name, value, size, 0.0);
            let misses = entrant.costs.get_mut(Quantity::ReadsPerRow);
            (misses.estimate, misses.validated) = (Ok(Estimate { value, low: value * 0.9, high: value * 1.1 }), false);
            entrant
        });
        assert_eq!(outcome(&ordered, &random), ("uuid-v7", Loss::Dearer(Quantity::ReadsPerRow, ordered.scheme)));
    }

    #[test]
    fn misses_come_before_size_unless_they_are_negligible() {
        let ordered = entrant("uuid-v7", 0.0, 130.0, 0.0);
        assert_eq!(outcome(&ordered, &entrant("uuid-v4", 0.5, 100.0, 0.0)).0, "uuid-v7");
        assert_eq!(outcome(&ordered, &entrant("uuid-v4", 0.005, 100.0, 0.0)).0, "uuid-v4");
        assert_eq!(outcome(&ordered, &entrant("uuid-v4", 0.0, 129.0, 0.0)), ("uuid-v7", Loss::Unordered));
    }
}
