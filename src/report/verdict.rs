//! When two figures may be called different.

use super::query::Reading;
use crate::engine::Engine;
use crate::results::{Kind, Metric};

/// Smaller gaps are not worth a sentence, however certain.
const WORTH_SAYING: f64 = 1.05;
/// The ratio by which two counts must differ if they vary from run to run.
const BEYOND_NOISE: f64 = 1.2;
/// In an engine that flushes on a timer, one flush can double what a short load seems to write.
const BEYOND_A_FLUSH: f64 = 3.0;
/// The ranges of two pairs of samples miss each other by chance one time in three.
const FEWEST_ROUNDS: usize = 3;

/// The larger over the smaller. One, unless both are positive: nothing is a multiple of zero.
pub(crate) fn gap(a: Reading, b: Reading) -> f64 {
    let (low, high) = (a.value.min(b.value), a.value.max(b.value));
    if low > 0.0 && (high / low).is_finite() { high / low } else { 1.0 }
}

/// Whether a timing was repeated often enough to be compared.
pub(crate) fn has_rounds(reading: Reading) -> bool {
    reading.measurement.samples.len() >= FEWEST_ROUNDS && reading.measurement.interval.is_some()
}

/// Whether two times or rates differ, which needs confidence intervals that do not overlap.
pub(crate) fn timings_differ(a: Reading, b: Reading) -> bool {
    has_rounds(a) && has_rounds(b) && overlap(a, b) == Some(false) && gap(a, b) >= WORTH_SAYING
}

/// Whether two counts, such as of pages or bytes, differ by more than they vary between runs.
pub(crate) fn counts_differ(a: Reading, b: Reading) -> bool {
    let exact = a.measurement.kind == Kind::Exact && b.measurement.kind == Kind::Exact;
    let flushes_on_a_timer = a.measurement.labelled::<Engine>().is_some_and(|engine| engine.facts().flushes_on_a_timer);
    let least = if exact {
        WORTH_SAYING
    } else if flushes_on_a_timer && a.measurement.is(Metric::BytesPerRow) {
        BEYOND_A_FLUSH
    } else {
        BEYOND_NOISE
    };
    overlap(a, b) != Some(true) && gap(a, b) >= least
}

fn overlap(a: Reading, b: Reading) -> Option<bool> {
    let (a, b) = (a.measurement.interval?, b.measurement.interval?);
    Some(a.low <= b.high && b.low <= a.high)
}

/// The lowest and the highest, when there are two or more.
pub(crate) fn extremes<'a>(readings: &[Reading<'a>]) -> Option<(Reading<'a>, Reading<'a>)> {
    let order = |a: &&Reading, b: &&Reading| a.value.total_cmp(&b.value);
    (readings.len() > 1).then_some((*readings.iter().min_by(order)?, *readings.iter().max_by(order)?))
}
