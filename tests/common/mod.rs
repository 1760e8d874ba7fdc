//! Runs the built binary as a user would.

// Each test file uses its own few of these.
#![allow(dead_code)]

pub mod folder;

use assert_cmd::Command;

/// `idbench` with these arguments, split at spaces.
pub fn idbench(args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_idbench"));
    command.args(args.split_whitespace()).timeout(std::time::Duration::from_secs(300));
    command
}

/// Standard output of a command that must succeed.
pub fn stdout(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

/// The JSON that a successful command prints.
pub fn json(command: &mut Command) -> serde_json::Value {
    serde_json::from_str(&stdout(command)).unwrap()
}

/// Asserts exit status 2 and a message with each of `words`.
#[track_caller]
pub fn assert_refused(command: &mut Command, words: &[&str]) {
    let message = String::from_utf8_lossy(&command.assert().code(2).get_output().stderr).into_owned();
    for word in words {
        assert!(message.contains(word), "no `{word}` in: {message}");
    }
}

/// A real run's results in format version 1. Tests run in the package's folder.
pub const FIXTURE: &str = "tests/fixtures/results-v1.json";

pub fn fixture() -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(FIXTURE).unwrap()).unwrap()
}

/// The fixture with one measurement changed.
pub fn edit(id: &str, change: impl FnOnce(&mut serde_json::Value)) -> serde_json::Value {
    let mut results = fixture();
    change(results["measurements"].as_array_mut().unwrap().iter_mut().find(|row| row["id"] == id).unwrap());
    results
}
