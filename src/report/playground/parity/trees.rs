//! The keys of the four trees, and the rows at which their pages split.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{ask, big, list};
use crate::clock::ManualClock;
use crate::generator::{Entropy, GenerateError, OnRollback, Scheme, Setup};
use crate::id::Layout;
use crate::model::{Quantity, Simulation, Table};
use crate::report::playground::schemes;

/// The words that the JavaScript drew, last first.
struct Recorded(Mutex<Vec<u64>>);

impl Entropy for Recorded {
    fn next_u64(&self) -> Result<u64, GenerateError> {
        self.0.lock().unwrap().pop().ok_or(GenerateError::NoEntropy)
    }
}

/// What the real generators give for the same writers, clock readings and random words.
fn real_keys(scheme: Scheme, answer: &Value) -> Vec<u128> {
    let (clock, layout) = (Arc::new(ManualClock::at_unix_ms(0)), &Layout::default());
    let entropy = Arc::new(Recorded(Mutex::new(list(&answer["words"]).iter().rev().map(big).collect())));
    let on_rollback = OnRollback::default();
    let setup = Setup { clock: clock.clone(), entropy, layout, machine: 0, on_rollback, start_on_next_tick: false };
    let mut generators = HashMap::new();
    let key = |row: &Value| {
        let machine = if scheme.assigned_by_database() { 0 } else { row["writer"].as_u64().unwrap() };
        clock.set_unix_ns(big(&row["unixNs"]));
        generators.entry(machine).or_insert_with(|| scheme.build(Setup { machine, ..setup.clone() }).unwrap())()
            .unwrap()
    };
    list(&answer["rows"]).iter().map(key).collect()
}

#[test]
#[ignore = "needs Node"]
fn trees_get_the_same_keys_and_split_at_the_same_rows() {
    let mut cases = Vec::new();
    for engine in ["mysql", "postgres"] {
        for scheme in schemes() {
            let fleets: &[u32] = if scheme.name() == "snowflake" { &[1, 2, 3, 5, 8, 17, 40] } else { &[1, 4, 40] };
            cases.extend(fleets.iter().map(|n| json!({"engine": engine, "scheme": scheme.name(), "writers": n})));
        }
    }
    for (case, answer) in cases.iter().zip(ask("tree", &cases)) {
        let scheme: Scheme = case["scheme"].as_str().unwrap().parse().unwrap();
        let mut table = Simulation::new(&Table::new(case["engine"].as_str().unwrap().parse().unwrap(), scheme.width()));
        for (row, key) in real_keys(scheme, &answer).into_iter().enumerate() {
            assert_eq!(big::<u128>(&answer["keys"][row]), key, "row {row} of {case}");
            table.insert(key);
            assert_eq!(
                answer["leaves"][row].as_f64(),
                table.prediction().value(Quantity::LeafPages),
                "row {row} of {case}"
            );
        }
        let value = |quantity| table.prediction().value(quantity).unwrap();
        assert!((1.5..2.5).contains(&value(Quantity::Height)), "the page draws one root above the leaves: {case}");
        // The engines' own figures count a few bytes of each page's bookkeeping too.
        assert!((answer["fill"].as_f64().unwrap() - value(Quantity::LeafFill)).abs() < 0.01, "{case}");
    }
}
