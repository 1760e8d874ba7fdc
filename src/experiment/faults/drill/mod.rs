//! A short run of a small, busy fleet, with one fault half-way through.

#[cfg(unix)]
mod child;
mod run;
mod tally;

use std::time::Duration;

use run::Run;
pub(crate) use tally::Tally;

use crate::generator::{KeyOrder, Scheme, last_year};
use crate::id::Layout;
use crate::results::{ClockPolicy, Fault};
use crate::trial::fleet::{Fleet, FleetError, FleetSpec};

/// Several to a millisecond, so that a fault that can repeat an ID is not missed by luck.
const RATE_PER_WRITER: u64 = 5000;
/// How long a restart takes.
pub(crate) const DOWNTIME: Duration = Duration::from_millis(10);
/// A drifting clock gains one part in this many.
pub(crate) const DRIFT_ONE_IN: u64 = 20;

const WRITERS: u64 = 4;
const SHORTEST_HALF: Duration = Duration::from_millis(250);
/// A burst takes this long at the layout's ceiling, or [`FEWEST_BURST_TICKS`] if that is longer.
const BURST_MS: u64 = 25;
const FEWEST_BURST_TICKS: u64 = 3;
const LONGEST_TICK: Duration = Duration::from_secs(1);
const LARGEST_BURST: u64 = 250_000;

/// One column of the fault table. Only Snowflake heeds the policy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TestedGenerator {
    pub(crate) scheme: Scheme,
    pub(crate) policy: ClockPolicy,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum DrillError {
    #[error("does not apply: {0}")]
    DoesNotApply(&'static str),
    #[error("does not apply: {0} bits of milliseconds last until the year {year}", year = last_year(*.0))]
    EpochIsFarOff(u32),
    #[error("{0}")]
    NotAvailable(&'static str),
    #[error("the child process failed: {0}")]
    Child(#[from] std::io::Error),
    #[error(transparent)]
    Fleet(#[from] FleetError),
}

/// The traffic that every generator and fault is given.
pub(crate) struct Drill<'a> {
    layout: &'a Layout,
    pub spec: FleetSpec,
    step: Duration,
    /// When each request comes, and to whom. One more writer than the fleet has gets a share, for faults that add one.
    requests: Vec<(u64, usize)>,
}

impl<'a> Drill<'a> {
    /// `step` is how far a clock steps back, and how far a replica lags.
    pub(crate) fn new(layout: &'a Layout, step: Duration, seed: u64) -> Result<Self, FleetError> {
        let writers = WRITERS.min(layout.machines());
        // A writer that could not keep up would still be working through its queue when the fault had passed.
        let rate = RATE_PER_WRITER.min(layout.ids_per_second() as u64 / 4).max(1);
        let spec = FleetSpec { writers, rate: writers * rate, seed, ..FleetSpec::default() };
        let mut drill = Self { layout, spec, step, requests: Vec::new() };

        // A counter never waits, so its rows are made at the very moments of the requests.
        let with_spare = FleetSpec { writers: writers + 1, rate: spec.rate + rate, ..spec };
        let plenty = 100 + 2 * (with_spare.rate as f64 * drill.length().as_secs_f64()) as u64;
        for row in Fleet::new(Scheme::AUTO_INCREMENT, layout, &with_spare, plenty)? {
            let row = row?;
            if Duration::from_nanos(row.made_at_ns) < drill.length() {
                drill.requests.push((row.made_at_ns, row.writer as usize));
            }
        }
        Ok(drill)
    }

    pub(crate) fn rate_per_writer(&self) -> u64 {
        self.spec.rate / self.spec.writers
    }

    /// Long enough for a clock to step back into used time and catch up again, and for calls to follow a burst.
    pub(crate) fn length(&self) -> Duration {
        2 * SHORTEST_HALF.max(2 * self.step).max(5 * self.layout.tick().min(LONGEST_TICK))
    }

    /// How many requests a burst has.
    pub(crate) fn burst(&self) -> u64 {
        let ticks = FEWEST_BURST_TICKS.max(BURST_MS / self.layout.tick().as_millis() as u64);
        self.ids_per_tick().saturating_mul(ticks).min(LARGEST_BURST)
    }

    fn ids_per_tick(&self) -> u64 {
        1 << self.layout.sequence_bits()
    }

    pub(crate) fn run(&self, tested: TestedGenerator, fault: Fault, skew: Duration) -> Result<Tally, DrillError> {
        self.check(tested.scheme, fault)?;
        Ok(Tally::of(&Run::new(self, tested, fault, skew)?.finish()?))
    }

    /// A user's own generator is given every fault that can reach it through its clock or its number.
    fn check(&self, scheme: Scheme, fault: Fault) -> Result<(), DrillError> {
        use DrillError::{DoesNotApply, NotAvailable};

        let (own, counter) = (scheme.facts().order == KeyOrder::Unknown, scheme.assigned_by_database());
        let numbered = own || scheme.uses_layout();
        let time_bits = if let KeyOrder::ByTime { unix_ms_bits, .. } = scheme.facts().order { unix_ms_bits } else { 0 };
        Err(match fault {
            Fault::StaleReplica if !counter => DoesNotApply("the database holds no counter"),
            Fault::Restart | Fault::RestartAfterStepBack | Fault::Fork if counter => {
                DoesNotApply("the writers hold no generator")
            }
            Fault::StepBack | Fault::Drift | Fault::RestartAfterStepBack | Fault::EpochEnd if !scheme.reads_clock() => {
                DoesNotApply("the keys hold no time")
            }
            Fault::MachineTwice if !numbered => DoesNotApply("the keys hold no machine number"),
            Fault::EpochEnd if own => NotAvailable("the end of your generator's epoch is not known"),
            Fault::EpochEnd if time_bits > 0 => DrillError::EpochIsFarOff(time_bits),
            Fault::Fork if own => {
                NotAvailable("your generator may allocate or lock, which is unsafe in a forked child")
            }
            _ if scheme.uses_layout() && self.layout.tick() > LONGEST_TICK => {
                NotAvailable("a tick of over a second is too long for a drill")
            }
            Fault::Burst | Fault::Restart if scheme.uses_layout() && self.burst() <= self.ids_per_tick() => {
                NotAvailable("the sequence is too long to use up in a drill")
            }
            _ => return Ok(()),
        })
    }
}
