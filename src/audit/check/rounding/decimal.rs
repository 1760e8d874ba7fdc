//! IDs that end in too many zeros: a float printed in its shortest form, or a number cut to 15 digits or fewer.
//!
//! A binary layout decides whether an ID is divisible by a power of two, but leaves powers of five to chance. So among
//! IDs divisible by 2^z, one in 5^z should end in z zeros, however quiet or busy the generator.

use super::{EXACT, Rounding, is_exact_float, lost_bits};
use crate::audit::AuditContext;
use crate::audit::findings::counted;
use crate::audit::ids::Group;
use crate::audit::repeats::Repeat;
use crate::audit::stats::{CERTAIN, HitTally, SUSPECT, sorted};

/// The first number with 16 digits.
pub(super) const LEAST: u64 = 1_000_000_000_000_000;
const LOW_BITS: u64 = 1023;

/// How many zeros a kind of rounding leaves at the end of an ID, if it touches that ID.
type Zeros = fn(u64) -> Option<u32>;

/// The zeros left by expanding `1.22065E+18`. One digit and then only zeros is likelier to be a chosen number.
fn few_digits(id: u64) -> Option<u32> {
    (id >= LEAST && !id.is_multiple_of(10u64.pow(id.ilog10()))).then(|| id.ilog10() - 6)
}

fn fifteen_digits(id: u64) -> Option<u32> {
    (id >= LEAST).then(|| id.ilog10() - 14)
}

/// A float printed in its shortest form ends in at least as many zeros as fit between one float and the next.
fn shortest_float(id: u64) -> Option<u32> {
    (id > EXACT && !is_exact_float(id)).then(|| (1u64 << lost_bits(id)).ilog10().max(1))
}

fn ends_in(id: u64, zeros: u32) -> bool {
    id.is_multiple_of(10u64.pow(zeros))
}

struct ZeroTest {
    tally: HitTally,
    /// Hits with one zero more than rounding needs.
    extra_zeros: u64,
    /// Whether the hits differ in their low bits.
    is_varied: bool,
}

fn count_zeros(ids: impl Iterator<Item = u64>, zeros: Zeros, counter_values: &[u64]) -> ZeroTest {
    let (mut tally, mut extra_zeros, mut endings) = (HitTally::default(), 0, Vec::new());
    for (id, zeros) in ids.filter_map(|id| Some((id, zeros(id).filter(|&zeros| id.trailing_zeros() >= zeros)?))) {
        let hit = ends_in(id, zeros);
        if hit && counter_values.binary_search(&id).is_ok() {
            continue;
        }
        tally.add(hit, 1.0 / 5u64.pow(zeros) as f64);
        extra_zeros += u64::from(hit && ends_in(id, zeros + 1));
        if hit && endings.len() < 3 && !endings.contains(&(id & LOW_BITS)) {
            endings.push(id & LOW_BITS);
        }
    }
    ZeroTest { tally, extra_zeros, is_varied: endings.len() == 3 }
}

/// Whether all the IDs end in zeros that no rounding would have left, as a clock with a coarse unit gives them.
fn has_coarse_unit(ids: impl Iterator<Item = u64>, hits: u64) -> bool {
    const SAMPLE: usize = 10_000;
    let ids: Vec<_> = ids.take(SAMPLE).collect();
    let is_printed_float = |&&id: &&u64| {
        let float = id as f64;
        let digits =
            |text: String| text.split('e').next().unwrap_or_default().replace('.', "").trim_end_matches('0').to_owned();
        let written = id.to_string();
        [format!("{float:e}"), format!("{float:.15e}"), format!("{float:.16e}")]
            .into_iter()
            .any(|printed| digits(printed) == written.trim_end_matches('0'))
    };
    let beyond_fifteen = |&id: &u64| fifteen_digits(id).is_some_and(|zeros| ends_in(id, zeros + 1));
    // No clock counts in steps of more than a second.
    ids.iter().all(|&id| ends_in(id, 1))
        && !ids.iter().all(|&id| ends_in(id, 10))
        && (ids.iter().filter(is_printed_float).count() * 100 < ids.len() * 95
            || (ids.iter().all(beyond_fifteen) && hits * 2 < ids.len() as u64))
}

pub(super) fn test(context: &AuditContext, group: &Group, repeats: &[Repeat]) -> Option<Rounding> {
    // Only distinct IDs are counted, since a duplicate is not independent evidence.
    let distinct = || {
        let mut copies = repeats.iter().map(|repeat| repeat.copy).peekable();
        let firsts = (0..).zip(&group.keys).filter(move |(index, _)| copies.next_if_eq(index).is_none());
        firsts.map(|(_, &key)| group.magnitude(key)).filter(|&id| id >= LEAST)
    };
    // IDs with a sequence of 0 are left out, since a quiet generator on a timer can give them all the same ending.
    let with_low_bits = || distinct().filter(|id| id & LOW_BITS != 0);
    // A round ID whose successor is there too is one that a counter started at or passed through.
    let counter_values = sorted(distinct().filter(|id| id % 10 == 1).map(|id| id - 1));
    let few = count_zeros(distinct(), few_digits, &counter_values);
    let fifteen = count_zeros(with_low_bits(), fifteen_digits, &counter_values);
    let shortest = count_zeros(with_low_bits(), shortest_float, &counter_values);
    let strength = |outcome: &ZeroTest| if outcome.is_varied { outcome.tally.surprise() } else { 0.0 };

    // IDs that were rounded coarsely pass the tests for finer rounding too, so the coarsest is tried first.
    let (outcome, zeros, cause): (_, Zeros, _) = if few.tally.surprise() > SUSPECT
        && (few.tally.hits * 2 > fifteen.tally.hits || strength(&fifteen) <= SUSPECT)
        && strength(&shortest) <= few.tally.surprise().max(SUSPECT)
    {
        (few, few_digits, "cut to a few digits, as scientific notation does")
    } else if strength(&fifteen) > SUSPECT
        && (fifteen.tally.hits * 10 > shortest.tally.hits * 8 || strength(&shortest) <= SUSPECT)
    {
        (fifteen, fifteen_digits, "cut or rounded to 15 digits, as a spreadsheet does")
    } else if strength(&shortest) > SUSPECT {
        (shortest, shortest_float, "passed through a 64-bit float and printed in short, as JavaScript does")
    } else {
        return None;
    };
    let is_marked =
        move |id| zeros(id).is_some_and(|zeros| ends_in(id, zeros)) && counter_values.binary_search(&id).is_err();
    let has_collapsed = repeats.iter().any(|repeat| is_marked(group.magnitude(group.keys[repeat.copy as usize])));
    // Rounding leaves the last digit that it keeps to chance. IDs built in decimal, such as nanosecond times, do not.
    let is_drastic = outcome.tally.expected < outcome.tally.trials as f64 * 1e-6;
    let may_be_decimal = context.layout.is_none()
        && (has_coarse_unit(distinct(), outcome.tally.hits)
            || !is_drastic
                && (outcome.extra_zeros * 10 > outcome.tally.hits * 8
                    || (context.counters_end == u64::MAX && !has_collapsed)));
    let doubt = if may_be_decimal { " IDs built in decimal, or a counter with a step, can look the same." } else { "" };
    Some(Rounding {
        is_certain: outcome.tally.surprise() > CERTAIN && !may_be_decimal,
        cause,
        evidence: format!(
            "{} end in the zeros that this leaves, where chance would give about {:.0}.{doubt}",
            counted(outcome.tally.hits, "distinct ID"),
            outcome.tally.expected
        ),
        affects: Box::new(move |_, id| is_marked(id)),
    })
}
