//! Measures the regression gate on this machine: how often it raises a false alarm, and how often it catches a change.

use std::hint::black_box;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use super::paired::{self, Binary};
use crate::generator::{BuildError, CustomGenerator, GenerateError, UuidV7, Writer};
use crate::results::compare::{self, Design, Rules, Verdict};
use crate::results::{Kind, Metric};
use crate::support::files::ScratchDir;
use crate::support::progress;
use crate::support::stats::median;

/// Calls in each cycle of the [`Planted`] generator.
const CYCLE: u32 = 4;
const SPLITS_SCENARIO: &str = "experiments = ['writes']\n[table]\nrows = '20k'\n[writes]\nrounds = 1";

/// UUIDv7, which with `SLOW` makes and throws away one more ID in every four: a real slowdown of 25%.
pub(crate) struct Planted<const SLOW: bool>(UuidV7);

impl<const SLOW: bool> CustomGenerator for Planted<SLOW> {
    const NAME: &'static str = "planted";
    const BITS: u32 = 128;

    fn new(_: Writer) -> Result<Self, BuildError> {
        Ok(Self(UuidV7::new()))
    }

    fn generate(&self) -> Result<u128, GenerateError> {
        thread_local!(static CALLS: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
        if CALLS.replace((CALLS.get() + 1) % CYCLE) == 0 && black_box(SLOW) {
            black_box(self.0.generate()?);
        }
        Ok(self.0.generate()?.as_u128())
    }
}

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Tally {
    pub trials: u64,
    pub gate_failed: u64,
}

impl Tally {
    fn add(&mut self, gate_failed: bool) {
        self.trials += 1;
        self.gate_failed += u64::from(gate_failed);
    }
}

#[derive(Default, Serialize)]
pub(crate) struct Findings {
    pub same_build: Tally,
    pub same_build_busy: Tally,
    pub planted_slowdown: Tally,
    pub planted_splits: Tally,
    /// The median half-width of a timing's interval between equal builds, as a share.
    pub noise: Option<f64>,
    /// The median of the slowdowns that were measured for the [`Planted`] generator.
    pub slowdown_seen: Option<f64>,
}

impl Findings {
    pub(crate) fn false_alarms(&self) -> u64 {
        self.same_build.gate_failed + self.same_build_busy.gate_failed
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.false_alarms() == 0
            && 10 * self.planted_slowdown.gate_failed >= 9 * self.planted_slowdown.trials
            && self.planted_splits.gate_failed == self.planted_splits.trials
    }
}

pub(crate) struct Trials<'a> {
    pub plain: Binary,
    /// The same binary as `plain`, run so that its [`Planted`] generator is slowed.
    pub slowed: Binary,
    pub scenario: &'a Path,
    pub pairs: Option<usize>,
    pub rules: Rules,
}

impl Trials<'_> {
    /// Compares the build with itself `comparisons` times, and with the slowed one half as often.
    pub(crate) fn run(&self, comparisons: u64) -> anyhow::Result<Findings> {
        let mut findings = Findings { planted_splits: self.plant_splits()?, ..Findings::default() };
        let (mut half_widths, mut slowdowns) = (Vec::new(), Vec::new());
        for number in 1..=comparisons {
            let busy = number % 2 == 0;
            let same = beside_busy_thread(busy, || self.compare(&self.plain))?;
            if busy { &mut findings.same_build_busy } else { &mut findings.same_build }.add(!same.passed);
            let intervals = same.measurements.iter().filter_map(|row| row.interval);
            half_widths.extend(intervals.map(|it| (it.high - it.low) / 2.0));
            if !busy {
                let slowed = self.compare(&self.slowed)?;
                let planted = || slowed.measurements.iter().filter(|row| row.id.contains("/planted/"));
                findings.planted_slowdown.add(planted().any(|row| row.fails_gate && row.verdict == Verdict::Regressed));
                slowdowns.extend(planted().find(|row| row.id.ends_with("cpu_time")).and_then(|row| row.change));
            }
            let false_alarms = findings.false_alarms();
            progress::say(format_args!("{number} of {comparisons} comparisons; false alarms: {false_alarms}"));
        }
        Ok(Findings { noise: median(&half_widths), slowdown_seen: median(&slowdowns), ..findings })
    }

    fn compare(&self, new: &Binary) -> anyhow::Result<compare::Comparison> {
        let [base, new] = paired::alternate([&self.plain, new], self.scenario, self.pairs)?;
        compare::compare(&base, &new, Design::Paired, &self.rules)
    }

    /// Loads the stores twice, then raises each count of splits in the second run by 1%, one at a time.
    fn plant_splits(&self) -> anyhow::Result<Tally> {
        let scratch = ScratchDir::new()?;
        let scenario = scratch.path().join("splits.toml");
        crate::support::files::replace(&scenario, format!("schemes = ['snowflake', 'uuid-v4']\n{SPLITS_SCENARIO}"))?;
        let (base, new) = (paired::sample(&self.plain, &scenario)?, paired::sample(&self.plain, &scenario)?);
        let passes = |new| anyhow::Ok(compare::compare(&base, new, Design::Separate, &self.rules)?.passed);
        anyhow::ensure!(passes(&new)?, "two runs with one seed gave different exact measurements; please report this");

        let mut tally = Tally::default();
        for (index, measurement) in new.measurements.iter().enumerate() {
            if measurement.is(Metric::LeafSplits) && measurement.kind == Kind::Exact {
                let mut planted = new.clone();
                planted.measurements[index].value = measurement.value.map(|splits| splits * 1.01);
                tally.add(!compare::compare(&base, &planted, Design::Separate, &self.rules)?.passed);
            }
        }
        Ok(tally)
    }
}

/// The samples run in child processes, so to them a thread here is a busy process alongside.
fn beside_busy_thread<T>(busy: bool, work: impl FnOnce() -> T) -> T {
    let done = AtomicBool::new(!busy);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // It sweeps memory as well as spinning, to compete for the caches too.
            let mut memory = vec![0_u8; 32 << 20];
            while !done.load(Ordering::Relaxed) {
                black_box(&mut memory).fill(1);
            }
        });
        let outcome = work();
        done.store(true, Ordering::Relaxed);
        outcome
    })
}
