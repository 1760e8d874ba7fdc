//! Our generators beside the fastest other crates and the floors, in one interleaved run.
//!
//! Words after `--` choose the rows whose names contain them, and `--quick` takes fewer rounds.

mod row;
mod snowflakes;
mod targets;
mod uuids;

use std::hint::black_box;
use std::process::ExitCode;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use anyhow::{Context, ensure};
use idbench::clock::{CachedClock, Clock, SystemClock, TickerClock};
use idbench::generator::{Entropy, SystemEntropy};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use row::{Row, bursts, calls, distinct, rising};

/// One helper serves every row, as ferroid's does.
static TICKER: LazyLock<TickerClock> = LazyLock::new(|| TickerClock::start().expect("a thread can be started"));

fn floors() -> Vec<Row> {
    let moves = |readings: &[i64]| {
        ensure!(readings.is_sorted() && readings[0] > 0, "the clock stepped back; run again");
        Ok(())
    };
    let cipher = aes::Aes128Enc::new(&[7; 16].into());
    let encrypt = move |(): &mut (), blocks: &mut [[u8; 16]]| {
        blocks.iter_mut().zip(0_u128..).for_each(|(block, number)| *block = number.to_le_bytes());
        cipher.encrypt_blocks(aes::Block::cast_slice_from_core_mut(blocks));
    };
    let keystream = |(): &mut (), pairs: &mut [[u64; 2]]| SystemEntropy.fill(pairs.as_flattened_mut()).unwrap();
    let chacha = |random: &mut StdRng, blocks: &mut [[u8; 16]]| random.fill_bytes(blocks.as_flattened_mut());
    vec![
        calls("floor/clock read", || (), |()| SystemClock.unix_ns(), moves),
        calls("floor/cached clock read", || (), |()| CachedClock.unix_ns(), moves),
        calls("floor/ticker clock read", || &*TICKER, |clock| clock.unix_ns(), moves),
        calls("floor/atomic add", AtomicU64::default, |word| black_box(&*word).fetch_add(1, Ordering::Relaxed), rising),
        bursts("floor/AES-128 encrypt_blocks, 16 bytes", || (), encrypt, distinct),
        bursts("floor/our keystream, 16 bytes", || (), keystream, distinct),
        bursts("floor/ChaCha12, 16 bytes", || StdRng::seed_from_u64(1), chacha, distinct),
    ]
}

fn run(args: &[String]) -> anyhow::Result<()> {
    let has = |flag: &str| args.iter().any(|arg| arg == flag);
    if has("--list") {
        println!("peers: benchmark");
        return Ok(());
    }
    let rounds = match (has("--bench") && !has("--test"), has("--quick")) {
        (true, false) => 31,
        (true, true) => 7,
        (false, _) => 2,
    };
    let filters: Vec<&String> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let mut rows: Vec<Row> = [floors(), uuids::rows(), snowflakes::rows()].into_iter().flatten().collect();
    rows.retain(|row| filters.is_empty() || filters.iter().any(|filter| row.name.contains(*filter)));
    ensure!(!rows.is_empty(), "no row has such a name; try floor, uuid-v4, uuid-v7, snowflake or sustained");
    ensure!(forkguard::new().flavor() == forkguard::Flavor::Atfork || cfg!(not(unix)), "uuid7 is not at its best");

    eprintln!("{} rows take turns in {rounds} shuffled rounds", rows.len());
    let (mut order, mut random) = (Vec::from_iter(0..rows.len()), StdRng::seed_from_u64(1));
    for _ in 0..rounds {
        order.shuffle(&mut random);
        for &turn in &order {
            rows[turn].sample().with_context(|| rows[turn].name.clone())?;
        }
    }
    targets::print(&rows);
    Ok(())
}

fn main() -> ExitCode {
    match run(&Vec::from_iter(std::env::args().skip(1))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
