//! Each tree of `predict` against the same tree of `load`, on random schemas.
//!
//! `IDBENCH_SCHEMA_SEEDS=20..30` tries other seeds. A failure prints the scenario, and `--nocapture` every tree.

use std::ops::Range;

use crate::{figures, pages, random};

const SEEDS_VARIABLE: &str = "IDBENCH_SCHEMA_SEEDS";
/// A tree may be out by this share, or by this many pages.
const SHARE: f64 = 0.03;
const PAGES: f64 = 2.0;

pub fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var(SEEDS_VARIABLE).ok().filter(|text| !text.is_empty())?;
    let number = |text: &str| text.parse::<u64>().unwrap_or_else(|_| panic!("{SEEDS_VARIABLE} takes 7 or 20..30"));
    Some(text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(from, to)| number(from)..number(to)))
}

/// `rows` are enough for an index of narrow entries to have about a hundred leaves.
fn check(engine: &str, rows: u64, seeds: Range<u64>) {
    let mut misses = Vec::new();
    for seed in chosen_seeds().unwrap_or(seeds) {
        let random::RandomSchema { scenario, design } = random::schema(seed);
        let options = format!("--engine {engine} --scheme {design} --rows {rows} --batch 500 --cache 128MiB");
        let [real, model] = ["load", "predict"].map(|verb| pages(&figures(verb, &scenario, &options)));
        assert!(real.keys().eq(model.keys()), "{options} has the trees {real:?}, and the model {model:?}\n{scenario}");
        let large = real.values().filter(|&&pages| pages >= 100).count();
        assert!(2 * large > real.len(), "most trees of seed {seed} are too small to tell anything: {real:?}");

        let earlier = misses.len();
        for ((tree, &real), &model) in real.iter().zip(model.values()) {
            let (real, model) = (real as f64, model as f64);
            let line = format!("seed {seed}, {options}: {tree:?} has {real} pages, and the model says {model}");
            println!("{:+.1}% {line}", 100.0 * (model / real - 1.0));
            misses.extend(((model - real).abs() > PAGES.max(SHARE * real)).then_some(line));
        }
        misses.extend((misses.len() > earlier).then_some(scenario));
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn clustered_sqlite_has_the_modelled_trees() {
    check("sqlite", 25_000, 0..3);
}

#[test]
fn sqlite_with_rowids_has_the_modelled_trees() {
    check("sqlite-rowid", 25_000, 3..7);
}

#[test]
#[ignore = "starts throwaway PostgreSQL servers"]
fn postgres_has_the_modelled_trees() {
    check("postgres", 50_000, 8..11);
}

#[test]
#[ignore = "starts throwaway MariaDB or MySQL servers"]
fn innodb_has_the_modelled_trees() {
    check("mysql", 80_000, 12..15);
}
