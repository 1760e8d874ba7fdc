//! A trial's updates, reads and retention, as `load` and `predict` both print them.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::support::wording::plain;
use crate::trial::{Activity, Trial};

/// What was run, with every assumption filled in.
#[derive(Serialize)]
pub(super) struct ActivityJson {
    rows_left: u64,
    updates_per_row: f64,
    update_age_seconds: f64,
    updated_columns: Vec<String>,
    reads_per_row: f64,
    read_age_seconds: f64,
    old_reads_share: f64,
    /// These add up to `reads_per_row`.
    reads_by_kind: Map<String, Value>,
    owner_index: Option<String>,
    retain_seconds: Option<f64>,
    retention: Option<&'static str>,
}

/// `None` where rows are only inserted.
pub(super) fn json(trial: &Trial, rows_left: u64) -> Option<ActivityJson> {
    let Activity { updates, update_age, reads, read_age, old_reads, retain, retention, .. } = trial.activity;
    let by_kind = trial.read_rates().map(|(kind, rate)| (kind.name().replace('-', "_"), rate.into()));
    (!trial.activity.is_none()).then(|| ActivityJson {
        rows_left,
        updates_per_row: updates,
        update_age_seconds: update_age.as_secs_f64(),
        updated_columns: if updates > 0.0 { trial.updated_columns() } else { Vec::new() },
        reads_per_row: reads,
        read_age_seconds: read_age.as_secs_f64(),
        old_reads_share: old_reads,
        reads_by_kind: by_kind.into_iter().collect(),
        owner_index: trial.owner_index_name().map(str::to_owned),
        retain_seconds: retain.map(|time| time.as_secs_f64()),
        retention: retain.map(|_| retention.name()),
    })
}

pub(super) fn lines(trial: &Trial) -> Vec<String> {
    let shared = (!trial.activity.is_none()).then(|| "A figure per row has the row's share of these.".to_owned());
    trial.describe_activity().iter().map(|line| plain(line)).chain(shared).collect()
}
