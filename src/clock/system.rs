//! The operating system's clock.

use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use super::{Clock, nanos};

/// Waits end by yielding for this long. A sleep can overshoot by a whole millisecond, and so lose a tick's IDs.
const YIELDING: Duration = Duration::from_millis(1);

/// The operating system's wall clock, read afresh on every call.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    #[inline]
    fn unix_ns(&self) -> i64 {
        match SystemTime::now().duration_since(UNIX_EPOCH) {
            Ok(since) => nanos(since),
            Err(before) => -nanos(before.duration()),
        }
    }

    fn wait(&self, duration: Duration) {
        let start = Instant::now();
        if let Some(asleep) = duration.checked_sub(YIELDING) {
            thread::sleep(asleep);
        }
        while start.elapsed() < duration {
            thread::yield_now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_wall_clock_in_nanoseconds() {
        let read = || nanos(SystemTime::now().duration_since(UNIX_EPOCH).unwrap());
        let (before, reading, after) = (read(), SystemClock.unix_ns(), read());
        assert!((before..=after).contains(&reading));
    }

    #[test]
    fn a_wait_never_ends_early() {
        for duration in [Duration::from_micros(50), Duration::from_millis(3)] {
            let start = Instant::now();
            SystemClock.wait(duration);
            assert!(start.elapsed() >= duration);
        }
    }
}
