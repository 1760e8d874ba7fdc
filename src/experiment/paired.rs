//! Two binaries take turns at one scenario, with a fresh process for every sample.
//!
//! Only their `run` command and its `results.json` are used, so the binaries may be of any two releases.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, bail};

use crate::results::compare::pairs_needed;
use crate::results::{FILE_NAME, Kind, Results, Status};
use crate::support::files::ScratchDir;
use crate::support::interrupt::{self, CleanUp};
use crate::support::{progress, stats};

const USUAL_PAIRS: usize = 20;

/// A program, and the arguments that come before `run`.
pub(crate) struct Binary {
    pub program: PathBuf,
    pub leading_args: Vec<OsString>,
}

/// Each binary's results, with one sample from each process in every timed measurement.
pub(crate) fn alternate(binaries: [&Binary; 2], scenario: &Path, pairs: Option<usize>) -> anyhow::Result<[Results; 2]> {
    // The first pair warms the file cache and shows how many timings there are. Its timings are not used.
    let mut merged = [sample(binaries[0], scenario)?, sample(binaries[1], scenario)?];
    crate::results::compare::check_same_scenario(&merged[0], &merged[1])?;
    let timings = merged[1].measurements.iter().filter(|measurement| measurement.kind == Kind::Timed).count();
    let pairs = pairs.unwrap_or(if timings == 0 { 0 } else { USUAL_PAIRS.max(pairs_needed(timings)) });
    for measurement in merged.iter_mut().flat_map(|results| &mut results.measurements) {
        measurement.samples.clear();
    }

    let bar = progress::bar("pairs", Some(pairs as u64));
    for pair in 0..pairs {
        // Old then new, then new then old: neither always goes first, and a steady drift cancels.
        for side in [pair % 2, 1 - pair % 2] {
            add_sample(&mut merged[side], &sample(binaries[side], scenario)?);
        }
        bar.inc(1);
    }
    Ok(merged)
}

fn add_sample(merged: &mut Results, sample: &Results) {
    for measurement in merged.measurements.iter_mut().filter(|it| it.kind == Kind::Timed && it.status == Status::Ok) {
        let again = sample.measurements.iter().find(|again| again.id == measurement.id);
        if let Some(value) = again.and_then(|again| again.value) {
            measurement.samples.push(value);
            measurement.value = stats::median(&measurement.samples);
        } else {
            measurement.status = again.map_or(Status::NotAvailable, |again| again.status);
            measurement.reason = again.and_then(|again| again.reason.clone());
            measurement.value = None;
        }
    }
}

/// One run of the scenario in a process of its own.
pub(crate) fn sample(binary: &Binary, scenario: &Path) -> anyhow::Result<Results> {
    let name = binary.program.display();
    let scratch = ScratchDir::new()?;
    let log = scratch.path().join("messages");
    let mut command = Command::new(&binary.program);
    command.args(&binary.leading_args).arg("run").arg(scenario).arg("--out").arg(scratch.path());
    // Its stores go inside our folder, so that they are removed even if it is killed.
    command.env("TMPDIR", scratch.path()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
    let child = command.spawn().with_context(|| format!("cannot start {name} (give the path of an idbench binary)"))?;

    let child = Arc::new(Mutex::new(child));
    let to_kill = Arc::clone(&child);
    let _stop = CleanUp::new(move || {
        let mut child = to_kill.lock().unwrap_or_else(PoisonError::into_inner);
        // Killing and waiting fail only if the child has ended already.
        let _ = child.kill().and_then(|()| child.wait());
    });
    let status = loop {
        interrupt::check()?;
        if let Some(status) = child.lock().unwrap_or_else(PoisonError::into_inner).try_wait()? {
            break status;
        }
        std::thread::sleep(Duration::from_millis(10));
    };

    // A run with failed measurements exits with 2 but is whole, and its failures belong in the comparison.
    let file = scratch.path().join(FILE_NAME);
    match file.is_file().then(|| Results::open(&file)).transpose().with_context(|| format!("the results of {name}"))? {
        Some(results) if results.unfinished.is_empty() => Ok(results),
        _ => {
            let messages = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
            let cause =
                messages.find("error").map_or("check that it is an idbench binary", |start| messages[start..].trim());
            bail!("{name} did not finish a run ({status}): {cause}")
        }
    }
}
