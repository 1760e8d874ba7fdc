//! `predict --indexes` against `load --indexes`, at both ends of each range of inputs that is marked validated.

use serde_json::Value;

use crate::common::{idbench, json};
use crate::validated::{Case, FLEET, KIB, MIB, RATES, allowed, case, marked, total};

/// A case, and its secondary indexes.
type Indexed = (Case, u64);

const SQLITE: &[Indexed] = &[
    (case("uuid-v4", 30_000, 200, 512 * KIB, 10_000), 2),
    (case("auto-increment", 20_000, 33, 2000 * KIB, 500), 4),
    (case(FLEET, 2000, 1024, 128 * MIB, 1), 1),
];
const POSTGRES: &[Indexed] = &[
    (Case { checkpoint: 20_000, ..case("uuid-v4", 100_000, 200, 4 * MIB, 10_000) }, 2),
    (Case { checkpoint: 5000, ..case("auto-increment", 30_000, 33, MIB, 500) }, 4),
    (Case { checkpoint: 2000, ..case(FLEET, 10_000, 1024, 128 * MIB, 1) }, 1),
];
/// Only its sizes are marked validated, and they do not depend on the cache.
const INNODB: &[Indexed] = &[
    (case("uuid-v4", 25_000, 200, 128 * MIB, 10_000), 2),
    (case("auto-increment", 60_000, 33, 128 * MIB, 1000), 4),
    (case(FLEET, 6000, 1024, 128 * MIB, 1), 1),
];

fn figures(verb: &str, engine: &str, (case, indexes): Indexed) -> Value {
    let Case { keys, rows, .. } = case;
    let options = format!("--scheme {keys} -n {rows} --seed 77 --indexes {indexes} {}", case.options(engine));
    let mut command = idbench(&format!("{verb} --json {options}"));
    json(command.env_remove("IDBENCH_POSTGRES_URL").env_remove("IDBENCH_MYSQL_URL"))
}

/// Whether the figure leaves the secondary indexes out.
fn is_primary(field: &str) -> bool {
    field.starts_with("leaf_") || field == "index_bytes"
}

/// The sizes and `traffic` must be among the figures that the model marks validated.
fn check(engine: &str, cases: &[Indexed], traffic: &[&str]) {
    let mut misses = Vec::new();
    for &(case, indexes) in cases {
        let [real, model] = ["load", "predict"].map(|verb| figures(verb, engine, (case, indexes)));
        let fields = marked(&model);
        assert!(
            ["secondary_index_bytes", "total_bytes"].iter().chain(traffic).all(|it| fields.contains(it)),
            "{fields:?}"
        );
        let last_rows = (case.rows / 20).next_multiple_of(case.batch).max(case.checkpoint) as f64;
        for field in fields {
            let (share, amount) = match RATES.iter().find(|(rate, _)| *rate == field) {
                Some((_, of)) => (allowed(&real, of).0, allowed(&real, of).1 / last_rows),
                None => allowed(&real, if field == "secondary_index_bytes" { "total_bytes" } else { field }),
            };
            // The model draws other random values than the load does, which moves a small index by a few pages.
            let share = if is_primary(field) { share } else { share + 0.03 };
            let (truth, value) = (total(&real, field), model[field].as_f64().unwrap());
            println!("{engine} {case:?} {field}: {value} against {truth}");
            if (value - truth).abs() > share * truth + amount {
                misses.push(format!("{case:?}, {indexes} indexes: {field} is {truth}, and the model says {value}"));
            }
        }
    }
    assert!(misses.is_empty(), "{engine}:\n{}", misses.join("\n"));
}

#[test]
fn sqlite_has_the_modelled_indexes() {
    check("sqlite", SQLITE, &["final_bytes_per_row"]);
    check("sqlite-rowid", SQLITE, &["final_bytes_per_row"]);
}

#[test]
#[ignore = "starts throwaway PostgreSQL servers"]
fn postgres_has_the_modelled_indexes() {
    check("postgres", POSTGRES, &["final_page_reads_per_row"]);
}

#[test]
#[ignore = "starts throwaway MariaDB or MySQL servers"]
fn innodb_has_the_modelled_indexes() {
    check("mysql", INNODB, &[]);
}

#[test]
fn no_figure_with_indexes_is_marked_validated_beyond_these_cases() {
    for (engine, cases) in [("sqlite", SQLITE), ("postgres", POSTGRES), ("mysql", INNODB), ("redb", SQLITE)] {
        let most = |of: fn(&Indexed) -> u64| cases.iter().map(of).max().unwrap();
        let usual = Case { rows: 3000, ..cases[0].0 };
        let mut outside = vec![
            (Case { rows: most(|it| it.0.rows) + 1, ..usual }, 1),
            (usual, most(|it| it.1) + 1),
            // The indexed columns are a part of the payload.
            (Case { payload: 16, ..usual }, 2),
        ];
        outside.extend((engine == "redb").then_some((usual, 1)));
        for case in outside {
            let prediction = figures("predict", engine, case);
            assert!(marked(&prediction).into_iter().all(is_primary), "{prediction}");
        }
    }
}
