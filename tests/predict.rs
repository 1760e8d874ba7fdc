//! `idbench predict`, as a user runs it.
#![cfg(feature = "suite")]

mod common;
mod sweep;

use common::{assert_refused, idbench, json, stdout};
use serde_json::Value;

const ENGINES: [&str; 6] = ["sled", "redb", "sqlite", "sqlite-rowid", "postgres", "mysql"];

fn predict(args: &str) -> Value {
    json(&mut idbench(&format!("predict --json {args}")))
}

#[test]
fn a_file_and_the_fleet_that_made_it_give_the_same_figures() {
    let fleet = "-n 30k --writers 40 --skew 2ms";
    let keys = stdout(&mut idbench(&format!("simulate snowflake {fleet}")));
    let from_file = json(idbench("predict - --engine mysql --json").write_stdin(keys));
    assert_eq!(from_file, predict(&format!("--scheme snowflake {fleet} --engine mysql")));
    assert_eq!((&from_file["rows"], &from_file["source"]), (&30_000.into(), &"modelled".into()));
}

#[test]
fn every_figure_has_a_standing_or_a_reason() {
    for engine in ENGINES {
        let figures = predict(&format!("--scheme uuid-v7 --rows 2G --sample 20k --indexes 1 --engine {engine}"));
        for field in ["leaf_pages", "leaf_splits", "leaf_fill", "bytes_written", "height", "full_page_images"] {
            let (value, standing) = (figures[field].as_f64(), &figures["figures"][field]);
            assert_eq!(value.is_none(), figures["not_available"][field].is_string(), "{engine} {field}");
            if value.is_some() {
                assert_eq!(standing["source"], "projected");
                assert!(standing["low"].as_f64() <= value && value <= standing["high"].as_f64(), "{engine} {field}");
            }
        }
        assert_ne!(figures["figures"]["bytes_written"]["validated"], true, "`load` has no secondary index to check");
    }
}

#[test]
fn text_marks_what_is_not_validated() {
    let text =
        |payload| stdout(&mut idbench(&format!("predict --scheme ulid -n 1k --engine redb --payload {payload}")));
    let is_marked = |text: &str| text.lines().any(|line| line.starts_with("Leaf pages") && line.ends_with('*'));
    assert!(!is_marked(&text("1KiB")));
    let wide = text("2KiB");
    assert!(is_marked(&wide) && wide.contains("payloads above 1 KiB"), "{wide}");
}

#[test]
fn bounds_hold_the_full_simulation() {
    for workload in [
        "--engine postgres --scheme uuid-v4 --cache 4MiB --checkpoint 40k",
        "--engine postgres --scheme uuid-v4 --cache 1GiB --checkpoint 160k",
        "--engine sqlite-rowid --scheme uuid-v4",
        "--engine redb --scheme uuid-v4 --cache 2MiB --batch 1000",
        "--engine sqlite --scheme auto-increment --payload 3",
        "--engine mysql --scheme snowflake --writers 40 --skew 2ms --payload 200 --indexes 1 --cache 2MiB",
        "--engine postgres --scheme snowflake --writers 8 --layout machine:10,time:41,sequence:12",
        "--engine redb --scheme snowflake --writers 8 --layout time:29,machine:10,time:12,sequence:12",
        "--engine sled --scheme uuid-v7 --writers 8 --delay 2s",
    ] {
        let [projected, exact] = ["--sample 40k", "--exact"].map(|how| predict(&format!("{workload} -n 400k {how}")));
        assert_eq!((&projected["source"], &exact["source"]), (&"projected".into(), &"modelled".into()));
        for field in ["leaf_pages", "leaf_fill", "height", "total_bytes", "bytes_written", "page_reads"] {
            let (bounds, value) = (&projected["figures"][field], exact[field].as_f64());
            let within = bounds["low"].as_f64() <= value && value <= bounds["high"].as_f64();
            assert!(within, "{workload}: {field} is {value:?}, outside {bounds}");
        }
        let error = projected["leaf_pages"].as_f64().unwrap() / exact["leaf_pages"].as_f64().unwrap() - 1.0;
        assert!(error.abs() < 0.08, "{workload}: {error}");
    }
}

#[test]
fn every_bound_holds_in_a_seeded_sweep() {
    const SAMPLE: u64 = 40_000;
    let mut failures = Vec::new();
    for seed in 0..24 {
        let case = sweep::case(seed, SAMPLE);
        failures.extend(outside_bounds(&case, SAMPLE).into_iter().map(|figure| format!("{case}: {figure}")));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn a_hot_set_that_outgrows_the_cache_after_the_sample_is_projected() {
    for table in [
        "postgres --cache 384KiB --payload 100",
        // This leaves 42 pages beside the 100 buffers that InnoDB keeps free.
        "mysql --cache 2272KiB --payload 700",
        "sqlite --cache 256KiB --batch 1000",
    ] {
        let fleet = "--scheme snowflake --writers 40 --layout machine:10,time:41,sequence:12";
        let run = |how| predict(&format!("{fleet} --engine {table} {how}"));
        let [sample, projected, exact] = ["-n 60k --exact", "-n 1500k --sample 60k", "-n 1500k --exact"].map(run);
        assert_eq!(sweep::outside(&projected, &exact), [""; 0], "{table}");
        let misses = |figures: &Value| figures["final_page_reads_per_row"].as_f64().unwrap();
        let (sample, projected, exact) = (misses(&sample), misses(&projected), misses(&exact));
        assert!(exact > 2.0 * sample, "{table}: the sample already has {sample} of {exact} misses a row");
        assert!((projected / exact - 1.0).abs() < 0.4, "{table}: {projected} misses a row, not {exact}");
    }
}

/// The figures of `table` that lie outside the bounds from a `sample` of it.
fn outside_bounds(table: &str, sample: u64) -> Vec<String> {
    let [projected, exact] = [&format!("--sample {sample}"), "--exact"].map(|how| predict(&format!("{table} {how}")));
    sweep::outside(&projected, &exact)
}

#[test]
fn bounds_hold_where_the_sample_misleads() {
    for (seed, kind) in [
        (20_007, "sibling leaves leave a cache that the sample does not fill"),
        (30_023, "a clock sweep keeps an index cached while the heap streams past"),
        (30_068, "sibling leaves stay cached after a change of bucket"),
        (30_126, "SQLite's branches rebalance in waves"),
        (30_173, "a secondary index carries keys of unlike sizes"),
        (40_081, "InnoDB reserves pages more slowly after a change of bucket"),
    ] {
        assert_eq!(outside_bounds(&sweep::case(seed, 300_000), 300_000), [""; 0], "{kind}");
    }
}

#[test]
fn a_missed_branch_is_not_counted_as_a_write() {
    // Most inserts miss both a leaf and its parent, and change only the leaf.
    let figures = predict("--scheme uuid-v4 --engine mysql --cache 1MiB --payload 700 -n 200k --exact");
    let figure = |name: &str| figures[name].as_f64().unwrap();
    assert!(figure("final_page_reads_per_row") > 1.5);
    let mean = figure("bytes_written") / figure("rows");
    assert!((figure("final_bytes_per_row") / mean - 1.0).abs() < 0.1, "{figures}");
}

#[test]
fn traffic_that_the_sample_cannot_show_is_withheld() {
    for (args, reason) in [
        ("--engine sqlite --layout machine:10,time:41,sequence:12 --batch 1M", "no whole commit"),
        ("--engine postgres --skew 10s", "each writer's own pages"),
    ] {
        let figures = predict(&format!("--scheme snowflake --writers 200 -n 1G --sample 20k {args}"));
        assert!(figures["leaf_pages"].is_u64());
        assert!(figures["not_available"]["page_reads"].as_str().unwrap().contains(reason), "{args}");
    }
}

#[test]
fn a_secondary_index_carries_the_key_only_in_clustered_engines() {
    let growth = |engine| {
        let bytes = |scheme| predict(&format!("--scheme {scheme} -n 400k --indexes 1 --engine {engine}"));
        let [narrow, wide] = ["snowflake", "uuid-v7"].map(|scheme| bytes(scheme)["secondary_index_bytes"].as_f64());
        wide.unwrap() / narrow.unwrap()
    };
    assert!((growth("postgres") - 1.0).abs() < 1e-9);
    for engine in ["mysql", "sqlite"] {
        let growth = growth(engine);
        assert!(growth > 1.15, "{engine}: {growth}");
    }
}

#[test]
fn a_scale_model_with_secondary_indexes_gives_no_traffic() {
    let figures = predict("--scheme uuid-v7 -n 1G --delay 60s --indexes 1 --sample 20k --engine postgres");
    assert!(figures["leaf_pages"].is_u64() && figures["secondary_index_bytes"].is_u64());
    for field in ["bytes_written", "page_reads", "final_page_reads_per_row", "outgrows_cache_at_rows"] {
        assert!(figures["not_available"][field].as_str().unwrap().contains("larger sample"), "{field}");
    }
}

#[test]
fn one_row_takes_one_leaf() {
    for engine in ENGINES {
        let figures = json(idbench(&format!("predict - --json --engine {engine}")).write_stdin("7\n"));
        assert_eq!([&figures["leaf_pages"], &figures["leaf_splits"], &figures["height"]], [1, 0, 1], "{engine}");
    }
}

#[test]
fn bad_requests_are_refused_with_the_cause() {
    for (args, words) in [
        ("--engine postgres", &["--scheme"][..]),
        ("--engine postgres --scheme ulid", &["--rows"]),
        ("--engine postgres --scheme ulid --rows 0", &["at least one row"]),
        ("--engine oracle --scheme ulid --rows 1", &["oracle", "postgres"]),
        ("--engine redb - --writers 3", &["--writers"]),
        ("--engine redb --scheme ulid --rows 1 --layout twitter", &["no layout"]),
        ("--engine redb --scheme ulid --rows 2G --exact", &["memory", "--sample"]),
        ("--engine redb --scheme snowflake --rows 100G --rate 10", &["time field runs out"]),
    ] {
        assert_refused(&mut idbench(&format!("predict {args}")), words);
    }
    for (keys, words) in [("", "empty"), ("1\n2\n1\n", "key 1 is repeated"), ("1\nx\n", "line 2")] {
        assert_refused(idbench("predict - --engine postgres").write_stdin(keys), &[words]);
    }
}

#[test]
fn calibration_gives_the_same_errors_with_and_without_the_writes_experiment() {
    let errors = |experiments: &str| {
        let folder = tempfile::tempdir().unwrap();
        let scenario = format!(
            "experiments = {experiments}\nschemes = ['uuid-v4']\n[table]\nrows = '10k'\n\
             [writes]\nengines = ['sqlite']\nworkloads = ['fleet']\nrounds = 1\n"
        );
        std::fs::write(folder.path().join("scenario.toml"), scenario).unwrap();
        idbench("run scenario.toml --out out").current_dir(&folder).assert().success();
        let read = |name: &str| std::fs::read_to_string(folder.path().join("out").join(name)).unwrap();
        assert!(read("report.md").contains("largest error"));
        let results: Value = serde_json::from_str(&read("results.json")).unwrap();
        let errors = results["measurements"].as_array().unwrap().iter().filter(|found| found["metric"] == "error");
        errors.map(|found| (found["id"].as_str().unwrap().to_owned(), found["value"].as_f64().unwrap())).collect()
    };
    let alone: Vec<(String, f64)> = errors("['calibration']");
    assert!(alone.contains(&("calibration/sqlite/fleet/small/uuid-v4/leaf_pages/error".to_owned(), 0.0)), "{alone:?}");
    assert_eq!(alone, errors("['writes', 'calibration']"));
}
