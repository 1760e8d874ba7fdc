//! Bencher Metric Format: benchmark names, then measures, then a value with optional bounds.

use serde_json::{Value, json};

use crate::results::Results;

/// A benchmark's name is a measurement's id without its metric. The format cannot hold a measurement with no value.
pub(super) fn export(results: &Results) -> Value {
    let mut benchmarks = json!({});
    for measurement in &results.measurements {
        let Some(value) = measurement.value else { continue };
        let mut metric = json!({ "value": value });
        if let Some(interval) = measurement.interval {
            metric["lower_value"] = interval.low.into();
            metric["upper_value"] = interval.high.into();
        }
        // Bencher takes a measure by its slug: lower-case letters, digits and hyphens.
        let slug = measurement.metric.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        benchmarks[measurement.path()][slug] = metric;
    }
    benchmarks
}
