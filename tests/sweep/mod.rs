//! Holds every projected figure's bounds to a full simulation. The tests and the `predict` bench share this.

mod cases;

pub use cases::case;
use serde_json::Value;

const OUTGROWS: &str = "outgrows_cache_at_rows";

/// A sentence for each figure of `exact` that the projection's JSON rules out.
pub fn outside(projected: &Value, exact: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for (name, figure) in projected["figures"].as_object().expect("predict gives figures") {
        let [low, high] = [&figure["low"], &figure["high"]].map(Value::as_f64);
        let within = match exact[name].as_f64() {
            // An upper bound at the last row says that the cache may not be outgrown.
            None => name == OUTGROWS && high >= projected["rows"].as_f64(),
            truth => low <= truth && truth <= high,
        };
        if !within {
            found.push(format!("{name} is {}, outside {} to {}", exact[name], figure["low"], figure["high"]));
        }
    }
    let reason = &projected["not_available"][OUTGROWS];
    if exact[OUTGROWS].is_number() && reason.as_str().is_some_and(|it| it.contains("written still fit")) {
        found.push(format!("{OUTGROWS} is {}, and the projection says {reason}", exact[OUTGROWS]));
    }
    found
}
