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
