//! The timed rounds of one load, as measurements.

use crate::engine::{LoadOutcome, Timing};
use crate::experiment::samples::Samples;
use crate::results::{Measurement, MeasurementPath, Metric};
use crate::support::stats;

type OfTiming = fn(&Timing) -> f64;

const TIMINGS: [(Metric, OfTiming); 3] = [
    (Metric::InsertRate, Timing::rows_per_second),
    (Metric::CommitP50, |timing| timing.commit_p50.as_nanos() as f64),
    (Metric::CommitP99, |timing| timing.commit_p99.as_nanos() as f64),
];

/// Each point of a curve is the median of that stretch over the rounds.
pub(super) fn measurements(path: &MeasurementPath, rounds: &Samples<LoadOutcome>) -> [Measurement; 3] {
    let points = rounds.all().first().map_or(&[][..], LoadOutcome::points);
    TIMINGS.map(|(metric, of)| {
        let curve = points.iter().enumerate().filter_map(|(index, point)| {
            let stretches: Vec<f64> = rounds.all().iter().map(|round| of(&round.points()[index].stretch)).collect();
            Some([point.observations.rows as f64, stats::median(&stretches)?])
        });
        rounds.measurement(path, metric, |round| of(&round.timing)).with_curve(curve)
    })
}
