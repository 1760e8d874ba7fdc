//! The textbook Snowflake generator, as a baseline.

use std::sync::{Mutex, PoisonError};

use super::Snowflake;
use super::rules::{Rules, Waited};
use crate::clock::{Clock, SystemClock};
use crate::generator::GenerateError;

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::ManualClock;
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
}
