//! The operating system's clock.

use std::thread;
use std::time::{Duration, Instant};

use super::Clock;

/// A wait yields for this last stretch, since a sleep can overshoot by a millisecond and so lose a tick's IDs.
const YIELDING: Duration = Duration::from_millis(1);

/// The operating system's wall clock, read afresh on every call.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    /// Calls `clock_gettime` directly. `SystemTime` makes the same call, but adds arithmetic that is not inlined.
    #[cfg(all(unix, target_pointer_width = "64"))]
    #[allow(unsafe_code)]
    #[inline]
    fn unix_ns(&self) -> i64 {
        let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live `timespec`. With that and this clock, the call cannot fail.
        unsafe { libc::clock_gettime(libc::CLOCK_REALTIME, &raw mut now) };
        now.tv_sec.saturating_mul(1_000_000_000).saturating_add(now.tv_nsec)
    }

    #[cfg(not(all(unix, target_pointer_width = "64")))]
    #[inline]
    fn unix_ns(&self) -> i64 {
        use std::time::{SystemTime, UNIX_EPOCH};

        use super::nanos;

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
    use std::time::{SystemTime, UNIX_EPOCH};

    use super::*;
    use crate::clock::nanos;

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
