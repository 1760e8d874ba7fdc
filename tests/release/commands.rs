//! The text and the JSON of the commands that read no results, and of `advise`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::common::{idbench, stdout};
use crate::transcript::Transcript;

const ENGINES: [&str; 6] = ["sled", "redb", "sqlite", "sqlite-rowid", "postgres", "mysql"];
const SCHEMES: [&str; 8] =
    ["auto-increment", "snowflake", "uuid-v7", "uuid-v4", "uuid-v7-random", "uuid-v7-subms", "ulid", "sequential-128"];
/// The fleet of the stored runs.
const FLEET: &str = "--writers 8 --rate 5k --skew 2ms";

/// A folder with a file of nearly ordered 64-bit keys, and one of random 128-bit keys.
fn with_keys() -> Transcript {
    let transcript = Transcript::new();
    for scheme in ["snowflake", "uuid-v4"] {
        transcript.write(&format!("{scheme}.txt"), stdout(&mut idbench(&format!("simulate {scheme} -n 10k {FLEET}"))));
    }
    transcript
}

/// The other snapshots take their keys from here, so a change in this one explains a change in those.
#[test]
fn simulate() {
    let mut transcript = Transcript::new();
    for scheme in SCHEMES {
        transcript.run(&format!("simulate {scheme} -n 4 {FLEET}"));
        transcript.run_digested(&format!("simulate {scheme} -n 10k {FLEET} --delay 1ms --seed 2"));
    }
    assert_snapshot!("simulate", transcript.finish());
}

#[test]
fn decode() {
    let mut transcript = Transcript::new();
    for ids in [
        // Presets are offered once they date an ID in the past. All that ever will already do for so small a number.
        "10000000000004097 42",
        "1050118621198921729 --layout twitter",
        "175928847299117063 --layout discord",
        "109372843234567890 --layout mastodon",
        "10000000000004097 --layout time:30,machine:8,time:9,sequence:16 --epoch 2020-01-01 --tick 10ms",
        "c232ab00-9414-11ec-b3c8-9f6bdeced846 1ec9414c-232a-6b00-b3c8-9f6bdeced846",
        "017f22e2-79b0-7cc3-98c4-dc0c0c07398f 919108f7-52d1-4320-9bac-f847db4148a8",
        "00000000-0000-0000-0000-000000000000 7fffffff-ffff-7000-8000-000000000000",
        "01ARZ3NDEKTSV4RRFFQ69G5FAV 507f1f77bcf86cd799439011 0ujtsYcgvSTl8PAuAdqWYSMnLOv",
    ] {
        transcript.run_both(&format!("decode {ids}"));
    }
    assert_snapshot!("decode", transcript.finish());
}

#[test]
fn layout() {
    let mut transcript = Transcript::new();
    transcript.run_both("layout");
    for preset in ["twitter", "discord", "instagram", "sonyflake-v1", "sonyflake-v2", "tsid", "mastodon", "baidu"] {
        transcript.run_both(&format!("layout --layout {preset}"));
    }
    transcript.run_both("layout --layout time:32,machine:5,sequence:16 --tick 1s");
    transcript.run_both("layout --layout machine:10,time:41,sequence:12 --epoch 1950-01-01");
    transcript.run("layout --plpgsql --machine 5 --function app.next_order");
    assert_snapshot!("layout", transcript.finish());
}

#[test]
fn load() {
    let mut transcript = with_keys();
    for engine in &ENGINES[..4] {
        let (mut labels, mut fields) =
            (vec!["Rows a second"], vec!["insert_seconds", "commit_p50_seconds", "commit_p99_seconds"]);
        if *engine == "sled" {
            labels.extend(["Bytes on disk", "Bytes written"]);
            fields.extend(["disk_bytes", "bytes_written"]);
        }
        for keys in ["snowflake.txt", "uuid-v4.txt --payload 100 --batch 2k --cache 256KiB"] {
            let args = format!("load {keys} --engine {engine}");
            transcript.run_with(&args, |text| text.lines().map(|line| hide_figure(line, &labels) + "\n").collect());
            transcript.run_with(&format!("{args} --json"), |text| hide_fields(text, &fields));
        }
    }
    assert_snapshot!("load", transcript.finish());
}

fn hide_figure(line: &str, labels: &[&str]) -> String {
    let label = line.trim_end_matches(|it: char| it.is_ascii_digit() || it == ',');
    let varies = label != line && labels.iter().any(|start| line.starts_with(start));
    if varies { format!("{label}[varies]") } else { line.to_owned() }
}

fn hide_fields(text: &str, fields: &[&str]) -> String {
    let mut json: Value = serde_json::from_str(text).unwrap();
    assert_eq!(text.lines().count(), 1, "{text}");
    for field in fields {
        assert!(json[field].as_f64().is_some_and(|figure| figure > 0.0), "{field} in {text}");
        json[field] = json!("[varies]");
    }
    format!("{json}\n")
}

#[test]
fn predict_from_a_file() {
    let mut transcript = with_keys();
    for engine in ENGINES {
        for keys in [
            "snowflake.txt",
            "snowflake.txt --payload 3000",
            "uuid-v4.txt --payload 200 --indexes 2 --cache 1MiB --batch 500 --checkpoint 2k",
        ] {
            transcript.run_both(&format!("predict {keys} --engine {engine}"));
        }
    }
    assert_snapshot!("predict-file", transcript.finish());
}

#[test]
fn predict_by_projection() {
    let mut transcript = Transcript::new();
    for engine in ENGINES {
        for table in [
            "auto-increment --rows 2G",
            "snowflake --rows 100M --payload 200",
            "snowflake --rows 100M --layout machine:10,time:41,sequence:12",
            "uuid-v7 --rows 100M --delay 5ms --indexes 1",
            "uuid-v4 --rows 2G --payload 200 --indexes 2 --cache 16GiB --checkpoint 10M",
        ] {
            transcript.run_both(&format!("predict --scheme {table} --engine {engine} {FLEET} --sample 30k"));
        }
        transcript.run_both(&format!("predict --scheme ulid --rows 20k --exact --engine {engine} {FLEET}"));
    }
    assert_snapshot!("predict-projected", transcript.finish());
}

#[test]
fn tune() {
    let mut transcript = Transcript::dated();
    for search in [
        "--engine mysql --rows 60k --writers 8 --rate 30k --skew 2ms --max-disorder 60s",
        "--engine postgres --rows 30k --writers 8 --rate 2k --payload 200",
        "--engine redb --rows 30k --writers 2000 --rate 30k --skew 2ms --max-disorder 10ms",
        "--engine sqlite --rows 30k --writers 8 --rate 2k --skew 5s --max-disorder 1s",
    ] {
        transcript.run_both(&format!("tune {search} --years 1"));
    }
    assert_snapshot!("tune", transcript.finish());
}

fn advise(transcript: &mut Transcript, flags: &str) {
    transcript.run_both(&format!("advise {flags} --years 1 --sample 20k --out out"));
    transcript.show("out/decision.md");
    transcript.list("out");
}

#[test]
fn advise_from_the_model() {
    let mut transcript = Transcript::dated();
    advise(&mut transcript, "orders");
    advise(&mut transcript, &format!("--engine mysql --rows 10M {FLEET} --require no-round-trip"));
    advise(&mut transcript, "--engine sqlite --rows 1M --require 64-bit,unguessable");
    assert_snapshot!("advise-model", transcript.finish());
}

#[test]
fn advise_from_results() {
    let mut transcript = Transcript::dated();
    transcript.copy_fixture("servers.json");
    transcript.copy_fixture("embedded.json");
    // The first is the very table that was measured, the second a larger one, and the third has another fleet.
    let measured = format!("--rows 20k {FLEET} --batch 5000 --cache 1MiB --checkpoint 2000");
    advise(&mut transcript, &format!("--results servers.json --engine postgres {measured}"));
    advise(&mut transcript, &format!("--results embedded.json --engine redb --rows 10M {FLEET}"));
    advise(&mut transcript, "--results servers.json --engine mysql --rows 1M --writers 2");
    assert_snapshot!("advise-results", transcript.finish());
}
