//! State files, through the library and `idbench generate --state`.
#![cfg(all(feature = "suite", unix))]

mod common;

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread::{scope, sleep};
use std::time::Duration;

use common::{assert_refused, idbench, stdout};
use idbench::clock::{Clock, ManualClock, SystemClock};
use idbench::generator::GenerateError;
use idbench::id::Layout;
use idbench::lease::{Lease, LeaseErrorKind, LeasedSnowflake};
use tempfile::tempdir;

/// The bound in the fixture, which is machine 7's.
const T: i64 = 1_750_000_000_000;
const FIXTURE: &str = include_str!("fixtures/reservation-v1.json");
const BRIEF: Duration = Duration::from_millis(100);

fn open_at(file: &Path, unix_ms: i64) -> (LeasedSnowflake<Arc<ManualClock>>, Arc<ManualClock>) {
    let clock = Arc::new(ManualClock::at_unix_ms(unix_ms));
    (Lease::state_file(file, 7).clock(Arc::clone(&clock)).acquire(&Layout::default()).unwrap(), clock)
}

fn stamp(id: u64) -> i64 {
    Layout::default().decode(id).unix_ms
}

fn bound(file: &Path) -> i64 {
    serde_json::from_slice::<serde_json::Value>(&fs::read(file).unwrap()).unwrap()["bound_unix_ms"].as_i64().unwrap()
}

fn refusal(file: &Path) -> LeaseErrorKind {
    Lease::state_file(file, 7).timeout(BRIEF).acquire(&Layout::default()).unwrap_err().kind()
}

/// An endless run, and its first ID.
fn running(file: &Path) -> (Child, u64) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_idbench"));
    command.args(["generate", "snowflake", "--machine", "7", "-n", "1G", "--state"]).arg(file);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    (child, line.parse().unwrap())
}

#[test]
fn a_restart_with_the_clock_behind_waits_or_fails() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("state");
    fs::write(&file, FIXTURE).unwrap();
    let hour_behind = Lease::state_file(&file, 7).clock(ManualClock::at_unix_ms(T - 3_600_000));
    assert_eq!(hour_behind.acquire(&Layout::default()).unwrap_err().kind(), LeaseErrorKind::ClockBehind);
    assert_eq!(fs::read_to_string(&file).unwrap(), FIXTURE);
    for expected in [T + 1, T + 2] {
        assert_eq!(stamp(open_at(&file, T - 4000).0.generate().unwrap()), expected);
        assert_eq!(bound(&file), expected, "unused time is handed back");
    }
    drop(open_at(&file, T + 500));
    assert_eq!(bound(&file), T + 2, "a run that made no ID leaves the bound");
}

#[test]
fn the_stored_bound_covers_every_id_however_the_clock_jumps() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("state");
    let (ids, clock) = open_at(&file, T);
    for now in [T + 1, T + 3000, T + 3001, T + 86_400_000] {
        clock.set_unix_ms(now);
        assert_eq!(stamp(ids.generate().unwrap()), now);
        assert!(bound(&file) >= now);
    }
    clock.set_unix_ms(T);
    assert!(matches!(
        ids.generate().unwrap_err().kind(),
        LeaseErrorKind::Generate(GenerateError::ClockSteppedBack { .. })
    ));
    ids.release().unwrap();
    assert_eq!((bound(&file), ids.generate().unwrap_err().kind()), (T + 86_400_000, LeaseErrorKind::Lost));
}

#[test]
fn a_release_among_busy_threads_covers_their_last_id() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("state");
    let ids = Lease::state_file(&file, 7).acquire(&Layout::default()).unwrap();
    let first = ids.generate().unwrap();
    let last = scope(|scope| {
        let threads = [(); 3].map(|()| scope.spawn(|| std::iter::from_fn(|| ids.generate().ok()).last()));
        sleep(Duration::from_millis(20));
        ids.release().unwrap();
        threads.into_iter().filter_map(|thread| thread.join().unwrap()).max()
    });
    assert_eq!(bound(&file), stamp(last.unwrap_or(first)));
}

#[test]
fn ids_stop_while_the_file_cannot_be_written() {
    let folder = tempdir().unwrap();
    let (inner, moved) = (folder.path().join("inner"), folder.path().join("moved"));
    fs::create_dir(&inner).unwrap();
    let clock = Arc::new(ManualClock::at_unix_ms(T));
    let lease = Lease::state_file(inner.join("state"), 7).clock(Arc::clone(&clock)).timeout(BRIEF);
    let ids = lease.acquire(&Layout::default()).unwrap();
    fs::rename(&inner, &moved).unwrap();
    clock.set_unix_ms(T + 3001);
    assert_eq!(ids.generate().unwrap_err().kind(), LeaseErrorKind::Unavailable);
    fs::rename(&moved, &inner).unwrap();
    assert!((0..600).any(|_| ids.generate().inspect_err(|_| sleep(BRIEF)).is_ok()));
}

#[test]
fn the_lock_holds_through_replacement_and_links() {
    let folder = tempdir().unwrap();
    let [file, link, linked_folder, hard] = ["state", "link", "folder", "hard"].map(|name| folder.path().join(name));
    symlink("state", &link).unwrap();
    symlink(folder.path(), &linked_folder).unwrap();
    let (ids, clock) = open_at(&link, T);
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    clock.set_unix_ms(T + 10_000);
    ids.generate().unwrap();
    for name in [&file, &link, &linked_folder.join("link")] {
        assert_eq!(refusal(name), LeaseErrorKind::InUse);
    }
    drop(ids);
    assert!(link.is_symlink());
    assert_eq!((bound(&file), fs::metadata(&file).unwrap().permissions().mode() & 0o777), (T + 10_000, 0o600));
    fs::hard_link(&file, &hard).unwrap();
    assert_eq!(refusal(&hard), LeaseErrorKind::Settings);
}

#[test]
fn a_holder_whose_lock_file_was_deleted_yields_to_the_next() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("state");
    let (first, clock) = open_at(&file, T);
    fs::remove_file(folder.path().join("state.lock")).unwrap();
    let next = stamp(open_at(&file, T).0.generate().unwrap());
    clock.set_unix_ms(next);
    assert_eq!(first.generate().unwrap_err().kind(), LeaseErrorKind::Lost);
}

#[test]
#[allow(unsafe_code)]
fn a_forked_child_gets_no_id_and_releases_nothing() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("state");
    let (ids, _) = open_at(&file, T);
    // SAFETY: the child takes no lock but the allocator's, which the C library resets, and leaves through `_exit`.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let refused =
            ids.generate().is_err_and(|error| error.kind() == LeaseErrorKind::Generate(GenerateError::Forked));
        drop(ids);
        // SAFETY: it ends the process.
        unsafe { libc::_exit(i32::from(!refused)) }
    }
    let mut status = -1;
    // SAFETY: `status` outlives the call.
    assert_eq!((unsafe { libc::waitpid(child, &raw mut status, 0) }, status), (child, 0));
    assert_eq!((bound(&file), refusal(&file)), (T + 3000, LeaseErrorKind::InUse));
}

#[test]
fn a_wrong_or_damaged_file_is_refused_and_left_alone() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("state");
    for (contents, flags, word) in [
        (FIXTURE, "--machine 8", "machine 7"),
        (FIXTURE, "--machine 7 --tick 10ms", "tick 1ms"),
        (FIXTURE, "--machine 7 --epoch 2020-01-01", "epoch 1704067200000"),
        (FIXTURE, "--machine 7 --layout machine:10,time:41,sequence:12", "time:41,machine:10"),
        ("", "--machine 7", "damaged"),
        (&FIXTURE[..60], "--machine 7", "damaged"),
        (&FIXTURE.replace("1750", "1740"), "--machine 7", "checksum"),
        (r#"{"format_version":2}"#, "--machine 7", "newer"),
    ] {
        fs::write(&file, contents).unwrap();
        assert_refused(idbench(&format!("generate snowflake {flags} --state")).arg(&file), &["state file", word]);
        assert_eq!(fs::read_to_string(&file).unwrap(), contents);
    }
    assert_eq!(refusal(folder.path()), LeaseErrorKind::Settings);
    assert_eq!(refusal(&folder.path().join("missing/state")), LeaseErrorKind::Unavailable);
}

#[test]
fn settings_that_give_no_id_are_not_pinned() {
    let folder = tempdir().unwrap();
    for flags in ["--machine 1024", "--machine 7 --epoch 2200-01-01"] {
        assert_refused(idbench(&format!("generate snowflake {flags} --state s")).current_dir(&folder), &[]);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn runs_at_once_take_turns() {
    let folder = tempdir().unwrap();
    let run = || stdout(idbench("generate snowflake --machine 7 -n 5k --state s").current_dir(&folder));
    let output = scope(|scope| [(); 3].map(|()| scope.spawn(run)).map(|run| run.join().unwrap())).concat();
    assert_eq!(output.lines().collect::<std::collections::HashSet<_>>().len(), 15_000);
}

#[test]
fn a_kill_leaves_a_bound_and_no_lock() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("state");
    let (mut child, id) = running(&file);
    child.kill().unwrap();
    child.wait().unwrap();
    let reserved = bound(&file);
    assert!(reserved >= stamp(id));
    assert_eq!(stamp(open_at(&file, reserved - 2000).0.generate().unwrap()), reserved + 1);
}

#[test]
fn a_closed_pipe_and_an_interrupt_hand_back_unused_time() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("state");
    let (mut child, _) = running(&file);
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert!(bound(&file) <= SystemClock.unix_ns() / 1_000_000);

    let (mut child, _) = running(&file);
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let mut rest = String::new();
    child.stdout.take().unwrap().read_to_string(&mut rest).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert_eq!(bound(&file), stamp(rest.lines().last().unwrap().parse().unwrap()));
}
