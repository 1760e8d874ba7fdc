//! What a load did beside inserting rows, and how long each kind of operation took.

use serde::Serialize;

use crate::engine::{LoadOutcome, OperationTimes};
use crate::support::units::{format_count, format_duration};
use crate::support::wording::Unit;
use crate::trial::{Retention, Trial};

#[derive(Serialize)]
pub(super) struct ActivityJson {
    rows_left: u64,
    updates_per_row: f64,
    reads_per_row: f64,
    retain_seconds: Option<f64>,
    retention: Option<&'static str>,
    operations: Vec<OperationJson>,
}

#[derive(Serialize)]
struct OperationJson {
    kind: &'static str,
    count: u64,
    seconds: f64,
    transaction_p50_seconds: f64,
    transaction_p99_seconds: f64,
}

/// `None` for a load of inserts alone.
pub(super) fn json(Trial { activity, .. }: &Trial, outcome: &LoadOutcome) -> Option<ActivityJson> {
    let operation = |times: &OperationTimes| OperationJson {
        kind: times.kind.name(),
        count: times.count,
        seconds: times.elapsed.as_secs_f64(),
        transaction_p50_seconds: times.quantile(0.5).as_secs_f64(),
        transaction_p99_seconds: times.quantile(0.99).as_secs_f64(),
    };
    (!activity.is_none()).then(|| ActivityJson {
        rows_left: outcome.rows_left,
        updates_per_row: activity.updates,
        reads_per_row: activity.reads,
        retain_seconds: activity.retain.map(|time| time.as_secs_f64()),
        retention: activity.retain.map(|_| activity.retention.name()),
        operations: outcome.operations.iter().map(operation).collect(),
    })
}

/// A line for each part of the activity.
pub(super) fn sentences(trial: &Trial) -> String {
    let activity = trial.activity;
    let aged = [("Updates", activity.updates, activity.update_age), ("Reads", activity.reads, activity.read_age)];
    let aged = aged.into_iter().filter(|&(_, count, _)| count > 0.0);
    let aged =
        aged.map(|(what, count, age)| format!("{what}: {count} a row, at a mean age of {}\n", format_duration(age)));
    let kept = activity.retain.map(|time| {
        let how = if activity.retention == Retention::Delete { "deleted" } else { "dropped with their partition" };
        format!("Rows are kept for {}, and then {how}\n", format_duration(time))
    });
    aged.chain(kept).collect()
}

/// A table of the operations, after a blank line. A load of inserts alone has none.
pub(super) fn lines(trial: &Trial, outcome: &LoadOutcome) -> Vec<String> {
    if trial.activity.is_none() {
        return Vec::new();
    }
    let line = |kind: &str, count: &str, [median, tail]: [&str; 2]| {
        format!("{kind:14}  {count:>13}  {median:>18}  {tail:>10}")
    };
    let rows = outcome.operations.iter().map(|times| {
        let [median, tail] = [0.5, 0.99].map(|share| Unit::named("ns").short(times.quantile(share).as_nanos() as f64));
        line(times.kind.name(), &format_count(times.count), [&median, &tail])
    });
    [String::new(), line("", "Operations", ["Median transaction", "p99"])].into_iter().chain(rows).collect()
}
