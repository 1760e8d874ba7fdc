//! Updates, reads, retention and memory as inputs, and `advise`'s answer in gigabytes, IOPS and dates.
#![cfg(feature = "suite")]

mod common;

use common::folder::{Folder, cost, find, option};
use common::{assert_refused, json, stdout};
use serde_json::{Value, json};

const SQL: &str = "
CREATE TABLE orders (id bigint PRIMARY KEY, tenant_id integer NOT NULL, status smallint NOT NULL, note text);
CREATE INDEX orders_tenant ON orders (tenant_id, id);
";
const TABLE: &str = "--schema shop.sql --table orders --sample 20k";
const YEAR: f64 = 31_556_952.0;

fn amount(budget: &Value, name: &str) -> f64 {
    budget[name]["value"].as_f64().unwrap_or_else(|| panic!("no {name} in {budget}"))
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found - expected).abs() <= share * expected, "{found} is not within {share} of {expected}");
}

#[test]
fn the_budget_is_the_ranked_costs_at_the_rate_and_the_curve_passes_through_it() {
    let folder = Folder::new(SQL);
    let flags = format!("{TABLE} --rows 100M --rate 5 --cache 1GiB --scheme uuid-v4 --reads 4 --updates 1");
    let advice = folder.advise(&format!("{flags} --years 4"));
    let (design, budget) = (option(&advice, "uuid-v4"), &option(&advice, "uuid-v4")["budget"]);
    assert_near(amount(budget, "read_iops"), 5.0 * cost(design, "final_page_reads_per_row"), 1e-9);
    assert_near(amount(budget, "written_bytes_per_second"), 5.0 * cost(design, "final_bytes_per_row"), 1e-9);
    let predicted = json(&mut folder.command(&format!("predict {flags} --json")));
    assert_near(
        amount(budget, "log_bytes_per_day"),
        predicted["final_log_bytes_per_row"].as_f64().unwrap() * 432e3,
        0.1,
    );
    assert_near(amount(budget, "write_iops"), predicted["final_page_writes_per_row"].as_f64().unwrap() * 5.0, 0.1);

    let last = budget["size_by_year"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["years"], last["rows"].as_f64()), (&json!(4), Some(1e8 + 20.0 * YEAR)));
    assert_near(amount(last, "bytes"), cost(design, "total_bytes") * (1.0 + 20.0 * YEAR / 1e8), 0.01);
    let today = budget["iops_by_rows"].as_array().unwrap().iter().find(|point| point[0] == 1e8).unwrap();
    assert_near(today[1].as_f64().unwrap(), amount(budget, "read_iops"), 1e-3);
    assert!(amount(budget, "read_iops") > 1.0 && budget["iops_by_rows"][0][1] == 0.0);
    let chart = folder.read("decision-growth-1.svg");
    assert!(chart.contains(">now<") && chart.contains("outgrow 1 GiB"), "{chart}");
}

#[test]
fn the_date_is_when_the_hot_pages_reach_the_memory() {
    let folder = Folder::new(SQL);
    let budget = |rows: f64| {
        let advice =
            folder.advise(&format!("{TABLE} --rows {rows} --rate 1 --cache 1GiB --memory 8GiB --scheme uuid-v4"));
        assert_eq!(advice["outlook"]["page_memory_bytes"], 6_u64 << 30);
        (advice["date"].as_str().unwrap().parse::<jiff::civil::Date>().unwrap(), advice["options"][0]["budget"].clone())
    };
    let (today, early) = budget(2e7);
    let rows = amount(&early, "outgrows_memory_at_rows");
    let day: jiff::civil::Date = early["outgrows_memory_on"].as_str().unwrap().parse().unwrap();
    assert_near(f64::from((day - today).get_days()), (rows - 2e7) / 86_400.0, 0.01);
    assert_near(amount(&budget(rows).1, "hot_bytes"), (6_u64 << 30) as f64, 0.1);
}

#[test]
fn memory_spares_disk_reads_except_in_innodb() {
    let folder = Folder::new(SQL);
    let flags = "--rows 50M --rate 100 --payload 100 --cache 64MiB --sample 20k --scheme uuid-v4";
    let reads = |more: &str| {
        let advice = folder.advise(&format!("{flags} {more}"));
        let costs = advice["options"][0]["costs"].as_array().unwrap();
        let ranked = costs.iter().find(|cost| cost["ranked"] == true).unwrap()["metric"].clone();
        (amount(&advice["options"][0]["budget"], "read_iops"), ranked)
    };
    let (bare, some) = (reads(""), reads("--memory 1GiB"));
    assert_eq!([bare.1, some.1], ["final_page_reads_per_row", "final_disk_reads_per_row"]);
    assert!(0.0 < some.0 && some.0 < 0.8 * bare.0 && reads("--memory 64GiB").0 == 0.0, "{} and {}", some.0, bare.0);
    assert_eq!(reads("--engine mysql --memory 64GiB"), reads("--engine mysql"));
}

#[test]
fn retention_levels_the_size_and_the_record_repeats() {
    let folder = Folder::new(SQL);
    let activity = "--updates 0.5 --reads 2 --recent 1d --retain 18mo --retention drop-partitions --memory 4GiB";
    for table in [TABLE, "--payload 50 --sample 20k"] {
        let advice = folder.advise(&format!("{table} --rows 10M --rate 1 --scheme uuid-v7 {activity}"));
        let years = advice["options"][0]["budget"]["size_by_year"].as_array().unwrap();
        assert!(amount(&years[0], "bytes") < amount(&years[1], "bytes") && years[1]["bytes"] == years[3]["bytes"]);
        assert_near(years[3]["rows"].as_f64().unwrap(), 1.5 * YEAR, 1e-6);
        let record = folder.read("decision.md");
        assert!(record.contains("(assumed)") && record.contains("No row has expired"), "{record}");
        folder.advise(&format!("{} --out again", folder.repeat_flags()));
        assert_eq!(folder.read("again/decision.md"), record);
    }
    let written = folder.read("decision.toml");
    assert!(written.contains("\nretain = \"18mo\"") && written.contains("# updated_columns = [\"status\"] # assumed"));
}

#[test]
fn the_same_table_has_the_same_future_and_past_on_either_side_of_its_first_expiry() {
    let folder = Folder::new(SQL);
    // Ten thousand rows are kept.
    let flags = format!("{TABLE} --rate 10 --retain 1000s --updates 1 --scheme uuid-v7 --years 1");
    let [young, old] = ["10k", "40.9k"].map(|rows| folder.advise(&format!("{flags} --rows {rows}")));
    let [young, old] = [&young, &old].map(|advice| &advice["options"][0]["budget"]);
    assert!(amount(old, "size_bytes") > 1.08 * amount(young, "size_bytes"));
    assert_near(amount(&young["size_by_year"][0], "bytes"), amount(old, "size_bytes"), 0.03);
    let writes_at = |budget: &Value, rows: f64| {
        let point = budget["iops_by_rows"].as_array().unwrap().iter().find(|point| point[0] == rows);
        point.unwrap()[2].as_f64().unwrap()
    };
    assert_near(writes_at(young, 1e5), amount(old, "write_iops"), 0.1);
    assert_near(writes_at(old, 1e4), amount(young, "write_iops"), 0.1);
    let record = folder.read("decision.md");
    assert!(["which leaves 10,900", "| Size now and after |", "| WAL a day |"].iter().all(|it| record.contains(it)));
}

#[test]
fn an_input_that_has_no_flag_is_repeated_from_a_scenario() {
    let folder = Folder::new(SQL);
    let scenario = "activity = { reads = 2, old_reads = 0.5 }\ndecision.sample = '20k'";
    let piped = json(folder.command("advise - --json --scheme uuid-v7").write_stdin(scenario));
    assert_eq!(folder.repeat_flags(), "./decision.toml");
    assert!(folder.read("decision.toml").contains("format_version = 2"));
    assert_eq!(folder.advise("decision.toml")["options"], piped["options"]);
}

#[test]
fn where_any_will_do_the_one_with_less_to_operate_wins() {
    let folder = Folder::new(SQL);
    let advise = |rows| folder.advise(&format!("--rows {rows} --rate 10 --sample 20k --require no-round-trip"));
    let (small, large) = (advise("2M"), advise("2G"));
    assert_eq!((&small["recommended"], &small["any_will_do"]), (&json!("uuid-v7"), &json!(true)));
    assert!(small["headline"].as_str().unwrap().contains("any of these will do"));
    assert!(cost(option(&small, "snowflake"), "total_bytes") < 0.8 * cost(option(&small, "uuid-v7"), "total_bytes"));
    assert_eq!((&large["recommended"], &large["any_will_do"]), (&json!("snowflake"), &Value::Null));
    assert_eq!(folder.advise("--rows 1000 --sample 20k")["any_will_do"], true);
    assert_eq!(find(&large["changes"], "flags", "--reads 10")["input"], "each row is read 10 times");
}

#[test]
fn only_a_key_that_follows_time_gives_partitions_and_the_newest_rows() {
    let folder = Folder::new(SQL);
    let designs = "auto-increment,uuid-v7,uuid-v4,auto-increment+uuid-v4";
    let advice = folder.advise(&format!("{TABLE} --rows 100 --reads 1 --scheme {designs}"));
    for (design, by_key, is_cautioned) in [
        ("auto-increment", true, false),
        ("uuid-v7", true, false),
        ("uuid-v4", false, true),
        ("auto-increment+uuid-v4", false, false),
    ] {
        let option = option(&advice, design);
        assert_eq!(option["partitioning"]["by_key"], by_key, "{design}");
        assert_eq!(option["cautions"].to_string().contains("orders_tenant does not give"), is_cautioned, "{design}");
    }
    folder.write("shop.sql", &format!("{SQL} CREATE UNIQUE INDEX orders_note ON orders (note);"));
    let advice = folder.advise(&format!("{TABLE} --rows 100 --scheme uuid-v7"));
    assert_eq!(advice["options"][0]["partitioning"]["by_key"], false);
}

#[test]
fn defaults_and_contradictions_are_named_and_a_key_value_store_says_what_it_lacks() {
    let folder = Folder::new(SQL);
    let warnings = |flags| folder.advise(&format!("--sample 20k --scheme uuid-v7 {flags}"))["warnings"].to_string();
    let usual = warnings("");
    assert!(
        ["56 minutes", "20 years", "no payload", "no reads", "128 MiB"].iter().all(|it| usual.contains(it)),
        "{usual}"
    );
    assert_eq!(warnings("--rate 1 --payload 100 --updates 1 --reads 1 --cache 1GiB"), "null");
    let text = stdout(&mut folder.command("advise --sample 20k --engine redb --scheme uuid-v7"));
    assert!(text.contains("Size in 20 years") && text.contains("since redb has no log"), "{text}");
}

#[test]
fn predict_shows_the_activity_and_checkpoints_as_a_server_does() {
    let folder = Folder::new(SQL);
    let predict = |flags: &str| json(&mut folder.command(&format!("predict {TABLE} --scheme uuid-v4 --json {flags}")));
    let window = predict("--rows 2500 --rate 10 --retain 100s --reads 2 --updates 1 --recent 5s");
    assert_eq!((&window["rows_left"], &window["updated_columns"]), (&json!(1000), &json!(["status"])));
    assert!(window["final_page_reads_per_lookup"].is_number());

    // A sample that grew with the reads would need gigabytes.
    assert!(predict("--rows 1G --reads 10000")["simulated_rows"].as_u64().unwrap() < 200_000);

    let interval = |flags: &str| predict(&format!("--rows 100M {flags}"))["checkpoint_rows"].as_u64().unwrap();
    assert_eq!([interval("--rate 10"), interval("--max-wal-size 64MB --checkpoint 2M")], [3000, 2_000_000]);
    assert!(4 * interval("") < interval("--max-wal-size 16GB"));
}

#[test]
fn nonsense_is_refused() {
    let folder = Folder::new(SQL);
    folder.write("keys.txt", "1\n2\n");
    for (command, words) in [
        ("predict keys.txt --engine sqlite --reads 1", "--reads"),
        ("load --scheme ulid --rows 9 --engine sqlite --updates 1", "--payload"),
        ("load --scheme ulid --rows 9 --engine sqlite --max-wal-size 1GB", "--engine postgres"),
        ("advise --redo-size 1G", "--engine mysql"),
        ("advise --cache 2GiB --memory 1GiB", "below the engine's cache"),
        ("advise --rate 1 --retain 9s", "under 10 rows"),
        ("advise --retain 90", "90d"),
        ("advise --retention delete", "--retain"),
        ("advise --reads NaN", "not a number"),
        ("advise --updates 20k", "0 to 10000"),
        ("advise --engine redb --reads 1", "key-value"),
    ] {
        assert_refused(&mut folder.command(command), &[words]);
    }
    folder.write("bare.sql", "CREATE TABLE t (id bigint PRIMARY KEY);");
    assert_refused(&mut folder.command("advise --schema bare.sql --table t --updates 1"), &["change; leave out"]);
    for (scenario, words) in [
        ("activity.updated_columns = ['id']", "cannot be updated"),
        ("activity.updated_columns = ['state']", "status"),
        ("activity.owner_index = 'tenant'", "orders_tenant"),
        ("activity.read_mix = { by_key = 0 }", "only zeros"),
        ("format_version = 1\ndecision.memory = '1GiB'", "format_version = 2"),
    ] {
        assert_refused(folder.command(&format!("advise - {TABLE}")).write_stdin(scenario), &[words]);
    }
}
