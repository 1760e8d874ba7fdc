//! The timed rounds of one load, as measurements.

use crate::engine::{Outcome, Timing};
use crate::experiment::samples::Samples;
use crate::results::{Better, Measurement, Metric, Place};
use crate::support::stats;

type OfTiming = fn(&Timing) -> f64;

const TIMINGS: [(Metric, OfTiming); 3] = [
    (Metric::timed("insert_rate", "rows/s", Better::Higher), Timing::rows_per_second),
    (Metric::timed("commit_p50", "ns", Better::Lower), |timing| timing.commit_p50.as_nanos() as f64),
    (Metric::timed("commit_p99", "ns", Better::Lower), |timing| timing.commit_p99.as_nanos() as f64),
];

/// Each point of a curve is the median of that stretch over the rounds.
pub(super) fn measurements(place: &Place, rounds: &Samples<Outcome>) -> [Measurement; 3] {
    let points = rounds.all().first().map_or(&[][..], Outcome::points);
    TIMINGS.map(|(metric, of)| {
        let curve = points.iter().enumerate().filter_map(|(index, point)| {
            let stretches: Vec<f64> = rounds.all().iter().map(|round| of(&round.points()[index].stretch)).collect();
            Some([point.rows as f64, stats::median(&stretches)?])
        });
        rounds.measurement(place, metric, |round| of(&round.timing)).with_curve(curve)
    })
}
