//! The system's clock, read again when a helper thread says that the millisecond has ended.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, mem};

use super::{Clock, NANOS_PER_MS, Sealed, SystemClock};
use crate::support::fork::{self, ChildHandler};

/// The bound that does not depend on the helper. It leaves the system's clock a few percent of a burst's cost.
const MOST_REUSES: i64 = 255;

/// The system's wall clock to the millisecond, kept by a helper thread. It is the cheapest clock for bursts of IDs.
///
/// A busy thread reuses its last reading until the helper, or any other reader, sees another millisecond. Nothing is
/// extrapolated, so every reading is one that the system's clock gave.
///
/// - A reading outlives its millisecond, a step of the clock or a suspend only until the helper next runs. The helper
///   asks to wake as each millisecond begins, so this bound rests on the scheduler.
/// - Whatever becomes of the helper, a thread reuses a reading at most 255 times, and fewer times than it had read the
///   clock in that millisecond. A thread that reads at a steady pace is thus at most 1 ms late, and one that reads
///   once in a millisecond is never late.
/// - Once any thread has read a millisecond, no thread reuses an earlier one. The reading after a
///   [`wait`](Clock::wait) is fresh.
/// - The child of a `fork` has no helper, so there it is [`SystemClock`].
///
/// Share one by reference or in an `Arc`. Dropping it ends the helper. It is too coarse for
/// [`UuidV7SubMs`](crate::generator::UuidV7SubMs).
///
/// ```
/// use idbench::clock::TickerClock;
/// use idbench::generator::Snowflake;
/// use idbench::id::Layout;
///
/// let ids = Snowflake::builder(&Layout::default(), 7).clock(TickerClock::start()?).build()?;
/// assert!(ids.generate()? < ids.generate()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct TickerClock {
    stopped: Arc<AtomicBool>,
    fork_generation: u64,
    helper: Option<JoinHandle<()>>,
}

// A `JoinHandle` lacks these, but only `drop` touches it.
impl std::panic::UnwindSafe for TickerClock {}
impl std::panic::RefUnwindSafe for TickerClock {}

impl TickerClock {
    /// Starts the helper, which wakes once a millisecond for as long as the clock lives.
    ///
    /// # Errors
    /// When the system will not start a thread, or has no memory to watch for forks.
    pub fn start() -> io::Result<Self> {
        let mut clock = Self::without_helper()?;
        let stopped = Arc::clone(&clock.stopped);
        let helper = thread::Builder::new().name("idbench-clock".to_owned()).spawn(move || tick_until(&stopped));
        clock.helper = Some(helper?);
        Ok(clock)
    }

    fn without_helper() -> io::Result<Self> {
        static EXPIRE: ChildHandler = ChildHandler::new(expire);

        extern "C" fn expire() {
            LATEST.expire();
        }

        EXPIRE.register()?;
        Ok(Self { stopped: Arc::default(), fork_generation: fork::watch()?, helper: None })
    }

    fn is_forked(&self) -> bool {
        fork::generation() != self.fork_generation
    }

    #[cold]
    fn reread(&self) -> i64 {
        if self.is_forked() {
            return SystemClock.unix_ns();
        }
        let unix_ns = LATEST.publish(|| SystemClock.unix_ns());
        LAST.with(|last| last.replace(unix_ns));
        unix_ns
    }
}

impl Clock for TickerClock {
    #[inline]
    fn unix_ns(&self) -> i64 {
        if self.unix_ms_at_hand(Sealed).is_some() { LAST.with(|last| last.unix_ns.get()) } else { self.reread() }
    }

    fn wait(&self, duration: Duration) {
        SystemClock.wait(duration);
        LAST.with(Reading::forget);
    }

    #[doc(hidden)]
    #[inline]
    fn unix_ms_at_hand(&self, _: Sealed) -> Option<i64> {
        let unix_ms = LATEST.0.load(Ordering::Relaxed);
        LAST.with(|last| last.reuse_in(unix_ms)).then_some(unix_ms)
    }
}

impl Drop for TickerClock {
    fn drop(&mut self) {
        let Some(helper) = self.helper.take() else { return };
        if self.is_forked() {
            // The handle names a thread that does not exist here, so it can be neither joined nor detached.
            return mem::forget(helper);
        }
        self.stopped.store(true, Ordering::Relaxed);
        helper.thread().unpark();
        // The helper has no way to panic, and nothing to report.
        let _ = helper.join();
        // A clock inherited through a fork may outlive this one, and has no helper to end the readings.
        LATEST.expire();
    }
}

fn tick_until(stopped: &AtomicBool) {
    while !stopped.load(Ordering::Relaxed) {
        let unix_ns = LATEST.publish(|| SystemClock.unix_ns());
        thread::park_timeout(Duration::from_nanos((NANOS_PER_MS - unix_ns.rem_euclid(NANOS_PER_MS)) as u64));
    }
}

/// All ticker clocks share it, which saves each call the loads that would lead to a clock's own.
static LATEST: Latest = Latest(AtomicI64::new(0));

/// The millisecond of the latest reading by any thread. No neighbour's writes may take its cache line from the readers.
#[repr(align(128))]
struct Latest(AtomicI64);

impl Latest {
    /// Ends every thread's reading, by moving beyond a clock's range. A fixed value could recur, and mislead `publish`.
    fn expire(&self) {
        self.0.fetch_add(1 << 45, Ordering::Relaxed);
    }

    /// Takes a reading, and makes its millisecond the latest.
    ///
    /// A reading replaces only a millisecond that was seen before it was taken. So the word follows a real step back,
    /// but a thread that is held up cannot make one.
    fn publish(&self, read: impl Fn() -> i64) -> i64 {
        loop {
            let (seen, now) = (self.0.load(Ordering::Acquire), read());
            let unix_ms = now.div_euclid(NANOS_PER_MS);
            if unix_ms == seen || self.0.compare_exchange(seen, unix_ms, Ordering::AcqRel, Ordering::Relaxed).is_ok() {
                return now;
            }
        }
    }
}

thread_local! {
    static LAST: Reading = const { Reading::none() };
}

/// A thread's last reading of the system's clock.
struct Reading {
    unix_ns: Cell<i64>,
    unix_ms: Cell<i64>,
    reuses_allowed: Cell<i64>,
    /// Negative once a reuse has been refused.
    reuses_left: Cell<i64>,
}

impl Reading {
    /// No clock can read this millisecond.
    const NEVER: i64 = i64::MIN;

    const fn none() -> Self {
        Self {
            unix_ns: Cell::new(0),
            unix_ms: Cell::new(Self::NEVER),
            reuses_allowed: Cell::new(0),
            reuses_left: Cell::new(0),
        }
    }

    #[inline]
    fn reuse_in(&self, latest_unix_ms: i64) -> bool {
        if self.unix_ms.get() != latest_unix_ms {
            return false;
        }
        self.reuses_left.set(self.reuses_left.get() - 1);
        self.reuses_left.get() >= 0
    }

    /// The allowance starts at none in each millisecond, and doubles whenever it is used up. Only a thread in a burst
    /// therefore relies on the helper at all.
    fn replace(&self, now: i64) {
        let unix_ms = now.div_euclid(NANOS_PER_MS);
        let in_burst = self.unix_ms.get() == unix_ms && self.reuses_left.get() < 0;
        let reuses = if in_burst { (2 * self.reuses_allowed.get() + 1).min(MOST_REUSES) } else { 0 };
        self.unix_ns.set(now);
        self.unix_ms.set(unix_ms);
        self.reuses_allowed.set(reuses);
        self.reuses_left.set(reuses);
    }

    fn forget(&self) {
        self.unix_ms.set(Self::NEVER);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::time::Instant;

    use super::*;

    /// One test's helper or readings would stand in for another's.
    static ALONE: Mutex<()> = Mutex::new(());

    fn ms(clock: &impl Clock) -> i64 {
        clock.unix_ns() / NANOS_PER_MS
    }

    /// Reads `count` times within a millisecond that the thread has not read before, and gives that millisecond.
    fn burst(clock: &TickerClock, count: usize) -> i64 {
        loop {
            thread::sleep(Duration::from_millis(1));
            LAST.with(Reading::forget);
            let first = ms(clock);
            if (1..count).all(|_| ms(clock) == first) {
                return first;
            }
        }
    }

    #[test]
    fn with_the_helper_stopped_late_readings_are_fewer_than_the_burst_and_at_most_255() {
        let (_alone, clock) = (ALONE.lock(), TickerClock::without_helper().unwrap());
        for (count, late) in [(1, 0), (2, 1), (3, 0), (4, 3), (100, 27), (256, 255), (512, 255)] {
            let old = burst(&clock, count);
            thread::sleep(Duration::from_millis(2));
            assert_eq!((0..1000).take_while(|_| ms(&clock) == old).count(), late, "after {count}");
        }
    }

    #[test]
    fn with_the_helper_stopped_a_wait_another_reader_or_a_drop_ends_a_reading() {
        let (_alone, clock) = (ALONE.lock(), TickerClock::without_helper().unwrap());
        let read_elsewhere = || thread::scope(|scope| drop(scope.spawn(|| clock.unix_ns())));
        let ends: [&dyn Fn(); 3] = [&|| clock.wait(Duration::ZERO), &read_elsewhere, &|| drop(TickerClock::start())];
        for end in ends {
            let old = burst(&clock, 256);
            thread::sleep(Duration::from_millis(2));
            assert_eq!(ms(&clock), old);
            end();
            assert!(ms(&clock) > old);
        }
    }

    #[test]
    fn the_helper_keeps_the_millisecond_until_the_clock_is_dropped() {
        let (_alone, clock) = (ALONE.lock(), TickerClock::start().unwrap());
        let (started, soon) = (Instant::now(), ms(&SystemClock) + 5);
        while !(soon..=ms(&SystemClock)).contains(&LATEST.0.load(Ordering::Relaxed)) {
            assert!(started.elapsed() < Duration::from_secs(20), "the helper is not running");
            thread::yield_now();
        }
        let held_by_helper = Arc::downgrade(&clock.stopped);
        drop(clock);
        assert!(held_by_helper.upgrade().is_none());
    }

    #[test]
    fn the_latest_millisecond_follows_a_step_back_but_not_a_thread_that_was_held_up() {
        let (latest, now) = (Latest(AtomicI64::new(9)), Cell::new(5 * NANOS_PER_MS));
        latest.publish(|| now.get());
        assert_eq!(latest.0.load(Ordering::Relaxed), 5);

        now.set(6 * NANOS_PER_MS);
        let overtaken = || {
            let reading = now.replace(8 * NANOS_PER_MS);
            latest.publish(|| now.get());
            reading
        };
        assert_eq!((latest.publish(overtaken), latest.0.load(Ordering::Relaxed)), (8 * NANOS_PER_MS, 8));
    }
}
