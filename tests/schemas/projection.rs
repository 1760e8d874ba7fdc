//! A schema's projection against a simulation of every row.

use std::ops::Range;

use crate::common::{idbench, json};
use crate::trees::chosen_seeds;
use crate::{SHOP, figures, pages, random};

/// The projection gives a mean, and a simulation's last rows may be this many misses a row from theirs by chance.
const PAGES: f64 = 0.05;

#[test]
fn bounds_hold_what_simulating_every_row_gives() {
    check_bounds(
        0..3,
        &["postgres", "mysql", "sqlite", "sqlite-rowid"],
        |_| "--rows 250k --cache 16MiB --checkpoint 5k",
    );
}

#[test]
fn bounds_hold_with_updates_reads_and_retention() {
    check_bounds(3..6, &["postgres", "postgres", "sqlite", "sqlite-rowid"], |seed| {
        [
            "--rate 1k --rows 120k --cache 12MiB --checkpoint 2k --retain 40s --reads 4 --recent 5s",
            "--rate 1k --rows 120k --cache 12MiB --checkpoint 2k --retain 60s --updates 1 --reads 1 --recent 20s",
            "--rate 1k --rows 120k --cache 12MiB --checkpoint 2k --updates 3 --reads 2 --recent 10s",
        ][seed as usize % 3]
    });
}

fn check_bounds(seeds: Range<u64>, engines: &[&str], settings: fn(u64) -> &'static str) {
    let mut outside = Vec::new();
    for seed in chosen_seeds().unwrap_or(seeds) {
        let random::RandomSchema { scenario, design } = random::schema(seed);
        let engine = engines[seed as usize % engines.len()];
        let options = format!("--engine {engine} --scheme {design} {}", settings(seed));
        let [projected, exact] =
            ["--sample 20k", "--exact"].map(|how| figures("predict", &scenario, &format!("{options} {how}")));
        assert_eq!((&projected["source"], &exact["source"]), (&"projected".into(), &"modelled".into()));
        for figure in [
            "leaf_pages",
            "secondary_index_bytes",
            "total_bytes",
            "final_page_reads_per_row",
            "final_log_bytes_per_row",
            "final_bytes_per_row",
        ]
        .into_iter()
        .chain(options.contains("--reads").then_some("final_page_reads_per_lookup"))
        {
            let bounds = &projected["figures"][figure];
            let [value, low, high] = [&exact[figure], &bounds["low"], &bounds["high"]].map(|it| it.as_f64().unwrap());
            let line = format!("seed {seed}, {options}: {figure} is {value}, and its bounds are {low} to {high}");
            println!("{:+.1}% {line}", 100.0 * (projected[figure].as_f64().unwrap() / value - 1.0));
            outside.extend((!(low - PAGES..=high + PAGES).contains(&value)).then_some(line));
        }
    }
    assert!(outside.is_empty(), "{}", outside.join("\n"));
}

/// A child's heap has no updates of its own, and fills page by page.
#[test]
fn a_few_updates_leave_an_ordered_keys_misses_as_they_were() {
    let [without, with] = ["", "--updates 0.01 --recent 1s"].map(|updates| {
        let options = format!("--engine postgres --scheme uuid-v7 --rows 1G --cache 2GiB --sample 20k {updates}");
        figures("predict", SHOP, &options)["final_page_reads_per_row"].as_f64().unwrap()
    });
    assert!((with - without).abs() < PAGES, "{with} against {without}");
}

/// PostgreSQL cuts a leaf just after a tenant's newest key only if the entry is narrow. Wider ones leave it half empty.
#[test]
fn a_tenants_index_in_postgres_is_larger_under_ordered_uuids_than_under_random_ones() {
    for rows in ["50k", "2G"] {
        let [bigint, ordered, random] = ["auto-increment", "uuid-v7", "uuid-v4"].map(|design| {
            let answer =
                figures("predict", SHOP, &format!("--engine postgres --scheme {design} --rows {rows} --sample 50k"));
            pages(&answer)[&["orders", "orders_tenant", "secondary"].map(str::to_owned)]
        });
        assert!(bigint < random && random < ordered, "{rows} rows: {bigint}, {random}, {ordered}");
    }
}

/// Naming a stored form sends a plain table through the model of schemas.
#[test]
fn both_models_give_a_plain_table_the_same_leaves() {
    for (engine, form) in
        [("postgres", "native"), ("mysql", "binary"), ("sqlite", "binary"), ("sqlite-rowid", "binary")]
    {
        for scheme in ["uuid-v4", "uuid-v7"] {
            let [one_key, schema] = [scheme.to_owned(), format!("{scheme}:{form}")].map(|design| {
                let options =
                    format!("--engine {engine} --scheme {design} --rows 40k --payload 50 --writers 8 --skew 2ms");
                json(&mut idbench(&format!("predict --json {options}")))["leaf_pages"].as_u64().unwrap()
            });
            assert!(one_key.abs_diff(schema) <= one_key / 200, "{engine}, {scheme}: {one_key} against {schema}");
        }
    }
}
