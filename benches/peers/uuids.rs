//! The UUID rows.

use std::sync::Mutex;

use anyhow::{Result, ensure};
use idbench::clock::{CachedClock, Clock, SystemClock};
use idbench::generator::{SystemEntropy, UuidV4, UuidV7};
use rand::Rng;
use rand::rngs::StdRng;
use uuid::{Builder, Uuid, Variant};

use crate::TICKER;
use crate::row::{Row, batches, calls, distinct, rising, together};

const IDS_PER_THREAD: usize = 200_000;

pub fn rows() -> Vec<Row> {
    let cached = || UuidV7::with(CachedClock, SystemEntropy);
    let ticking = || UuidV7::with(&*TICKER, SystemEntropy);
    // What the `uuid` crate's `fast-rng` feature does, without turning that on for the whole build.
    let fast_rng = |(): &mut ()| Uuid::from_u128(rand::random::<u128>() & !(0xf000_c000 << 48) | 0x4000_8000 << 48);
    let builder = |(): &mut ()| Builder::from_random_bytes(rand::random::<u128>().to_le_bytes()).into_uuid();
    let uuid7 = || Uuid::from_bytes(uuid7::uuid7().into());
    vec![
        calls("uuid-v4/idbench", UuidV4::new, |ids| ids.generate().unwrap(), check_v4),
        calls("uuid-v4/uuid, fast-rng", || (), fast_rng, check_v4),
        calls("uuid-v4/uuid, builder", || (), builder, check_v4),
        calls("uuid-v4/uuid, default", || (), |()| Uuid::new_v4(), check_v4),
        batches("uuid-v4 batch/idbench", UuidV4::new, |ids, batch| ids.fill(batch).unwrap(), check_v4),
        calls("uuid-v7/idbench", UuidV7::new, |ids| ids.generate().unwrap(), check_v7),
        calls("uuid-v7/idbench, cached clock", cached, |ids| ids.generate().unwrap(), check_v7),
        calls("uuid-v7/idbench, ticker clock", ticking, |ids| ids.generate().unwrap(), check_v7),
        calls("uuid-v7/uuid7", || (), move |()| uuid7(), check_v7),
        calls("uuid-v7/uuid, default", || (), |()| Uuid::now_v7(), check_v7),
        two_threads("uuid-v7 two threads/idbench", UuidV7::new(), |ids| ids.generate().unwrap()),
        two_threads("uuid-v7 two threads/idbench, cached clock", cached(), |ids| ids.generate().unwrap()),
        two_threads("uuid-v7 two threads/uuid7", (), move |()| uuid7()),
        batches("uuid-v7 batch/idbench", UuidV7::new, |ids, batch| ids.fill(batch).unwrap(), check_v7),
        batches("uuid-v7 batch/uuid7", LockedUuid7::new, |ids, batch| ids.fill(batch), check_v7),
    ]
}

fn two_threads<G: Sync + 'static>(name: &str, shared: G, generate: impl Fn(&G) -> Uuid + Sync + 'static) -> Row {
    let mut buffers = [(); 2].map(|()| vec![Uuid::max(); IDS_PER_THREAD]);
    Row::new(name, move || {
        let elapsed = together(&mut buffers, |ids| ids.fill_with(|| generate(&shared)));
        buffers.iter().try_for_each(|ids| check_v7(ids))?;
        distinct(&buffers.concat())?;
        Ok(elapsed.as_nanos() as f64 / (2 * IDS_PER_THREAD) as f64)
    })
}

/// `uuid7`'s global generator, rebuilt from its public parts to take its lock and read the clock once a batch.
struct LockedUuid7(Mutex<(forkguard::Guard, uuid7::V7Generator<ChaCha>)>);

struct ChaCha(StdRng);

impl uuid7::generator::RandSource for ChaCha {
    fn next_u32(&mut self) -> u32 {
        self.0.next_u32()
    }

    fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }
}

impl LockedUuid7 {
    fn new() -> Self {
        Self(Mutex::new((forkguard::new(), uuid7::V7Generator::new(ChaCha(rand::make_rng())))))
    }

    fn fill(&self, ids: &mut [Uuid]) {
        let (guard, generator) = &mut *self.0.lock().unwrap();
        assert!(!guard.detected_fork());
        let unix_ms = now_unix_ms();
        ids.fill_with(|| Uuid::from_bytes(generator.generate_or_reset_with_ts(unix_ms).into()));
    }
}

fn now_unix_ms() -> u64 {
    SystemClock.unix_ns() as u64 / 1_000_000
}

fn check_version(ids: &[Uuid], version: usize) -> Result<()> {
    let conforms = |id: &Uuid| id.get_version_num() == version && id.get_variant() == Variant::RFC4122;
    ensure!(ids.iter().all(conforms), "an ID has the wrong version or variant");
    Ok(())
}

fn check_v4(ids: &[Uuid]) -> Result<()> {
    check_version(ids, 4)?;
    distinct(ids)
}

fn check_v7(ids: &[Uuid]) -> Result<()> {
    let now = now_unix_ms();
    let recent = |id: &Uuid| (now - 10_000..=now).contains(&(id.as_u64_pair().0 >> 16));
    ensure!(ids.iter().all(recent), "an ID's time is in the future, or long past");
    check_version(ids, 7)?;
    rising(ids)
}
