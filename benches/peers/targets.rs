//! The targets, and the two tables that a run prints.

use idbench::entry::median_with_interval;

use crate::row::Row;
use crate::snowflakes::{CEILING_NS, THREADS, sustained_name};

const WALL_CLOCK_PEERS: &[&str] = &[
    "snowflake/snowid",
    "snowflake/snowid, try_generate",
    "snowflake/snowflaked",
    "snowflake/snowflaked, unshared",
    "snowflake/snowflake_me",
];

/// Our row, the rows of which the fastest is its rival, and how many times that rival's speed it should reach.
const COMPARISONS: &[(&str, &[&str], Option<f64>)] = &[
    ("uuid-v4/idbench", &["uuid-v4/uuid, fast-rng", "uuid-v4/uuid, builder"], Some(2.0)),
    ("uuid-v7/idbench", &["uuid-v7/uuid7"], Some(1.3)),
    ("uuid-v7/idbench, cached clock", &["uuid-v7/uuid7"], Some(3.0)),
    ("uuid-v7/idbench, ticker clock", &["uuid-v7/uuid7"], Some(3.0)),
    ("uuid-v7 two threads/idbench", &["uuid-v7 two threads/uuid7"], Some(3.0)),
    ("uuid-v7 two threads/idbench, cached clock", &["uuid-v7 two threads/uuid7"], None),
    ("uuid-v7 batch/idbench", &["uuid-v7 batch/uuid7"], Some(5.0)),
    ("snowflake/idbench", WALL_CLOCK_PEERS, Some(1.0)),
    ("snowflake/idbench, cached clock", WALL_CLOCK_PEERS, Some(2.5)),
    ("snowflake/idbench, cached clock", &["snowflake/ferroid"], None),
    ("snowflake/idbench, ticker clock", WALL_CLOCK_PEERS, Some(2.5)),
    ("snowflake/idbench, ticker clock", &["snowflake/ferroid"], Some(1.0)),
    ("snowflake batch/idbench", &["snowflake batch/snowflake_me"], Some(3.0)),
    ("snowflake batch/idbench", &["snowflake batch/snowid"], None),
];
const SHARE_OF_CEILING: f64 = 0.99;

pub fn print(rows: &[Row]) {
    println!("{:<44}{:>10}  {:<22}{:>10}", "ns per ID", "median", "interval", "mean");
    for row in rows {
        let ([median, low, high], count) = (summary(&row.samples), row.samples.len() as f64);
        let interval = format!("{low:.2} to {high:.2}");
        println!("{:<44}{median:>10.2}  {interval:<22}{:>10.2}", row.name, row.samples.iter().sum::<f64>() / count);
    }

    println!("\n{:<44}{:<26}{:>7}  {:<18}target", "Speed of", "against", "ratio", "interval");
    let find = |name: &str| rows.iter().find(|row| row.name == name);
    for &(ours, rivals, target) in COMPARISONS {
        let rivals: Option<Vec<&Row>> = rivals.iter().map(|name| find(name)).collect();
        let fastest =
            rivals.into_iter().flatten().min_by(|a, b| summary(&a.samples)[0].total_cmp(&summary(&b.samples)[0]));
        if let (Some(ours), Some(rival)) = (find(ours), fastest) {
            let title = rival.name.split_once('/').map_or("", |(_, contender)| contender);
            compare(ours, title, rival.samples.iter().copied(), target);
        }
    }
    for threads in THREADS {
        let ours = Some(SHARE_OF_CEILING);
        for (contender, target) in [("idbench", ours), ("idbench, ticker clock", ours), ("ferroid", None)] {
            if let Some(row) = find(&sustained_name(threads, contender)) {
                compare(row, "the ceiling", std::iter::repeat(CEILING_NS), target);
            }
        }
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("\nCores: {cores}. Threads beyond that take turns.");
    if !idbench::clock::CachedClock::is_caching() {
        println!("There is no invariant cycle counter here, so the cached clock reads the system's on every call.");
    }
}

/// Ratios are taken within each round, so that a change in the machine's speed cancels.
fn compare(ours: &Row, against: &str, theirs: impl Iterator<Item = f64>, target: Option<f64>) {
    let [median, low, high] = summary(&Vec::from_iter(theirs.zip(&ours.samples).map(|(theirs, ours)| theirs / ours)));
    let verdict = match target {
        Some(target) if low >= target => format!("{target}: met"),
        Some(target) if high < target => format!("{target}: MISSED"),
        Some(target) => format!("{target}: too close to tell"),
        None => "none".to_owned(),
    };
    println!("{:<44}{against:<26}{median:>7.3}  {:<18}{verdict}", ours.name, format!("{low:.3} to {high:.3}"));
}

fn summary(samples: &[f64]) -> [f64; 3] {
    median_with_interval(samples).expect("every run has two rounds or more")
}
