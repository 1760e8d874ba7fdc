//! The release's scenarios still open, and give the results that the release stored.

use std::fs;
use std::path::Path;

use insta::assert_snapshot;
use serde_json::Value;

use crate::common::{idbench, stdout};
use crate::stored::{self, assert_keeps, measurements, without_origin};

/// Runs a command that writes `file` into the folder that `--out` names.
fn written(args: &str, file: &str) -> Value {
    let out = tempfile::tempdir().unwrap();
    let mut command = idbench(args);
    // These would add engines to the run.
    for variable in ["IDBENCH_POSTGRES_URL", "IDBENCH_MYSQL_URL", "IDBENCH_START"] {
        command.env_remove(variable);
    }
    stdout(command.current_dir(Path::new(stored::FOLDER)).arg("--out").arg(out.path()));
    serde_json::from_slice(&fs::read(out.path().join(file)).unwrap()).unwrap()
}

/// Whether the release's model had this figure wrong. `tests/model` and `tests/advise.rs` hold today's.
///
/// It left out the log of commits, the checkpoints that WAL forces, and InnoDB's reserved pages and doublewrite. It
/// also took rates at the final size from part of a commit.
fn is_corrected(measurement: &Value) -> bool {
    let id = measurement["id"].as_str().unwrap();
    let names = |parts: &[&str]| id.split('/').any(|part| parts.contains(&part));
    match measurement["experiment"].as_str().unwrap() {
        "calibration" => names(&["postgres", "mysql"]) && !names(&["leaf_pages", "measured"]),
        "advice" => !names(&["leaf_pages", "leaf_fill"]),
        _ => false,
    }
}

/// Repeats a stored run by its own command. Timings must still be there, and all else must be the same.
fn assert_repeats(file: &str, written_as: &str) {
    let mut released = without_origin(stored::json(file));
    let command = released["command"].as_str().unwrap().strip_prefix("idbench ").unwrap();
    let mut today = without_origin(written(command, written_as));

    // Warnings tell of a busy machine or a debug build.
    released["warnings"].take();
    assert!(today["warnings"].take().is_array());
    // The contention experiment's conditions give the number of cores.
    for results in [&mut released, &mut today] {
        for case in results["cases"].as_array_mut().unwrap().iter_mut().filter(|case| case["id"] == "contention") {
            let cores = case["settings"]["cores"].take().as_f64().unwrap();
            let description = case["description"].as_str().unwrap();
            case["description"] = description.replace(&format!(" on {cores} core"), " on N core").into();
        }
    }
    // The release ran its throwaway InnoDB without the doublewrite buffer, and the conditions end by saying so.
    for results in [&mut released, &mut today] {
        for case in results["cases"].as_array_mut().unwrap() {
            case["description"] = case["description"].as_str().unwrap().split("innodb_doublewrite").next().into();
        }
    }
    // Exact counts are promised only for the same version of an engine, and servers come with the machine.
    let mut upgraded = Vec::new();
    for (engine, now) in
        released["engines"].as_array_mut().unwrap().iter_mut().zip(today["engines"].as_array().unwrap())
    {
        if ["postgres", "mysql"].iter().any(|server| engine["name"] == *server) && engine["version"] != now["version"] {
            upgraded.push(engine["name"].clone());
            engine.as_object_mut().unwrap().retain(|name, _| name == "name");
        }
    }
    // A slow round has too few calls for a percentile, so a timing's status varies too. A failed one fails the run.
    for measurement in measurements(&mut released) {
        let varies = measurement["kind"] == "timed"
            || upgraded.contains(&measurement["labels"]["engine"])
            || is_corrected(measurement);
        let figures = ["value", "status", "reason", "samples", "interval", "curve", "flags"];
        measurement.as_object_mut().unwrap().retain(|name, _| !(varies && figures.contains(&name.as_str())));
    }
    // Measurements may be added.
    let ids: Vec<Value> = measurements(&mut released).iter().map(|measurement| measurement["id"].clone()).collect();
    measurements(&mut today).retain(|measurement| ids.contains(&measurement["id"]));
    // The rest of the advice quotes corrected figures, and the snapshots of `advise` hold it.
    if let Some(advice) = released.get_mut("advice").and_then(Value::as_object_mut) {
        advice
            .retain(|name, _| ["recommended", "headline", "conflict", "conditions", "engine"].contains(&name.as_str()));
    }
    // InnoDB's notes say what its bytes written count, which now includes the doublewrite buffer.
    for engine in released["engines"].as_array_mut().unwrap().iter_mut().filter(|engine| engine["name"] == "mysql") {
        engine.as_object_mut().unwrap().remove("notes");
    }
    assert_keeps(&released, &today, file);
}

#[test]
fn the_run_without_stores_repeats() {
    assert_repeats("generators.json", "results.json");
}

#[test]
fn the_run_on_embedded_stores_repeats() {
    assert_repeats("embedded.json", "results.json");
}

#[test]
#[ignore = "starts PostgreSQL and MariaDB"]
fn the_run_on_servers_repeats() {
    assert_repeats("servers.json", "results.json");
}

#[test]
fn the_decision_repeats() {
    assert_repeats("decision.json", "decision.json");
}

#[test]
fn every_key_of_a_scenario_is_read() {
    for (name, path) in [("every-key", "every-key.toml"), ("scenario-v1", "../scenario-v1.toml")] {
        let results = written(&format!("run {path}"), "results.json");
        assert_snapshot!(name, serde_json::to_string_pretty(&results["scenario"]).unwrap());
    }
}

/// A stored scenario gives only the keys that differ from the defaults, so its meaning rests on them.
#[test]
fn the_defaults_of_a_scenario_stay() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = folder.path().join("defaults.toml");
    fs::write(&scenario, "experiments = [\"faults\"]").unwrap();
    let results = written(&format!("run {}", scenario.display()), "results.json");
    assert_snapshot!("defaults", serde_json::to_string_pretty(&results["scenario"]).unwrap());
}
