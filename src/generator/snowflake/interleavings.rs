//! Loom runs [`claim`] through the interleavings of a few threads, and the stale loads that its orderings allow.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use loom::sync::Arc;
use loom::sync::atomic::{AtomicI64, AtomicU64};
use loom::thread;

use super::rules::Rules;
use super::{OnRollback, claim};
use crate::clock::{Clock, NANOS_PER_MS, Sealed, nanos};
use crate::generator::GenerateError;
use crate::id::Layout;

/// Relaxed, so that only the generator's own orderings can keep a thread from seeing an old time.
struct LoomClock(Arc<AtomicI64>);

impl Clock for LoomClock {
    fn unix_ns(&self) -> i64 {
        self.0.load(Relaxed)
    }

    fn wait(&self, duration: Duration) {
        self.0.fetch_add(nanos(duration), Relaxed);
    }

    /// Only in odd milliseconds, so that calls by the shortcut race with calls that go without it.
    fn unix_ms_at_hand(&self, _: Sealed) -> Option<i64> {
        Some(self.unix_ns() / NANOS_PER_MS).filter(|unix_ms| unix_ms % 2 == 1)
    }
}

/// Two slots to a tick, in tick 5, with slot 10 taken. It refuses, so any step back that it imagines is an error.
/// In this layout an ID equals its slot.
struct Shared {
    state: AtomicU64,
    rules: Rules<LoomClock>,
    now: Arc<AtomicI64>,
}

impl Shared {
    fn new() -> Arc<Self> {
        let layout = "time:8,sequence:1".parse::<Layout>().unwrap().with_epoch_unix_ms(0).unwrap();
        let now = Arc::new(AtomicI64::new(5 * NANOS_PER_MS));
        let rules = Rules::new(layout, 0, LoomClock(now.clone()), OnRollback::Refuse, None).unwrap();
        Arc::new(Self { state: AtomicU64::new(11), rules, now })
    }

    fn one(&self) -> Result<u64, GenerateError> {
        claim::one(&self.state, &self.rules)
    }

    fn step_ms(&self, step: i64) {
        self.now.fetch_add(step * NANOS_PER_MS, Relaxed);
    }

    fn not_early(&self, slot: u64) -> u64 {
        assert!((slot >> 1).cast_signed() * NANOS_PER_MS <= self.now.load(Relaxed), "{slot} is in the future");
        slot
    }
}

/// Three preemptions keep the tests quick. `LOOM_MAX_PREEMPTIONS` sets another bound.
fn model(test: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    builder.check(test);
}

fn spawn<T: 'static>(shared: &Arc<Shared>, work: fn(&Shared) -> T) -> thread::JoinHandle<T> {
    let shared = shared.clone();
    thread::spawn(move || work(&shared))
}

fn assert_distinct(mut slots: Vec<u64>) {
    slots.push(10);
    slots.sort_unstable();
    assert!(slots.is_sorted_by(|a, b| a < b), "{slots:?}");
}

#[test]
fn loom_calls_across_a_full_tick_are_distinct_rising_and_never_early() {
    model(|| {
        let twice = |shared: &Shared| [(); 2].map(|()| shared.not_early(shared.one().unwrap()));
        let shared = Shared::new();
        let other = spawn(&shared, twice);
        let (ours, theirs) = (twice(&shared), other.join().unwrap());
        assert!(ours[0] < ours[1] && theirs[0] < theirs[1]);
        assert_distinct([ours, theirs].concat());
    });
}

#[test]
fn loom_a_thread_that_is_overtaken_sees_no_step_back() {
    model(|| {
        let shared = Shared::new();
        let other = spawn(&shared, |shared| shared.one().unwrap());
        shared.step_ms(3);
        assert_distinct(vec![shared.one().unwrap(), shared.one().unwrap(), other.join().unwrap()]);
    });
}

#[test]
fn loom_a_batch_shares_no_slot_with_single_calls() {
    model(|| {
        let shared = Shared::new();
        shared.step_ms(1);
        let other = spawn(&shared, |shared| claim::up_to(3, &shared.state, &shared.rules).unwrap());
        let (singles, batch) = ([shared.one().unwrap(), shared.one().unwrap()], other.join().unwrap());
        assert_eq!(batch.start >> 1, (batch.end - 1) >> 1);
        assert_distinct(batch.chain(singles).collect());
    });
}

#[test]
fn loom_a_step_back_repeats_no_slot() {
    model(|| {
        let shared = Shared::new();
        let other = spawn(&shared, |shared| [shared.one(), shared.one()]);
        let ours = [1, -1].map(|step| {
            shared.step_ms(step);
            shared.one()
        });
        assert_distinct(ours.into_iter().chain(other.join().unwrap()).flatten().collect());
    });
}

#[test]
fn loom_no_slot_is_given_above_the_one_that_closing_reports() {
    model(|| {
        let shared = Shared::new();
        let other = spawn(&shared, |shared| [shared.one(), shared.one()]);
        let lowest_left = claim::rest(&shared.state);
        assert!(other.join().unwrap().into_iter().flatten().all(|slot| slot < lowest_left));
        assert!(shared.one().is_err());
    });
}
