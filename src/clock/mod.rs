//! Clocks that a generator can read and wait on.

mod cached;
mod manual;
mod system;
mod ticker;

use std::sync::Arc;
use std::time::Duration;

pub use cached::CachedClock;
pub use manual::ManualClock;
pub(crate) use sealed::Sealed;
pub use system::SystemClock;
pub use ticker::TickerClock;

pub(crate) const NANOS_PER_MS: i64 = 1_000_000;

mod sealed {
    /// No other crate can name this type, so a trait's method that takes it is private.
    pub struct Sealed;
}

/// A wall clock. It may step in either direction.
pub trait Clock {
    /// Nanoseconds since 1970-01-01 UTC, which reaches from 1677 to 2262.
    fn unix_ns(&self) -> i64;

    /// Returns once `duration` has passed, however the reading has moved meanwhile.
    ///
    /// Generators add up these durations to bound a wait, so a step of the clock must not prolong one. A clock
    /// that reuses readings should take a fresh one after a wait, even a wait of zero.
    fn wait(&self, duration: Duration);

    /// The millisecond that `unix_ns` would give, if that costs next to nothing. Only this crate can call or
    /// override it.
    #[doc(hidden)]
    #[inline]
    fn unix_ms_at_hand(&self, _: Sealed) -> Option<i64> {
        None
    }
}

impl<C: Clock + ?Sized> Clock for &C {
    #[inline]
    fn unix_ns(&self) -> i64 {
        (**self).unix_ns()
    }

    fn wait(&self, duration: Duration) {
        (**self).wait(duration);
    }

    #[doc(hidden)]
    #[inline]
    fn unix_ms_at_hand(&self, _: Sealed) -> Option<i64> {
        (**self).unix_ms_at_hand(Sealed)
    }
}

impl<C: Clock + ?Sized> Clock for Arc<C> {
    #[inline]
    fn unix_ns(&self) -> i64 {
        (**self).unix_ns()
    }

    fn wait(&self, duration: Duration) {
        (**self).wait(duration);
    }

    #[doc(hidden)]
    #[inline]
    fn unix_ms_at_hand(&self, _: Sealed) -> Option<i64> {
        (**self).unix_ms_at_hand(Sealed)
    }
}

/// `duration` in a clock's unit, saturating at 292 years.
#[inline]
pub(crate) fn nanos(duration: Duration) -> i64 {
    i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX)
}
