//! Whether the IDs arrive in order, and how far they stray.

use crate::audit::AuditContext;
use crate::audit::ids::{Form, Group};
use crate::audit::stats::{quantile, sample};
use crate::results::audit::{Audit, Finding, Lateness, Order};

/// A file with fewer rows than this could be sorted as text by chance.
const FEWEST_AS_TEXT: usize = 20;
const PLOTTED: usize = 1500;
/// Percentiles of lateness come from at most this many rows.
const SAMPLE: usize = 200_000;

pub(super) fn check(context: &AuditContext, audit: &mut Audit) {
    let Some(group) = context.main().filter(|group| group.keys.len() >= 2) else { return };
    let keys = &group.keys;
    let rises = keys.windows(2).filter(|pair| group.ordinal(pair[0]) < group.ordinal(pair[1])).count();
    let trend = trend(group);
    let is_falling = trend == "falling";
    // One ID from a wrong clock would make all that follow it look late.
    let has_strays = ["future-ids", "stray-times"].iter().any(|code| audit.finding(code).is_some());
    let is_usual = |key: u128| !has_strays || !context.unix_ms(group.form, key).is_some_and(|at| context.is_stray(at));
    let usual = keys.iter().filter(|&&key| is_usual(key)).map(|&key| group.ordinal(key));
    let late = if is_falling { count_late(usual.rev()) } else { count_late(usual) };
    let by_value = || keys.is_sorted_by_key(|&key| group.ordinal(key));
    let sorted = (rises == 0 || by_value()) && keys[0] != keys[keys.len() - 1];
    let as_text = !sorted && rises > 0 && keys.len() >= FEWEST_AS_TEXT && is_sorted_as_text(group);
    if (sorted && keys.len() >= 3) || as_text {
        let how = match (as_text, rises) {
            (true, _) => ", as text",
            (_, 0) => ", largest first",
            _ => "",
        };
        let message = format!("The file is sorted by ID{how}, so the order of arrival may be lost.");
        let remedy = "To study order or its cost, export the rows as they were inserted: by a serial column, from a \
                      change log, or from PostgreSQL's heap with no ORDER BY.";
        let evidence = "Only a single writer or counter makes IDs in perfect order.";
        audit.findings.push(Finding::advice("sorted", keys.len() as u64, message, remedy).because(evidence));
    }
    audit.order = Some(Order {
        trend,
        sorted,
        rising_share: rises as f64 / (keys.len() - 1) as f64,
        late_share: late as f64 / keys.len() as f64,
        lateness_ms: audit.time.as_ref().filter(|_| trend != "none").and_then(|_| lateness(context, group, is_falling)),
        ranks: ranks(group),
    });
}

/// Whether the IDs rise or fall overall. It compares rows a tenth of the file apart, to see past local disorder.
fn trend(group: &Group) -> &'static str {
    let keys = &group.keys;
    let apart = keys.len().div_ceil(10);
    let pairs =
        sample(keys.len() - apart, 2000).map(|at| group.ordinal(keys[at]).cmp(&group.ordinal(keys[at + apart])));
    let (rises, falls) = (pairs.clone().filter(|it| it.is_lt()).count(), pairs.filter(|it| it.is_gt()).count());
    match (rises, falls) {
        _ if rises > 4 * falls => "rising",
        _ if falls > 4 * rises => "falling",
        _ => "none",
    }
}

fn is_sorted_as_text(group: &Group) -> bool {
    group.form == Form::Integer && (0..group.keys.len()).is_sorted_by_key(|index| group.text(index))
}

fn count_late(keys: impl Iterator<Item = u128>) -> usize {
    let mut largest = 0;
    keys.filter(|&key| {
        largest = largest.max(key);
        key < largest
    })
    .count()
}

/// Gives `visit` each dated key, with how many milliseconds older it is than the newest before it.
#[inline]
pub(super) fn each_lateness(context: &AuditContext, group: &Group, backwards: bool, mut visit: impl FnMut(u128, u64)) {
    let mut newest = i64::MIN;
    let last = group.keys.len() - 1;
    for index in 0..=last {
        let key = group.keys[if backwards { last - index } else { index }];
        if let Some(unix_ms) = context.unix_ms(group.form, key).filter(|&unix_ms| !context.is_stray(unix_ms)) {
            newest = newest.max(unix_ms);
            visit(key, newest.abs_diff(unix_ms));
        }
    }
}

fn lateness(context: &AuditContext, group: &Group, backwards: bool) -> Option<Lateness> {
    let mut wanted = sample(group.keys.len(), SAMPLE);
    let (mut next, mut some) = (wanted.next(), Vec::new());
    let (mut count, mut sum, mut max) = (0, 0u128, 0);
    each_lateness(context, group, backwards, |_, late_ms| {
        if next == Some(count) {
            some.push(late_ms);
            next = wanted.next();
        }
        (count, sum, max) = (count + 1, sum + u128::from(late_ms), max.max(late_ms));
    });
    some.sort_unstable();
    (!some.is_empty()).then(|| Lateness {
        mean: sum as f64 / count as f64,
        median: quantile(&some, 0.5),
        p99: quantile(&some, 0.99),
        max,
    })
}

fn ranks(group: &Group) -> Vec<[f64; 2]> {
    let keys = &group.keys;
    let mut places: Vec<_> = sample(keys.len(), PLOTTED).collect();
    places.sort_by_key(|&place| group.ordinal(keys[place]));
    let share = |index: usize, length: usize| index as f64 / (length - 1) as f64;
    places.iter().enumerate().map(|(rank, &place)| [share(place, keys.len()), share(rank, places.len())]).collect()
}
