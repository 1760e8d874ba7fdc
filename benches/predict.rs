//! The page model's targets, through the built command: `cargo bench --bench predict [-- speed|size|bounds]`.
//!
//! `speed` starts a throwaway PostgreSQL server. `bounds` takes minutes and 5 GB. A missed target gives exit 1.
//! `IDBENCH_SWEEP_SEED` sets the first seed of the sweep in `bounds`.

#[path = "../tests/sweep/mod.rs"]
mod sweep;

use std::fs::File;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use serde_json::Value;

const LEAST_SPEED_UP: f64 = 20.0;
const MOST_SECONDS: f64 = 10.0;
const MOST_BYTES: u64 = 1_000_000_000;

const ENGINES: [&str; 6] = ["postgres", "mysql", "sqlite", "sqlite-rowid", "redb", "sled"];
const SCHEMES: [&str; 8] =
    ["auto-increment", "snowflake", "uuid-v7", "uuid-v4", "uuid-v7-random", "uuid-v7-subms", "ulid", "sequential-128"];
const FLEET: &str = "--writers 40 --rate 30k --skew 2ms";
/// One case for each way of projecting.
const BOUNDS_CASES: [&str; 7] = [
    "--engine postgres --scheme uuid-v4 --checkpoint 1M",
    "--engine mysql --scheme uuid-v4",
    "--engine sqlite --scheme uuid-v4 --cache 64MiB",
    "--engine sqlite --scheme auto-increment",
    "--engine mysql --scheme snowflake",
    "--engine mysql --scheme snowflake --layout time:27,machine:10,time:14,sequence:12",
    "--engine postgres --scheme snowflake --layout machine:10,time:41,sequence:12",
];
/// Many writers whose branches come to outgrow the cache after the sample.
const OUTGROWN: &str = "--scheme snowflake --writers 200 --layout machine:10,time:41,sequence:12 --cache 2MiB";
const SWEEP_CASES: u64 = 200;

/// Whether the part met its target. `full` is false for a smoke run, which is small and has none.
type Part = fn(full: bool) -> anyhow::Result<bool>;

fn main() -> anyhow::Result<ExitCode> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let has = |word: &str| args.iter().any(|arg| arg == word);
    let parts: [(&str, Part); 3] = [("speed", speed), ("size", size), ("bounds", bounds)];
    let any_named = parts.iter().any(|(name, _)| has(name));
    let full = has("--bench") && !has("--test");
    let mut met = true;
    for (name, part) in parts.into_iter().filter(|(name, _)| has(name) || !any_named) {
        if has("--list") {
            println!("{name}: benchmark");
        } else {
            met &= part(full)? || !full;
        }
    }
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn idbench(args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_idbench"));
    command.args(args.split_whitespace()).env_remove("IDBENCH_POSTGRES_URL").stderr(Stdio::inherit());
    command
}

/// The command's JSON, and the seconds that it took.
fn timed(command: &mut Command) -> anyhow::Result<(Value, f64)> {
    let started = Instant::now();
    let output = command.arg("--json").output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok((serde_json::from_slice(&output.stdout)?, started.elapsed().as_secs_f64()))
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}

fn speed(full: bool) -> anyhow::Result<bool> {
    let (rows, engine) = if full { ("10M", "postgres") } else { ("10k", "redb") };
    let folder = tempfile::tempdir()?;
    let keys = folder.path().join("keys.txt");
    let made = idbench(&format!("simulate uuid-v4 -n {rows}")).stdout(File::create(&keys)?).status()?;
    ensure!(made.success(), "the keys could not be made");
    let (model, predict_s) = timed(idbench(&format!("predict --engine {engine}")).arg(&keys))?;
    let (real, _) = timed(idbench(&format!("load --engine {engine}")).arg(&keys))?;
    let (leaves, modelled) = (&real["leaf_pages"], &model["leaf_pages"]);
    ensure!(leaves == modelled, "{engine} has {leaves} leaves, and the model {modelled}");
    // The inserts alone: not starting the server, reading the file, checkpoints or checking the rows.
    let insert_s = real["insert_seconds"].as_f64().context("load gave no time")?;
    let ratio = insert_s / predict_s;
    println!(
        "{rows} UUIDv4 keys, {leaves} leaves: {engine} inserts them in {insert_s:.1} s, and predict takes \
         {predict_s:.2} s in all. {ratio:.1} times faster; target {LEAST_SPEED_UP}: {}",
        verdict(ratio >= LEAST_SPEED_UP)
    );
    Ok(ratio >= LEAST_SPEED_UP)
}

fn size(full: bool) -> anyhow::Result<bool> {
    let sample = if full { "" } else { "--sample 20k" };
    let mut slowest = 0.0_f64;
    for engine in ENGINES {
        print!("2G rows in {engine:12}");
        for scheme in SCHEMES {
            let args = format!("predict --rows 2G --scheme {scheme} --engine {engine} {FLEET} {sample}");
            let (_, seconds) = timed(&mut idbench(&args))?;
            print!(" {scheme} {seconds:.1} s;");
            slowest = slowest.max(seconds);
        }
        println!();
    }
    let peak = largest_child_bytes();
    let met = slowest <= MOST_SECONDS && peak.is_none_or(|bytes| bytes <= MOST_BYTES);
    let memory = peak.map_or("not measured on this system".to_owned(), |bytes| format!("{} MB", bytes / 1_000_000));
    println!("Slowest {slowest:.1} s, most memory {memory}; target {MOST_SECONDS} s and 1 GB: {}", verdict(met));
    Ok(met)
}

/// The peak memory of the largest command so far.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn largest_child_bytes() -> Option<u64> {
    // SAFETY: `rusage` is plain integers, for which zero is valid, and the call only writes to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage) == 0).then_some(usage)
    };
    usage.map(|usage| usage.ru_maxrss as u64 * 1024)
}

#[cfg(not(target_os = "linux"))]
fn largest_child_bytes() -> Option<u64> {
    None
}

fn bounds(full: bool) -> anyhow::Result<bool> {
    let (rows, sample) = if full { ("100M", "") } else { ("200k", "--sample 50k") };
    let mut met = true;
    for case in BOUNDS_CASES {
        let run = |how| timed(&mut idbench(&format!("predict --rows {rows} {case} {FLEET} {how}"))).map(|run| run.0);
        let (projected, exact) = (run(sample)?, run("--exact")?);
        println!("{rows} rows, {case}");
        for (name, figure) in projected["figures"].as_object().context("predict gave no figures")? {
            let [value, low, high] = [&projected[name], &figure["low"], &figure["high"]].map(Value::as_f64);
            let truth = exact[name].as_f64();
            let within = low <= truth && truth <= high;
            let from_truth = |number: Option<f64>| number.zip(truth).map_or(f64::NAN, |(n, t)| (n / t - 1.0) * 100.0);
            if !within || truth > Some(0.0) {
                let [error, low, high] = [value, low, high].map(from_truth);
                println!("  {name:31} {error:+6.2}%, bounds {low:+6.1}% to {high:+6.1}%: {}", verdict(within));
            }
            met &= within;
        }
    }
    Ok(seeded_sweep(full)? && met)
}

fn seeded_sweep(full: bool) -> anyhow::Result<bool> {
    let first = std::env::var("IDBENCH_SWEEP_SEED").map_or(Ok(0), |seed| seed.parse::<u64>());
    let first = first.context("IDBENCH_SWEEP_SEED must be a whole number")?;
    let (count, sample) = if full { (SWEEP_CASES, 300_000) } else { (1, 20_000) };
    let seeded = (0..count).map(|case| (sweep::case(first.wrapping_add(case), sample), format!("--sample {sample}")));
    let outgrown =
        ["postgres", "sqlite"].map(|engine| (format!("--engine {engine} --rows 20M {OUTGROWN}"), String::new()));
    let (mut cases, mut figures, mut missed) = (0, 0, 0);
    for (case, sample) in outgrown.into_iter().filter(|_| full).chain(seeded) {
        let run = |how: &str| timed(&mut idbench(&format!("predict {case} {how}"))).map(|run| run.0);
        let (projected, exact) = (run(&sample)?, run("--exact")?);
        cases += 1;
        figures += projected["figures"].as_object().map_or(0, serde_json::Map::len);
        for figure in sweep::outside(&projected, &exact) {
            println!("{case} {sample}\n  {figure}");
            missed += 1;
        }
    }
    println!("{missed} of {figures} figures in {cases} tables lie outside their bounds: {}", verdict(missed == 0));
    Ok(missed == 0)
}
