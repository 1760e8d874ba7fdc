//! The keys of the four trees, and the rows at which their pages split.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{ask, big, list};
use crate::clock::ManualClock;
use crate::engine::Engine;
use crate::generator::{Entropy, GenerateError, Scheme, Setup};
use crate::id::Layout;
use crate::model::Simulation;
use crate::report::playground::schemes;
use crate::trial::{Metric, Schema, Trial};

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
    let setup = Setup::new(clock.clone(), entropy, layout);
    let mut generators = HashMap::new();
    let key = |row: &Value| {
        let machine = if scheme.assigned_by_database() { 0 } else { row["writer"].as_u64().unwrap() };
        clock.set_unix_ns(big(&row["unixNs"]));
        generators.entry(machine).or_insert_with(|| scheme.build(Setup { machine, ..setup.clone() }).unwrap())()
            .unwrap()
            .position()
    };
    list(&answer["rows"]).iter().map(key).collect()
}

#[test]
#[ignore = "needs Node"]
fn trees_get_the_same_keys_and_split_at_the_same_rows() {
    let mut cases = Vec::new();
    for engine in ["mysql", "postgres"] {
        for scheme in schemes() {
            let fleets: &[u32] = if scheme.uses_layout() { &[1, 2, 3, 5, 8, 17, 40] } else { &[1, 4, 40] };
            cases.extend(fleets.iter().map(|n| json!({"engine": engine, "scheme": scheme.name(), "writers": n})));
        }
    }
    for (case, answer) in cases.iter().zip(ask("tree", &cases)) {
        let scheme: Scheme = case["scheme"].as_str().unwrap().parse().unwrap();
        let engine: Engine = case["engine"].as_str().unwrap().parse().unwrap();
        let trial = Trial::of_file(Schema::with_payload(0), scheme.facts().key_bytes, engine.default_settings());
        let mut table = Simulation::new(engine.model().unwrap(), &trial).unwrap();
        for (row, key) in real_keys(scheme, &answer).into_iter().enumerate() {
            assert_eq!(big::<u128>(&answer["keys"][row]), key, "row {row} of {case}");
            table.insert(key);
            assert_eq!(
                answer["leaves"][row].as_f64(),
                table.prediction().value(Metric::LeafPages),
                "row {row} of {case}"
            );
        }
        let value = |metric| table.prediction().value(metric).unwrap();
        assert!((1.5..2.5).contains(&value(Metric::Height)), "the page draws one root above the leaves: {case}");
        // The engines' own figures count a few bytes of each page's bookkeeping too.
        assert!((answer["fill"].as_f64().unwrap() - value(Metric::LeafFill)).abs() < 0.01, "{case}");
    }
}
