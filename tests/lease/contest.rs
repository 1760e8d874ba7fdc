//! Sixteen processes with skewed clocks contend for eight numbers, while they and the server are killed and paused.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{self, Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

use idbench::clock::{Clock, SystemClock};
use idbench::generator::Snowflake;
use idbench::id::Layout;
use idbench::lease::{Lease, LeaseErrorKind};
use tempfile::TempDir;

use crate::servers::{Cluster, Service, TTL, signal};

crate::with_each_service!(no_id_repeats, ids_repeat_if_the_bound_is_left_out);

const PROCESSES: usize = 16;
const IDS: u64 = 10_000_000;
const SKEW_STEP_MS: i64 = 100;
/// A holder makes a batch each millisecond for this long, and then releases its number.
const TENURE: Duration = Duration::from_millis(300);
const BATCH: usize = 500;
/// The fewest numbers that must pass to a holder whose clock is behind their bound.
const HANDOVERS: usize = 20;
const PATIENCE: Duration = Duration::from_secs(240);

/// Acquiring waits on the clock only if that is behind the number's bound.
static WAITED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
struct Skewed(i64);

impl Clock for Skewed {
    fn unix_ns(&self) -> i64 {
        SystemClock.unix_ns() + self.0 * 1_000_000
    }

    fn wait(&self, duration: Duration) {
        WAITED.store(true, Ordering::Relaxed);
        thread::sleep(duration);
    }
}

/// A contestant's whole life. Each tenure leaves a file of its IDs, and an empty one for each thing that befell it.
fn contend(url: &str, clock: Skewed, bounded: bool) -> ! {
    // The parent's end of standard input closes if it dies.
    thread::spawn(|| process::exit(io::stdin().lines().count() as i32));
    let (layout, holding) = (Layout::default(), format!("{}.holding", process::id()));
    for tenure in 0_u64.. {
        // Without the bound, a lease only keeps two processes from having one number at once.
        let lease = Lease::pool(url).unwrap().clock(if bounded { clock } else { Skewed(0) });
        WAITED.store(false, Ordering::Relaxed);
        let ids = match lease.acquire(&layout) {
            Ok(ids) => ids,
            Err(error) => match error.kind() {
                LeaseErrorKind::InUse | LeaseErrorKind::Unavailable | LeaseErrorKind::ClockBehind => continue,
                _ => panic!("{error}"),
            },
        };
        let unbounded = Snowflake::builder(&layout, ids.machine()).clock(clock).build().unwrap();
        let name = format!("{}-{tenure}", process::id());
        if WAITED.load(Ordering::Relaxed) {
            File::create(format!("{name}.behind")).unwrap();
        }
        let mut file = File::create(format!("{name}.ids")).unwrap();
        File::create(&holding).unwrap();
        let (started, mut over) = (Instant::now(), false);
        // The last batch comes after the time is up, so that a holder that was paused tries for more.
        while !over {
            over = started.elapsed() > TENURE;
            let mut batch = [0; BATCH];
            let made = if bounded {
                ids.fill(&mut batch[1..]).and_then(|()| ids.generate()).map(|id| batch[0] = id)
            } else {
                unbounded.fill(&mut batch).map_err(Into::into)
            };
            match made.map_err(|error| error.kind()) {
                Ok(()) => file.write_all(batch.map(u64::to_le_bytes).as_flattened()).unwrap(),
                Err(LeaseErrorKind::Unavailable) => {}
                Err(LeaseErrorKind::Lost) => {
                    File::create(format!("{name}.lost")).unwrap();
                    break;
                }
                Err(other) => panic!("{other:?}"),
            }
            thread::sleep(Duration::from_millis(1));
        }
        fs::remove_file(&holding).unwrap();
        drop(ids);
        // Lets the others have a turn.
        thread::sleep(Duration::from_millis(250));
    }
    unreachable!()
}

struct Contest {
    cluster: Cluster,
    contestants: Vec<Child>,
    folder: TempDir,
    started: Instant,
}

impl Contest {
    /// A contestant is this same test in a process of its own, where this call does not return.
    fn start(service: Service, bounded: bool) -> Self {
        if let (Ok(url), Ok(skew)) = (env::var("CONTEST_URL"), env::var("CONTEST_SKEW_MS")) {
            contend(&url, Skewed(skew.parse().unwrap()), bounded);
        }
        let (cluster, folder) = (Cluster::start(service, 1, None), TempDir::new().unwrap());
        let mut contest = Self { cluster, contestants: Vec::new(), folder, started: Instant::now() };
        contest.contestants = (0..PROCESSES).map(|seat| contest.spawn(seat)).collect();
        contest
    }

    fn spawn(&self, seat: usize) -> Child {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact", "--ignored", "--nocapture"]);
        command.env("CONTEST_URL", self.cluster.url("contest?machines=8&ttl=2s&timeout=10s"));
        command.env("CONTEST_SKEW_MS", ((seat as i64 - 8) * SKEW_STEP_MS).to_string());
        command.current_dir(&self.folder).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap()
    }

    /// Lets a moment pass.
    fn run(&mut self) {
        assert!(self.started.elapsed() < PATIENCE, "the contest makes no progress");
        assert!(self.contestants.iter_mut().all(|child| child.try_wait().unwrap().is_none()), "a contestant failed");
        thread::sleep(Duration::from_millis(20));
    }

    /// The first seat from `from` on whose process is making IDs.
    fn holder(&mut self, from: usize) -> usize {
        loop {
            let holds =
                |&seat: &usize| self.folder.path().join(format!("{}.holding", self.contestants[seat].id())).exists();
            if let Some(seat) = (from..from + PROCESSES).map(|seat| seat % PROCESSES).find(holds) {
                return seat;
            }
            self.run();
        }
    }

    fn files(&self, extension: &str) -> Vec<PathBuf> {
        let all = fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().path());
        all.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
    }

    fn made(&self) -> u64 {
        self.files("ids").iter().map(|file| file.metadata().unwrap().len() / 8).sum()
    }

    fn stop(&mut self) {
        for child in &mut self.contestants {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    /// Each holder's IDs, in the order that it made them.
    fn tenures(&self) -> Vec<Vec<u64>> {
        let read = |file| fs::read(file).unwrap().as_chunks().0.iter().map(|&id| u64::from_le_bytes(id)).collect();
        self.files("ids").into_iter().map(read).filter(|ids: &Vec<u64>| !ids.is_empty()).collect()
    }
}

impl Drop for Contest {
    fn drop(&mut self) {
        self.stop();
    }
}

fn duplicates(tenures: &[Vec<u64>]) -> usize {
    let mut ids = tenures.concat();
    ids.sort_unstable();
    ids.windows(2).filter(|pair| pair[0] == pair[1]).count()
}

/// Holders of one number whose stretches of time meet, whether or not they happened to stamp the same tick.
fn overlaps(tenures: &[Vec<u64>]) -> usize {
    let layout = Layout::default();
    let mut spans: Vec<_> =
        tenures.iter().map(|ids| (layout.decode(ids[0]), layout.decode(ids[ids.len() - 1]))).collect();
    spans.sort_by_key(|(first, _)| (first.machine, first.unix_ms));
    assert!(spans.iter().all(|(first, _)| first.machine < 8));
    spans
        .windows(2)
        .filter(|pair| pair[0].1.machine == pair[1].0.machine && pair[0].1.unix_ms >= pair[1].0.unix_ms)
        .count()
}

fn no_id_repeats(service: Service) {
    let mut contest = Contest::start(service, true);
    let mut rounds = 0;
    while rounds < 2
        || contest.made() < IDS
        || contest.files("lost").is_empty()
        || contest.files("behind").len() < HANDOVERS
    {
        let killed = contest.holder(rounds * 5);
        contest.contestants[killed].kill().unwrap();
        contest.contestants[killed].wait().unwrap();
        contest.contestants[killed] = contest.spawn(killed);

        let paused = [3, 11].map(|offset| contest.holder(rounds * 5 + offset));
        for seat in paused {
            signal(&contest.contestants[seat], "STOP");
        }
        thread::sleep(TTL * 2);
        for seat in paused {
            signal(&contest.contestants[seat], "CONT");
        }

        if rounds < 2 {
            contest.cluster.kill(0);
            contest.cluster.revive(0);
        }
        contest.run();
        rounds += 1;
    }
    contest.stop();
    let (made, tenures) = (contest.made(), contest.tenures());
    let (count, behind, lost) = (tenures.len(), contest.files("behind").len(), contest.files("lost").len());
    println!("{made} IDs, {rounds} kills, {count} tenures, {behind} begun by a clock behind, {lost} leases lost");
    assert_eq!((duplicates(&tenures), overlaps(&tenures)), (0, 0));
}

/// Shows that the contest can fail.
fn ids_repeat_if_the_bound_is_left_out(service: Service) {
    let mut contest = Contest::start(service, false);
    loop {
        let tenures = contest.tenures();
        if overlaps(&tenures) > 0 && duplicates(&tenures) > 0 {
            return;
        }
        assert!(contest.made() < IDS, "no ID was repeated");
        (0..25).for_each(|_| contest.run());
    }
}
