//! The public generators against faulty clocks, forks and the ends of their ranges.

mod ticker;

use std::collections::{HashSet, VecDeque};
use std::sync::{Barrier, Mutex};
use std::time::Duration;

use idbench::clock::{CachedClock, Clock, ManualClock, SystemClock};
use idbench::generator::{
    BuildError, Entropy, GenerateError, MonotonicUlid, OnRollback, Snowflake, SystemEntropy, Uuid, UuidV4, UuidV7,
    UuidV7SubMs,
};
use idbench::id::{Layout, Ulid};

const MS: i64 = 1_000_000;
const HOUR_MS: i64 = 3_600_000;

/// Gives its readings in turn, then repeats the last. Waiting does not move it.
struct Scripted {
    readings_ns: Mutex<VecDeque<i64>>,
    waited: Mutex<Duration>,
}

impl Scripted {
    fn new(readings_ns: impl IntoIterator<Item = i64>) -> Self {
        Self { readings_ns: Mutex::new(readings_ns.into_iter().collect()), waited: Mutex::default() }
    }

    fn waited(&self) -> Duration {
        *self.waited.lock().unwrap()
    }
}

impl Clock for Scripted {
    fn unix_ns(&self) -> i64 {
        let mut readings = self.readings_ns.lock().unwrap();
        if readings.len() > 1 { readings.pop_front().unwrap() } else { readings[0] }
    }

    fn wait(&self, duration: Duration) {
        *self.waited.lock().unwrap() += duration;
    }
}

fn from_1970(spec: &str) -> Layout {
    spec.parse::<Layout>().unwrap().with_epoch_unix_ms(0).unwrap()
}

fn usual() -> Layout {
    from_1970("time:41,machine:10,sequence:12")
}

fn snowflake<C: Clock>(layout: &Layout, clock: C, policy: OnRollback) -> Snowflake<C> {
    Snowflake::builder(layout, layout.machines() - 1).clock(clock).on_rollback(policy).build().unwrap()
}

/// The millisecond and sequence of the next ID in the usual layout.
fn next(ids: &Snowflake<impl Clock>) -> Result<(u64, u64), GenerateError> {
    ids.generate().map(|id| (id >> 22, id & 0xfff))
}

fn unix_ms(instant: &str) -> i64 {
    instant.parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

#[test]
fn a_refused_call_changes_no_state() {
    let clock = Scripted::new([100, 100, 99, 100].map(|ms| ms * MS));
    let ids = snowflake(&usual(), &clock, OnRollback::Refuse);
    assert_eq!([next(&ids), next(&ids)], [Ok((100, 0)), Ok((100, 1))]);
    assert!(matches!(next(&ids), Err(GenerateError::ClockSteppedBack { behind, .. }) if behind.as_millis() == 1));
    assert_eq!(next(&ids), Ok((100, 2)));
    assert_eq!(clock.waited(), Duration::ZERO);
}

#[test]
fn call_4097_waits_for_the_next_tick_under_either_policy() {
    for policy in [OnRollback::Refuse, OnRollback::default()] {
        let clock = ManualClock::at_unix_ms(100);
        let ids = snowflake(&usual(), &clock, policy);
        for sequence in 0..4096 {
            assert_eq!(next(&ids), Ok((100, sequence)));
        }
        assert_eq!(clock.unix_ns(), 100 * MS);
        assert_eq!(next(&ids), Ok((101, 0)));
        assert_eq!(clock.unix_ns(), 101 * MS);
    }
}

#[test]
fn a_step_back_is_waited_out_up_to_the_limit() {
    let clock = ManualClock::at_unix_ms(100);
    let ids = snowflake(&usual(), &clock, OnRollback::Wait(Duration::from_millis(50)));
    assert_eq!(next(&ids), Ok((100, 0)));
    clock.set_unix_ms(49);
    assert!(matches!(next(&ids), Err(GenerateError::ClockSteppedBack { .. })));
    clock.set_unix_ms(50);
    assert_eq!(next(&ids), Ok((100, 1)));
    assert_eq!(clock.unix_ns(), 100 * MS);
}

#[test]
fn an_hour_back_while_waiting_for_a_tick_is_an_error_after_a_bounded_wait() {
    let clock = Scripted::new(std::iter::repeat_n(2 * HOUR_MS * MS, 4097).chain([HOUR_MS * MS]));
    let ids = snowflake(&usual(), &clock, OnRollback::default());
    assert!((0..4096).all(|_| ids.generate().is_ok()));
    assert!(matches!(ids.generate(), Err(GenerateError::ClockSteppedBack { .. })));
    assert_eq!(clock.waited(), Duration::from_millis(1));
}

#[test]
fn a_stopped_clock_is_an_error_after_a_bounded_wait() {
    let clock = Scripted::new([101 * MS - 1]);
    let ids = snowflake(&usual(), &clock, OnRollback::default());
    assert!((0..4096).all(|_| ids.generate().is_ok()));
    assert!(matches!(ids.generate(), Err(GenerateError::ClockStalled { .. })));
    assert!((1000..1010).contains(&clock.waited().as_millis()));
}

#[test]
fn a_descheduled_thread_is_not_mistaken_for_a_step_back() {
    /// Holds up the first thread that reads it, after the reading is taken.
    struct Pausing(ManualClock, Mutex<bool>, Barrier);
    impl Clock for Pausing {
        fn unix_ns(&self) -> i64 {
            let reading = self.0.unix_ns();
            if std::mem::take(&mut *self.1.lock().unwrap()) {
                self.2.wait();
                self.2.wait();
            }
            reading
        }

        fn wait(&self, _: Duration) {
            panic!("nothing here calls for a wait");
        }
    }
    let clock = Pausing(ManualClock::at_unix_ms(100), Mutex::new(true), Barrier::new(2));
    let ids = snowflake(&usual(), &clock, OnRollback::Refuse);
    std::thread::scope(|scope| {
        let slow = scope.spawn(|| next(&ids));
        clock.2.wait();
        clock.0.set_unix_ms(105);
        let overtaking = next(&ids);
        clock.2.wait();
        assert_eq!([overtaking, slow.join().unwrap()], [Ok((105, 0)), Ok((105, 1))]);
    });
}

#[test]
fn a_quick_restart_can_leave_out_the_tick_in_progress() {
    let (layout, clock) = (usual().with_tick(Duration::from_secs(5)).unwrap(), ManualClock::at_unix_ms(5001));
    let start = || Snowflake::builder(&layout, 1).clock(&clock).on_rollback(OnRollback::Refuse);
    assert_eq!(next(&start().build().unwrap()), Ok((1, 0)));
    assert_eq!(next(&start().start_on_next_tick(true).build().unwrap()), Ok((2, 0)));
    assert_eq!(clock.unix_ns(), 10_000 * MS);
}

#[test]
fn ids_decode_to_their_parts_in_any_layout() {
    let now = unix_ms("2026-03-04T05:06:07.080Z");
    let specs = ["machine:10,time:41,sequence:12", "time:27,machine:10,time:14,sequence:12", "time:52,sequence:12"];
    for spec in ["twitter", "discord", "instagram", "sonyflake-v1", "sonyflake-v2", "tsid"].into_iter().chain(specs) {
        let layout: Layout = spec.parse().unwrap();
        let ids = snowflake(&layout, ManualClock::at_unix_ms(now), OnRollback::Refuse);
        for sequence in 0..200 {
            let parts = layout.decode(ids.generate().unwrap());
            assert_eq!(
                (parts.unix_ms, parts.machine, parts.sequence),
                (now, layout.machines() - 1, sequence),
                "{spec}"
            );
        }
    }
}

#[test]
fn a_wide_machine_number_or_a_decode_only_layout_is_refused_when_built() {
    assert!(Snowflake::new(&usual(), 1023).is_ok());
    assert!(matches!(Snowflake::new(&usual(), 1024), Err(BuildError::MachineOutOfRange { highest: 1023, .. })));
    assert!(matches!(Snowflake::new(&"mastodon".parse().unwrap(), 0), Err(BuildError::DecodeOnly { .. })));
}

#[test]
fn outside_the_layouts_life_there_is_an_error_and_never_a_negative_id() {
    let clock = ManualClock::at_unix_ms(0);
    let ids = snowflake(&usual(), &clock, OnRollback::default());
    clock.set_unix_ns(-1);
    assert_eq!(ids.generate(), Err(GenerateError::BeforeEpoch));
    clock.set_unix_ns(0);
    assert_eq!(next(&ids), Ok((0, 0)));

    let end = unix_ms("2039-09-07T15:47:35.552Z");
    clock.set_unix_ms(end);
    assert_eq!(ids.generate(), Err(GenerateError::TimeUsedUp));
    clock.set_unix_ms(end - 1);
    assert_eq!((0..4096).map(|_| ids.generate().unwrap()).max(), Some(i64::MAX as u64));
    assert_eq!(ids.generate(), Err(GenerateError::TimeUsedUp));
}

#[test]
fn a_layout_of_64_bits_of_time_and_sequence_does_not_wrap() {
    let ids = snowflake(&from_1970("time:42,sequence:22"), ManualClock::at_unix_ms((1 << 42) - 1), OnRollback::Refuse);
    assert_eq!(std::iter::from_fn(|| ids.generate().ok()).take(1 << 23).last(), Some(u64::MAX - 1));
    assert_eq!(ids.generate(), Err(GenerateError::TimeUsedUp));
}

#[test]
fn instagrams_layout_reaches_the_sign_bit_in_2046() {
    let fits_at = |instant| {
        let ids =
            snowflake(&"instagram".parse().unwrap(), ManualClock::at_unix_ms(unix_ms(instant)), OnRollback::Refuse);
        i64::try_from(ids.generate().unwrap()).is_ok()
    };
    assert!(fits_at("2046-06-27T00:00:00Z"));
    assert!(!fits_at("2046-06-28T00:00:00Z"));
}

#[test]
fn sparse_ids_all_fall_in_one_shard_of_eight() {
    let clock = ManualClock::at_unix_ms(0);
    let ids = snowflake(&usual(), &clock, OnRollback::Refuse);
    for _ in 0..100 {
        clock.wait(Duration::from_millis(11));
        assert_eq!(ids.generate().unwrap() % 8, 0);
    }
}

#[test]
fn uuid_v7_rises_on_a_frozen_clock_and_keeps_its_millisecond() {
    let clock = ManualClock::at_unix_ms(100);
    let (counter, fraction) = (UuidV7::with(&clock, SystemEntropy), UuidV7SubMs::with(&clock, SystemEntropy));
    let both: Vec<_> = (0..5000).map(|_| [counter.generate().unwrap(), fraction.generate().unwrap()]).collect();
    assert!(both.is_sorted_by(|a, b| a[0] < b[0] && a[1] < b[1]));
    assert_eq!(both[4999].map(|id| id.as_u128() >> 80), [100, 100]);

    clock.set_unix_ns(-1);
    assert_eq!([counter.generate(), fraction.generate()], [Err(GenerateError::BeforeEpoch); 2]);
}

#[test]
fn a_snowflake_batch_gives_what_single_calls_would_in_any_layout() {
    for spec in ["time:41,machine:10,sequence:12", "time:41,sequence:8,machine:14", "time:37,sequence:9,time:4"] {
        let clocks = [ManualClock::at_unix_ms(100), ManualClock::at_unix_ms(100)];
        let [single, batched] = clocks.each_ref().map(|clock| snowflake(&from_1970(spec), clock, OnRollback::Refuse));
        for length in [0, 1, 255, 10_000, 3] {
            let mut batch = vec![0; length];
            batched.fill(&mut batch).unwrap();
            assert!(batch.into_iter().all(|id| single.generate() == Ok(id)), "{spec}");
            assert_eq!(clocks[0].unix_ns(), clocks[1].unix_ns(), "{spec}");
        }
    }
}

#[test]
fn a_snowflake_batch_that_fails_part_way_leaves_nothing_to_repeat() {
    let clock = Scripted::new([100, 99, 100, 101].map(|ms| ms * MS));
    let ids = snowflake(&usual(), &clock, OnRollback::Refuse);
    assert!(matches!(ids.fill(&mut vec![0; 5000]), Err(GenerateError::ClockSteppedBack { .. })));
    assert_eq!(next(&ids), Ok((101, 0)));

    let ids = snowflake(&from_1970("time:42,sequence:22"), ManualClock::at_unix_ms((1 << 42) - 1), OnRollback::Refuse);
    assert_eq!(ids.fill(&mut vec![0; 1 << 22]), Err(GenerateError::TimeUsedUp));
}

#[test]
fn uuid_batches_conform_and_keep_their_order_among_single_calls() {
    let clock = ManualClock::at_unix_ms(100);
    let (v7, v4) = (UuidV7::with(&clock, SystemEntropy), UuidV4::new());
    let (mut ordered, mut random) = (Vec::new(), Vec::new());
    for (length, unix_ms, stamp) in [(0, 100, 100), (1, 101, 101), (1000, 105, 105), (257, 90, 105)] {
        clock.set_unix_ms(unix_ms);
        let mut batch = vec![Uuid::nil(); length];
        v7.fill(&mut batch).unwrap();
        assert!(batch.iter().all(|id| id.as_u128() >> 80 == stamp));
        ordered.extend(batch.iter().copied().chain(v7.generate()));
        v4.fill(&mut batch).unwrap();
        random.extend(batch.iter().copied().chain(v4.generate()));
    }
    assert!(ordered.is_sorted_by(|a, b| a < b));
    for (ids, version) in [(ordered, 7), (random, 4)] {
        assert!(ids.iter().all(|id| id.get_version_num() == version && id.get_variant() == uuid::Variant::RFC4122));
        let tails: HashSet<u64> = ids.iter().map(|id| id.as_u64_pair().1 << 10).collect();
        assert_eq!(tails.len(), ids.len());
    }
}

#[test]
fn threads_on_the_cached_clock_see_no_step_back_and_stamp_the_present() {
    let layout = usual();
    let ids = snowflake(&layout, CachedClock, OnRollback::Refuse);
    let work = || {
        let checked = |_| {
            let (before, id, after) = (SystemClock.unix_ns(), ids.generate().unwrap(), SystemClock.unix_ns());
            assert!((before / MS..=after / MS).contains(&layout.decode(id).unix_ms));
            id
        };
        (0..50_000).map(checked).collect::<Vec<_>>()
    };
    let batches = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(work)).map(|it| it.join().unwrap()));
    assert_eq!(batches.iter().flatten().collect::<HashSet<_>>().len(), 200_000);
}

#[test]
fn the_fraction_is_in_4096ths_of_a_millisecond() {
    // The worked example of RFC 9562, section 6.2: 0.4567 ms is 1870.
    let id = UuidV7SubMs::with(Scripted::new([100 * MS + 456_700]), SystemEntropy).generate().unwrap();
    assert_eq!(id.as_u64_pair().0, 100 << 16 | 0x7000 | 0x74e);
}

#[test]
fn a_ulid_that_would_overflow_is_refused_until_the_next_millisecond() {
    struct Ones;
    impl Entropy for Ones {
        fn next_u64(&self) -> Result<u64, GenerateError> {
            Ok(u64::MAX)
        }
    }
    let clock = ManualClock::at_unix_ms(0);
    let ids = MonotonicUlid::with(&clock, Ones);
    assert_eq!([ids.generate(), ids.generate()], [Ok(Ulid::from((1 << 80) - 1)), Err(GenerateError::CounterUsedUp)]);
    clock.set_unix_ms(1);
    assert_eq!(ids.generate(), Ok(Ulid::from((2 << 80) - 1)));
}

#[test]
fn failed_entropy_is_an_error() {
    struct Broken;
    impl Entropy for Broken {
        fn next_u64(&self) -> Result<u64, GenerateError> {
            Err(GenerateError::NoEntropy)
        }
    }
    assert_eq!(UuidV4::with(Broken).generate(), Err(GenerateError::NoEntropy));
    assert_eq!(UuidV7::with(ManualClock::at_unix_ms(1), Broken).generate(), Err(GenerateError::NoEntropy));
}

#[cfg(unix)]
#[test]
fn after_a_fork_random_ids_differ_and_the_childs_snowflake_refuses() {
    check_fork(false);
    check_fork(true);
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn check_fork(batched: bool) {
    use std::io::{Read, Write};

    let clock = ManualClock::at_unix_ms(100);
    let (v4, v7, ulid) =
        (UuidV4::new(), UuidV7::with(&clock, SystemEntropy), MonotonicUlid::with(&clock, SystemEntropy));
    let ids = snowflake(&usual(), &clock, OnRollback::Refuse);
    let draw = || {
        let mut one = [Uuid::nil()];
        [
            if batched { v4.fill(&mut one).map(|()| one[0]) } else { v4.generate() }.map_or(0, |id| id.as_u128()),
            v7.generate().map_or(0, |id| id.as_u128()),
            ulid.generate().map_or(0, u128::from),
            u128::from(
                if batched { ids.fill(&mut [0]) } else { ids.generate().map(drop) } == Err(GenerateError::Forked),
            ),
        ]
    };
    draw();
    let (mut reader, mut writer) = std::io::pipe().unwrap();

    // SAFETY: the child neither allocates nor takes a lock that another thread can hold, and leaves by `_exit`.
    let child = unsafe { libc::fork() };
    assert!(child >= 0);
    if child == 0 {
        let sent = writer.write_all(draw().map(u128::to_le_bytes).as_flattened());
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(sent.is_err().into()) };
    }
    drop(writer);
    let mut received = [[0; 16]; 4];
    reader.read_exact(received.as_flattened_mut()).unwrap();
    // SAFETY: the status pointer may be null.
    unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };

    let (in_parent, in_child) = (draw(), received.map(u128::from_le_bytes));
    for (parents, childs) in in_parent.into_iter().zip(in_child).take(3) {
        assert!(parents != childs && parents != 0 && childs != 0);
    }
    assert_eq!((in_parent[3], in_child[3]), (0, 1));
}
