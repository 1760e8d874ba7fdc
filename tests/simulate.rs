//! `idbench simulate`.
#![cfg(feature = "suite")]

mod common;

use common::{assert_refused, idbench, stdout};
use idbench::id::Layout;

fn simulate(args: &str) -> String {
    stdout(&mut idbench(&format!("simulate {args}")))
}

/// FNV-1a. The standard library's hasher may change between releases.
fn digest(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Every exact measurement rests on these streams, so a change here makes saved results incomparable.
#[test]
fn a_seed_gives_the_same_keys_on_every_machine() {
    let schemes = ["snowflake", "uuid-v7", "uuid-v4", "uuid-v7-random", "uuid-v7-subms", "ulid", "sequential-128"];
    let digests = schemes.map(|scheme| {
        let keys = simulate(&format!("{scheme} -n 10k --writers 40 --skew 2ms --delay 5ms --seed 7"));
        format!("{:016x}", digest(&keys))
    });
    assert_eq!(
        digests,
        [
            "2f62140efebf4cad",
            "7ac499c249aea50f",
            "f402cbdff31fcb5b",
            "076dc081c5113a86",
            "b96ee860e438592c",
            "8a75cf914d1f70f9",
            "0500fa66b8ea6677"
        ]
    );
}

#[test]
fn the_default_is_one_writer_at_30k_rows_a_second_from_2026() {
    let keys = simulate("snowflake -n 30k");
    assert_eq!(keys, simulate("snowflake -n 30k --writers 1 --rate 30k --skew 0 --delay 0 --seed 1"));
    let ids: Vec<u64> = keys.lines().map(|line| line.parse().unwrap()).collect();
    assert!(ids.len() == 30_000 && ids.is_sorted());
    let elapsed_ms = |id| Layout::default().decode(id).unix_ms - 1_767_225_600_000;
    assert_eq!(elapsed_ms(ids[0]), 0);
    assert!((980..1020).contains(&elapsed_ms(ids[29_999])));
}

#[test]
fn keys_from_the_database_ignore_skew_and_delay() {
    assert_eq!(simulate("auto-increment -n 4 --writers 3 --skew 1s --delay 1s"), "1\n2\n3\n4\n");
}

#[test]
fn a_rate_above_the_ceiling_runs_with_a_warning() {
    let output = idbench("simulate snowflake -n 1k --layout sonyflake-v2").output().unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8(output.stdout).unwrap().lines().count(), 1000);
    assert!(String::from_utf8(output.stderr).unwrap().contains("25,600 IDs a second"));
}

#[test]
fn impossible_fleets_are_refused_with_a_remedy() {
    for (args, words) in [
        ("snowflake -n 1 --writers 2000", ["1,024", "fewer writers"]),
        ("snowflake -n 1M --layout time:10,machine:10,sequence:12", ["runs out", "more time bits"]),
        ("uuid-v7 -n 1G --rate 1M --delay 60s", ["60,000,000", "lower the rate or the delay"]),
        ("uuid-v7 -n 1 --writers 0", ["--writers", "from 1 to"]),
        ("uuid-v7 -n 1 --rate 0", ["--rate", "from 1 to"]),
        ("uuid-v7 -n 1 --skew 2", ["--skew", "ms"]),
        ("uuid-v7 -n 1 --layout twitter", ["--layout", "only to snowflake"]),
    ] {
        assert_refused(&mut idbench(&format!("simulate {args}")), &words);
    }
}
