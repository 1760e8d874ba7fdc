//! `predict` against `load`, for rows that are updated, read and deleted.
//!
//! Each engine has a case at both ends of its tested ranges. A thousand rows arrive in a second.

use crate::traffic::{LOG, LOOKUP, READS, SIZE, WRITTEN, check};

#[test]
fn sqlite_has_the_modelled_life() {
    let limits = [(SIZE, 0.03), (READS, 0.15), (LOOKUP, 0.15), (LOG, 0.1), (WRITTEN, 0.1)];
    let cases = [
        (None, "--scheme uuid-v4 --rate 1k --rows 4k --updates 3 --reads 4 --recent 2s --cache 1MiB --batch 1"),
        (
            Some(4),
            "--scheme uuid-v4 --rate 1k --rows 30k --retain 7500ms --reads 2 --recent 5s --cache 4MiB --batch 500",
        ),
    ];
    check("sqlite", &cases, &limits);
    check("sqlite-rowid", &cases, &limits);
}

#[test]
#[ignore = "starts throwaway PostgreSQL servers"]
fn postgres_has_the_modelled_life() {
    let cases = [
        (
            None,
            "--scheme uuid-v4 --rate 1k --rows 8k --updates 3 --reads 4 --recent 3s --cache 2MiB --batch 1 --checkpoint 1k",
        ),
        (
            Some(9),
            "--scheme auto-increment+uuid-v4 --rate 1k --rows 20k --updates 3 --reads 2 --recent 5s --cache 4MiB --batch 100 --checkpoint 2k",
        ),
        (
            None,
            "--scheme uuid-v4 --rate 1k --rows 80k --retain 20s --reads 1 --recent 10s --cache 8MiB --batch 500 --checkpoint 4k",
        ),
        (
            Some(10),
            "--scheme uuid-v4:text --rate 1k --rows 40k --retain 10s --reads 2 --recent 5s --cache 4MiB --batch 250 --checkpoint 1k",
        ),
    ];
    check("postgres", &cases, &[(SIZE, 0.05), (READS, 0.15), (LOOKUP, 0.25), (LOG, 0.1), (WRITTEN, 0.25)]);
}

#[test]
#[ignore = "starts throwaway MariaDB or MySQL servers"]
fn innodb_has_the_modelled_life() {
    let cases = [
        (None, "--scheme uuid-v4:text --rate 1k --rows 12k --updates 3 --reads 4 --recent 5s --cache 8MiB --batch 1"),
        (Some(15), "--scheme uuid-v4 --rate 1k --rows 20k --updates 3 --reads 2 --recent 10s --cache 8MiB --batch 100"),
        (None, "--scheme uuid-v4:text --rate 1k --rows 80k --retain 20s --cache 16MiB --batch 500"),
    ];
    check("mysql", &cases, &[(SIZE, 0.1), (READS, 0.25), (LOG, 0.15)]);
}
