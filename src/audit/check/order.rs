//! Whether the IDs arrive in order, and how far they stray.

use crate::audit::Subject;
use crate::audit::chance::{quantile, sample};
use crate::audit::ids::Group;
use crate::results::audit::{Audit, Finding, Lateness, Order};

const PLOTTED: usize = 1500;
/// Percentiles of lateness come from at most this many rows.
const SAMPLE: usize = 200_000;

pub(super) fn check(subject: &Subject, audit: &mut Audit) {
    let Some(group) = subject.main().filter(|group| group.keys.len() >= 2) else { return };
    let keys = &group.keys;
    let steps = |test: fn(&u128, &u128) -> bool| keys.windows(2).filter(|pair| test(&pair[0], &pair[1])).count();
    let rises = steps(u128::lt);
    let trend = trend(keys);
    let is_falling = trend == "falling";
    let late = if is_falling { count_late(keys.iter().rev()) } else { count_late(keys.iter()) };
    let sorted = (late == 0 || rises == 0) && keys[0] != keys[keys.len() - 1];
    if sorted && keys.len() >= 3 {
        let message = format!(
            "The file is sorted by ID{}, so the order of arrival may be lost.",
            if rises == 0 { ", largest first" } else { "" }
        );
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
        lateness_ms: audit.time.as_ref().filter(|_| trend != "none").and_then(|_| lateness(subject, group, is_falling)),
        ranks: ranks(keys),
    });
}

/// From rows a tenth of the file apart, which local disorder does not reach.
fn trend(keys: &[u128]) -> &'static str {
    let apart = keys.len().div_ceil(10);
    let pairs = sample(keys.len() - apart, 2000).map(|at| keys[at].cmp(&keys[at + apart]));
    let (rises, falls) = (pairs.clone().filter(|it| it.is_lt()).count(), pairs.filter(|it| it.is_gt()).count());
    match (rises, falls) {
        _ if rises > 4 * falls => "rising",
        _ if falls > 4 * rises => "falling",
        _ => "none",
    }
}

fn count_late<'a>(keys: impl Iterator<Item = &'a u128>) -> usize {
    let mut largest = 0;
    keys.filter(|&&key| {
        largest = largest.max(key);
        key < largest
    })
    .count()
}

/// Gives `visit` each dated key, with how many milliseconds older it is than the newest before it.
#[inline]
pub(super) fn each_lateness(subject: &Subject, group: &Group, backwards: bool, mut visit: impl FnMut(u128, u64)) {
    let mut newest = i64::MIN;
    let last = group.keys.len() - 1;
    for index in 0..=last {
        let key = group.keys[if backwards { last - index } else { index }];
        // One ID from the future would make all the rest look late.
        if let Some(unix_ms) = subject.unix_ms(group.form, key).filter(|&unix_ms| !subject.is_future(unix_ms)) {
            newest = newest.max(unix_ms);
            visit(key, newest.abs_diff(unix_ms));
        }
    }
}

fn lateness(subject: &Subject, group: &Group, backwards: bool) -> Option<Lateness> {
    let mut wanted = sample(group.keys.len(), SAMPLE);
    let (mut next, mut some) = (wanted.next(), Vec::new());
    let (mut count, mut sum, mut max) = (0, 0u128, 0);
    each_lateness(subject, group, backwards, |_, late_ms| {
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

fn ranks(keys: &[u128]) -> Vec<[f64; 2]> {
    let mut places: Vec<_> = sample(keys.len(), PLOTTED).collect();
    places.sort_by_key(|&place| keys[place]);
    let share = |index: usize, length: usize| index as f64 / (length - 1) as f64;
    places.iter().enumerate().map(|(rank, &place)| [share(place, keys.len()), share(rank, places.len())]).collect()
}
