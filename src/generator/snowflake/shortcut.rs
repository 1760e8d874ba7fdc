//! The shortest way from a millisecond to an ID, for a clock so cheap that the arithmetic is what a call costs.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use crate::id::Layout;

/// Works from the clock's millisecond towards the slot, and not the other way.
///
/// Each call's slot comes from the atomic update of the call before, so only the arithmetic on the slot cannot overlap
/// with that update. Here it is a subtraction for the test and an addition for the ID.
///
/// It serves layouts with 1 ms ticks, the time in one field and the sequence lowest. For others it has no ticks.
#[derive(Debug, Default)]
pub(super) struct Shortcut {
    epoch_unix_ms: i64,
    ticks: u64,
    /// As `ticks`, but zero if there is a bound, so that a generator without one makes one test and not two.
    unbounded_ticks: u64,
    bound_unix_ms: Option<Arc<AtomicI64>>,
    slots_per_tick: u64,
    /// What a tick adds to an ID, less what its slots have added.
    id_per_tick: u64,
    placed_machine: u64,
}

impl Shortcut {
    pub(super) fn new(layout: &Layout, machine: u64, bound_unix_ms: Option<Arc<AtomicI64>>) -> Self {
        let one_tick = layout.place_time(1);
        let is_split = (0..layout.time_bits()).any(|bit| layout.place_time(1 << bit) != one_tick << bit);
        if layout.tick_ms() != 1 || is_split || layout.place_sequence(1) != 1 {
            return Self::default();
        }
        // The last tick is left out, as it may hold the slot `u64::MAX`, which is never issued.
        let ticks = u64::MAX >> (64 - layout.time_bits());
        let slots_per_tick = 1 << layout.sequence_bits();
        Self {
            epoch_unix_ms: layout.epoch_unix_ms(),
            ticks,
            unbounded_ticks: if bound_unix_ms.is_none() { ticks } else { 0 },
            bound_unix_ms,
            slots_per_tick,
            id_per_tick: one_tick.wrapping_sub(slots_per_tick),
            placed_machine: layout.place_machine(machine),
        }
    }

    /// The ID of `slot`, if that slot is in the millisecond `unix_ms`.
    #[inline]
    pub(super) fn id(&self, slot: u64, unix_ms: i64) -> Option<u64> {
        let tick = unix_ms.wrapping_sub(self.epoch_unix_ms).cast_unsigned();
        if tick >= self.unbounded_ticks && !self.is_within_bound(tick, unix_ms) {
            return None;
        }
        let is_in_tick = slot.wrapping_sub(tick * self.slots_per_tick) < self.slots_per_tick;
        is_in_tick.then(|| tick.wrapping_mul(self.id_per_tick).wrapping_add(self.placed_machine).wrapping_add(slot))
    }

    #[cold]
    #[inline]
    fn is_within_bound(&self, tick: u64, unix_ms: i64) -> bool {
        tick < self.ticks && self.bound_unix_ms.as_ref().is_some_and(|bound| unix_ms <= bound.load(Ordering::Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::clock::{Clock, ManualClock, NANOS_PER_MS, Sealed};
    use crate::generator::Snowflake;

    struct AtHand<'a>(&'a ManualClock);

    impl Clock for AtHand<'_> {
        fn unix_ns(&self) -> i64 {
            self.0.unix_ns()
        }

        fn wait(&self, duration: Duration) {
            self.0.wait(duration);
        }

        fn unix_ms_at_hand(&self, _: Sealed) -> Option<i64> {
            Some(self.unix_ns().div_euclid(NANOS_PER_MS))
        }
    }

    #[test]
    fn it_serves_the_usual_layout() {
        let layout = Layout::default();
        let id = Shortcut::new(&layout, 7, None).id(5 << 12 | 9, layout.epoch_unix_ms() + 5);
        assert_eq!(id, layout.encode(5, 7, 9).ok());
    }

    #[test]
    fn it_changes_no_id_error_or_wait() {
        let specs = [
            "time:12,machine:3,sequence:2",
            "machine:3,time:12,sequence:2",
            "time:12,sequence:2,machine:3",
            "time:10,machine:3,time:2,sequence:2",
            "time:12,sequence:52",
        ];
        for (spec, tick_ms, is_bounded) in
            specs.into_iter().flat_map(|spec| [(spec, 1, false), (spec, 1, true), (spec, 10, true)])
        {
            let layout = spec.parse::<Layout>().unwrap().with_epoch_unix_ms(100).unwrap();
            let layout = layout.with_tick(Duration::from_millis(tick_ms)).unwrap();
            let clocks = [ManualClock::at_unix_ms(0), ManualClock::at_unix_ms(0)];
            let bound = Arc::new(AtomicI64::new(0));
            let builder = Snowflake::builder(&layout, layout.machines() - 1);
            let builder = if is_bounded { builder.bound_unix_ms(bound.clone()) } else { builder };
            let plain = builder.clone().clock(&clocks[0]).build().unwrap();
            let short = builder.clock(AtHand(&clocks[1])).build().unwrap();
            // Before the epoch, full ticks, short and long steps back, and the end of the layout's life.
            for unix_ms in [99, 100, 103, 101, 2000, 200, 2010, 4194, 4195, 4196] {
                for clock in &clocks {
                    clock.set_unix_ms(unix_ms);
                }
                for bound_ms in [i64::MAX, i64::MIN, unix_ms, unix_ms - 1].repeat(4) {
                    bound.store(bound_ms, Ordering::Relaxed);
                    assert_eq!(short.generate(), plain.generate(), "{spec} at {unix_ms}");
                    assert_eq!(clocks[1].unix_ns(), clocks[0].unix_ns(), "{spec} at {unix_ms}");
                }
            }
            assert_eq!((short.close(), short.generate()), (plain.close(), plain.generate()), "{spec}");
        }
    }
}
