//! The JSON of github-action-benchmark's `customSmallerIsBetter` and `customBiggerIsBetter` tools.

use serde_json::{Value, json};

use crate::results::{Better, Results};

/// The action applies one direction to a whole file, so the measurements of any other are left out.
pub(super) fn export(results: &Results, better: Better) -> Value {
    let chosen = results.measurements.iter().filter(|measurement| measurement.better == better);
    let entries = chosen.filter_map(|measurement| {
        let mut entry = json!({ "name": measurement.id, "unit": measurement.unit, "value": measurement.value? });
        if let Some(interval) = measurement.interval {
            entry["range"] = format!("{} to {}", interval.low, interval.high).into();
        }
        if !measurement.flags.is_empty() {
            entry["extra"] = measurement.flags.join(", ").into();
        }
        Some(entry)
    });
    entries.collect()
}
