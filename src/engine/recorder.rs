//! Records a load as it goes: the time of each commit, and the table's figures at some points.

use std::time::Duration;

use hdrhistogram::Histogram;

use super::Store;
use crate::trial::{Estimate, Figures, Kind, Metric, Observation, Observations, Scope, Unavailable};

/// The time that a number of commits took, each with its inserts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    pub rows: u64,
    pub elapsed: Duration,
    pub commit_p50: Duration,
    pub commit_p99: Duration,
}

impl Timing {
    pub(crate) fn rows_per_second(&self) -> f64 {
        self.rows as f64 / self.elapsed.as_secs_f64()
    }
}

/// The table at one point of a load.
#[derive(Clone, Debug)]
pub(crate) struct Point {
    /// The commits since the point before.
    pub stretch: Timing,
    /// The counters are totals since the load began.
    pub observations: Observations,
}

pub(super) struct Commits {
    rows: u64,
    elapsed: Duration,
    nanos: Histogram<u64>,
}

impl Commits {
    fn new() -> anyhow::Result<Self> {
        Ok(Self { rows: 0, elapsed: Duration::ZERO, nanos: Histogram::new(3)? })
    }

    pub(super) fn timing(&self) -> Timing {
        let quantile = |share| Duration::from_nanos(self.nanos.value_at_quantile(share));
        Timing { rows: self.rows, elapsed: self.elapsed, commit_p50: quantile(0.5), commit_p99: quantile(0.99) }
    }
}

pub(super) struct Recorder {
    pub whole: Commits,
    stretch: Commits,
    /// Whether the engine's counters and files are the same on every run.
    counter_kind: Kind,
    /// The store's counters when they were last read, and how far they had moved during the load by then.
    last_counters: Figures,
    counted: Figures,
    pub points: Vec<Point>,
}

impl Recorder {
    pub(super) fn new(store: &mut (impl Store + ?Sized), is_repeatable: bool) -> anyhow::Result<Self> {
        Ok(Self {
            whole: Commits::new()?,
            stretch: Commits::new()?,
            counter_kind: if is_repeatable { Kind::Exact } else { Kind::Timed },
            last_counters: store.counters()?,
            counted: Figures::default(),
            points: Vec::new(),
        })
    }

    pub(super) fn commit(&mut self, rows: u64, elapsed: Duration) -> anyhow::Result<()> {
        for commits in [&mut self.whole, &mut self.stretch] {
            commits.rows += rows;
            commits.elapsed += elapsed;
            commits.nanos.record(elapsed.as_nanos() as u64)?;
        }
        Ok(())
    }

    /// Takes a point in a table that now holds `rows`, with or without its counters and a walk of its trees.
    pub(super) fn point(
        &mut self,
        store: &mut (impl Store + ?Sized),
        rows: u64,
        count: bool,
        walk: bool,
    ) -> anyhow::Result<()> {
        if count {
            let now = store.counters()?;
            self.counted = now.iter().map(|(metric, now)| (metric, self.total(metric, now))).collect();
            self.last_counters = now;
        }
        let disk_bytes = Observation::counted(store.disk_bytes()?, Scope::Table);
        let mut observations = Observations { rows, ..Observations::default() };
        if walk {
            observations = store.walk(rows)?;
            // What the walk itself read is not charged to the load.
            self.last_counters = store.counters()?;
        }
        for (metric, observation) in self.counted.iter().chain([(Metric::DiskBytes, &disk_bytes)]) {
            observations.total.set(metric, Observation { kind: self.counter_kind, ..observation.clone() });
        }
        self.points.push(Point { stretch: self.stretch.timing(), observations });
        self.stretch = Commits::new()?;
        Ok(())
    }

    /// A counter's total over the load, given what it reads `now`.
    fn total(&self, metric: Metric, now: &Observation) -> Observation {
        let earlier = self.counted.find(metric).map_or(Ok(0.0), Observation::value);
        let total = now.value().and_then(|now| match now - self.last_counters.value(metric)? {
            ..0.0 => Err(Unavailable::because("the counter went backwards")),
            moved => Ok(earlier? + moved),
        });
        Observation { estimate: total.map(Estimate::exactly), ..*now }
    }
}
