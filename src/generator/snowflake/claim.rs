//! The lock-free core: taking slots from the one shared word.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::rules::{Rules, Waited};
use crate::clock::Clock;
use crate::generator::GenerateError;
use crate::generator::word::Word;

/// One slot.
#[inline]
pub(super) fn one(state: &impl Word, rules: &Rules<impl Clock>) -> Result<u64, GenerateError> {
    let (free, now) = look(state, rules);
    if rules.allows_at_a_glance(free, now) && state.compare_exchange(free, free + 1, AcqRel, Acquire).is_ok() {
        return Ok(free);
    }
    Ok(settle(state, rules, 1, free, now)?.start)
}

/// From one to `most` slots, all of one tick.
#[inline]
pub(super) fn up_to(most: u64, state: &impl Word, rules: &Rules<impl Clock>) -> Result<Range<u64>, GenerateError> {
    let (free, now) = look(state, rules);
    settle(state, rules, most, free, now)
}

/// Takes every slot that is left, and gives the lowest.
pub(super) fn rest(state: &impl Word) -> u64 {
    state.swap(u64::MAX, AcqRel)
}

/// The state is read before the clock. If the clock is then behind that state, it really did step back.
#[inline]
fn look(state: &impl Word, rules: &Rules<impl Clock>) -> (u64, i64) {
    (state.load(Acquire), rules.read_clock())
}

/// Out of line, which keeps the usual call short.
#[inline(never)]
fn settle(
    state: &impl Word,
    rules: &Rules<impl Clock>,
    most: u64,
    mut before: u64,
    mut now: i64,
) -> Result<Range<u64>, GenerateError> {
    let mut waited = Waited::default();
    loop {
        let mut free = before;
        while let Some(slot) = rules.slot(free, now)? {
            let end = slot + most.min(rules.left_in_tick(slot));
            match state.compare_exchange(free, end, AcqRel, Acquire) {
                Ok(_) => return Ok(slot..end),
                Err(newer) => free = newer,
            }
        }
        // Against a newer state the reading proves nothing, since this thread may have been descheduled.
        if free == before {
            rules.wait(free, now, &mut waited)?;
        }
        (before, now) = look(state, rules);
    }
}
