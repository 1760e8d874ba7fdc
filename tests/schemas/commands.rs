//! `load` and `run` with a schema.

use serde_json::Value;

use crate::common::{assert_refused, idbench, json, stdout};
use crate::pages;

const SHOP: &str = "load --scenario shop --rows 3000 --batch 100";

#[test]
fn a_design_types_the_keys_of_every_table_and_adds_its_public_column() {
    let load = |design: &str| json(&mut idbench(&format!("{SHOP} --engine sqlite --scheme {design} --json")));
    let [narrow, text, public] = ["auto-increment", "uuid-v4:text", "auto-increment+uuid-v4"].map(load);
    let by_parent = ["order_items", "items_order", "secondary"].map(str::to_owned);
    assert!(pages(&text)[&by_parent] > 4 * pages(&narrow)[&by_parent]);
    assert_eq!(pages(&public)[&by_parent], pages(&narrow)[&by_parent]);
    assert_eq!([&narrow, &public].map(|it| pages(it).len()), [6, 7]);

    let trees = text["trees"].as_array().unwrap();
    assert_eq!(text["total_bytes"], trees.iter().map(|tree| tree["bytes"].as_u64().unwrap()).sum::<u64>());
    assert_eq!((&text["leaf_pages"], &text["rows"]), (&trees[0]["leaf_pages"], &3000.into()));
}

#[test]
fn the_final_rates_are_those_of_the_last_twentieth_of_the_rows() {
    let load = |rows| {
        let options = format!("--engine sqlite --scheme uuid-v4 --rows {rows} --batch 50 --cache 128KiB --json");
        json(&mut idbench(&format!("load --scenario shop {options}")))
    };
    let (whole, shorter) = (load(2000), load(1900));
    for (rate, total) in [
        ("final_bytes_per_row", "bytes_written"),
        ("final_log_bytes_per_row", "log_bytes"),
        ("final_page_reads_per_row", "page_reads"),
    ] {
        let added = whole[total].as_u64().unwrap() - shorter[total].as_u64().unwrap();
        assert!(added > 0);
        assert_eq!(whole[rate], added as f64 / 100.0, "{rate}");
    }
}

#[test]
fn a_scheme_loads_the_keys_that_simulate_prints() {
    let fleet = "snowflake -n 5k --writers 7 --skew 3ms";
    let options = "--engine sqlite --payload 40 --indexes 2 --batch 500 --json";
    let from_file =
        json(idbench(&format!("load - {options}")).write_stdin(stdout(&mut idbench(&format!("simulate {fleet}")))));
    let from_fleet = json(&mut idbench(&format!("load --scheme {fleet} {options}")));
    for field in ["leaf_pages", "secondary_index_bytes", "bytes_written"] {
        assert_eq!(from_file[field].as_u64().unwrap(), from_fleet[field], "{field}");
    }
}

#[test]
fn a_load_that_cannot_work_is_refused_with_its_remedy() {
    let unique = "[schema]\ntable = 't'\nsql = 'CREATE TABLE t (id bigint PRIMARY KEY, n smallint NOT NULL UNIQUE)'";
    for (options, words) in [
        ("--scenario shop --scheme uuid-v7 --engine redb", &["key-value", "sqlite"][..]),
        ("--scheme uuid-v7 --rows 9 --indexes 1 --payload 8 --engine sled", &["key-value"]),
        ("--scenario shop --scheme auto-increment:int --rows 800M --engine sqlite", &["order_items", "32-bit"]),
        ("--scenario - --scheme uuid-v7 --rows 40k --engine sqlite", &["unique", "fewer"]),
        ("--scheme uuid-v7 --rows 1G --payload 1MiB --engine sqlite", &["of disk", "TMPDIR"]),
        ("--scenario shop --scheme uuid-v7 --payload 8 --engine sqlite", &["--payload"]),
        ("--scheme uuid-v7 --engine sqlite", &["--rows"]),
        ("- --scenario shop --engine sqlite", &["--scenario"]),
    ] {
        assert_refused(idbench(&format!("load {options}")).write_stdin(unique), words);
    }
}

#[test]
fn a_run_loads_the_tables_where_it_can_and_reports_each_tree() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = std::fs::read_to_string("datasets/shop.toml").unwrap();
    let scenario = format!(
        "schemes = ['uuid-v4', 'uuid-v7']\nexperiments = ['writes', 'reads']\n[table]\nrows = 1000\nbatch = 100\n\
         [writes]\nengines = ['redb', 'sqlite']\nworkloads = ['single']\nrounds = 1\n[reads]\nrounds = 1\n{}",
        &scenario[scenario.find("[schema]").unwrap()..]
    );
    idbench("run - --out").arg(folder.path()).write_stdin(scenario).assert().success();
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let results: Value = serde_json::from_str(&read("results.json")).unwrap();
    let measurements = results["measurements"].as_array().unwrap();
    let value = |id: &str| measurements.iter().find(|it| it["id"] == id).map(|it| it["value"].as_f64().unwrap());

    let options = "--scheme uuid-v4 --rows 1000 --batch 100 --engine sqlite --rate 30k --json";
    for ([table, name, _], pages) in pages(&json(&mut idbench(&format!("load --scenario shop {options}")))) {
        let id = format!("writes/sqlite/single/large/uuid-v4/{table}/{name}/tree_pages");
        assert_eq!(value(&id), Some(pages as f64), "{id}");
    }
    assert_eq!(value("writes/redb/single/large/uuid-v4/leaf_pages"), None);
    assert!(value("reads/redb/single/large/uuid-v4/lookup_time").is_some());
    let report = read("report.md");
    for words in ["Pages of each tree", "holds no tables", "Only the writes experiment"] {
        assert!(report.contains(words), "{words}");
    }
    assert!(!report.contains("Other measurements"));
}

/// `load` fails if an operation or the read-back finds anything other than what the stream left.
#[test]
fn random_schemas_take_updates_reads_and_retention() {
    for seed in 0..8 {
        let (scheme, retention) =
            [("auto-increment+uuid-v4", "delete"), ("uuid-v4", "drop-partitions")][seed as usize / 4];
        let options = format!(
            "--engine sqlite --scheme {scheme} --rows 600 --batch 20 --rate 1k --updates 1 --reads 2 --recent 50ms \
             --retain 300ms --retention {retention}"
        );
        assert_eq!(crate::figures("load", &crate::random::schema(seed).scenario, &options)["rows_left"], 300, "{seed}");
    }
}
