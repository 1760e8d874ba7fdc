//! The fixtures are what the real tools printed for schemas that were written to be awkward.

mod reading;
mod values;

use super::*;
use crate::trial::{Column, Index, Table};

const PG_DUMP: &str = include_str!("../../../tests/fixtures/ddl/pg_dump.sql");
const MYSQLDUMP: &str = include_str!("../../../tests/fixtures/ddl/mysqldump.sql");
const SQLITE_SCHEMA: &str = include_str!("../../../tests/fixtures/ddl/sqlite-schema.sql");

/// The table `orders`, with what `stated` says as a scenario would under `[schema.tables]`.
fn try_read(sql: &str, stated: &str) -> anyhow::Result<DeclaredSchema> {
    DeclaredSchema::read(sql, None, Some("orders"), &toml::from_str(stated)?)
}

#[track_caller]
fn read(sql: &str) -> DeclaredSchema {
    try_read(sql, "").unwrap()
}

#[track_caller]
fn assert_refused(sql: &str, stated: &str, words: &[&str]) {
    let message = format!("{:#}", try_read(sql, stated).map(drop).expect_err(words[0]));
    assert!(words.iter().all(|word| message.contains(word)), "no {words:?} in: {message}");
}

#[track_caller]
fn assert_says(sentences: &[String], words: &[&str]) {
    let has_all = |sentence: &String| words.iter().all(|word| sentence.contains(word));
    assert!(sentences.iter().any(has_all), "no {words:?} in {sentences:#?}");
}

fn column<'a>(table: &'a Table, name: &str) -> &'a Column {
    &table.columns[table.position(name).unwrap()]
}

fn index<'a>(table: &'a Table, name: &str) -> &'a Index {
    table.indexes.iter().find(|index| index.name == name).unwrap()
}

/// Each table and its indexes, as in `orders: primary!(id) recent(-created_at +total)`. A `!` marks a unique one.
fn outline(declared: &DeclaredSchema) -> Vec<String> {
    let of_table = |table: &Table| {
        let of_index = |index: &Index| {
            let name = |at: usize| &table.columns[at].name;
            let sorted = index
                .columns
                .iter()
                .map(|it| format!("{}{}", ["", "-"][usize::from(it.is_descending)], name(it.column)));
            let parts: Vec<String> = sorted.chain(index.included.iter().map(|&at| format!("+{}", name(at)))).collect();
            format!("{}{}({})", index.name, ["", "!"][usize::from(index.is_unique)], parts.join(" "))
        };
        format!(
            "{}: {}",
            table.name,
            table.primary_key.iter().chain(&table.indexes).map(of_index).collect::<Vec<_>>().join(" ")
        )
    };
    declared.schema.tables.iter().map(of_table).collect()
}
