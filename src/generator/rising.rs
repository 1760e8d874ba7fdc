//! The state of an ordered UUIDv7 generator: a time and a counter, packed in one atomic word.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Entropy, GenerateError};

/// The next unused value of `time << COUNTER_BITS | counter`. It only rises.
///
/// A full counter carries into the time, and a clock that steps back is ignored until it catches up.
/// RFC 9562, section 6.2, allows both.
#[derive(Debug, Default)]
pub(super) struct RisingWord<const COUNTER_BITS: u32>(AtomicU64);

impl<const COUNTER_BITS: u32> RisingWord<COUNTER_BITS> {
    pub(super) const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// A word above all that were taken before, whose time is at least `time`.
    #[inline]
    pub(super) fn take(&self, time: u64, entropy: &impl Entropy) -> Result<u64, GenerateError> {
        let floor = time << COUNTER_BITS;
        let word = self.0.fetch_add(1, Ordering::Relaxed);
        if word >= floor {
            return Ok(word);
        }
        // The counter starts at random in its lower half, so that the upper half is always there to count in.
        let start = entropy.next_u64()? >> (64 - (COUNTER_BITS - 1));
        self.0.fetch_max(floor | start, Ordering::Relaxed);
        Ok(self.0.fetch_add(1, Ordering::Relaxed))
    }
}
