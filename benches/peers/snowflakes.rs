//! The Snowflake rows. Every contender has 1 ms ticks from 2024 above 22 bits, 12 of which are its sequence.

use std::hint::{black_box, spin_loop};
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Result, ensure};
use ferroid::generator::AtomicSnowflakeGenerator;
use ferroid::id::SnowflakeTwitterId;
use ferroid::time::MonotonicClock;
use idbench::clock::{CachedClock, Clock, SystemClock};
use idbench::generator::Snowflake;
use idbench::id::Layout;
use snowid::SnowID;

use crate::TICKER;
use crate::row::{BATCH, BURST, Row, batches, calls, distinct, from_bursts, rising, together};

const EPOCH: Duration = Duration::from_millis(1_704_067_200_000);
const TIME_SHIFT: u32 = 22;
const IDS_PER_TICK: usize = 4096;
pub const CEILING_NS: f64 = 1e6 / IDS_PER_TICK as f64;
pub const THREADS: [usize; 4] = [1, 2, 4, 8];
const SUSTAINED_TICKS: u64 = 100;

pub fn rows() -> Vec<Row> {
    let ours = || Snowflake::new(&Layout::default(), 1).unwrap();
    let cached = || Snowflake::builder(&Layout::default(), 1).clock(CachedClock).build().unwrap();
    let ticking = || Snowflake::builder(&Layout::default(), 1).clock(&*TICKER).build().unwrap();
    let snowid = || SnowID::new(1).unwrap();
    let snowflaked = || snowflaked::Builder::new().instance(1).epoch(UNIX_EPOCH + EPOCH);
    let (shared, unshared) = (
        move || snowflaked().build::<snowflaked::sync::Generator>(),
        move || snowflaked().build::<snowflaked::Generator>(),
    );
    let snowid_batch = |ids: &mut SnowID, batch: &mut [u64]| assert_eq!(ids.try_generate_batch(batch), BATCH);
    let mut rows = vec![
        calls("snowflake/idbench", ours, |ids| ids.generate().unwrap(), check),
        calls("snowflake/idbench, cached clock", cached, |ids| ids.generate().unwrap(), check),
        calls("snowflake/idbench, ticker clock", ticking, |ids| ids.generate().unwrap(), check),
        calls("snowflake/snowid", snowid, |ids| ids.generate(), check),
        calls("snowflake/snowid, try_generate", snowid, |ids| ids.try_generate().unwrap(), check),
        calls("snowflake/snowflaked", shared, |ids| ids.generate::<u64>(), check),
        calls("snowflake/snowflaked, unshared", unshared, snowflaked::Generator::generate::<u64>, check),
        calls("snowflake/snowflake_me", snowflake_me, |ids| ids.next_id().unwrap().as_u64(), check),
        calls("snowflake/ferroid", ferroid, |ids| from_ferroid(ids), check),
        batches("snowflake batch/idbench", ours, |ids, batch| ids.fill(batch).unwrap(), check),
        snowflake_me_batches("snowflake batch/snowflake_me"),
        batches("snowflake batch/snowid", snowid, snowid_batch, check),
    ];
    for threads in THREADS {
        rows.push(sustained(&sustained_name(threads, "idbench"), threads, ours(), |ids| ids.generate().unwrap()));
        let name = sustained_name(threads, "idbench, ticker clock");
        rows.push(sustained(&name, threads, ticking(), |ids| ids.generate().unwrap()));
        rows.push(sustained(&sustained_name(threads, "ferroid"), threads, ferroid(), from_ferroid));
    }
    rows
}

pub fn sustained_name(threads: usize, contender: &str) -> String {
    format!("sustained, {threads} thread{}/{contender}", if threads == 1 { "" } else { "s" })
}

type Ferroid = AtomicSnowflakeGenerator<SnowflakeTwitterId, MonotonicClock>;

fn ferroid() -> Ferroid {
    Ferroid::new(1, MonotonicClock::with_epoch(EPOCH))
}

/// Spinning is its quickest way to back off.
#[inline]
fn from_ferroid(ids: &Ferroid) -> u64 {
    ids.next_id(|_| spin_loop()).to_raw()
}

fn snowflake_me() -> snowflake_me::Snowflake {
    let builder = snowflake_me::Snowflake::builder().start_time(EPOCH.as_millis() as i64);
    builder.machine_id(&|| Ok(1)).data_center_id(&|| Ok(0)).finalize().unwrap()
}

/// It appends to a vector of its own type, which is allocated beforehand.
fn snowflake_me_batches(name: &str) -> Row {
    let mut ids = Vec::with_capacity(BURST);
    from_bursts(name, move || {
        let generator = snowflake_me();
        ids.clear();
        let start = Instant::now();
        for _ in 0..BURST / BATCH {
            black_box(&generator).next_ids_into(BATCH, black_box(&mut ids))?;
        }
        let elapsed = start.elapsed();
        ensure!(ids.len() == BURST, "a batch is short");
        check(&Vec::from_iter(ids.iter().map(snowflake_me::SnowflakeId::as_u64))).map(|()| elapsed)
    })
}

/// Counts the IDs of whole ticks only, so that a part of a tick at either end cannot lift it over the ceiling.
fn sustained<G: Sync + 'static>(
    name: &str,
    threads: usize,
    shared: G,
    next: impl Fn(&G) -> u64 + Sync + 'static,
) -> Row {
    Row::new(name, move || {
        // Written now, so that no page fault falls in the run.
        let mut buffers = vec![vec![1; (SUSTAINED_TICKS as usize + 10) * IDS_PER_TICK]; threads];
        let first = std::sync::OnceLock::new();
        together(&mut buffers, |ids| {
            ids.clear();
            let end = *first.get_or_init(|| (next(&shared) >> TIME_SHIFT) + 1) + SUSTAINED_TICKS;
            while ids.last().is_none_or(|id| id >> TIME_SHIFT < end) {
                ids.push(next(&shared));
            }
        });
        buffers.iter().try_for_each(|ids| check(ids))?;
        let (ids, first) = (buffers.concat(), *first.wait());
        distinct(&ids)?;
        let counted = ids.iter().filter(|&id| (first..first + SUSTAINED_TICKS).contains(&(id >> TIME_SHIFT)));
        Ok(SUSTAINED_TICKS as f64 * 1e6 / counted.count().max(1) as f64)
    })
}

fn check(ids: &[u64]) -> Result<()> {
    let now = SystemClock.unix_ns() as u64 / 1_000_000 - EPOCH.as_millis() as u64;
    let recent = |id: &u64| (now - 10_000..=now).contains(&(id >> TIME_SHIFT));
    ensure!(ids.iter().all(recent), "an ID's time is in the future, or long past");
    rising(ids)
}
