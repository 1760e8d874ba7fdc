//! `idbench compare`, on a stored results file and edited copies of it.

#![cfg(feature = "suite")]

mod common;

use assert_cmd::Command;
use common::{FIXTURE, assert_refused, edit, fixture, idbench, stdout};
use serde_json::{Value, json};

const SPLITS: &str = "writes/redb/fleet/large/uuid-v4/leaf_splits";
const FILL: &str = "writes/redb/fleet/large/uuid-v4/leaf_fill";
const TIME: &str = "generation/uuid-v7/cpu_time";

fn compare(new: &Value, flags: &str) -> Command {
    let mut command = idbench(&format!("compare {FIXTURE} - {flags}"));
    command.write_stdin(new.to_string());
    command
}

fn scaled(id: &str, factor: f64) -> Value {
    let scale = |number: &Value| json!(number.as_f64().unwrap() * factor);
    edit(id, |row| {
        row["value"] = scale(&row["value"]);
        row["samples"] = row["samples"].as_array().into_iter().flatten().map(scale).collect();
    })
}

/// The exit status, and the row of `id`.
fn verdict(new: &Value, flags: &str, id: &str) -> (i32, Value) {
    let output = compare(new, &format!("--json {flags}")).output().unwrap();
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(found["passed"], output.status.success());
    let row = found["measurements"].as_array().unwrap().iter().find(|row| row["id"] == id);
    (output.status.code().unwrap(), row.cloned().unwrap_or_default())
}

#[track_caller]
fn assert_verdict(new: &Value, flags: &str, id: &str, status: i32, expected: &str) {
    let (found, row) = verdict(new, flags, id);
    assert_eq!((found, row["verdict"].as_str()), (status, Some(expected)));
}

#[test]
fn exact_measurements_gate_in_their_own_direction() {
    assert_verdict(&fixture(), "", SPLITS, 0, "unchanged");
    assert_verdict(&scaled(SPLITS, 1.01), "", SPLITS, 1, "regressed");
    assert_verdict(&scaled(SPLITS, 0.99), "", SPLITS, 0, "improved");
    assert_verdict(&scaled(FILL, 0.99), "", FILL, 1, "regressed");
}

#[test]
fn tolerances_and_exclusions_go_by_pattern() {
    let worse = scaled(SPLITS, 1.01);
    assert_verdict(&worse, "--tolerance writes/redb/*=1%", SPLITS, 0, "unchanged");
    assert_verdict(&worse, "--tolerance *=5% --tolerance */leaf_splits=0.5%", SPLITS, 1, "regressed");
    assert_eq!(verdict(&worse, "--ignore */leaf_splits", SPLITS), (0, Value::Null));
    assert!(stdout(&mut compare(&fixture(), "--tolerance wirtes/*=1%")).contains("matches no measurement"));
    assert_refused(&mut compare(&worse, "--ignore *"), &["no measurement"]);
}

#[test]
fn timings_from_separate_runs_only_warn() {
    assert_verdict(&scaled(TIME, 20.0), "", TIME, 0, "regressed");
    assert!(stdout(&mut compare(&scaled(TIME, 20.0), "")).starts_with("Passed, with a warning"));
    let mut elsewhere = scaled(TIME, 20.0);
    elsewhere["host"]["cpu"] = "another".into();
    assert_verdict(&elsewhere, "", TIME, 0, "not-comparable");
    let (_, row) = verdict(&edit(TIME, |row| row["samples"] = json!([1e6])), "", TIME);
    assert_eq!((&row["verdict"], &row["notes"]), (&json!("inconclusive"), &json!(["too few samples to tell"])));
}

#[test]
fn a_lost_exact_measurement_fails_the_gate() {
    for (id, status) in [(SPLITS, 1), (TIME, 0)] {
        let mut without = fixture();
        without["measurements"].as_array_mut().unwrap().retain(|row| row["id"] != id);
        assert_verdict(&without, "", id, status, "missing");
        let failed = edit(id, |row| {
            (row["value"], row["status"], row["reason"]) = (Value::Null, "failed".into(), "disk".into());
        });
        assert_verdict(&failed, "", id, status, "failed");
    }
}

#[test]
fn a_gate_that_would_check_too_little_does_not_pass() {
    let mut unfinished = fixture();
    unfinished["unfinished"] = json!(["reads"]);
    assert_refused(
        idbench(&format!("compare - {FIXTURE}")).write_stdin(unfinished.to_string()),
        &["stopped before reads"],
    );
    let mut other_units = fixture();
    other_units["measurements"].as_array_mut().unwrap().iter_mut().for_each(|row| row["unit"] = "other".into());
    assert_refused(&mut compare(&other_units, ""), &["nothing was checked"]);
    assert_verdict(&edit(SPLITS, |row| row["kind"] = "timed".into()), "", SPLITS, 1, "missing");
}

#[test]
fn one_sample_of_zero_does_not_hide_a_slowdown() {
    let mut new = scaled(TIME, 20.0);
    let row = new["measurements"].as_array_mut().unwrap().iter_mut().find(|row| row["id"] == TIME).unwrap();
    row["samples"][0] = 0.into();
    assert_verdict(&new, "", TIME, 0, "regressed");
}

#[test]
fn a_changed_engine_is_named_beside_the_verdict() {
    let mut new = scaled(SPLITS, 1.5);
    let redb = new["engines"].as_array_mut().unwrap().iter_mut().find(|engine| engine["name"] == "redb").unwrap();
    redb["version"] = "9.9".into();
    assert_eq!(verdict(&new, "", SPLITS).1["notes"], json!(["redb went from 5.0.1 to 9.9"]));
}

#[test]
fn another_scenario_is_refused_but_a_later_release_of_the_same_is_not() {
    let mut other = fixture();
    other["scenario"]["fleet"]["writers"] = 3.into();
    assert_refused(&mut compare(&other, ""), &["not comparable", "fleet.writers is 40", "3 in the new"]);
    let mut reseeded = fixture();
    reseeded["seed"] = 2.into();
    assert_refused(&mut compare(&reseeded, ""), &["seed is 1"]);

    let mut later = fixture();
    later["scenario"]["table"]["a_later_key"] = 1.into();
    later["scenario"]["experiments"].as_array_mut().unwrap().push("a-later-experiment".into());
    compare(&later, "").assert().success();
}

#[test]
fn a_damaged_file_never_passes() {
    let whole = fixture().to_string();
    let mut hollow = fixture();
    hollow["measurements"] = json!([]);
    for (text, cause) in [
        ("", "empty"),
        (&whole[..whole.len() / 2], "cut short"),
        (r#"{"benchmarks": []}"#, "not an idbench results file"),
        (r#"{"format_version": 99}"#, "upgrade"),
        (r#"{"format_version": 1}"#, "damaged"),
        (&hollow.to_string(), "no measurements"),
    ] {
        for sides in [format!("{FIXTURE} -"), format!("- {FIXTURE}")] {
            assert_refused(idbench(&format!("compare {sides}")).write_stdin(text), &[cause]);
        }
    }
}

#[test]
fn markdown_leads_with_the_verdict_and_stays_small_and_inert() {
    let mut new = scaled(SPLITS, 2.0);
    let template = new["measurements"].as_array().unwrap().iter().find(|row| row["id"] == SPLITS).unwrap().clone();
    new["measurements"].as_array_mut().unwrap().extend((0..5000).map(|number| {
        let mut row = template.clone();
        (row["id"], row["value"], row["status"]) = (format!("x/{number}").into(), Value::Null, "failed".into());
        row["reason"] = "<img src=x> | ".repeat(50).into();
        row
    }));
    let output = compare(&new, "--markdown --all").assert().code(1).get_output().stdout.clone();
    let text = String::from_utf8(output).unwrap();
    assert!(text.starts_with("# Failed: 5,001 measurements") && text.len() < 65_536);
    assert!(
        text.lines().find(|line| line.contains("REGRESSED") || line.contains("FAILED")).unwrap().contains("uuid-v4")
    );
    assert!(text.contains(r"\<img") && !text.contains(" <img"));
}

/// Stands in for a binary: each run gives the fixture with one timing scaled by `factor` and a little noise.
#[cfg(unix)]
fn fake_binary(folder: &std::path::Path, name: &str, factor: f64) -> std::path::PathBuf {
    use std::os::unix::fs::PermissionsExt;

    let mut results = edit(TIME, |row| row["value"] = "VALUE".into());
    results["measurements"].as_array_mut().unwrap().retain(|row| row["id"] == TIME || row["id"] == SPLITS);
    let text = results.to_string().replace("\"VALUE\"", &format!("{}.$(($$ % 89 + 10))", 100.0 * factor));
    let path = folder.join(name);
    std::fs::write(&path, format!("#!/bin/sh\ncat > \"$4/results.json\" <<END\n{text}\nEND\n")).unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path
}

#[cfg(unix)]
#[test]
fn paired_timings_gate_only_beyond_the_threshold_and_with_enough_samples() {
    let folder = tempfile::tempdir().unwrap();
    let old = fake_binary(folder.path(), "old", 1.0);
    for (factor, flags, status, words) in [
        (1.25, "", 1, "REGRESSED"),
        (1.05, "", 0, "no regression"),
        (1.25, "--threshold 30%", 0, "no regression"),
        (1.25, "--samples 4", 0, "Use --samples 6 or more"),
    ] {
        let new = fake_binary(folder.path(), "new", factor);
        let output =
            idbench(&format!("compare --paired {flags}")).arg(&old).arg(new).assert().code(status).get_output().clone();
        assert!(String::from_utf8(output.stdout).unwrap().contains(words), "{factor} {flags}");
    }
    assert_refused(idbench("compare --paired").arg(&old).arg("/bin/true"), &["did not finish", "idbench binary"]);
}

#[test]
fn the_self_check_says_when_the_gate_cannot_catch_a_slowdown() {
    let output = idbench("self-check --comparisons 1 --samples 1 --json").assert().code(1).get_output().clone();
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(found["planted_slowdown"], json!({ "trials": 1, "gate_failed": 0 }));
    assert_eq!(found["same_build"], json!({ "trials": 1, "gate_failed": 0 }));
    assert_eq!(found["planted_splits"], json!({ "trials": 32, "gate_failed": 32 }));
}
