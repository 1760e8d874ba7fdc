//! Finds the range in which a file's times usually lie, and the resolution that they were written with.

use std::ops::RangeInclusive;

use super::stats::quantile;

/// A sample of fewer times than this is too small to call any of them an outlier.
const ENOUGH: usize = 100;
/// An outlier lies further from the middle 98% of the times than this many times their span, and at least a minute.
const STRAY_SPANS: i64 = 10;
const LEAST_STRAY_MS: i64 = 60_000;
/// More distinct outliers than this on one side are taken for real rows, such as those of a bulk import.
const MOST_STRAYS: usize = 5;

/// The range of `all` the times without outliers, such as a default of 1970, which would distort the rate.
pub(super) fn usual_range(mut sample: Vec<i64>, all: impl Iterator<Item = i64>) -> RangeInclusive<i64> {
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

/// The unit that the times were truncated to, in milliseconds: a day, an hour, a minute, a second or 1.
pub(super) fn resolution_ms(times: &[i64]) -> i64 {
    let divides = |grain: &i64| times.iter().all(|time| time % grain == 0);
    [86_400_000, 3_600_000, 60_000, 1000].into_iter().find(divides).unwrap_or(1)
}
