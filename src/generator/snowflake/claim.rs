//! The lock-free core: taking slots from the one shared word.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::rules::{Rules, Waited};
use crate::clock::Clock;
use crate::generator::GenerateError;
use crate::generator::word::Word;

/// Claims one slot, and gives its ID.
#[inline]
pub(super) fn one(state: &impl Word, rules: &Rules<impl Clock>) -> Result<u64, GenerateError> {
    let take = |free| state.compare_exchange(free, free + 1, AcqRel, Acquire).is_ok();
    // As in `read_state_then_clock`, the state comes first.
    let free = state.load(Acquire);
    if let Some(id) = rules.id_by_shortcut(free)
        && take(free)
    {
        return Ok(id);
    }
    let now = rules.read_clock();
    let is_taken = rules.is_issuable_now(free, now) && take(free);
    Ok(rules.id(if is_taken { free } else { claim_slowly(state, rules, 1, free, now)?.start }))
}

/// Claims from one to `most` slots, all in one tick.
#[inline]
pub(super) fn up_to(most: u64, state: &impl Word, rules: &Rules<impl Clock>) -> Result<Range<u64>, GenerateError> {
    let (free, now) = read_state_then_clock(state, rules);
    claim_slowly(state, rules, most, free, now)
}

/// Takes every slot that is left, and gives the lowest.
pub(super) fn rest(state: &impl Word) -> u64 {
    state.swap(u64::MAX, AcqRel)
}

/// The state is read before the clock. If the clock is then behind that state, it really did step back.
#[inline]
fn read_state_then_clock(state: &impl Word, rules: &Rules<impl Clock>) -> (u64, i64) {
    (state.load(Acquire), rules.read_clock())
}

/// The slow path, for a new tick, a lost race or a batch. It is kept out of line so that the fast path stays short.
#[inline(never)]
fn claim_slowly(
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
        // If the state moved after `now` was read, the reading may only be stale, so it is no reason to wait.
        if free == before {
            rules.wait(free, now, &mut waited)?;
        }
        (before, now) = read_state_then_clock(state, rules);
    }
}
