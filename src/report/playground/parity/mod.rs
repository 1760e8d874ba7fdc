//! Checks that the page's JavaScript agrees with the Rust on the same seeded cases. These tests need Node.

mod generators;
mod ids;
mod trees;

use std::io::{Seek, Write};
use std::process::Command;
use std::str::FromStr;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

/// The JavaScript's answer to each case: null where it reports a mistake, and with a string for each `BigInt`.
fn ask(job: &str, cases: &[Value]) -> Vec<Value> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(json!({"data": super::data(), "job": job, "cases": cases}).to_string().as_bytes()).unwrap();
    input.rewind().unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/src/report/playground/parity/answer.js");
    let output = Command::new("node").arg(script).stdin(input).output().expect("Node 20 or later is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let answers: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(answers.len(), cases.len());
    answers
}

fn big<T: FromStr>(value: &Value) -> T {
    value.as_str().and_then(|text| text.parse().ok()).unwrap_or_else(|| panic!("{value} is not a BigInt in range"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn seeded() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(1)
}

fn pick<T: Copy>(random: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}
