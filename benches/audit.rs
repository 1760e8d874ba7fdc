//! `idbench audit` against `LC_ALL=C sort | uniq -d`, in time and peak memory: `cargo bench --bench audit`.
//!
//! `IDBENCH_AUDIT_IDS` sets the number of UUIDs (10,000,000). `IDBENCH_AUDIT_SCALE=1` adds ten times as many, which
//! take 4 GB of disk. `IDBENCH_AUDIT_DIR` keeps the files for another run, and `IDBENCH_AUDIT_ROUNDS` sets the rounds (3).

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, ensure};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Planted in each file, so that both programs must find something.
const DUPLICATES: u64 = 3;

#[derive(Clone, Copy)]
struct Usage {
    seconds: f64,
    /// Unknown where the system does not say.
    peak_bytes: Option<u64>,
}

fn setting(name: &str) -> anyhow::Result<Option<u64>> {
    env::var(name).ok().map(|text| text.parse().with_context(|| format!("{name} takes a whole number"))).transpose()
}

fn main() -> anyhow::Result<()> {
    let has = |flag: &str| env::args().any(|argument| argument == flag);
    if has("--list") {
        return Ok(());
    }
    let is_smoke = !has("--bench") || has("--test");
    let ids = if is_smoke { 10_000 } else { setting("IDBENCH_AUDIT_IDS")?.unwrap_or(10_000_000).max(100) };
    let rounds = setting("IDBENCH_AUDIT_ROUNDS")?.unwrap_or(3).max(1);
    let scratch = tempfile::tempdir()?;
    let folder = env::var_os("IDBENCH_AUDIT_DIR").map_or_else(|| scratch.path().to_owned(), PathBuf::from);

    for version in [4, 7] {
        let file = uuids(&folder, version, ids)?;
        let (mut sorts, mut audits, mut pipes) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..rounds {
            sorts.push(sort(&file)?);
            audits.push(audit(&file, ids, false)?);
            pipes.push(audit(&file, ids, true)?);
        }
        let [sorted, audited, piped] = [sorts, audits, pipes].map(median);
        println!("{ids} UUIDv{version}s, median of {rounds}: sort | uniq -d takes {:.2} s", sorted.seconds);
        report("audit FILE", audited, ids, ("sort", sorted, 0.5));
        report("audit - (pipe)", piped, ids, ("sort", sorted, 0.5));
        if version == 4 && setting("IDBENCH_AUDIT_SCALE")? == Some(1) {
            let file = uuids(&folder, version, ids * 10)?;
            // The smaller file was in the system's cache, since `sort` had just read it.
            std::io::copy(&mut File::open(&file)?, &mut std::io::sink())?;
            let large = median((0..rounds).map(|_| audit(&file, ids * 10, false)).collect::<Result<_, _>>()?);
            report("10 times the IDs", large, ids * 10, ("audit FILE", audited, 12.0));
        }
    }
    Ok(())
}

fn median(mut runs: Vec<Usage>) -> Usage {
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Usage { peak_bytes: runs.iter().filter_map(|run| run.peak_bytes).max(), ..runs[runs.len() / 2] }
}

fn report(name: &str, usage: Usage, ids: u64, (base_name, base, target): (&str, Usage, f64)) {
    let verdict =
        |value: f64, target: f64| format!("(target {target}: {})", if value <= target { "met" } else { "MISSED" });
    let ratio = usage.seconds / base.seconds;
    let memory = usage.peak_bytes.map_or("memory not available".to_owned(), |bytes| {
        let each = bytes as f64 / ids as f64;
        format!("{each:.1} bytes an ID {}", verdict(each, 40.0))
    });
    println!("  {name:17}{:6.2} s, {ratio:.2} of {base_name} {}, {memory}", usage.seconds, verdict(ratio, target));
}

/// Version 7 comes at 30 a millisecond, random within it: nearly sorted, which is the best case for `sort`.
fn uuids(folder: &Path, version: u8, count: u64) -> anyhow::Result<PathBuf> {
    let path = folder.join(format!("uuid-v{version}-{count}.txt"));
    if fs::metadata(&path).is_ok_and(|file| file.len() == count * 37) {
        return Ok(path);
    }
    let mut out = BufWriter::with_capacity(1 << 20, File::create(&path).with_context(|| path.display().to_string())?);
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut line, mut planted) = ([b'\n'; 37], Vec::new());
    for index in 0..count - DUPLICATES {
        let builder = match version {
            4 => uuid::Builder::from_random_bytes(random.random()),
            _ => uuid::Builder::from_unix_timestamp_millis(1_700_000_000_000 + index / 30, &random.random()),
        };
        builder.as_uuid().hyphenated().encode_lower(&mut line);
        out.write_all(&line)?;
        if index < DUPLICATES {
            planted.extend(line);
        }
    }
    out.write_all(&planted)?;
    // Otherwise the disk would be busy during the timings.
    out.into_inner()?.sync_all()?;
    Ok(path)
}

fn sort(file: &Path) -> anyhow::Result<Usage> {
    let start = Instant::now();
    let output = Command::new("sh").args(["-c", r#"sort "$0" | uniq -d"#]).arg(file).env("LC_ALL", "C").output()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(output.stdout.len() as u64 == DUPLICATES * 37, "sort | uniq -d did not find the duplicates");
    Ok(Usage { seconds, peak_bytes: None })
}

fn audit(file: &Path, ids: u64, piped: bool) -> anyhow::Result<Usage> {
    let start = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_idbench"));
    command.args(["audit", "--json"]).stdout(Stdio::piped());
    let mut cat = piped.then(|| Command::new("cat").arg(file).stdout(Stdio::piped()).spawn()).transpose()?;
    match cat.as_mut().and_then(|cat| cat.stdout.take()) {
        Some(pipe) => command.arg("-").stdin(pipe),
        None => command.arg(file),
    };
    let mut child = command.spawn()?;
    let json: serde_json::Value = serde_json::from_reader(child.stdout.take().context("no output")?)?;
    let peak_bytes = wait_for_peak_bytes(child)?;
    let seconds = start.elapsed().as_secs_f64();
    cat.map(|mut cat| cat.wait()).transpose()?;
    ensure!(json["ids"] == ids && json["duplicates"] == DUPLICATES, "the audit did not find the duplicates");
    Ok(Usage { seconds, peak_bytes })
}

#[cfg(unix)]
#[expect(
    unsafe_code,
    clippy::needless_pass_by_value,
    reason = "only `wait4` gives one child's peak, and it ends the child"
)]
fn wait_for_peak_bytes(child: Child) -> anyhow::Result<Option<u64>> {
    // SAFETY: `rusage` is plain integers, and `wait4` writes only to it and to `status`, which outlive the call.
    let (waited, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        (libc::wait4(child.id() as libc::pid_t, &raw mut status, 0, &raw mut usage), usage)
    };
    ensure!(waited > 0, "cannot wait for the audit: {}", std::io::Error::last_os_error());
    Ok(Some(usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 }))
}

#[cfg(not(unix))]
fn wait_for_peak_bytes(mut child: Child) -> anyhow::Result<Option<u64>> {
    child.wait()?;
    Ok(None)
}
