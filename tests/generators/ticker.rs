//! Generators on the clock that a helper thread keeps.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use idbench::clock::{Clock, SystemClock, TickerClock};
use idbench::generator::{OnRollback, Snowflake};

use super::{MS, from_1970, next, snowflake, usual};

fn now_ms() -> i64 {
    SystemClock.unix_ns() / MS
}

#[test]
fn threads_that_fill_ticks_see_no_step_back_and_never_stamp_the_future() {
    let layout = from_1970("time:42,machine:10,sequence:9");
    let ids = snowflake(&layout, TickerClock::start().unwrap(), OnRollback::Refuse);
    let work = || {
        let mut made = Vec::new();
        for _ in 0..30_000 {
            let (before, id, after) = (now_ms(), ids.generate().unwrap(), now_ms());
            assert!(layout.decode(id).unix_ms <= after);
            made.push((before, id));
        }
        // However late the helper is, an ID is no older than the call 255 before it.
        assert!(made.iter().zip(&made[255..]).all(|(&(before, _), &(_, id))| before <= layout.decode(id).unix_ms));
        assert!(made.is_sorted_by(|a, b| a.1 < b.1));
        made
    };
    let made = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(work)).map(|it| it.join().unwrap()));
    let distinct: std::collections::HashSet<_> = made.iter().flatten().map(|(_, id)| id).collect();
    assert_eq!(distinct.len(), 120_000);
}

#[test]
fn a_start_on_the_next_tick_does_not_count_from_an_old_reading() {
    /// Reads 100 ms until it is waited on, although the time is 105 ms.
    struct Late(AtomicI64);
    impl Clock for Late {
        fn unix_ns(&self) -> i64 {
            self.0.load(Ordering::Relaxed)
        }

        fn wait(&self, duration: Duration) {
            self.0.store(self.unix_ns().max(105 * MS) + duration.as_nanos() as i64, Ordering::Relaxed);
        }
    }
    let ids = Snowflake::builder(&usual(), 1).clock(Late(AtomicI64::new(100 * MS))).start_on_next_tick(true);
    assert_eq!(next(&ids.build().unwrap()), Ok((106, 0)));
}

#[cfg(feature = "state-file")]
#[test]
fn restarts_on_a_state_file_repeat_no_id_whichever_clock_came_before() {
    let folder = tempfile::tempdir().unwrap();
    let lease = || idbench::lease::Lease::state_file(folder.path().join("state"), 1).on_rollback(OnRollback::Refuse);
    let (clock, mut made) = (std::sync::Arc::new(TickerClock::start().unwrap()), Vec::new());
    for _ in 0..3 {
        let ids = lease().clock(clock.clone()).acquire(&usual()).unwrap();
        made.extend((0..10_000).map(|_| ids.generate().unwrap()));
        ids.release().unwrap();
        assert!(ids.generate().is_err());
        drop(ids);
        made.push(lease().acquire(&usual()).unwrap().generate().unwrap());
    }
    assert!(made.is_sorted_by(|a, b| a < b));
}

#[cfg(unix)]
#[test]
#[allow(unsafe_code)]
fn a_forked_child_is_refused_or_given_the_present_and_never_hangs() {
    use idbench::generator::{GenerateError, SystemEntropy, UuidV7};

    // A round shows an old reading only if its millisecond lasts until the fork.
    for _ in 0..10 {
        let clock = TickerClock::start().unwrap();
        let (inherited, uuids) = (snowflake(&usual(), &clock, OnRollback::Refuse), UuidV7::with(&clock, SystemEntropy));
        let in_child = || {
            let is_present = |_| {
                std::thread::sleep(Duration::from_millis(2));
                let before = now_ms();
                (0..300).all(|_| uuids.generate().is_ok_and(|id| (id.as_u128() >> 80) as i64 >= before))
            };
            let own = Snowflake::builder(&usual(), 0).clock(&clock).build();
            [
                inherited.generate() == Err(GenerateError::Forked),
                (0..2).all(is_present),
                own.is_ok_and(|ids| ids.fill(&mut vec![0; 10_000]).is_ok()),
            ]
        };
        assert!((0..300).all(|_| clock.unix_ns() > 0));

        // SAFETY: the child takes no lock but the allocator's, which `fork` leaves usable, and leaves by `_exit`.
        let child = unsafe { libc::fork() };
        assert!(child >= 0);
        if child == 0 {
            // SAFETY: `alarm` has no preconditions. Its signal ends a child that hangs.
            unsafe { libc::alarm(20) };
            let failed_check = in_child().iter().position(|passed| !passed).map_or(0, |index| index + 1);
            drop(clock);
            // SAFETY: `_exit` has no preconditions.
            unsafe { libc::_exit(failed_check as i32) };
        }
        let mut status = -1;
        // SAFETY: the pointer is to a live integer.
        unsafe { libc::waitpid(child, &raw mut status, 0) };
        assert_eq!(status, 0, "check {} failed, or signal {} came", libc::WEXITSTATUS(status), libc::WTERMSIG(status));
        assert!(inherited.generate().is_ok());
    }
}
