//! What a pool gives and refuses, and how it bears the loss of a server.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::{Arc, Barrier};
use std::thread::{self, sleep};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use idbench::clock::{Clock, ManualClock, SystemClock};
use idbench::id::Layout;
use idbench::lease::{Lease, LeaseError, LeaseErrorKind, LeasedSnowflake};

use crate::common::{assert_refused, idbench, stdout};
use crate::servers::{Cluster, Service, TTL, call_etcd, free_port, signal};

crate::with_each_service!(one_server, a_holder_stops_in_an_outage_and_resumes, failover);

pub const HOUR_MS: i64 = 3_600_000;

pub fn acquire(url: &str) -> Result<LeasedSnowflake, LeaseError> {
    Lease::pool(url)?.acquire(&Layout::default())
}

pub fn acquire_at(url: &str, unix_ms: i64) -> Result<LeasedSnowflake<ManualClock>, LeaseError> {
    Lease::pool(url)?.clock(ManualClock::at_unix_ms(unix_ms)).acquire(&Layout::default())
}

pub fn now_ms() -> i64 {
    SystemClock.unix_ns() / 1_000_000
}

pub fn stamp(ids: &LeasedSnowflake<impl Clock>) -> i64 {
    Layout::default().decode(ids.generate().unwrap()).unix_ms
}

#[test]
fn a_closed_or_silent_port_is_an_error_that_hides_the_password() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for scheme in ["etcd", "zk"] {
        for (port, cause) in [(free_port(), "refused"), (silent.local_addr().unwrap().port(), "timed out")] {
            let url = format!("{scheme}://app:hunter2@127.0.0.1:{port}?timeout=300ms");
            let (lease, error) = (Lease::pool(&url).unwrap(), acquire(&url).unwrap_err());
            assert_eq!(error.kind(), LeaseErrorKind::Unavailable);
            let shown = format!("{lease:?} {error:?}");
            assert!(
                shown.contains(cause) && shown.contains(&port.to_string()) && !shown.contains("hunter2"),
                "{shown}"
            );
        }
    }
}

#[test]
#[ignore = "starts etcd"]
fn a_damaged_or_newer_record_is_refused_every_time() {
    let cluster = Cluster::start(Service::Etcd, 1, None);
    for (pool, name, value, word) in [
        ("a", "pool", "{", "damaged"),
        ("b", "bound-0", "", "damaged"),
        ("c", "bound-0", r#"{"format_version":2}"#, "newer"),
    ] {
        let [key, value] = [&format!("/{pool}/{name}"), value].map(|text| BASE64_STANDARD.encode(text));
        call_etcd(cluster.nodes[0].port, "kv/put", &serde_json::json!({ "key": key, "value": value }));
        for _ in 0..2 {
            assert_refused(idbench("generate snowflake --lease").arg(cluster.url(pool)), &[name, word]);
        }
    }
}

#[test]
#[ignore = "starts etcd"]
fn a_full_etcd_and_one_with_no_gateway_each_have_their_remedy() {
    let mut cluster = Cluster::start(Service::Etcd, 1, None);
    for (flag, words) in [
        ("--quota-backend-bytes=1", ["database space exceeded", "alarm disarm", "--auto-compaction-retention"]),
        ("--enable-grpc-gateway=false", ["404", "gateway is off", "enable-grpc-gateway: true"]),
    ] {
        cluster.restart_with(0, flag);
        // Until the server is up, it cannot be reached.
        let mut errors = (0..60).map(|_| acquire(&cluster.url("remedy?timeout=500ms")).unwrap_err());
        let error = errors.find(|error| !error.to_string().contains("cannot reach")).expect(flag);
        assert_eq!(error.kind(), LeaseErrorKind::Unavailable);
        assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
    }
}

/// The cases that can share a server, each in a pool of its own.
fn one_server(service: Service) {
    let cluster = Cluster::start(service, 1, None);
    a_full_pool_is_refused(&cluster);
    a_mismatch_is_refused(&cluster);
    a_slow_clock_waits_or_takes_another_number_or_fails(&cluster);
    simultaneous_starts_blame_neither_the_clock_nor_the_pool(&cluster);
    a_search_that_is_cut_short_does_not_blame_the_clock(&cluster);
    the_granted_ttl_applies(&cluster);
    every_clean_exit_frees_the_number(&cluster);
}

fn a_full_pool_is_refused(cluster: &Cluster) {
    let url = cluster.url("nested/full?machines=4-5");
    let held = [acquire(&url).unwrap(), acquire(&url).unwrap()];
    assert_eq!(held.each_ref().map(LeasedSnowflake::machine), [4, 5]);
    // A URL that leaves out the range gets the pool's.
    let unlimited = cluster.url("nested/full?timeout=1s");
    assert_refused(idbench("generate snowflake --lease").arg(unlimited), &["pool is full", "4 to 5"]);
    held[1].release().unwrap();
    assert_eq!(Layout::default().decode(acquire(&url).unwrap().generate().unwrap()).machine, 5);
}

fn a_mismatch_is_refused(cluster: &Cluster) {
    let url = cluster.url("pinned?machines=8");
    let _held = acquire(&url).unwrap();
    for flags in ["--tick 10ms", "--epoch 2020-01-01", "--layout machine:10,time:41,sequence:12"] {
        assert_refused(idbench(&format!("generate snowflake {flags} --lease")).arg(&url), &["does not match"]);
    }
    assert_eq!(acquire(&cluster.url("pinned?machines=9")).unwrap_err().kind(), LeaseErrorKind::Mismatch);
    assert_eq!(acquire(&cluster.url("wide?machines=1025")).unwrap_err().kind(), LeaseErrorKind::Settings);
}

fn a_slow_clock_waits_or_takes_another_number_or_fails(cluster: &Cluster) {
    let (url, now) = (cluster.url("slow?machines=2"), now_ms());
    let first_id = |unix_ms| acquire_at(&url, unix_ms).map(|ids| (ids.machine(), stamp(&ids)));
    assert_eq!(first_id(now + HOUR_MS).unwrap(), (0, now + HOUR_MS));
    assert_eq!(first_id(now).unwrap(), (1, now));
    assert_eq!(first_id(now - 5000).unwrap(), (1, now + 1));
    assert_eq!(first_id(now - HOUR_MS).unwrap_err().kind(), LeaseErrorKind::ClockBehind);
}

fn simultaneous_starts_blame_neither_the_clock_nor_the_pool(cluster: &Cluster) {
    let start_thirty = |tail: &str| -> Vec<_> {
        let (url, barrier) = (cluster.url(tail), Barrier::new(30));
        let start = || {
            barrier.wait();
            acquire(&url)
        };
        thread::scope(|scope| [(); 30].map(|()| scope.spawn(start)).map(|thread| thread.join().unwrap()).into())
    };
    // A busy machine may be too slow for this timeout, and the error must then say so.
    for error in start_thirty("hasty?timeout=300ms").into_iter().filter_map(Result::err) {
        assert!(error.kind() == LeaseErrorKind::Unavailable && !error.to_string().contains("clock"), "{error}");
    }
    let held: Vec<_> = start_thirty("exact?machines=30").into_iter().map(Result::unwrap).collect();
    assert_eq!(held.iter().map(LeasedSnowflake::machine).collect::<BTreeSet<_>>(), (0..30).collect());
}

fn a_search_that_is_cut_short_does_not_blame_the_clock(cluster: &Cluster) {
    /// Each reading takes as long as a slow service might.
    struct Dawdling;
    impl Clock for Dawdling {
        fn unix_ns(&self) -> i64 {
            sleep(Duration::from_millis(150));
            SystemClock.unix_ns()
        }

        fn wait(&self, duration: Duration) {
            sleep(duration);
        }
    }
    let url = cluster.url("unfinished?timeout=500ms");
    let ahead = [(); 8].map(|()| acquire_at(&cluster.url("unfinished"), now_ms() + HOUR_MS).unwrap());
    for ids in ahead {
        ids.generate().unwrap();
    }
    let error = Lease::pool(&url).unwrap().clock(Dawdling).acquire(&Layout::default()).unwrap_err();
    assert!(error.kind() == LeaseErrorKind::Unavailable && !error.to_string().contains("clock"), "{error}");
}

fn the_granted_ttl_applies(cluster: &Cluster) {
    // ZooKeeper grants at most twenty of its ticks; etcd grants more than it is asked for.
    let (asked, granted_ms) = if cluster.service == Service::Etcd { ("1s", 2000) } else { ("1h", 10_000) };
    let clock = Arc::new(ManualClock::at_unix_ms(now_ms()));
    let lease = Lease::pool(&cluster.url(&format!("granted?ttl={asked}&timeout=2s"))).unwrap();
    let ids = lease.clock(Arc::clone(&clock)).acquire(&Layout::default()).unwrap();
    cluster.signal(0, "STOP");
    clock.wait(Duration::from_millis(granted_ms));
    let at_bound = ids.generate();
    clock.wait(Duration::from_millis(1));
    let past_bound = ids.generate();
    cluster.signal(0, "CONT");
    at_bound.unwrap();
    assert_eq!(past_bound.unwrap_err().kind(), LeaseErrorKind::Unavailable);
}

fn every_clean_exit_frees_the_number(cluster: &Cluster) {
    // The only number would stay held, and its time reserved, for longer than the next run waits.
    let url = cluster.url("exits?machines=1&ttl=60s&timeout=4s");
    let run = || stdout(idbench("generate snowflake -n 10k --lease").arg(&url));
    let ids: Vec<u64> = [run(), run()].concat().lines().map(|line| line.parse().unwrap()).collect();
    assert!(ids.len() == 20_000 && ids.is_sorted_by(|a, b| a < b));
    for ending in ["closed pipe", "interrupt", "interrupt while the reader is stuck"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_idbench"));
        command.args(["generate", "snowflake", "-n", "1G", "--lease", &url]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        assert!(output.read_line(&mut String::new()).unwrap() > 0);
        if ending == "closed pipe" {
            drop(output);
        } else {
            sleep(Duration::from_millis(100));
            signal(&child, "INT");
            if ending == "interrupt" {
                io::copy(&mut output, &mut io::sink()).unwrap();
            }
        }
        assert_eq!(child.wait().unwrap().code(), Some(if ending == "closed pipe" { 0 } else { 2 }), "{ending}");
        run();
    }
}

fn a_holder_stops_in_an_outage_and_resumes(service: Service) {
    let mut cluster = Cluster::start(service, 1, None);
    let url = cluster.url("outage?machines=1&ttl=2s&timeout=2s");
    // Its clock never reaches the bound, so only the failed renewals can stop it.
    let ids = acquire_at(&url, now_ms()).unwrap();
    cluster.kill(0);
    sleep(TTL);
    let error = (0..300).find_map(|_| ids.generate().inspect(|_| sleep(TTL / 20)).err()).unwrap();
    assert!(error.kind() == LeaseErrorKind::Unavailable && error.to_string().contains("cannot reach"), "{error}");
    cluster.revive(0);
    assert!((0..300).any(|_| ids.generate().inspect_err(|_| sleep(TTL / 20)).is_ok()));
    // This waits a TTL, in which any marker from before the outage runs out.
    assert_eq!(acquire(&url).unwrap_err().kind(), LeaseErrorKind::InUse);
}

fn failover(service: Service) {
    let mut cluster = Cluster::start(service, 3, None);
    let url = cluster.url("failover?ttl=2s&timeout=30s");
    let ids = acquire(&url).unwrap();
    // An ID stamped past any bound that the lost server stored.
    let outlive_bound = || {
        sleep(TTL + TTL / 10);
        ids.generate().unwrap();
    };
    cluster.kill(0);
    outlive_bound();
    assert_ne!(acquire(&url).unwrap().machine(), ids.machine());
    cluster.revive(0);
    cluster.signal(1, "STOP");
    outlive_bound();
    ids.release().unwrap();
}
