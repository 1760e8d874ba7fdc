//! The servers' counters, held to what can be known without them. `.ci/run` runs these on Debian's servers and on newer ones.

use crate::common::{idbench, json, stdout};
use crate::harness::Hosted;
use crate::{keys, load};

#[test]
#[ignore = "starts a PostgreSQL server"]
fn postgres_writes_as_many_bytes_as_its_files_grow() {
    // The cache holds the table, so each page is written once when it is added, and once more by a checkpoint.
    for (checkpoint, writes_of_each_page) in [("0", 1.0), ("40k", 2.0)] {
        let mut command = load("postgres", &format!("--payload 400 --cache 64MiB --checkpoint {checkpoint}"));
        let loaded = json(command.write_stdin(keys(1..40_001)));
        let [written, log, files] = ["bytes_written", "log_bytes", "disk_bytes"].map(|it| loaded[it].as_f64().unwrap());
        let ratio = (written - log) / (files * writes_of_each_page);
        assert!((0.98..1.02).contains(&ratio), "{ratio}: {loaded}");
    }
}

#[test]
#[ignore = "starts a PostgreSQL server"]
fn a_statistic_that_is_refused_costs_no_other_and_names_only_a_grant_that_helps() {
    let server = Hosted::start("postgres");
    let as_app = || json(&mut load("postgres", &format!("--url {}", server.url("app"))));
    let usual = as_app();

    server.sql("REVOKE SELECT ON pg_stat_wal FROM public");
    let denied = as_app();
    let reason = denied["not_available"]["full_page_images"].as_str().unwrap();
    server.sql(&format!("{} TO app", reason.strip_prefix("needs ").unwrap().split(" (").next().unwrap()));
    assert!(as_app()["full_page_images"].is_u64(), "{reason}");

    // Aurora's refusals, from stand-ins that the search path puts before the catalogue's own.
    server.sql(
        "CREATE FUNCTION refuse(code text, message text) RETURNS bigint LANGUAGE plpgsql
             AS 'BEGIN RAISE USING errcode = code, message = message; END';
         CREATE VIEW public.pg_stat_wal AS
             SELECT refuse('0A000', 'Function pg_stat_get_wal() is currently not supported for Aurora') AS wal_fpi;
         GRANT SELECT ON public.pg_stat_wal TO app;
         ALTER ROLE app SET search_path = public, pg_catalog",
    );
    let without_images = as_app();
    assert!(without_images["log_bytes"].as_u64() > Some(40_000) && without_images["bytes_written"].is_u64());
    server.sql(
        "CREATE FUNCTION public.pg_current_wal_insert_lsn() RETURNS pg_lsn LANGUAGE sql
             AS $$ SELECT refuse('55000', 'wal_level must be set to logical')::text::pg_lsn $$;
         CREATE FUNCTION public.pg_stat_force_next_flush() RETURNS bigint LANGUAGE sql
             AS $$ SELECT refuse('0A000', 'not supported') $$",
    );
    let refused = as_app();
    for (figure, words) in [("full_page_images", "Aurora"), ("log_bytes", "wal_level"), ("bytes_written", "wal_level")]
    {
        let reason = refused["not_available"][figure].as_str().unwrap();
        assert!(refused[figure].is_null() && reason.contains(words) && !reason.contains("GRANT"), "{reason}");
    }
    for figure in ["rows", "index_bytes", "table_bytes", "page_reads", "heap_page_reads"] {
        assert!(usual[figure].is_u64() && refused[figure] == usual[figure], "{figure}: {refused} against {usual}");
    }
}

#[test]
#[ignore = "starts a MariaDB or MySQL server"]
fn innodb_writes_each_evicted_page_twice() {
    // With random keys and a small pool, each miss evicts a changed page. The doublewrite buffer takes a copy first.
    let random_keys = stdout(&mut idbench("simulate uuid-v4 -n 20k"));
    let loaded = json(load("mysql", "--payload 700 --cache 6MiB").write_stdin(random_keys));
    let [written, log, misses] = ["bytes_written", "log_bytes", "page_reads"].map(|it| loaded[it].as_f64().unwrap());
    let writes_for_each_miss = (written - log) / 16_384.0 / misses;
    assert!((1.6..4.0).contains(&writes_for_each_miss), "{writes_for_each_miss}: {loaded}");
}
