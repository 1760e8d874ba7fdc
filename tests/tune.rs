//! `idbench tune`, as a user runs it.
#![cfg(feature = "suite")]

mod common;

use common::{assert_refused, idbench, json, stdout};
use serde_json::Value;

const FLEET: &str = "--writers 40 --rate 30k --skew 2ms";

fn flags(tuned: &Value) -> String {
    ["layout", "tick", "epoch"].map(|name| format!("--{name} {}", tuned[name].as_str().unwrap())).join(" ")
}

/// Leaves in the real engine.
fn loaded_leaves(engine: &str, simulated: &str) -> f64 {
    let keys = stdout(&mut idbench(&format!("simulate snowflake {simulated}")));
    json(idbench(&format!("load - --engine {engine} --payload 0 --json")).write_stdin(keys))["leaf_pages"]
        .as_f64()
        .unwrap()
}

#[test]
fn the_winner_generates_today_and_has_the_predicted_leaves() {
    let tuned = json(&mut idbench("tune --engine redb --rows 20k --writers 4 --skew 2ms --bits 53 --years 5 --json"));
    let flags = flags(&tuned);
    let id: u64 = stdout(&mut idbench(&format!("generate snowflake --machine 31 {flags}"))).trim().parse().unwrap();
    assert!(id < 1 << 53);
    assert_eq!(tuned["default"]["breaks"], "too-wide");
    let leaves = loaded_leaves("redb", &format!("-n 20k --writers 4 --skew 2ms {flags}"));
    assert!((tuned["leaf_pages"].as_f64().unwrap() / leaves - 1.0).abs() <= 0.01);
}

#[test]
fn more_disorder_buys_fewer_innodb_leaves_within_the_limit() {
    let tune = |limit| {
        json(&mut idbench(&format!(
            "tune --engine mysql --rows 100k --writers 4 --skew 2ms --max-disorder {limit} --json"
        )))
    };
    let (strict, loose) = (tune("3ms"), tune("5s"));
    assert_eq!(strict["disorder_ms"], 3.0);
    assert!(loose["disorder_ms"].as_f64().unwrap() <= 5000.0);
    assert!(loose["leaf_pages"].as_f64().unwrap() * 1.5 < strict["leaf_pages"].as_f64().unwrap());
    let front = loose["front"].as_array().unwrap();
    assert!(front.contains(&loose["default"]) && front.iter().any(|it| it["layout"] == loose["layout"]));
}

#[test]
fn one_writer_keeps_the_default() {
    let text = stdout(&mut idbench("tune --engine postgres --rows 20k"));
    assert!(text.contains("already best"), "{text}");
    assert!(text.ends_with("\n--layout time:41,machine:10,sequence:12 --tick 1ms --epoch 2024-01-01\n"), "{text}");
}

#[test]
fn sqlite_is_not_offered_a_saving_that_ids_outgrow() {
    let tuned = json(&mut idbench(&format!("tune --engine sqlite --rows 100k {FLEET} --json")));
    let layout = json(&mut idbench(&format!("layout --json {}", flags(&tuned))));
    assert_eq!(layout["bits"], 63);
}

#[test]
fn constraints_that_cannot_be_met_are_named() {
    for (constraint, remedy) in [("--max-disorder 2ms", "--max-disorder"), ("--bits 40", "--years")] {
        let output = idbench(&format!("tune --engine mysql --rows 20k {FLEET} {constraint} --json")).assert().code(1);
        let tuned: Value = serde_json::from_slice(&output.get_output().stdout).unwrap();
        assert!(tuned["layout"].is_null() && tuned["conflict"].as_str().unwrap().contains(remedy), "{tuned}");
    }
    idbench("tune --engine mysql --rows 20k --bits 40").assert().code(1).stdout("");
    assert_refused(&mut idbench("tune --engine mysql --writers 40 --machines 8"), &["--machines"]);
    assert_refused(&mut idbench("tune --engine postgres --bits 64"), &["unsigned"]);
    assert_refused(&mut idbench("tune --engine mysql --epoch 2999-01-01"), &["future"]);
}

#[test]
#[ignore = "starts a throwaway MariaDB or MySQL server"]
fn real_innodb_needs_far_fewer_leaves_with_the_tuned_layout() {
    let tuned = json(&mut idbench(&format!("tune --engine mysql {FLEET} --max-disorder 60s --json")));
    let [default, best] =
        [String::new(), flags(&tuned)].map(|layout| loaded_leaves("mysql", &format!("-n 1M {FLEET} {layout}")));
    assert!(default >= 1.8 * best, "{default} leaves against {best}");
}
