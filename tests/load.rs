//! `idbench load`.

#![cfg(feature = "suite")]

mod common;

use common::{assert_refused, idbench, json, stdout};

fn load(keys: &str, flags: &str) -> serde_json::Value {
    json(idbench(&format!("load - --json {flags}")).write_stdin(keys))
}

#[test]
fn ascending_keys_fill_pages_as_each_engine_says() {
    let keys = stdout(&mut idbench("simulate auto-increment -n 20k"));
    // sled leaves 9 keys behind at each split; redb packs (4,096 - 4) / 8 keys into a leaf.
    for (engine, leaves) in [("sled", 2222), ("redb", 20_000_u64.div_ceil(511))] {
        let found = load(&keys, &format!("--engine {engine}"));
        assert_eq!((&found["rows"], &found["leaf_pages"]), (&20_000.into(), &leaves.into()), "{engine}");
        assert_eq!(found["leaf_splits"], leaves - 1);
    }
    assert!(load(&keys, "--engine sqlite-rowid")["leaf_fill"].as_f64().unwrap() > 0.95);
}

#[test]
fn a_wide_key_beside_a_rowid_reports_both_trees() {
    let found = load(&stdout(&mut idbench("simulate uuid-v4 -n 5k")), "--engine sqlite-rowid --payload 20");
    let leaves: Vec<u64> =
        found["trees"].as_array().unwrap().iter().map(|tree| tree["leaf_pages"].as_u64().unwrap()).collect();
    assert_eq!(leaves.len(), 2);
    assert_eq!(found["leaf_pages"], leaves.iter().sum::<u64>());
    assert!(found["bytes_written"].as_u64().unwrap() > 5000 * 36);
}

#[test]
fn what_an_engine_cannot_count_is_null_with_a_reason() {
    let found = load("1\n2\n", "--engine sled");
    assert!(found["page_reads"].is_null());
    assert!(found["not_available"]["page_reads"].as_str().unwrap().contains("sled"));
}

#[test]
fn a_load_with_activity_says_what_it_ran_and_what_is_left() {
    let command =
        "load --scenario shop --scheme uuid-v7 --engine sqlite --rows 500 --batch 10 --updates 2 --retain 200ms";
    let found = json(&mut idbench(&format!("{command} --reads 3 --json")));
    assert_eq!((&found["rows"], &found["rows_left"]), (&500.into(), &200.into()));
    let count =
        |kind| found["operations"].as_array().unwrap().iter().find(|it| it["kind"] == kind).unwrap()["count"].clone();
    assert_eq!(["insert", "update", "read", "delete"].map(count), [500, 1000, 1500, 300]);
    assert!(found["leaf_splits"].is_null() && found["not_available"]["leaf_splits"].is_string());
    assert!(found["final_page_writes_per_row"].as_f64().unwrap() > 1.0 && found["final_page_reads_per_lookup"] == 0.0);
    let text = stdout(&mut idbench(&format!("{command} --retention drop-partitions")));
    for words in ["Updates: 2 for each row", "go with their partition", "Rows left", "drop-partition"] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn bad_input_is_refused_and_leaves_no_store() {
    let scratch = tempfile::tempdir().unwrap();
    for (flags, keys, words) in [
        ("--engine redb", "1\n2\n1\n", &["row 3", "repeats", "remove"][..]),
        ("--engine sqlite", "1\n2\nthree\n4\n", &["line 3", "three"]),
        ("--engine sled", "", &["empty"]),
        ("--engine oracle", "1\n", &["oracle", "sqlite-rowid"]),
        ("--engine sled --payload 2GiB", "1\n", &["1 MiB"]),
        ("--engine sled --batch 0", "1\n", &["from 1 to"]),
    ] {
        assert_refused(idbench(&format!("load - {flags}")).env("TMPDIR", scratch.path()).write_stdin(keys), words);
    }
    assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), 0);
}
