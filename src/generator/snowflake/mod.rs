//! Snowflake: a tick, a machine number and a sequence in 64 bits, in any [`Layout`].

mod builder;
mod mutex;
mod properties;
mod rules;

use std::sync::atomic::{AtomicU64, Ordering};

pub use builder::{OnRollback, SnowflakeBuilder};
pub(crate) use mutex::MutexSnowflake;
use rules::{Rules, Waited};

use super::scheme::{Entry, KeyText, source};
use super::{BuildError, GenerateError};
use crate::clock::{Clock, SystemClock};
use crate::id::Layout;

/// A lock-free Snowflake generator.
///
/// It never repeats an ID, and never stamps a tick that its clock has not reached: when a tick's sequence is used up,
/// the call waits for the next. Two generators that run at once need different machine numbers.
///
/// ```
/// use idbench::generator::Snowflake;
/// use idbench::id::Layout;
///
/// let ids = Snowflake::new(&Layout::default(), 7)?;
/// assert!(ids.generate()? < ids.generate()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Snowflake<C = SystemClock> {
    /// The lowest free slot: see [`Rules`].
    free: AtomicU64,
    rules: Rules<C>,
}

impl Snowflake {
    /// A generator on the system's clock, with the default [`OnRollback`].
    ///
    /// # Errors
    /// As [`SnowflakeBuilder::build`].
    pub fn new(layout: &Layout, machine: u64) -> Result<Self, BuildError> {
        Self::builder(layout, machine).build()
    }

    /// Starts on a generator with another clock or policy.
    pub fn builder(layout: &Layout, machine: u64) -> SnowflakeBuilder {
        SnowflakeBuilder::new(layout, machine)
    }
}

impl<C: Clock> Snowflake<C> {
    /// A new ID. The call may wait for the next tick, or as [`OnRollback`] allows.
    ///
    /// # Errors
    /// When the clock has stepped back too far, has stopped, or is outside the layout's life; and in the child of a
    /// `fork`. A failed call changes nothing.
    #[inline]
    pub fn generate(&self) -> Result<u64, GenerateError> {
        self.rules.check_process()?;
        let mut waited = Waited::default();
        loop {
            // The state is read before the clock. If the clock is then behind that state, it really did step back.
            let before = self.free.load(Ordering::Acquire);
            let now = self.rules.read_clock();
            let mut free = before;
            while let Some(slot) = self.rules.slot(free, now)? {
                match self.free.compare_exchange_weak(free, slot + 1, Ordering::AcqRel, Ordering::Acquire) {
                    Ok(_) => return Ok(self.rules.id(slot)),
                    Err(newer) => free = newer,
                }
            }
            // Against a newer state the reading proves nothing, since this thread may have been descheduled.
            if free == before {
                self.rules.wait(free, now, &mut waited)?;
            }
        }
    }

    /// Makes every later call fail, and gives a floor for a successor: the start of the last tick that was stamped or
    /// ruled out, if any.
    pub(crate) fn close(&self) -> Option<i64> {
        self.rules.last_used_unix_ms(self.free.swap(u64::MAX, Ordering::AcqRel))
    }
}

pub(super) const ENTRY: Entry = Entry {
    name: "snowflake",
    title: "Snowflake",
    text: KeyText::Decimal,
    assigned_by_database: false,
    properties: properties::of,
    build: |setup| {
        let ids = Snowflake::builder(setup.layout, setup.machine)
            .clock(setup.clock)
            .on_rollback(setup.on_rollback)
            .start_on_next_tick(setup.start_on_next_tick)
            .build()?;
        Ok(source(move || ids.generate().map(u128::from)))
    },
};
