//! Runs `advise` in a folder of its own, and reads its answer.

use std::fs;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use super::idbench;

/// A folder with `sql` as its `shop.sql`.
pub struct Folder(TempDir);

impl Folder {
    pub fn new(sql: &str) -> Self {
        let folder = Self(tempdir().unwrap());
        folder.write("shop.sql", sql);
        folder
    }

    pub fn command(&self, args: &str) -> assert_cmd::Command {
        let mut command = idbench(args);
        command.current_dir(&self.0);
        command
    }

    pub fn advise(&self, flags: &str) -> Value {
        let output = self.command(&format!("advise --json {flags}")).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn repeat_flags(&self) -> String {
        self.read("decision.md").lines().find_map(|line| line.strip_prefix("idbench advise ")).unwrap().to_owned()
    }
}

pub fn find<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item[key] == value).unwrap_or_else(|| panic!("no {value} in {list}"))
}

pub fn option<'a>(advice: &'a Value, design: &str) -> &'a Value {
    find(&advice["options"], "scheme", design)
}

pub fn cost(owner: &Value, metric: &str) -> f64 {
    find(&owner["costs"], "metric", metric)["value"].as_f64().unwrap()
}
