//! The files that the release wrote.

use serde_json::Value;

use crate::steady;

pub const FOLDER: &str = "tests/fixtures/release-0.1.0";

/// Three runs that share a fleet and a table. Between them they have every experiment and every engine.
pub const RUNS: [&str; 3] = ["generators", "embedded", "servers"];

pub fn text(path: &str) -> String {
    std::fs::read_to_string(format!("{FOLDER}/{path}")).unwrap()
}

pub fn json(path: &str) -> Value {
    serde_json::from_str(&text(path)).unwrap()
}

pub fn measurements(results: &mut Value) -> &mut Vec<Value> {
    results["measurements"].as_array_mut().unwrap()
}

/// Results without what tells when, where and by which build they were made.
pub fn without_origin(mut results: Value) -> Value {
    let started: jiff::Timestamp = results["started_at"].as_str().unwrap().parse().unwrap();
    let ended = started + std::time::Duration::from_secs_f64(results["elapsed_seconds"].as_f64().unwrap() + 1.0);
    let host = ["os", "arch", "cpu", "cores", "memory_bytes", "scratch_file_system"].map(|it| format!("/host/{it}"));
    let others = ["/tool/version", "/tool/optimised", "/tool/commit", "/started_at", "/elapsed_seconds"];
    for field in host.iter().map(String::as_str).chain(others) {
        *results.pointer_mut(field).unwrap_or_else(|| panic!("{field} is gone")) = Value::Null;
    }
    // Advice reads the clock at some moment of the run, which may span midnight.
    let moments = [started - std::time::Duration::from_secs(2), ended];
    serde_json::from_str(&moments.into_iter().fold(results.to_string(), |text, now| steady::days(&text, now))).unwrap()
}

/// Asserts that `today` has every field and value of `released`. Later releases may add fields.
#[track_caller]
pub fn assert_keeps(released: &Value, today: &Value, name: &str) {
    let mut losses = Vec::new();
    add_losses(released, today, name, &mut losses);
    assert!(losses.is_empty(), "{} differences, from:\n{}", losses.len(), losses[..losses.len().min(20)].join("\n"));
}

fn add_losses(released: &Value, today: &Value, path: &str, losses: &mut Vec<String>) {
    match (released, today) {
        (Value::Object(released), Value::Object(today)) => {
            for (name, field) in released {
                match today.get(name) {
                    Some(kept) => add_losses(field, kept, &format!("{path}.{name}"), losses),
                    None => losses.push(format!("{path}.{name} is gone")),
                }
            }
        }
        (Value::Array(released), Value::Array(today)) if released.len() == today.len() => {
            for (index, (item, kept)) in released.iter().zip(today).enumerate() {
                let label = item["id"].as_str().map_or(index.to_string(), str::to_owned);
                add_losses(item, kept, &format!("{path}[{label}]"), losses);
            }
        }
        (Value::Array(released), Value::Array(today)) => {
            losses.push(format!("{path} had {} items, and has {}", released.len(), today.len()));
        }
        _ if released == today || is_near(released, today) => {}
        _ => losses.push(format!("{path} was {released}, and is {today}")),
    }
}

/// Logarithms and powers can differ in the last bit between platforms.
fn is_near(released: &Value, today: &Value) -> bool {
    let float = |value: &Value| value.as_f64().filter(|_| value.is_f64());
    float(released)
        .zip(float(today))
        .is_some_and(|(released, today)| (released - today).abs() <= released.abs() * 1e-12)
}

#[test]
fn an_added_field_is_the_only_change_that_is_no_loss() {
    use serde_json::json;
    let count = |today| {
        let mut losses = Vec::new();
        add_losses(&json!({"a": null, "b": [1, 0.5]}), &today, "", &mut losses);
        losses.len()
    };
    assert_eq!(count(json!({"a": null, "b": [1, 0.5], "c": 1})), 0);
    assert_eq!(count(json!({"b": [1, 0.5]})), 1);
    assert_eq!(count(json!({"a": null, "b": [1]})), 1);
    assert_eq!(count(json!({"a": 0, "b": [1.0, 0.500_001]})), 3);
}
