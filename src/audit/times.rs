//! What a sample of times says about the rest: where they usually lie, and how finely they were written down.

use std::ops::RangeInclusive;

use super::chance::quantile;

/// With fewer, no time can be told for an exception.
const ENOUGH: usize = 100;
/// A time strays if it is this many of their spans from the middle 98%, and at least a minute.
const STRAY_SPANS: i64 = 10;
const LEAST_STRAY_MS: i64 = 60_000;
/// More different times than this on one side are real rows, as after a bulk import.
const MOST_STRAYS: usize = 5;

/// Outside this, one of `all` the times is a default such as 1970 or comes from a wrong clock, and would ruin a rate.
pub(super) fn usual(mut sample: Vec<i64>, all: impl Iterator<Item = i64>) -> RangeInclusive<i64> {
    if sample.len() < ENOUGH {
        return i64::MIN..=i64::MAX;
    }
    sample.sort_unstable();
    let (early, late) = (quantile(&sample, 0.01), quantile(&sample, 0.99));
    let reach = late.saturating_sub(early).saturating_mul(STRAY_SPANS).max(LEAST_STRAY_MS);
    let (from, to) = (early.saturating_sub(reach), late.saturating_add(reach));
    let mut strays = [Vec::new(), Vec::new()];
    all.filter(|time| !(from..=to).contains(time)).for_each(|time| {
        let side = &mut strays[usize::from(time > to)];
        if side.len() <= MOST_STRAYS && !side.contains(&time) {
            side.push(time);
        }
    });
    let [many_before, many_after] = strays.map(|side| side.len() > MOST_STRAYS);
    (if many_before { i64::MIN } else { from })..=(if many_after { i64::MAX } else { to })
}

/// The unit that times were cut to, in milliseconds: from a day down.
pub(super) fn grain_ms(times: &[i64]) -> i64 {
    let divides = |grain: &i64| times.iter().all(|time| time % grain == 0);
    [86_400_000, 3_600_000, 60_000, 1000].into_iter().find(divides).unwrap_or(1)
}
