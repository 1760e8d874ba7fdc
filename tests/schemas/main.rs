//! Real schemas in real engines, and the model against them.
#![cfg(feature = "suite")]

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod life;
mod projection;
mod random;
mod traffic;
mod trees;

use common::{idbench, json};
use serde_json::Value;

const SHOP: &str = include_str!("../../datasets/shop.toml");

/// The JSON of `load` or `predict` for a scenario's text.
fn figures(verb: &str, scenario: &str, options: &str) -> Value {
    let mut command = idbench(&format!("{verb} --scenario - --json {options}"));
    json(command.env_remove("IDBENCH_POSTGRES_URL").env_remove("IDBENCH_MYSQL_URL").write_stdin(scenario))
}

/// Each tree's table, name and kind, with its leaves or a heap's pages.
fn pages(figures: &Value) -> std::collections::BTreeMap<[String; 3], u64> {
    let trees = figures["trees"].as_array().unwrap().iter();
    let label = |tree: &Value| ["table", "name", "kind"].map(|field| tree[field].as_str().unwrap().to_owned());
    trees.map(|tree| (label(tree), tree["leaf_pages"].as_u64().unwrap())).collect()
}
