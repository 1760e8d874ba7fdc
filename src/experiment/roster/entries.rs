//! One entry for each generator. Each is called through its own type, as a program would call it.

use std::convert::Infallible;
use std::num::NonZeroU64;

use uuid::Uuid;

use super::Contender;
use crate::results::BLOCK_COUNTER;
use crate::results::Sharing::{self, PerThread, Shared};

use crate::experiment::timing::{factory, worker};
use crate::generator::{
    AtomicCounter, BlockCounter, MonotonicUlid, MutexCounter, MutexSnowflake, Scheme, Sequential128, Setup, Snowflake,
    UuidV4, UuidV7, UuidV7Random, UuidV7SubMs,
};
use crate::id::Layout;

const BOTH: &[Sharing] = Sharing::ALL;
const NONE: &str = "none";
const AES: &str = "AES-128-CTR per thread, keyed by the OS";
const SYSTEM_CALL: &str = "the OS, on every call";
const STATELESS: &str = "nothing to share";
const BLOCK: NonZeroU64 = NonZeroU64::new(1000).unwrap();

pub(super) fn all(layout: &Layout) -> Vec<Contender> {
    counters().into_iter().chain(snowflakes(layout)).chain(time_ordered()).chain(random()).collect()
}

pub(super) fn floor() -> Contender {
    Contender::new(None, "empty-call", "Empty call", NONE, STATELESS).timed_as(BOTH, nothing, |()| always(0u8))
}

/// A scheme with no entry here, such as a user's. The dynamic calls add a nanosecond or two.
pub(super) fn through_registry(scheme: Scheme, layout: &Layout) -> Contender {
    let layout = layout.clone();
    let build = move |machine| Ok(scheme.build(Setup::system(&layout, machine))?);
    Contender::new(
        Some(scheme.name()),
        scheme.name(),
        scheme.title(),
        "its own choice",
        "its own; called through a pointer",
    )
    .timed_as(BOTH, build, |keys| keys().map(|key| key.position()))
}

#[allow(clippy::unnecessary_wraps)]
fn nothing(_machine: u64) -> anyhow::Result<()> {
    Ok(())
}

#[allow(clippy::unnecessary_wraps)]
fn always(id: impl Into<u128>) -> Result<u128, Infallible> {
    Ok(id.into())
}

/// Independent counters would repeat each other, so blocks are the only way to have one for each thread.
fn counters() -> [Contender; 4] {
    let scheme = Some("auto-increment");
    [
        Contender::new(scheme, "auto-increment", "Auto-increment, atomic", NONE, "one atomic add, in memory").timed_as(
            &[Shared],
            |_| Ok(AtomicCounter::new()),
            |ids| always(ids.generate()),
        ),
        Contender::new(scheme, "auto-increment-mutex", "Auto-increment, mutex", NONE, "one lock, in memory").timed_as(
            &[Shared],
            |_| Ok(MutexCounter::new()),
            |ids| always(ids.generate()),
        ),
        Contender::new(scheme, BLOCK_COUNTER, "Auto-increment, blocks", NONE, "each thread takes 1,000 IDs at a time")
            .started_by(PerThread, || {
                Ok(factory(BlockCounter::new(BLOCK), |blocks, _| {
                    let mut holder = blocks.holder();
                    Ok(worker(move || always(holder.generate())))
                }))
            }),
        Contender::new(
            Some("sequential-128"),
            "sequential-128",
            "Sequential 128-bit",
            NONE,
            "one atomic add, in memory",
        )
        .timed_as(&[Shared], |_| Ok(Sequential128::new()), |ids| always(ids.generate())),
    ]
}

fn snowflakes(layout: &Layout) -> [Contender; 2] {
    let scheme = Some("snowflake");
    let (lock_free, locked) = (layout.clone(), layout.clone());
    [
        Contender::new(scheme, "snowflake", "Snowflake, lock-free", NONE, "one atomic word").timed_as(
            BOTH,
            move |machine| Ok(Snowflake::new(&lock_free, machine)?),
            |ids| ids.generate().map(u128::from),
        ),
        Contender::new(scheme, "snowflake-mutex", "Snowflake, mutex", NONE, "one lock, held while reading the clock")
            .timed_as(
                BOTH,
                move |machine| Ok(MutexSnowflake::new(&locked, machine)?),
                |ids| ids.generate().map(u128::from),
            ),
    ]
    .map(|contender| contender.bounded_by(layout))
}

fn time_ordered() -> [Contender; 5] {
    let main = |scheme, title, sharing| Contender::new(Some(scheme), scheme, title, AES, sharing);
    [
        main("uuid-v7", "UUIDv7, counter", "one atomic word").timed_as(
            BOTH,
            |_| Ok(UuidV7::new()),
            |ids| ids.generate().map(|id| id.as_u128()),
        ),
        Contender::new(Some("uuid-v7"), "uuid-crate-v7", "uuid crate, now_v7", SYSTEM_CALL, "one lock for the process")
            .timed_as(&[Shared], nothing, |()| always(Uuid::now_v7().as_u128())),
        main("uuid-v7-random", "UUIDv7, random", STATELESS).timed_as(
            BOTH,
            |_| Ok(UuidV7Random::new()),
            |ids| ids.generate().map(|id| id.as_u128()),
        ),
        main("uuid-v7-subms", "UUIDv7, sub-ms", "one atomic word").timed_as(
            BOTH,
            |_| Ok(UuidV7SubMs::new()),
            |ids| ids.generate().map(|id| id.as_u128()),
        ),
        main("ulid", "ULID", "one lock").timed_as(
            BOTH,
            |_| Ok(MonotonicUlid::new()),
            |ids| ids.generate().map(u128::from),
        ),
    ]
}

fn random() -> [Contender; 3] {
    let scheme = Some("uuid-v4");
    // What the crate's `fast-rng` feature does, without turning that on for the whole build.
    let thread_rng =
        |(): &()| always(uuid::Builder::from_random_bytes(rand::random::<u128>().to_ne_bytes()).as_uuid().as_u128());
    [
        Contender::new(scheme, "uuid-v4", "UUIDv4", AES, STATELESS).timed_as(
            BOTH,
            |_| Ok(UuidV4::new()),
            |ids| ids.generate().map(|id| id.as_u128()),
        ),
        Contender::new(scheme, "uuid-crate-v4", "uuid crate, new_v4", SYSTEM_CALL, STATELESS).timed_as(
            &[Shared],
            nothing,
            |()| always(Uuid::new_v4().as_u128()),
        ),
        Contender::new(
            scheme,
            "uuid-crate-v4-thread-rng",
            "uuid crate, thread RNG",
            "ChaCha12 per thread; repeats after a fork",
            STATELESS,
        )
        .timed_as(&[PerThread], nothing, thread_rng),
    ]
}
