//! The system's clock, read only when the processor's cycle counter says that the millisecond may have ended.

use std::cell::Cell;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use super::{Clock, NANOS_PER_MS, SystemClock};

/// The counter is taken to run at 250 MHz or more, which needs no calibration. A faster one only ends a reading's
/// life early: at 2.5 GHz a busy thread reads the system's clock about a hundred times a millisecond.
const LONGEST_COUNT_NS: i64 = 4;

/// The system's wall clock to the millisecond, at less than half the cost for a busy thread.
///
/// Each thread reuses its last reading while the processor's cycle counter shows that the millisecond cannot have
/// ended. It starts no thread and never extrapolates, so every reading is one that the system's clock gave.
///
/// - A reading is in the current millisecond, unless the clock has just been stepped.
/// - A step, a suspend or a virtual machine's migration is seen within 1 ms of running time. Where the counter jumps
///   too, in either direction, it is seen at once.
/// - Once any thread has read a millisecond, no thread reuses an earlier one. After a step back, every call therefore
///   reads the system's clock until that has caught up.
///
/// It needs an x86-64 processor whose counter is invariant. Anywhere else it is [`SystemClock`]. It is too coarse for
/// [`UuidV7SubMs`](crate::generator::UuidV7SubMs).
///
/// ```
/// use idbench::clock::CachedClock;
/// use idbench::generator::{SystemEntropy, UuidV7};
///
/// static IDS: UuidV7<CachedClock> = UuidV7::with(CachedClock, SystemEntropy);
/// assert!(IDS.generate()? < IDS.generate()?);
/// # Ok::<(), idbench::generator::GenerateError>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct CachedClock;

impl CachedClock {
    /// Whether this machine has the counter that caching needs.
    #[must_use]
    pub fn is_caching() -> bool {
        cycles::is_invariant()
    }
}

/// The last nanosecond before the latest millisecond that any thread has read. Without it, a thread that had yet to
/// see a step forward would look to a shared generator like a step back.
static ENDED_UNIX_NS: AtomicI64 = AtomicI64::new(i64::MIN);

thread_local! {
    static LAST: Cell<Reading> = const { Cell::new(Reading::NONE) };
}

#[derive(Clone, Copy)]
struct Reading {
    unix_ns: i64,
    /// The counter, just before the clock was read.
    taken_at: u64,
    /// For how many counts of the cycle counter the reading may be reused.
    valid_counts: u64,
}

impl Reading {
    const NONE: Self = Self { unix_ns: i64::MIN, taken_at: 0, valid_counts: 0 };

    fn new(taken_at: u64, unix_ns: i64) -> Self {
        let left_ns = NANOS_PER_MS - unix_ns.rem_euclid(NANOS_PER_MS);
        Self { unix_ns, taken_at, valid_counts: (left_ns / LONGEST_COUNT_NS) as u64 }
    }

    /// Whether the reading may be reused. If the counter went back, the subtraction wraps and the reading expires.
    #[inline]
    fn is_current(self, ended_unix_ns: i64, count: impl FnOnce() -> u64) -> bool {
        self.unix_ns > ended_unix_ns && count().wrapping_sub(self.taken_at) < self.valid_counts
    }
}

impl Clock for CachedClock {
    #[inline]
    fn unix_ns(&self) -> i64 {
        let last = LAST.get();
        if last.is_current(ENDED_UNIX_NS.load(Ordering::Relaxed), cycles::count) { last.unix_ns } else { reread() }
    }

    fn wait(&self, duration: Duration) {
        SystemClock.wait(duration);
    }
}

#[cold]
fn reread() -> i64 {
    if !cycles::is_invariant() {
        return SystemClock.unix_ns();
    }
    let reading = Reading::new(cycles::count(), SystemClock.unix_ns());
    let ended = reading.unix_ns.saturating_sub(reading.unix_ns.rem_euclid(NANOS_PER_MS) + 1);
    // The load keeps the cache line shared for all but one reading in each millisecond.
    if ENDED_UNIX_NS.load(Ordering::Relaxed) < ended {
        ENDED_UNIX_NS.fetch_max(ended, Ordering::Relaxed);
    }
    LAST.set(reading);
    reading.unix_ns
}

// The processor's cycle counter. These instructions may be forbidden inside an SGX enclave, and Miri cannot run them.
#[cfg(all(target_arch = "x86_64", not(target_env = "sgx"), not(miri)))]
#[allow(unsafe_code)]
mod cycles {
    use std::arch::x86_64::{__cpuid, _rdtsc};
    use std::sync::atomic::{AtomicU8, Ordering};

    #[inline]
    pub(super) fn count() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }

    /// Whether the counter keeps one rate in every power state.
    pub(super) fn is_invariant() -> bool {
        const UNKNOWN: u8 = 2;
        // CPUID is slow under a hypervisor, so its answer is kept. A `OnceLock` could hang a forked child.
        static ANSWER: AtomicU8 = AtomicU8::new(UNKNOWN);
        if ANSWER.load(Ordering::Relaxed) == UNKNOWN {
            ANSWER.store(query_cpuid().into(), Ordering::Relaxed);
        }
        ANSWER.load(Ordering::Relaxed) == 1
    }

    // Newer compilers take `__cpuid` as safe.
    #[allow(unused_unsafe)]
    fn query_cpuid() -> bool {
        const HIGHEST_LEAF: u32 = 0x8000_0000;
        const POWER_LEAF: u32 = 0x8000_0007;
        const INVARIANT: u32 = 1 << 8;
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { __cpuid(HIGHEST_LEAF).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & INVARIANT != 0 }
    }
}

#[cfg(not(all(target_arch = "x86_64", not(target_env = "sgx"), not(miri))))]
mod cycles {
    pub(super) fn count() -> u64 {
        0
    }

    pub(super) fn is_invariant() -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: i64 = NANOS_PER_MS;

    #[test]
    fn a_reading_ends_with_its_millisecond_on_the_slowest_counter() {
        let reading = Reading::new(1000, 7 * MS + 600_000);
        let current_at = |count| reading.is_current(7 * MS - 1, || count);
        assert_eq!([1000, 100_999, 101_000].map(current_at), [true, true, false]);
    }

    #[test]
    fn a_counter_that_jumps_either_way_ends_a_reading() {
        let reading = Reading::new(1 << 40, 7 * MS);
        for count in [0, (1 << 40) - 1, 1 << 41, u64::MAX] {
            assert!(!reading.is_current(7 * MS - 1, || count), "{count}");
        }
    }

    #[test]
    fn a_later_millisecond_on_another_thread_ends_a_reading() {
        assert!(!Reading::new(0, 8 * MS - 100).is_current(8 * MS - 1, || 0));
        assert!(Reading::new(0, 8 * MS).is_current(8 * MS - 1, || 0));
    }

    #[test]
    fn the_counter_is_not_read_where_nothing_was_cached() {
        assert!(!Reading::NONE.is_current(i64::MIN, || unreachable!()));
    }

    #[test]
    fn readings_are_reused_but_never_ahead_or_from_an_earlier_millisecond() {
        let (mut last, mut reused) = (0, 0);
        for _ in 0..200_000 {
            let (before, reading, after) = (SystemClock.unix_ns(), CachedClock.unix_ns(), SystemClock.unix_ns());
            assert!(before / MS <= reading / MS && reading <= after, "{before} {reading} {after}");
            reused += u32::from(reading == last);
            last = reading;
        }
        assert!(reused > 0 || !CachedClock::is_caching());
    }
}
