//! `idbench advise` with a schema, with key designs, and with `--public-id`, `--from` and `--verify`.
#![cfg(feature = "suite")]

mod common;

use common::folder::{Folder, cost, find, option};
use common::{assert_refused, json, stdout};
use serde_json::{Value, json};

const SQL: &str = "
CREATE TABLE orders (id char(36) PRIMARY KEY, tenant_id integer NOT NULL, details jsonb);
CREATE INDEX orders_tenant ON orders (tenant_id, id);
CREATE INDEX orders_details ON orders USING gin (details);
CREATE TABLE items (id char(36) PRIMARY KEY, order_id char(36) NOT NULL REFERENCES orders (id), sku integer NOT NULL);
CREATE INDEX items_order ON items (order_id);
CREATE INDEX items_sku ON items (sku);
";
const TABLE: &str = "--schema shop.sql --table orders";
/// Every row is modelled, and random keys miss the cache.
const SMALL: &str = "--rows 3000 --rate 100 --cache 256KiB --checkpoint 500";

#[test]
fn the_record_has_every_tree_and_what_is_assumed_or_left_out() {
    let folder = Folder::new(SQL);
    let advice = folder.advise(&format!("{TABLE} {SMALL} --scheme uuid-v4:text,auto-increment"));
    let (text, bigint) = (option(&advice, "uuid-v4:text"), option(&advice, "auto-increment"));
    let bytes = |option: &Value, tree: &str| find(&option["trees"], "name", tree)["bytes"].as_f64().unwrap();
    assert!(bytes(text, "orders_tenant") > 1.5 * bytes(bigint, "orders_tenant"));
    assert!((bytes(text, "items_sku") / bytes(bigint, "items_sku") - 1.0).abs() < 0.02);

    let command = format!("predict {TABLE} {SMALL} --engine postgres --scheme uuid-v4:text --json");
    let predicted = json(&mut folder.command(&command));
    for metric in ["total_bytes", "final_bytes_per_row"] {
        assert_eq!(json!(cost(text, metric)), json!(predicted[metric].as_f64()), "{metric}");
    }

    let record = folder.read("decision.md").replace('\\', "");
    assert!(advice["schema"]["left_out"].to_string().contains("orders_details"));
    for line in ["assumptions", "left_out"].iter().flat_map(|it| advice["schema"][it].as_array().unwrap()) {
        assert!(record.contains(line.as_str().unwrap()), "no {line} in {record}");
    }
    let (changed, every) = record.split_once("Every tree, table by table").unwrap();
    assert!(
        changed.contains("orders (tenant_id, id)") && !changed.contains("items (sku)") && every.contains("items (sku)")
    );
    assert!(record.contains("1 row a commit") && !advice["changes"].to_string().contains("--payload"));

    let record = folder.read("decision.md");
    stdout(&mut folder.command("report decision.json --out again"));
    assert_eq!(folder.read("again/decision.md"), record);
    folder.advise(&format!("{} --out repeated", folder.repeat_flags()));
    assert_eq!(folder.read("repeated/decision.md"), record);
}

#[test]
fn the_written_scenario_gives_the_same_costs_and_an_edited_one_is_kept() {
    let folder = Folder::new(SQL);
    let flags = format!("{SMALL} --scheme auto-increment:int");
    let piped = json(folder.command(&format!("advise --json --schema - --table orders {flags}")).write_stdin(SQL));
    assert_eq!(folder.repeat_flags(), "./decision.toml");
    let again = folder.advise("decision.toml");
    assert_eq!((&again["options"], &again["schema"]["scenario"]), (&piped["options"], &json!("decision.toml")));

    // Nobody has edited it, so the next answer takes its place.
    folder.advise(&format!("{TABLE} {flags} --years 7"));
    let written = folder.read("decision.toml");
    let mean = written.lines().find(|line| line.starts_with("rows_per_parent")).unwrap();
    assert!(written.contains("years = 7") && written.matches("\nrows = ").count() == 1);

    let edited = written.replace(mean, "rows_per_parent = 9");
    folder.write("decision.toml", &edited);
    assert_eq!(folder.advise("decision.toml")["schema"]["tables"][1]["rows"], 27_000);
    assert_eq!(folder.advise(&format!("{TABLE} {flags}"))["schema"]["scenario"], "decision-2.toml");
    assert_eq!(folder.read("decision.toml"), edited);
}

#[test]
fn a_public_id_competes_only_when_it_is_allowed() {
    let folder = Folder::new(SQL);
    let flags = format!("{TABLE} {SMALL} --scheme auto-increment,uuid-v4 --require unguessable");
    let (advice, two_columns) = (folder.advise(&flags), "auto-increment+uuid-v4");
    assert_eq!(
        (&advice["recommended"], &advice["two_columns"]["option"]["scheme"]),
        (&json!("uuid-v4"), &json!(two_columns))
    );
    assert_eq!(find(&advice["changes"], "flags", "--public-id")["recommended"], two_columns);
    assert!(folder.read("decision.md").contains("A separate public ID would be cheaper"));

    let allowed = folder.advise(&format!("{flags} --public-id"));
    assert_eq!((&allowed["recommended"], &allowed["two_columns"]), (&json!(two_columns), &Value::Null));
    assert_eq!(option(&allowed, two_columns)["costs"], advice["two_columns"]["option"]["costs"]);
    assert_eq!(option(&allowed, "auto-increment")["unmet"], json!(["unguessable"]));

    // In a table of keys alone, the second column only adds an index.
    let bare = folder.advise("--rows 3000 --scheme auto-increment,uuid-v4 --require unguessable");
    assert_eq!((&bare["recommended"], &bare["two_columns"]), (&json!("uuid-v4"), &Value::Null));
}

#[test]
fn savings_are_against_the_form_that_the_schema_declares() {
    let folder = Folder::new(SQL);
    let advice = folder.advise(&format!("{TABLE} {SMALL} --scheme uuid-v7:text --from uuid-v4"));
    assert_eq!(advice["from"]["scheme"], "uuid-v4:text");
    let [today, rebuilt, new_rows] =
        ["today", "rebuilt", "new-rows"].map(|it| find(&advice["from"]["baselines"], "name", it));
    let (ordered, size, misses) = (option(&advice, "uuid-v7:text"), "total_bytes", "final_page_reads_per_row");
    assert!(cost(rebuilt, size) < 0.95 * cost(today, size) && cost(new_rows, misses) < cost(today, misses));
    assert_eq!(
        json!([cost(new_rows, size), cost(new_rows, misses)]),
        json!([cost(today, size), cost(ordered, misses)])
    );
    let marks = find(&rebuilt["costs"], "metric", size);
    assert_eq!((&marks["validated"], &marks["validated_when_smaller"]), (&json!(false), &Value::Null));
    assert_eq!(find(&ordered["costs"], "metric", size)["saving"], json!(cost(today, size) - cost(ordered, size)));

    let folder = Folder::new("CREATE TABLE orders (id serial PRIMARY KEY, public_id char(36) NOT NULL UNIQUE);");
    for (from, design) in
        [("auto-increment", "auto-increment:int"), ("auto-increment:bigint+uuid-v4", "auto-increment+uuid-v4:text")]
    {
        let advice = folder.advise(&format!("{TABLE} {SMALL} --scheme auto-increment --from {from}"));
        assert_eq!(advice["from"]["scheme"], design);
        assert_eq!(find(&advice["from"]["baselines"], "name", "new-rows")["costs"], json!([]));
        assert!(folder.repeat_flags().ends_with(from));
    }
}

#[test]
fn todays_key_takes_the_nearest_form_and_a_warning_says_where_that_is_not_its_own() {
    for (declared, from, design, is_other) in [
        ("varchar(64)", "uuid-v4", "uuid-v4:text", false),
        ("uuid", "uuid-v4", "uuid-v4", false),
        ("char(32)", "uuid-v4", "uuid-v4:text", true),
        ("smallint", "auto-increment", "auto-increment:int", true),
        ("bigint", "uuid-v4", "uuid-v4", true),
    ] {
        let folder = Folder::new(&format!("CREATE TABLE orders (id {declared} PRIMARY KEY)"));
        let advice = folder.advise(&format!("{TABLE} --rows 100 --scheme uuid-v7 --from {from}"));
        assert_eq!(advice["from"]["scheme"], design);
        assert_eq!(advice["warnings"].to_string().contains(declared), is_other, "{declared}");
    }
}

#[test]
fn a_public_id_that_is_ordered_today_stays_so_unless_a_design_replaces_it() {
    let folder = Folder::new("CREATE TABLE orders (id bigint PRIMARY KEY, uuid uuid NOT NULL UNIQUE DEFAULT uuidv7())");
    let [kept, ordered, random] = ["", "+uuid-v7", "+uuid-v4"].map(|public| {
        let command = format!("predict {TABLE} --rows 20k --scheme auto-increment{public} --json");
        find(&json(&mut folder.command(&command))["trees"], "kind", "secondary")["leaf_pages"].as_u64().unwrap()
    });
    assert!(kept == ordered && kept < random, "{kept}, {ordered}, {random}");
}

#[test]
fn an_unsigned_32_bit_key_lasts_twice_as_long() {
    let folder = Folder::new("CREATE TABLE orders (id int unsigned PRIMARY KEY)");
    for (flags, unmet) in [("mysql --rows 4G", json!([])), ("postgres --rows 4G", json!(["lifetime"]))] {
        let advice = folder.advise(&format!("{TABLE} --scheme auto-increment:int --sample 20k --engine {flags}"));
        assert_eq!(advice["options"][0]["unmet"], unmet);
    }
}

#[test]
fn limits_count_the_keys_of_children() {
    let folder =
        Folder::new("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY, a_id int REFERENCES a);");
    let scenario = "format_version = 2\n[schema]\nfile = 'shop.sql'\ntable = 'a'\ntables.b.rows_per_parent = 4";
    folder.write("own.toml", scenario);
    let unmet = |design: &str, flags: &str| {
        let advice = folder.advise(&format!("own.toml --writers 1 --sample 20k --scheme {design} {flags}"));
        option(&advice, design)["unmet"].clone()
    };
    // One writer makes 4,096,000 IDs a second, and a row takes five.
    assert_eq!(unmet("snowflake", "--rows 100 --peak-rate 800k"), json!([]));
    assert_eq!(unmet("snowflake", "--rows 100 --peak-rate 900k"), json!(["peak-rate"]));
    assert_eq!(unmet("auto-increment:int", "--rows 600M"), json!(["lifetime"]));
}

#[test]
fn saved_results_are_not_used_for_another_table() {
    let folder = Folder::new(SQL);
    let scenario = "experiments = ['writes']\nschemes = ['uuid-v7']\ntable = { rows = 2000, batch = 500 }\n\
                    writes = { engines = ['sqlite'], workloads = ['fleet'], rounds = 1 }\n\
                    decision = { engine = 'sqlite', rows = 2000 }\n";
    folder.write("plain.toml", scenario);
    folder.write("own.toml", &format!("format_version = 2\n{scenario}[schema]\nfile = 'shop.sql'\ntable = 'orders'"));
    for name in ["plain", "own"] {
        stdout(&mut folder.command(&format!("run {name}.toml --out {name}")));
    }
    let is_measured = |scenario: &str, results: &str| {
        let advice = folder.advise(&format!("{scenario}.toml --results {results}"));
        find(&option(&advice, "uuid-v7")["costs"], "metric", "leaf_pages")["source"] == "measured"
    };
    assert!(is_measured("own", "own") && !is_measured("own", "plain") && !is_measured("plain", "own"));
    folder.write("shop.sql", &SQL.replace("tenant_id integer", "tenant_id bigint"));
    assert!(!is_measured("own", "own"));
}

/// Holds each cost of UUIDv4 to its projection times the ratio that the sample gave, and counts those that had one.
fn corrected_costs(table: &str) -> usize {
    let (folder, flags) = (Folder::new(SQL), format!("{table} --scheme uuid-v4 --rows 20M --sample 20k"));
    let (projected, verified) = (folder.advise(&flags), folder.advise(&format!("{flags} --verify")));
    let verification = &verified["verification"];
    assert_eq!((&verification["rows"], &verification["scale"]), (&json!(20_000), &json!(1000.0)));
    assert!(
        folder.read("decision.md").contains("a scale of 1 to 1,000") && folder.repeat_flags().ends_with("--verify")
    );
    let checks = verification["samples"][0]["checks"].as_array().unwrap().iter().filter(|it| it["applied"] == true);
    let checks = checks.inspect(|check| {
        let metric = check["metric"].as_str().unwrap().replace("leaf_pages", "total_bytes");
        let ratio = check["measured"].as_f64().unwrap() / check["modelled"].as_f64().unwrap();
        let [before, after] = [&projected, &verified].map(|advice| cost(option(advice, "uuid-v4"), &metric));
        assert!(
            (after / before / ratio - 1.0).abs() < 1e-6 && (0.5..2.0).contains(&ratio),
            "{check}: {before}, {after}"
        );
    });
    checks.count()
}

#[test]
fn a_sample_in_sqlite_corrects_the_projection() {
    assert_eq!(corrected_costs("--engine sqlite --payload 200 --indexes 1 --batch 100 --cache 2GiB"), 3);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_sample_on_a_throwaway_server_corrects_the_projection() {
    assert_eq!(corrected_costs(&format!("{TABLE} --batch 50 --cache 3GiB")), 3);
}

#[test]
fn a_sample_has_the_updates_the_reads_and_the_window_at_its_own_scale() {
    let activity = "--updates 1 --reads 1 --recent 1h --retain 5h --rate 300";
    assert_eq!(corrected_costs(&format!("--engine sqlite --payload 200 --batch 100 --cache 512MiB {activity}")), 3);
}

#[test]
fn made_up_indexes_are_called_the_worst_case_and_do_not_mix_with_a_schema() {
    let folder = Folder::new(SQL);
    let text = stdout(&mut folder.command("advise --rows 100 --indexes 2"));
    assert!(text.contains("worst case") && folder.read("decision.md").contains("worst case"), "{text}");
    let refused = |flags: &str, words: &[&str]| assert_refused(&mut folder.command(&format!("advise {flags}")), words);
    refused(&format!("{TABLE} --indexes 1"), &["--indexes"]);
    refused("shop --payload 10", &["--payload"]);
    refused("--scheme snowflake:text", &["bigint"]);
    refused("--verify --results decision.json", &["--verify"]);
    refused("--engine redb --scheme auto-increment+uuid-v4", &["key-value", "postgres"]);
}
