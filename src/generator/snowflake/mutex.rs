//! The textbook Snowflake generators, which hold a lock: a baseline for timings, and two with unsafe clock policies.

use std::sync::{Mutex, PoisonError};

use super::Snowflake;
use super::rules::{Rules, Waited};
use crate::clock::{Clock, SystemClock};
use crate::generator::{BuildError, GenerateError, KeySource, Setup, source};

/// Gives the same IDs as [`Snowflake`], but reads the clock and waits while it holds a lock.
#[derive(Debug)]
pub(crate) struct MutexSnowflake<C = SystemClock> {
    free: Mutex<u64>,
    rules: Rules<C>,
}

impl<C> From<Snowflake<C>> for MutexSnowflake<C> {
    fn from(Snowflake { free, rules }: Snowflake<C>) -> Self {
        Self { free: Mutex::new(free.into_inner()), rules }
    }
}

impl<C: Clock> MutexSnowflake<C> {
    #[inline]
    pub(crate) fn generate(&self) -> Result<u64, GenerateError> {
        self.rules.check_process()?;
        let mut free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let mut waited = Waited::default();
        loop {
            let now = self.rules.read_clock();
            if let Some(slot) = self.rules.slot(*free, now)? {
                *free = slot + 1;
                return Ok(self.rules.id(slot));
            }
            self.rules.wait(*free, now, &mut waited)?;
        }
    }
}

/// Clock policies that can repeat an ID. They exist so that the fault table can count the damage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HazardousPolicy {
    /// Stamps whatever tick the clock reads, and starts the sequence afresh whenever that changes.
    Trust,
    /// Never waits: counts on from the last ID, into ticks that the clock has not reached.
    RunAhead,
}

impl HazardousPolicy {
    /// Builds the real generator, with its checks on layout, epoch and forks, but under this policy.
    pub(crate) fn build(self, setup: Setup) -> Result<KeySource, BuildError> {
        let Snowflake { free, rules } = Snowflake::builder(setup.layout, setup.machine).clock(setup.clock).build()?;
        let free = Mutex::new(free.into_inner());
        Ok(source(move || {
            rules.check_process()?;
            let mut free = free.lock().unwrap_or_else(PoisonError::into_inner);
            let slot = self.slot(&rules, *free)?;
            *free = slot + 1;
            Ok(rules.id(slot))
        }))
    }

    fn slot(self, rules: &Rules<impl Clock>, free: u64) -> Result<u64, GenerateError> {
        let mut waited = Waited::default();
        loop {
            let now = rules.read_clock();
            if let Some(slot) = rules.slot(free, now)? {
                return Ok(slot);
            }
            let first = rules.first_slot_at(now)?;
            match self {
                Self::RunAhead if rules.holds(free) => return Ok(free),
                Self::RunAhead => return Err(GenerateError::TimeUsedUp),
                Self::Trust if free - first > rules.left_in_tick(first) => return Ok(first),
                Self::Trust => rules.wait(free, now, &mut waited)?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::clock::ManualClock;
    use crate::generator::{OnRollback, SystemEntropy};
    use crate::id::Layout;

    #[test]
    fn gives_the_same_ids_and_errors_as_the_lock_free_generator() {
        let layout: Layout = "time:41,machine:10,sequence:2".parse().unwrap();
        let start = layout.epoch_unix_ms() + 5000;
        let clocks = [ManualClock::at_unix_ms(start), ManualClock::at_unix_ms(start)];
        let build = |clock| Snowflake::builder(&layout, 3).clock(clock).build().unwrap();
        let (lock_free, locked) = (build(&clocks[0]), MutexSnowflake::from(build(&clocks[1])));
        let mut errors = 0;
        for step in [0, 7, 3, -4000, 20, -6000, 21] {
            for clock in &clocks {
                clock.set_unix_ms(start + step);
            }
            for _ in 0..10 {
                let id = locked.generate();
                assert_eq!(id, lock_free.generate());
                errors += u32::from(id.is_err());
            }
        }
        assert_eq!(errors, 20);
    }

    /// The tick and sequence of a call at each reading, with two IDs to a tick.
    fn calls<const N: usize>(policy: HazardousPolicy, readings_ms: [i64; N]) -> [Option<(u128, u128)>; N] {
        let layout = &"time:4,sequence:1".parse::<Layout>().unwrap().with_epoch_unix_ms(0).unwrap();
        let (clock, entropy) = (Arc::new(ManualClock::at_unix_ms(0)), Arc::new(SystemEntropy));
        let on_rollback = OnRollback::default();
        let setup = Setup { clock: clock.clone(), entropy, layout, machine: 0, on_rollback, start_on_next_tick: false };
        let ids = policy.build(setup).unwrap();
        readings_ms.map(|reading| {
            clock.set_unix_ms(reading);
            ids().ok().map(|id| id.position()).map(|id| (id >> 1, id & 1))
        })
    }

    #[test]
    fn trust_follows_the_clock_back_but_waits_for_a_full_tick() {
        let expected = [(5, 0), (6, 0), (5, 0), (5, 1), (6, 0)];
        assert_eq!(calls(HazardousPolicy::Trust, [5, 6, 5, 5, 5]), expected.map(Some));
    }

    #[test]
    fn run_ahead_stamps_the_future_until_the_time_field_ends() {
        let expected = [Some((14, 0)), Some((14, 1)), Some((15, 0)), Some((15, 1)), None];
        assert_eq!(calls(HazardousPolicy::RunAhead, [14, 2, 2, 2, 2]), expected);
    }
}
