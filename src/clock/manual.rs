//! A virtual clock, for tests and simulations.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use super::{Clock, NANOS_PER_MS, nanos};

/// A clock that moves only when it is set or waited on. A wait takes no real time.
///
/// Give a generator a reference or an `Arc`, and keep one to move the clock with.
///
/// ```
/// use idbench::clock::{Clock, ManualClock};
///
/// let clock = ManualClock::at_unix_ms(5);
/// clock.wait(std::time::Duration::from_millis(2));
/// assert_eq!(clock.unix_ns(), 7_000_000);
/// ```
#[derive(Debug)]
pub struct ManualClock(AtomicI64);

impl ManualClock {
    /// A clock stopped at this many milliseconds since 1970.
    #[must_use]
    pub const fn at_unix_ms(unix_ms: i64) -> Self {
        Self(AtomicI64::new(unix_ms.saturating_mul(NANOS_PER_MS)))
    }

    /// Steps the clock, forward or back, to this many milliseconds since 1970.
    pub fn set_unix_ms(&self, unix_ms: i64) {
        self.set_unix_ns(unix_ms.saturating_mul(NANOS_PER_MS));
    }

    /// Steps the clock, forward or back, to this many nanoseconds since 1970.
    #[inline]
    pub fn set_unix_ns(&self, unix_ns: i64) {
        self.0.store(unix_ns, Ordering::Release);
    }
}

impl Clock for ManualClock {
    #[inline]
    fn unix_ns(&self) -> i64 {
        self.0.load(Ordering::Acquire)
    }

    fn wait(&self, duration: Duration) {
        let later = |now: i64| Some(now.saturating_add(nanos(duration)));
        // `later` never declines, so this cannot fail.
        let _ = self.0.fetch_update(Ordering::AcqRel, Ordering::Acquire, later);
    }
}
