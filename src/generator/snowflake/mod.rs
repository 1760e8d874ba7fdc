//! Snowflake: a tick, a machine number and a sequence in 64 bits, in any [`Layout`].

mod builder;
mod claim;
#[cfg(feature = "suite")]
mod hazardous;
#[cfg(all(test, feature = "loom"))]
mod interleavings;
mod mutex;
mod properties;
#[cfg(test)]
mod reservations;
mod rules;
mod run;

use std::sync::atomic::AtomicU64;

#[cfg(feature = "suite")]
pub(crate) use hazardous::HazardousPolicy;
pub use builder::{OnRollback, SnowflakeBuilder};
pub(crate) use mutex::MutexSnowflake;
pub(super) use properties::of as properties;
use rules::Rules;

use crate::clock::{Clock, SystemClock};
use crate::id::Layout;
use super::{BuildError, Coordination, GenerateError, KeyOrder, KeyText, SchemeFacts, source};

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
        claim::one(&self.free, &self.rules).map(|slot| self.rules.id(slot))
    }

    /// Fills `ids` with new IDs, with one reading of the clock for each tick that they take. The call waits as
    /// [`generate`](Self::generate) does, so 10,000 IDs of the default layout need three ticks.
    ///
    /// # Errors
    /// As [`generate`](Self::generate). Then use nothing in `ids`: any that were taken are never issued again.
    pub fn fill(&self, mut ids: &mut [u64]) -> Result<(), GenerateError> {
        self.rules.check_process()?;
        while !ids.is_empty() {
            let slots = claim::up_to(ids.len() as u64, &self.free, &self.rules)?;
            let (taken, rest) = ids.split_at_mut((slots.end - slots.start) as usize);
            self.rules.ids_from(slots.start, taken);
            ids = rest;
        }
        Ok(())
    }

    /// Makes every later call fail, and gives a floor for a successor: the start of the last tick that was stamped or
    /// ruled out, if any.
    pub(crate) fn close(&self) -> Option<i64> {
        self.rules.last_used_unix_ms(claim::rest(&self.free))
    }
}

pub(super) const FACTS: SchemeFacts = SchemeFacts {
    name: "snowflake",
    title: "Snowflake",
    text: KeyText::Decimal,
    in_default_run: true,
    key_bytes: 8,
    uuid_version: None,
    order: KeyOrder::ByLayout,
    coordination: Coordination::MachineNumbers,
    random_bits: 0,
    colour: Some(0x00_72_b2),
    build: |setup| {
        let ids = Snowflake::builder(setup.layout, setup.machine)
            .clock(setup.clock)
            .on_rollback(setup.on_rollback)
            .start_on_next_tick(setup.start_on_next_tick)
            .build()?;
        Ok(source(move || ids.generate()))
    },
};
