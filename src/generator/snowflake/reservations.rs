//! Tests of the floor and the bound, which keep one holder of a machine number out of another's ticks.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use super::{OnRollback, Snowflake};
use crate::clock::ManualClock;
use crate::generator::GenerateError;
use crate::id::Layout;

/// Four IDs to each tick of 10 ms.
fn layout() -> Layout {
    let layout: Layout = "time:40,sequence:2".parse().unwrap();
    layout.with_epoch_unix_ms(0).unwrap().with_tick(Duration::from_millis(10)).unwrap()
}

#[test]
fn a_restart_after_a_step_back_repeats_no_id_given_a_floor() {
    let clock = ManualClock::at_unix_ms(1005);
    let start = || Snowflake::builder(&layout(), 0).clock(&clock);
    let first = start().build().unwrap();
    let id = first.generate().unwrap();
    let floor = first.close().unwrap();
    assert!(first.generate().is_err());

    clock.set_unix_ms(900);
    let refusing = start().on_rollback(OnRollback::Refuse).floor_unix_ms(floor).build().unwrap();
    assert!(matches!(refusing.generate(), Err(GenerateError::ClockSteppedBack { .. })));
    assert_eq!((id, start().floor_unix_ms(floor).build().unwrap().generate()), (400, Ok(404)));
}

#[test]
fn the_bound_holds_for_calls_and_batches_until_it_is_raised() {
    let (clock, bound) = (ManualClock::at_unix_ms(1000), Arc::new(AtomicI64::new(1019)));
    let ids = Snowflake::builder(&layout(), 0).clock(&clock).bound_unix_ms(bound.clone()).build().unwrap();
    let mut batch = [0; 9];
    assert_eq!(ids.fill(&mut batch), Err(GenerateError::NotRenewed));
    assert_eq!((batch[7], batch[8], ids.generate()), (407, 0, Err(GenerateError::NotRenewed)));

    bound.store(1020, Ordering::Relaxed);
    assert_eq!(ids.generate(), Ok(408));
    bound.store(i64::MIN, Ordering::Relaxed);
    assert_eq!(ids.generate(), Err(GenerateError::NotRenewed));
}
