//! The experiments that run only on servers.

#![cfg(feature = "suite")]
#![cfg(unix)]

mod common;
#[path = "servers/harness.rs"]
mod harness;

use std::fs;

use common::{assert_refused, idbench};
use harness::Hosted;
use serde_json::Value;

const SCENARIO: &str = r#"
experiments = ["live", "key-costs", "newest", "migration"]
schemes = ["auto-increment", "uuid-v7", "uuid-v4"]
fleet = { writers = 3, skew = "0ms" }
table = { rows = 6000, payload = 8 }
reads = { rounds = 1 }
[live]
paced_rows = 100
max_rate = 1000
flat_out_rows = 300
rounds = 1
key_cost_rows = 2000
owners = 4
"#;

struct Run {
    measurements: Vec<Value>,
    report: String,
}

impl Run {
    fn of(scenario: &str, flags: &str) -> Self {
        let out = tempfile::tempdir().unwrap();
        let mut command = idbench(&format!("run - {flags} --out"));
        command.env_remove("IDBENCH_POSTGRES_URL").env_remove("IDBENCH_MYSQL_URL").env_remove("IDBENCH_START");
        command.arg(out.path()).write_stdin(scenario.to_owned()).assert().success();
        let read = |name| fs::read_to_string(out.path().join(name)).unwrap();
        let results: Value = serde_json::from_str(&read("results.json")).unwrap();
        let measurements = results["measurements"].as_array().unwrap().clone();
        assert_eq!(measurements.iter().find(|it| it["status"] == "failed"), None);
        Self { measurements, report: read("report.md") }
    }

    #[track_caller]
    fn get(&self, id: &str) -> &Value {
        let Some(found) = self.measurements.iter().find(|it| it["id"] == id) else { panic!("no {id}") };
        found
    }

    #[track_caller]
    fn value(&self, id: &str) -> f64 {
        self.get(id)["value"].as_f64().unwrap()
    }

    #[track_caller]
    fn reason(&self, id: &str) -> &str {
        self.get(id)["reason"].as_str().unwrap()
    }
}

#[test]
fn a_bad_setting_is_refused() {
    assert_refused(idbench("run -").write_stdin("[live]\nowners = 0"), &["out of range"]);
    assert_refused(idbench("run -").write_stdin("[live]\nwriters = 4"), &["max_writers"]);
}

fn measures_everything(engine: &str) -> Run {
    let run = Run::of(SCENARIO, &format!("--start {engine}"));
    for scheme in ["auto-increment", "uuid-v7", "uuid-v4"] {
        for metric in ["insert_rate", "latency_p99", "leaf_pages", "replay_leaf_pages"] {
            for pace in ["paced", "flat-out"] {
                assert!(run.value(&format!("live/{engine}/{pace}/{scheme}/{metric}")) > 0.0);
            }
        }
        assert!(run.value(&format!("live/{engine}/paced/{scheme}/insert_rate")) < 1500.0);
        assert!(run.value(&format!("newest/{engine}/created-at/{scheme}/newest_share")) > 0.999);
        let size = |route| run.value(&format!("newest/{engine}/{route}/{scheme}/used_bytes_per_row"));
        assert!(size("created-at") > size("key") + 10.0);
    }
    assert!(run.value(&format!("newest/{engine}/key/auto-increment/newest_share")) > 0.999);
    assert!(run.value(&format!("newest/{engine}/key/uuid-v4/newest_share")) < 0.1);

    let owners = |rest: &str| run.value(&format!("key-costs/{engine}/owner-id/{rest}"));
    assert!(owners("text/uuid-v4/used_bytes_per_row") > owners("binary/uuid-v4/used_bytes_per_row") + 30.0);
    assert!(owners("text/uuid-v7/newest_share") > 0.8 && owners("binary/uuid-v7/newest_share") > 0.8);
    assert!(owners("binary/uuid-v4/newest_share") < 0.2);
    let size = |table| run.value(&format!("key-costs/{engine}/{table}/bigint/auto-increment/used_bytes_per_row"));
    assert!((180.0..260.0).contains(&(size("wide") - size("narrow"))));

    assert!(run.value(&format!("migration/{engine}/v4-then-v7/old_keys_above")) > 0.98);
    assert!(run.value(&format!("migration/{engine}/v4-then-v7/newest_share")) < 0.01);
    assert!(run.value(&format!("migration/{engine}/v7-alone/newest_share")) > 0.6);
    assert_eq!(run.get(&format!("migration/{engine}/v7-alone/log_bytes_per_row"))["flags"][0], "server-wide");
    assert!(run.report.contains("Commits run with") && !run.report.contains("Other measurements"));
    run
}

#[test]
#[ignore = "starts a PostgreSQL server"]
fn on_postgres() {
    let run = measures_everything("postgres");
    assert!(run.value("live/postgres/flat-out/instagram-function/insert_rate") > 0.0);
    assert!(run.value("live/postgres/burst/100ms/repeated_share") > 0.0);
    // Away from the right edge, leaves split in half.
    let added = |path| run.value(&format!("migration/postgres/{path}/leaf_pages_added"));
    assert!(added("v4-then-v7") > 1.4 * added("v7-alone"));
}

#[test]
#[ignore = "starts a MySQL or MariaDB server"]
fn on_mysql() {
    let run = measures_everything("mysql");
    assert!(run.value("key-costs/mysql/owner-id/swapped/uuid-v7/newest_share") < 0.4);
}

#[test]
#[ignore = "starts PostgreSQL and MySQL or MariaDB servers"]
fn an_ordinary_account_gets_what_it_may_and_leaves_nothing() {
    for engine in ["postgres", "mysql"] {
        let server = Hosted::start(engine);
        let flags = format!("--{engine} {}", server.url("app"));
        let run = Run::of(&SCENARIO.replace("6000", "500").replace(r#", "uuid-v4""#, ""), &flags);
        assert!(run.value(&format!("live/{engine}/flat-out/auto-increment/insert_rate")) > 0.0);
        assert!(run.reason(&format!("live/{engine}/flat-out/uuid-v7/leaf_pages")).contains("GRANT"));
        assert!(run.value(&format!("key-costs/{engine}/two-indexes/bigint/auto-increment/allocated_bytes")) > 0.0);
        if engine == "postgres" {
            assert!(run.reason("live/postgres/paced/instagram-function/insert_rate").contains("GRANT CREATE"));
        }
        let crowd = Run::of("experiments = ['live']\nfleet.writers = 90\nlive.max_writers = 90", &flags);
        assert!(crowd.report.contains("free connections"));
        let left =
            "SELECT count(*) FROM information_schema.tables WHERE concat(table_schema, table_name) LIKE '%idbench%'";
        assert_eq!(server.sql(left), "0");
    }
}
