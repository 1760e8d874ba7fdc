//! The model's leaves against the real engines', on seeded random workloads.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::common::{idbench, stdout};
use crate::figures;

const SCHEMES: [&str; 8] = [
    "auto-increment",
    "snowflake",
    "snowflake --layout machine:10,time:41,sequence:12",
    "snowflake --layout time:33,machine:10,time:8,sequence:12",
    "uuid-v7",
    "uuid-v7-random",
    "uuid-v4",
    "ulid",
];

/// One workload for each scheme, with its other settings drawn from `seed`: a description, keys and a payload.
fn workloads(seed: u64, table_bytes: u64, most_rows: u64) -> impl Iterator<Item = (String, String, u64)> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    SCHEMES.into_iter().map(move |scheme| {
        let mut pick = |choices: &[&'static str]| *choices.choose(&mut random).unwrap();
        let (writers, rate) = (pick(&["1", "3", "40", "200"]), pick(&["500", "5k", "30k", "400k"]));
        let (skew, delay) = (pick(&["0ms", "2ms", "50ms"]), pick(&["0ms", "0ms", "1ms", "30ms"]));
        // Near 1,000 bytes, a clustered SQLite row starts to overflow its page.
        let payload = [0, random.random_range(1..300), random.random_range(975..=1024)][random.random_range(0..3)];
        let rows = (table_bytes / (payload + 30)).min(most_rows);
        let fleet = format!("--writers {writers} --rate {rate} --skew {skew} --delay {delay} --seed {seed}");
        let mut description = format!("simulate {scheme} -n {rows} {fleet}");
        let mut keys = stdout(&mut idbench(&description));
        if random.random_ratio(1, 4) {
            keys = keys.lines().rev().flat_map(|key| [key, "\n"]).collect();
            description += ", reversed";
        }
        (description, keys, payload)
    })
}

/// The real engine's figures, and the model's.
fn both(keys: &str, options: &str) -> [Value; 2] {
    ["load", "predict"].map(|verb| figures(verb, keys, options))
}

#[track_caller]
fn assert_near([real, model]: &[Value; 2], field: &str, share: f64, context: &str) {
    let [real, model] = [real, model].map(|figures| figures[field].as_f64().unwrap());
    assert!((model - real).abs() <= share * real, "{field} is {real}, and the model says {model}: {context}");
}

fn check_leaves(engine: &str, seed: u64, table_bytes: u64, most_rows: u64, share: f64) {
    for (description, keys, payload) in workloads(seed, table_bytes, most_rows) {
        let figures = both(&keys, &format!("--engine {engine} --payload {payload}"));
        let context = format!("{description}, into {engine} with a payload of {payload}");
        assert_near(&figures, "rows", 0.0, &context);
        assert_near(&figures, "leaf_pages", share, &context);
        assert_near(&figures, "leaf_splits", share, &context);
        assert_near(&figures, "leaf_fill", 0.01, &context);
    }
}

#[test]
fn sled_has_exactly_the_modelled_leaves() {
    check_leaves("sled", 1, 400_000, 3000, 0.0);
}

#[test]
fn redb_has_exactly_the_modelled_leaves() {
    check_leaves("redb", 2, 2_000_000, 15_000, 0.0);
}

#[test]
fn sqlite_has_exactly_the_modelled_leaves() {
    check_leaves("sqlite", 3, 3_000_000, 20_000, 0.0);
    check_leaves("sqlite-rowid", 4, 3_000_000, 20_000, 0.0);
}

#[test]
fn the_model_owns_up_when_redb_is_short_of_cache() {
    let keys = stdout(&mut idbench("simulate uuid-v4 -n 40k"));
    let short = both(&keys, "--engine redb --payload 60 --batch 2000 --cache 512KiB");
    assert_near(&short, "page_reads", 0.15, "redb");
    assert_eq!(short[1]["figures"]["page_reads"]["validated"], false);
}

#[test]
#[ignore = "starts a throwaway PostgreSQL server"]
fn postgres_has_exactly_the_modelled_leaves() {
    check_leaves("postgres", 5, 20_000_000, 100_000, 0.0);
}

#[test]
#[ignore = "starts a throwaway MariaDB or MySQL server"]
fn innodb_has_the_modelled_leaves() {
    check_leaves("mysql", 6, 20_000_000, 200_000, 0.01);
}
