//! What pools and state files share: the request for a machine number, the claim that answers it, and its renewal.

use std::time::{Duration, Instant};

use super::error::{LeaseError, LeaseErrorKind, Result};
use crate::clock::{Clock, NANOS_PER_MS};
use crate::id::Layout;

/// Where one machine number's bound is stored, with the exclusive right to write it: a pool or a state file.
pub(super) trait BoundStore: Send {
    /// How far ahead to reserve, and how long the right lasts unless it is renewed.
    fn ttl(&self) -> Duration;

    /// Makes the stored bound at least this one, which is no lower than any before it. Success means that it is
    /// durable, and that no other holder has come between.
    fn renew(&mut self, bound_unix_ms: i64) -> Result<()>;

    /// Lowers the bound to what was used, and frees the number.
    fn release(&mut self, used_unix_ms: i64) -> Result<()>;
}

/// What a generator asks of a pool or a state file.
pub(super) struct Request<'a> {
    pub layout: &'a Layout,
    pub clock: &'a dyn Clock,
    pub ttl: Duration,
    pub timeout: Duration,
    pub started: Instant,
}

/// A claimed machine number, with the stretch of time that has been reserved for its new holder.
pub(super) struct Claim {
    pub machine: u64,
    /// Earlier holders stamped no tick that begins after this.
    pub floor_unix_ms: i64,
    pub bound_unix_ms: i64,
    pub store: Box<dyn BoundStore>,
}

impl Request<'_> {
    pub(super) fn time_left(&self) -> Duration {
        self.timeout.saturating_sub(self.started.elapsed())
    }

    /// How long until the clock reaches `unix_ms`.
    pub(super) fn behind(&self, unix_ms: i64) -> Duration {
        Duration::from_millis(unix_ms.saturating_sub(now_unix_ms(self.clock)).max(0) as u64)
    }

    /// Waits for the clock to reach `unix_ms`, or fails at once if that would take longer than the timeout.
    pub(super) fn await_clock(&self, unix_ms: i64) -> Result<()> {
        let mut left = self.timeout;
        loop {
            let behind = self.behind(unix_ms);
            if behind.is_zero() {
                return Ok(());
            }
            left = left.checked_sub(behind).ok_or_else(|| {
                let message = format!(
                    "the clock is {behind:?} behind the time that an earlier run reserved; correct the clock, or try \
                     again when it has caught up"
                );
                LeaseError::new(LeaseErrorKind::ClockBehind, message)
            })?;
            self.clock.wait(behind);
        }
    }
}

pub(super) fn now_unix_ms(clock: &dyn Clock) -> i64 {
    clock.unix_ns().div_euclid(NANOS_PER_MS)
}

/// A bound `ttl` ahead of the clock. It never falls below `at_least`, up to which IDs may exist.
pub(super) fn next_bound(clock: &dyn Clock, ttl: Duration, at_least: i64) -> i64 {
    now_unix_ms(clock).saturating_add_unsigned(ttl.as_millis() as u64).max(at_least)
}
