//! Commands that are interrupted, killed, or left waiting by a paused server.

#![cfg(feature = "suite")]
#![cfg(target_os = "linux")]

mod common;
#[path = "servers/harness.rs"]
mod harness;

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use common::{assert_refused, idbench, stdout};
use harness::{Hosted, signal, wait_until};
use tempfile::TempDir;

/// A command whose standard input stays open. It is killed if the test fails first.
struct Running(Child);

impl Running {
    fn start(args: &str, folder: &Path) -> Self {
        Self::spawn(Command::new(env!("CARGO_BIN_EXE_idbench")).args(args.split_whitespace()), folder)
    }

    fn spawn(command: &mut Command, folder: &Path) -> Self {
        command.env_remove("IDBENCH_POSTGRES_URL").env_remove("IDBENCH_MYSQL_URL").env_remove("IDBENCH_START");
        command.current_dir(folder).env("TMPDIR", folder);
        Self(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// Sends more keys than the pipe and the reader's buffer hold, so most have been loaded when it returns.
    fn fed(mut self) -> Self {
        let keys: String = (1..=20_000_u64).map(|key| format!("{key:<79}") + "\n").collect();
        self.0.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    fn wait_for_its_handler(&self) {
        wait_until("it catches Ctrl-C", || {
            let status = fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
            let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
            u64::from_str_radix(caught.trim(), 16).unwrap() & 2 != 0
        });
    }

    /// Its messages, once it has failed. The time allowed is far below any server's timeout.
    #[track_caller]
    fn failure(mut self) -> String {
        let started = Instant::now();
        wait_until("it ends", || self.0.try_wait().unwrap().is_some());
        let mut messages = String::new();
        self.0.stderr.take().unwrap().read_to_string(&mut messages).unwrap();
        assert_eq!(self.0.wait().unwrap().code(), Some(2), "{messages}");
        assert!(started.elapsed() < Duration::from_secs(30), "{messages}");
        messages
    }

    #[track_caller]
    fn interrupt(self) -> String {
        signal("INT", self.0.id());
        let messages = self.failure();
        assert!(messages.contains("interrupted"), "{messages}");
        messages
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn scratch_folders(parent: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(parent).unwrap().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("idbench-"))
        .map(|entry| entry.path())
        .collect()
}

#[test]
fn an_interrupt_ends_any_command_with_status_2() {
    let folder = tempfile::tempdir().unwrap();
    for args in [
        "generate uuid-v4 -n 1T",
        "simulate ulid -n 100G",
        "decode -",
        "audit -",
        "report - --out .",
        "predict - --engine redb",
        "predict --scheme uuid-v4 --rows 20M --exact --engine redb",
        "tune --engine mysql --writers 40",
        "advise --rows 2G --sample 5M",
    ] {
        let command = Running::start(args, folder.path());
        command.wait_for_its_handler();
        command.interrupt();
    }
}

#[test]
fn a_command_under_nohup_outlives_a_hang_up() {
    let folder = tempfile::tempdir().unwrap();
    let mut nohup = Command::new("nohup");
    nohup.args([env!("CARGO_BIN_EXE_idbench"), "load", "-", "--engine", "redb"]);
    let mut load = Running::spawn(&mut nohup, folder.path()).fed();
    signal("HUP", load.0.id());
    assert!(load.0.wait().unwrap().success());
}

#[test]
fn a_later_command_clears_the_scratch_folders_of_dead_ones_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    let load = || Running::start("load - --engine redb", folder.path()).fed();
    let mut alive = load();
    let mut kept = scratch_folders(folder.path());
    drop(load());
    let dead = scratch_folders(folder.path()).into_iter().find(|it| !kept.contains(it)).unwrap();

    // The first release marks none of its folders. A copy or a link is the user's own.
    let [unmarked, copy, link] = ["idbench-AbC123", "idbench-kept", "idbench-link"].map(|it| folder.path().join(it));
    fs::create_dir(&unmarked).unwrap();
    harness::succeed(Command::new("cp").arg("-r").args([&dead, &copy]));
    std::os::unix::fs::symlink(&copy, &link).unwrap();
    kept.extend([unmarked, copy, link]);

    stdout(idbench("load - --engine sqlite").env("TMPDIR", folder.path()).write_stdin("1\n"));
    assert!(!dead.exists());
    assert_eq!(kept.iter().find(|it| !it.exists()), None);
    assert!(alive.0.wait().unwrap().success());
}

#[test]
fn a_run_has_its_folder_to_itself_and_leaves_no_old_report_when_killed() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let in_folder = |args: &str| {
        let mut command = idbench(args);
        command.current_dir(folder.path()).env("TMPDIR", folder.path());
        command
    };
    let short = "experiments = ['locality', 'advice']\nschemes = ['ulid']\n[table]\nrows = 500\n[decision]\nrows = 500";
    stdout(in_folder("run - --out out").write_stdin(short));
    let old_results = fs::read(out.join("results.json")).unwrap();
    assert!(out.join("index.html").exists() && out.join("decision.md").exists());
    fs::write(out.join("notes.md"), "mine").unwrap();

    // A run that measures nothing replaces nothing.
    assert_refused(in_folder("run - --out out").write_stdin("experiments = ['live']"), &["measured nothing"]);
    assert!(out.join("index.html").exists());

    let long = "experiments = ['locality', 'writes', 'advice']\n[table]\nrows = 5000\n[writes]\nrounds = 1000";
    fs::write(folder.path().join("long.toml"), long).unwrap();
    let first = Running::start("run long.toml --out out", folder.path());
    wait_until("it has saved", || fs::read(out.join("results.json")).unwrap() != old_results);
    assert_refused(in_folder("run - --out ./out/").write_stdin(short), &["another idbench", "--out"]);
    assert_refused(&mut in_folder("advise --rows 500 --out out"), &["another idbench"]);
    drop(first);

    let mut names: Vec<_> = fs::read_dir(&out).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["notes.md", "playground.html", "results.json"]);
    stdout(in_folder("run - --out out").write_stdin(short));
}

/// Like `/tmp`, so that under root a server's account can use it.
fn shared_folder() -> TempDir {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o1777)).unwrap();
    folder
}

fn descendants(process: u32) -> Vec<u32> {
    let listed = Command::new("ps").args(["-o", "pid=", "--ppid", &process.to_string()]).output().unwrap().stdout;
    let children = String::from_utf8(listed).unwrap();
    let children = children.split_whitespace().map(|child| child.parse().unwrap());
    children.flat_map(|child| [vec![child], descendants(child)].concat()).collect()
}

/// Pauses every process that `command` has started.
fn pause_its_server(command: &Running) -> Vec<u32> {
    let processes = descendants(command.0.id());
    assert!(processes.len() >= 3, "a server has a guardian and its watcher");
    for process in &processes {
        // A session may have ended since.
        Command::new("sh").args(["-c", &format!("kill -s STOP {process}")]).output().unwrap();
    }
    processes
}

fn wait_until_gone(processes: &[u32], folder: &Path) {
    let is_gone = |process| fs::read_to_string(format!("/proc/{process}/stat")).map_or(true, |it| it.contains(") Z "));
    wait_until("the server is gone", || processes.iter().all(is_gone) && scratch_folders(folder).is_empty());
}

fn a_paused_server_holds_nothing_up(engine: &str) {
    for ending in ["timeout", "interrupt", "kill"] {
        let folder = shared_folder();
        let mut command = Command::new(env!("CARGO_BIN_EXE_idbench"));
        command.args(["load", "-", "--engine", engine, "--batch", "1000"]);
        command.env("IDBENCH_SERVER_TIMEOUT", if ending == "timeout" { "3" } else { "" });
        let mut load = Running::spawn(&mut command, folder.path()).fed();
        let paused = pause_its_server(&load);
        drop(load.0.stdin.take());
        match ending {
            "timeout" => {
                let messages = load.failure();
                assert!(messages.contains("within 3s") && messages.contains("IDBENCH_SERVER_TIMEOUT"), "{messages}");
            }
            "interrupt" => drop(load.interrupt()),
            _ => drop(load),
        }
        assert!(ending == "kill" || scratch_folders(folder.path()).is_empty(), "{ending}");
        wait_until_gone(&paused, folder.path());
    }
}

#[test]
#[ignore = "starts PostgreSQL servers"]
fn a_paused_postgres_holds_nothing_up() {
    a_paused_server_holds_nothing_up("postgres");
}

#[test]
#[ignore = "starts MySQL or MariaDB servers"]
fn a_paused_mysql_holds_nothing_up() {
    a_paused_server_holds_nothing_up("mysql");
}

#[test]
#[ignore = "starts a MySQL or MariaDB server"]
fn a_run_that_is_stuck_on_your_server_still_ends_with_a_report_and_says_what_it_left() {
    let (server, folder) = (Hosted::start("mysql"), tempfile::tempdir().unwrap());
    let scenario = "experiments = ['locality', 'reads']\nschemes = ['ulid']\n[table]\nrows = 500\n\
                    [writes]\nengines = ['mysql']\n[reads]\nrounds = 1000";
    fs::write(folder.path().join("s.toml"), scenario).unwrap();
    let run = Running::start(&format!("run s.toml --out out --mysql {}", server.url("app")), folder.path());
    wait_until("its table is there", || server.sql("SHOW TABLES").contains("idbench"));
    signal("STOP", server.process_id());
    let messages = run.interrupt();
    assert!(messages.contains("Remove it with: DROP TABLE"), "{messages}");
    assert!(fs::read_to_string(folder.path().join("out/report.md")).unwrap().contains("reads did not finish"));
}
