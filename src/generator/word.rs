//! The one atomic word in which a lock-free generator keeps its state.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Entropy, GenerateError};

/// The standard library's `AtomicU64`, or loom's in tests, so that loom can check the code that ships.
pub(super) trait Word {
    fn load(&self, order: Ordering) -> u64;
    fn swap(&self, value: u64, order: Ordering) -> u64;
    fn fetch_add(&self, value: u64, order: Ordering) -> u64;
    fn fetch_max(&self, value: u64, order: Ordering) -> u64;
    fn compare_exchange(&self, current: u64, new: u64, success: Ordering, failure: Ordering) -> Result<u64, u64>;
}

macro_rules! word {
    ($atomic:ty) => {
        impl Word for $atomic {
            #[inline]
            fn load(&self, order: Ordering) -> u64 {
                <$atomic>::load(self, order)
            }

            #[inline]
            fn swap(&self, value: u64, order: Ordering) -> u64 {
                <$atomic>::swap(self, value, order)
            }

            #[inline]
            fn fetch_add(&self, value: u64, order: Ordering) -> u64 {
                <$atomic>::fetch_add(self, value, order)
            }

            #[inline]
            fn fetch_max(&self, value: u64, order: Ordering) -> u64 {
                <$atomic>::fetch_max(self, value, order)
            }

            #[inline]
            fn compare_exchange(&self, old: u64, new: u64, success: Ordering, failure: Ordering) -> Result<u64, u64> {
                <$atomic>::compare_exchange(self, old, new, success, failure)
            }
        }
    };
}

word!(std::sync::atomic::AtomicU64);
#[cfg(all(test, feature = "loom"))]
word!(loom::sync::atomic::AtomicU64);

/// An ordered UUIDv7 generator's state: the next unused value of `time << COUNTER_BITS | counter`. It only rises.
///
/// A full counter carries into the time, and a clock that steps back is ignored until it catches up.
/// RFC 9562, section 6.2, allows both.
#[derive(Debug, Default)]
pub(super) struct MonotonicWord<const COUNTER_BITS: u32, W = AtomicU64>(W);

impl<const COUNTER_BITS: u32> MonotonicWord<COUNTER_BITS> {
    pub(super) const fn new() -> Self {
        Self(AtomicU64::new(0))
    }
}

impl<const COUNTER_BITS: u32, W: Word> MonotonicWord<COUNTER_BITS, W> {
    /// Takes `count` consecutive values above all earlier ones, at a time of at least `time`, and gives the first.
    #[inline]
    pub(super) fn take(&self, count: u64, time: u64, entropy: &impl Entropy) -> Result<u64, GenerateError> {
        let word = self.0.fetch_add(count, Ordering::Relaxed);
        if word >> COUNTER_BITS >= time { Ok(word) } else { self.advance(count, time, entropy) }
    }

    #[inline(never)]
    fn advance(&self, count: u64, time: u64, entropy: &impl Entropy) -> Result<u64, GenerateError> {
        // The counter starts at random in its lower half, so that the upper half is always there to count in.
        let start = entropy.next_u64()? >> (64 - (COUNTER_BITS - 1));
        self.0.fetch_max(time << COUNTER_BITS | start, Ordering::Relaxed);
        Ok(self.0.fetch_add(count, Ordering::Relaxed))
    }
}

#[cfg(all(test, feature = "loom"))]
mod tests {
    use loom::sync::Arc;

    use super::*;

    /// Every thread starts a new time at the same counter, which is the worst case.
    struct Zeros;

    impl Entropy for Zeros {
        fn next_u64(&self) -> Result<u64, GenerateError> {
            Ok(0)
        }
    }

    #[test]
    fn loom_words_are_distinct_rising_and_never_before_their_time() {
        loom::model(|| {
            let state = Arc::new(MonotonicWord::<2, _>(loom::sync::atomic::AtomicU64::new(0)));
            let threads = [[(1, 5), (3, 6)], [(2, 6), (1, 4)]].map(|calls| {
                let state = state.clone();
                loom::thread::spawn(move || {
                    let taken = calls.map(|(count, time)| {
                        let first = state.take(count, time, &Zeros).unwrap();
                        assert!(first >> 2 >= time);
                        first..first + count
                    });
                    assert!(taken[0].end <= taken[1].start);
                    taken
                })
            });
            let mut words: Vec<u64> = threads.into_iter().flat_map(|it| it.join().unwrap()).flatten().collect();
            words.sort_unstable();
            assert!(words.is_sorted_by(|a, b| a < b), "{words:?}");
        });
    }
}
