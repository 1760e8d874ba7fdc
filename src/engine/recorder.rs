//! Records a load as it goes: the time of each commit, and the table's figures at some points.

use std::time::Duration;

use hdrhistogram::Histogram;

use super::Store;
use crate::trial::{Estimate, Figures, Kind, Metric, Observation, Observations, Observed, Scope, Unavailable};

/// Each cost of a row at the end of a load, with the counters that are added for it and those that are taken off.
const FINAL_RATES: [(Metric, &[Metric], &[Metric]); 4] = [
    (Metric::FinalBytesPerRow, &[Metric::BytesWritten], &[]),
    (Metric::FinalLogBytesPerRow, &[Metric::LogBytes], &[]),
    (Metric::FinalImagesPerRow, &[Metric::FullPageImages], &[]),
    (
        Metric::FinalReadsPerRow,
        &[Metric::PageReads, Metric::HeapPageReads],
        &[Metric::NewPageReads, Metric::NewHeapPageReads],
    ),
];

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
    /// The rows of the load and its counts, when its last rows began.
    before_last_rows: Option<(u64, Figures)>,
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
            before_last_rows: None,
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

    fn count(&mut self, store: &mut (impl Store + ?Sized)) -> anyhow::Result<()> {
        let now = store.counters()?;
        self.counted = now.iter().map(|(metric, now)| (metric, self.total(metric, now))).collect();
        self.last_counters = now;
        Ok(())
    }

    /// Later points also have the cost of each row from here on.
    pub(super) fn start_last_rows(&mut self, store: &mut (impl Store + ?Sized)) -> anyhow::Result<()> {
        self.count(store)?;
        self.before_last_rows = Some((self.whole.rows, self.counted.clone()));
        Ok(())
    }

    fn final_rates(&self) -> Figures {
        let Some((rows, before)) = &self.before_last_rows else { return Figures::default() };
        let moved = |counter| match self.counted.find(counter) {
            Some(now) => Ok(now.value()? - before.value(counter)?),
            None => Ok(0.0),
        };
        let rates = FINAL_RATES.iter().filter_map(|&(rate, added, taken_off)| {
            let sum = |counters: &[Metric]| counters.iter().map(|&counter| moved(counter)).sum::<Observed<f64>>();
            let total = sum(added).and_then(|added| Ok((added - sum(taken_off)?).max(0.0)));
            let estimate = total.map(|total| Estimate::exactly(total / (self.whole.rows - rows) as f64));
            Some((rate, Observation { estimate, ..*self.counted.find(added[0])? }))
        });
        rates.collect()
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
            self.count(store)?;
        }
        let disk_bytes = Observation::counted(store.disk_bytes()?, Scope::Table);
        let mut observations = Observations { rows, ..Observations::default() };
        if walk {
            observations = store.walk(rows)?;
            // What the walk itself read is not charged to the load.
            self.last_counters = store.counters()?;
        }
        let rates = self.final_rates();
        for (metric, observation) in self.counted.iter().chain(rates.iter()).chain([(Metric::DiskBytes, &disk_bytes)]) {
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
