//! A Snowflake generator's settings.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::Duration;

use super::Snowflake;
use super::rules::Rules;
use crate::clock::{Clock, SystemClock};
use crate::generator::BuildError;
use crate::id::Layout;

/// What a call does when the clock is behind a tick that has been used. Neither policy can repeat an ID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnRollback {
    /// Wait for the clock to catch up, if that takes no longer than this; otherwise fail at once.
    /// The default, with one second.
    Wait(Duration),
    /// Fail at once.
    Refuse,
}

impl Default for OnRollback {
    fn default() -> Self {
        Self::Wait(Duration::from_secs(1))
    }
}

/// Settings for a [`Snowflake`], from [`Snowflake::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct SnowflakeBuilder<C = SystemClock> {
    layout: Layout,
    machine: u64,
    clock: C,
    on_rollback: OnRollback,
    start_on_next_tick: bool,
    floor_unix_ms: Option<i64>,
    bound_unix_ms: Option<Arc<AtomicI64>>,
}

impl SnowflakeBuilder {
    pub(super) fn new(layout: &Layout, machine: u64) -> Self {
        Self {
            layout: layout.clone(),
            machine,
            clock: SystemClock,
            on_rollback: OnRollback::default(),
            start_on_next_tick: false,
            floor_unix_ms: None,
            bound_unix_ms: None,
        }
    }
}

impl<C: Clock> SnowflakeBuilder<C> {
    /// Reads and waits on `clock`, in place of the system's.
    pub fn clock<D: Clock>(self, clock: D) -> SnowflakeBuilder<D> {
        let Self { layout, machine, on_rollback, start_on_next_tick, floor_unix_ms, bound_unix_ms, .. } = self;
        SnowflakeBuilder { layout, machine, clock, on_rollback, start_on_next_tick, floor_unix_ms, bound_unix_ms }
    }

    /// Sets what happens when the clock steps back.
    pub fn on_rollback(self, on_rollback: OnRollback) -> Self {
        Self { on_rollback, ..self }
    }

    /// Whether to leave out the tick in which the generator is built, so that the first call may wait up to a tick.
    ///
    /// Turn this on if an earlier generator with this machine number may have run in that same tick, as after a quick
    /// restart with a long tick. It is off by default, and does not help if the clock stepped back between the two.
    pub fn start_on_next_tick(self, start_on_next_tick: bool) -> Self {
        Self { start_on_next_tick, ..self }
    }

    /// Never stamps a tick that begins at or before this instant. A clock that is behind it has stepped back.
    pub(crate) fn floor_unix_ms(self, floor: i64) -> Self {
        Self { floor_unix_ms: Some(floor), ..self }
    }

    /// Never stamps a tick that begins after this instant, which may move. A generator whose floor is another's
    /// highest bound thus shares no tick with it.
    pub(crate) fn bound_unix_ms(self, bound: Arc<AtomicI64>) -> Self {
        Self { bound_unix_ms: Some(bound), ..self }
    }

    /// Makes the generator.
    ///
    /// # Errors
    /// When the machine number does not fit its field, or the layout is for decoding only.
    pub fn build(self) -> Result<Snowflake<C>, BuildError> {
        if let Some(reason) = self.layout.decode_only() {
            return Err(BuildError::DecodeOnly { reason: reason.to_owned() });
        }
        let highest = self.layout.machines() - 1;
        if self.machine > highest {
            return Err(BuildError::MachineOutOfRange { machine: self.machine, highest });
        }
        let rules = Rules::new(self.layout, self.machine, self.clock, self.on_rollback, self.bound_unix_ms)?;
        let next_tick = if self.start_on_next_tick { rules.first_slot_of_next_tick()? } else { 0 };
        let free = next_tick.max(self.floor_unix_ms.map_or(0, |floor| rules.first_slot_after(floor)));
        Ok(Snowflake { free: AtomicU64::new(free), rules })
    }
}
