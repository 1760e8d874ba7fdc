//! An engine and a scheme that have nothing but their own file and a line in a registry reach the report and the advice.

use super::scenario::Scenario;
use crate::engine::sql::Servers;
use crate::report;
use crate::results::{Results, Status};

fn run(decision_engine: &str) -> (Results, String) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("scenario.toml");
    let scenario = format!(
        "schemes = ['auto-increment', 'stand-in']
         [table]\nrows = 3000\n[writes]\nengines = ['stand-in']\n[contention]\nthreads = [1]
         [decision]\nengine = '{decision_engine}'\nrows = '1M'\nrequire = ['unguessable']"
    );
    std::fs::write(&file, scenario).unwrap();
    let mut scenario = Scenario::open(&file).unwrap();
    scenario.shrink();
    let (results, outcome) = super::run(&scenario, &Servers::default(), String::new(), |_| Ok(())).unwrap();
    outcome.unwrap();
    let failed: Vec<_> = results.measurements.iter().filter(|it| it.status == Status::Failed).collect();
    assert!(failed.is_empty(), "{failed:?}");
    report::write(&results, folder.path()).unwrap();
    (results, std::fs::read_to_string(folder.path().join("index.html")).unwrap())
}

fn value(results: &Results, id: &str) -> Option<f64> {
    results.measurements.iter().find(|it| it.id == id).unwrap_or_else(|| panic!("there is no {id}")).value
}

#[test]
fn a_new_scheme_is_timed_loaded_drawn_and_recommended() {
    let (results, page) = run("postgres");
    assert!(value(&results, "generation/stand-in/cpu_time") > Some(0.0));
    assert_eq!(value(&results, "faults/none/stand-in/duplicates"), Some(0.0));
    // Random keys leave PostgreSQL's leaves about 70% full, and ascending ones 90%.
    assert!((0.6..0.8).contains(&value(&results, "advice/postgres/stand-in/leaf_fill").unwrap()));
    assert!(page.contains("Use Stand-in scheme.") && page.contains("#123456"));
}

#[test]
fn an_engine_without_a_model_is_reported_and_advised_on_from_its_measurements() {
    let (results, page) = run("stand-in");
    // 3,000 keys of 8 bytes fill six pages.
    assert_eq!(value(&results, "writes/stand-in/fleet/small/auto-increment/leaf_pages"), Some(6.0));
    assert_eq!(value(&results, "advice/stand-in/auto-increment/leaf_pages"), Some(2000.0));
    assert_eq!(value(&results, "advice/stand-in/auto-increment/final_bytes_per_row"), None);
    assert!(page.contains("1,000,000 rows in Stand-in engine") && !page.contains("Other measurements"));
}
