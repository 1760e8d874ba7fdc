//! When the designs differ by too little for anyone to budget, cost does not choose between them.

use super::AdviceRequest;
use super::rank::Candidate;
use crate::model::Prediction;
use crate::support::wording::Unit;
use crate::trial::Metric;

/// Each is a thirtieth of what a small cloud volume gives, which is 3,000 IOPS and 125 MB/s.
const IOPS: f64 = 100.0;
const BYTES_PER_SECOND: f64 = 4e6;
const BYTES: f64 = 1e9;

/// As in "they differ by under …".
pub(super) fn thresholds() -> String {
    let [speed, size] = [BYTES_PER_SECOND, BYTES].map(|bytes| Unit::Bytes.short(bytes));
    format!("{IOPS} read IOPS, {IOPS} write IOPS, {speed}/s written and {size}")
}

/// Whether there is a choice, and every candidate is within the thresholds of every other.
pub(super) fn any_will_do(candidates: &[&Candidate], request: &AdviceRequest) -> bool {
    let (rate, rows) = (request.trial.fleet.rate as f64, request.trial.rows as f64);
    let is_within = |most: f64, of: &dyn Fn(&Prediction) -> Option<f64>| {
        let values: Option<Vec<f64>> = candidates.iter().map(|candidate| of(&candidate.costs)).collect();
        values.is_some_and(|values| values.iter().all(|high| values.iter().all(|low| high - low < most)))
    };
    // A table that is too short for a final rate still has a mean one.
    let per_row = |costs: &Prediction, last, total| costs.value(last).or_else(|| Some(costs.value(total)? / rows));
    let written = |costs: &Prediction| per_row(costs, Metric::FinalBytesPerRow, Metric::BytesWritten);
    let page_writes = |costs: &Prediction| {
        let log = per_row(costs, Metric::FinalLogBytesPerRow, Metric::LogBytes).unwrap_or(0.0);
        let from_bytes = || Some((written(costs)? - log) / request.engine.facts().model?.page_bytes as f64);
        costs.value(Metric::FinalWritesPerRow).or_else(from_bytes)
    };
    candidates.len() > 1
        && is_within(IOPS / rate, &|costs| costs.value(request.disk_reads()).filter(|_| !costs.misses_mislead))
        && is_within(IOPS / rate, &page_writes)
        && is_within(BYTES_PER_SECOND / rate, &written)
        && is_within(BYTES, &|costs| costs.value(Metric::TotalBytes))
}
