//! Work that does not fit the disk or the memory is refused, or fails with its remedy. Long work shows its progress.

#![cfg(feature = "suite")]
#![cfg(target_os = "linux")]

mod common;

use std::fs;
use std::path::Path;
use std::time::Duration;

use assert_cmd::Command;
use common::{assert_refused, idbench, stdout};

/// `idbench` with these arguments, started by `shell` once it has run `set_up`. A hang fails the test.
fn after(shell: &str, set_up: &str, args: &str, temporary: &Path) -> Command {
    let mut words = shell.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["-c", &format!(r#"{set_up} && exec "$0" {args}"#), env!("CARGO_BIN_EXE_idbench")]);
    command.env("TMPDIR", temporary).env_remove("IDBENCH_POSTGRES_URL").env_remove("IDBENCH_MYSQL_URL");
    command.env_remove("IDBENCH_START").timeout(Duration::from_secs(120));
    command
}

/// With a file system of this size as its `TMPDIR`. The mount is private to the command, and ends with it.
fn on_a_disk_of(mebibytes: u64, args: &str, temporary: &Path) -> Command {
    let is_root = std::os::unix::fs::MetadataExt::uid(&temporary.metadata().unwrap()) == 0;
    let shell = if is_root { "unshare --mount sh" } else { "unshare --mount --map-current-user --keep-caps sh" };
    after(shell, &format!(r#"mount -t tmpfs -o size={mebibytes}M tmpfs "$TMPDIR""#), args, temporary)
}

fn keys(count: u64) -> String {
    (1..=count).map(|key| key.to_string() + "\n").collect()
}

#[test]
fn a_store_that_cannot_write_a_large_value_fails_and_leaves_nothing() {
    let temporary = tempfile::tempdir().unwrap();
    // In blocks of 512 bytes. It allows one segment of sled's log, but not the file for one value.
    let limit = "trap '' XFSZ && ulimit -f 1800";
    for (engine, cause) in [("sled", "ran out of disk"), ("redb", "ran out of disk"), ("sqlite", "disk I/O error")] {
        let mut load = after("sh", limit, &format!("load - --engine {engine} --payload 1MiB"), temporary.path());
        assert_refused(load.write_stdin(keys(3)), &[engine, cause]);
        assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
    }
}

#[test]
#[ignore = "mounts small file systems, and starts PostgreSQL and MySQL or MariaDB servers"]
fn every_engine_says_that_the_disk_is_full() {
    let temporary = tempfile::tempdir_in("/tmp").unwrap();
    let embedded = ["sled", "redb", "sqlite", "sqlite-rowid"].map(|engine| (engine, 20));
    // The small disks fill while a server is installed, and the larger ones during the load.
    for (engine, mebibytes) in
        embedded.into_iter().chain([("postgres", 8), ("postgres", 64), ("mysql", 8), ("mysql", 150)])
    {
        let mut load = on_a_disk_of(mebibytes, &format!("load - --engine {engine} --payload 20000"), temporary.path());
        // The bare rows fit, so the load starts.
        load.write_stdin(keys((mebibytes << 20) / 20_010));
        assert_refused(&mut load, &["may not fit", "ran out of disk", "set TMPDIR"]);
    }
}

#[test]
#[ignore = "mounts a small file system"]
fn a_load_is_refused_only_if_its_bare_rows_do_not_fit() {
    let (temporary, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let load = |args: &str| on_a_disk_of(20, &format!("load {args} --engine sqlite-rowid"), temporary.path());
    let figures = ["1,100 rows", "at least 21 MiB of disk", "20 MiB free", "TMPDIR"];
    assert_refused(load("- --payload 20000").write_stdin(keys(1100)), &figures);
    assert!(stdout(load("- --payload 20000").write_stdin(keys(1000))).contains("1,000"));

    // A large file is counted without being held.
    let file = folder.path().join("keys.txt");
    fs::write(&file, keys(700_000)).unwrap();
    assert_refused(&mut load(&format!("{} --payload 30", file.display())), &["700,000 rows", "22.7 MiB"]);
}

#[test]
fn a_run_that_no_disk_holds_is_refused_before_any_work() {
    let out = tempfile::tempdir().unwrap();
    let scenario = "schemes = ['ulid', 'uuid-v4']\n[table]\nrows = '1G'\npayload = '1MiB'";
    let figures = ["1,000,000,000 rows", "2 tables", "at least 1.9 PiB of disk", "free", "TMPDIR"];
    assert_refused(idbench("run - --out").arg(out.path()).write_stdin(scenario), &figures);
    assert_eq!(fs::read_dir(out.path()).unwrap().count(), 0);
}

#[test]
fn work_that_memory_cannot_hold_is_refused_or_stopped_with_the_figures() {
    let folder = tempfile::tempdir().unwrap();
    let within_64_mib = |args: &str| after("sh", "ulimit -d 65536", args, folder.path());
    let predict = |flags: &str| within_64_mib(&format!("predict --engine postgres --scheme auto-increment {flags}"));
    let refusal = ["500,000,000 rows", "at least 7.5 GiB of memory", "64 MiB", "--sample"];
    assert_refused(&mut predict("--rows 500M --exact"), &refusal);
    assert_refused(&mut predict("--rows 2G --sample 500M"), &refusal);
    // Full leaves would fit, and the real ones do not.
    assert_refused(
        &mut predict("--rows 4M --exact"),
        &["may not fit", "ran out of memory after", "64 MiB", "--sample"],
    );
    stdout(&mut predict("--rows 300k --exact"));

    // The stream remembers every row that is kept, and the disk never holds more than those.
    let load = |flags: &str| within_64_mib(&format!("load --engine sqlite --scheme uuid-v7 --rate 1k {flags}"));
    assert_refused(&mut load("--rows 10M --retain 1h"), &["10,000,000 rows", "of memory", "64 MiB", "--retain"]);
    assert_refused(&mut load("--rows 1G --payload 1MiB --retain 1d"), &["at least 90.6 TiB of disk"]);

    let mut run = within_64_mib(&format!("run - --out {}", folder.path().display()));
    run.write_stdin("experiments = ['locality']\n[table]\nrows = '10M'");
    assert_refused(&mut run, &["10,000,000 rows", "762.9 MiB of memory", "64 MiB", "lower rows"]);
}

#[test]
#[ignore = "needs `script` for a terminal"]
fn tune_and_advise_show_progress_on_a_terminal() {
    let folder = tempfile::tempdir().unwrap();
    for (args, title) in [("tune --engine redb --rows 2k", "layouts ["), ("advise --rows 2k", "what if [")] {
        let mut script = Command::new("script");
        script.args(["-qec", &format!(r#""$IDBENCH" {args}"#), "/dev/null"]).current_dir(folder.path());
        let shown =
            stdout(script.env("IDBENCH", env!("CARGO_BIN_EXE_idbench")).env("TERM", "xterm").env_remove("NO_COLOR"));
        assert!(shown.contains(title), "{shown}");
    }
}
