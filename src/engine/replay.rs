//! Loads a stream of keys into a fresh store, measures as it goes, and checks its own work.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use hdrhistogram::Histogram;

use super::payload::{Payloads, scramble};
use super::store::AlreadyThere;
use super::{Count, Engine, Extent, Figure, Query, Settings, Shape, Store, Unavailable, process_writes};
use crate::engine::sql::Servers;
use crate::id::KeyWidth;
use crate::support::interrupt;
use crate::support::units::format_count;

const PROGRESS_EVERY: Duration = Duration::from_millis(100);

/// When to walk the trees for their shape. Neither a walk's time nor its counts are charged to the load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Walk {
    /// For timings. The counters too are read only at the end.
    Never,
    AtEnd,
    /// The walks pass through the cache, so use this only where it holds the whole store, and not for timings.
    AtEveryPoint,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub engine: Engine,
    pub width: KeyWidth,
    pub cache_bytes: u64,
    pub payload_bytes: u64,
    pub batch_rows: u64,
    /// Seeds the payloads.
    pub seed: u64,
    /// A point is taken at the first commit to reach each multiple of this, and at the end.
    pub stretch_rows: u64,
    /// Likewise a checkpoint, where [`Engine::forces_checkpoints`]. Zero for none.
    pub checkpoint_rows: u64,
    pub walk: Walk,
}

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

/// The store after so many rows.
#[derive(Clone, Debug)]
pub(crate) struct Point {
    pub rows: u64,
    /// The commits since the point before.
    pub stretch: Timing,
    /// Totals since the first row.
    pub counts: Vec<Count>,
    pub disk_bytes: Figure<u64>,
    /// `None` where the trees were not walked.
    pub shape: Option<Figure<Shape>>,
    pub extent: Option<Extent>,
}

impl Point {
    pub(crate) fn shape(&self) -> Figure<&Shape> {
        let shape = self.shape.as_ref().ok_or(Unavailable::because("the tree was not walked"))?;
        shape.as_ref().map_err(Unavailable::clone)
    }

    /// A server gives this even where it withholds the shape.
    pub(crate) fn index_bytes(&self) -> Figure<u64> {
        self.extent.as_ref().map_or_else(|| self.shape()?.bytes(), |extent| Ok(extent.index_bytes))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub version: String,
    pub durability: String,
    pub timing: Timing,
    /// Never empty.
    points: Vec<Point>,
}

impl Outcome {
    pub(crate) fn points(&self) -> &[Point] {
        &self.points
    }

    pub(crate) fn end(&self) -> &Point {
        &self.points[self.points.len() - 1]
    }
}

/// A store whose rows have all been read back. It is removed when dropped.
pub(crate) struct Loaded {
    pub outcome: Outcome,
    store: Box<dyn Store>,
    payloads: Payloads,
}

impl Loaded {
    /// Gives `visit` the key of each row found, having checked the row's payload.
    pub(crate) fn read(&mut self, query: Query<'_>, mut visit: impl FnMut(u128)) -> anyhow::Result<()> {
        self.store.read(query, &mut |key, payload| {
            check_payload(&self.payloads, key, payload)?;
            visit(key);
            Ok(())
        })
    }

    /// Running totals from any origin.
    pub(crate) fn counts(&mut self) -> anyhow::Result<Vec<Count>> {
        self.store.counts()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("row {} repeats the key {key}; a primary key is unique, so remove the repeats", format_count(*.row))]
pub(crate) struct DuplicateKey {
    /// Counted from 1.
    pub row: u64,
    pub key: String,
}

/// Inserts `keys` in order. They are fetched a batch at a time, outside the timed part.
///
/// `progress` is given the rows so far, a few times a second.
pub(crate) fn replay(
    plan: &Plan,
    servers: &Servers,
    keys: impl IntoIterator<Item = anyhow::Result<u128>>,
    progress: impl FnMut(u64),
) -> anyhow::Result<Loaded> {
    let settings = Settings { width: plan.width, payload_bytes: plan.payload_bytes, cache_bytes: plan.cache_bytes };
    let store = plan.engine.open(servers, &settings).with_context(|| format!("cannot open a {} store", plan.engine))?;
    replay_into(store, plan, keys, progress)
}

pub(super) fn replay_into(
    mut store: Box<dyn Store>,
    plan: &Plan,
    keys: impl IntoIterator<Item = anyhow::Result<u128>>,
    mut progress: impl FnMut(u64),
) -> anyhow::Result<Loaded> {
    let payloads = Payloads::new(plan.payload_bytes as usize, plan.seed);
    if plan.checkpoint_rows > 0 {
        // So that an earlier load's pages are not charged to this one.
        store.checkpoint()?;
    }
    let mut recorder = Recorder::new(store.as_mut())?;
    let mut written = Checksum::default();
    let mut keys = keys.into_iter().peekable();
    let mut batch = Vec::new();
    let mut shown = Instant::now();
    while keys.peek().is_some() {
        interrupt::check()?;
        batch.clear();
        for key in keys.by_ref().take(plan.batch_rows.max(1) as usize) {
            let key = key?;
            ensure!(plan.width == KeyWidth::Bits128 || key >> 64 == 0, "key {key} does not fit in 64 bits");
            batch.push(key);
        }
        let rows_before = written.rows;
        let started = Instant::now();
        let committed = store.commit(&batch, &payloads);
        recorder.commit(batch.len() as u64, started.elapsed())?;
        committed.map_err(|error| explain(error, plan, &batch, rows_before))?;
        for &key in &batch {
            written.add(key);
        }

        let at_end = keys.peek().is_none();
        let reached = |interval: u64| written.rows.checked_div(interval) > rows_before.checked_div(interval);
        let failed = || format!("{} failed after {} rows", plan.engine, format_count(written.rows));
        if reached(plan.checkpoint_rows) {
            store.checkpoint().with_context(failed)?;
        }
        if at_end || reached(plan.stretch_rows.max(1)) {
            let walk = plan.walk == Walk::AtEveryPoint || (at_end && plan.walk == Walk::AtEnd);
            recorder.point(store.as_mut(), at_end || plan.walk != Walk::Never, walk).with_context(failed)?;
        }
        if at_end || shown.elapsed() >= PROGRESS_EVERY {
            process_writes::excluding(|| progress(written.rows));
            shown = Instant::now();
        }
    }
    ensure!(written.rows > 0, "there are no keys to load");
    // Last, because in sled a read splits a full leaf.
    verify(store.as_mut(), &payloads, written)
        .with_context(|| format!("{} failed the read-back check", plan.engine))?;
    let outcome = Outcome {
        version: store.version(),
        durability: store.durability(),
        timing: recorder.whole.timing(),
        points: recorder.points,
    };
    Ok(Loaded { outcome, store, payloads })
}

fn explain(error: anyhow::Error, plan: &Plan, batch: &[u128], rows_before: u64) -> anyhow::Error {
    let Some(&AlreadyThere(position)) = error.downcast_ref() else {
        return error.context(format!("{} failed after {} rows", plan.engine, format_count(rows_before)));
    };
    let key = match plan.width {
        KeyWidth::Bits64 => batch[position].to_string(),
        KeyWidth::Bits128 => uuid::Uuid::from_u128(batch[position]).to_string(),
    };
    DuplicateKey { row: rows_before + position as u64 + 1, key }.into()
}

/// Of a set of keys, in whatever order.
#[derive(Clone, Copy, Default)]
struct Checksum {
    rows: u64,
    sum: u64,
}

impl Checksum {
    fn add(&mut self, key: u128) {
        self.rows += 1;
        self.sum = self.sum.wrapping_add(scramble(key));
    }
}

fn check_payload(payloads: &Payloads, key: u128, payload: &[u8]) -> anyhow::Result<()> {
    let expected = payloads.of(key);
    // `memcmp` can be slow on the dangling pointer of an empty slice, and reads are timed.
    ensure!((payload.is_empty() && expected.is_empty()) || payload == expected, "key {key} has the wrong payload");
    Ok(())
}

fn verify(store: &mut dyn Store, payloads: &Payloads, written: Checksum) -> anyhow::Result<()> {
    let mut read = Checksum::default();
    let mut previous = None;
    store.read(Query::All, &mut |key, payload| {
        interrupt::check()?;
        ensure!(previous < Some(key), "key {key} is out of order");
        previous = Some(key);
        read.add(key);
        check_payload(payloads, key, payload)
    })?;
    ensure!(read.rows == written.rows, "{} rows went in and {} came back", written.rows, read.rows);
    ensure!(read.sum == written.sum, "the checksum of the keys has changed");
    Ok(())
}

struct Commits {
    rows: u64,
    elapsed: Duration,
    nanos: Histogram<u64>,
}

impl Commits {
    fn new() -> anyhow::Result<Self> {
        Ok(Self { rows: 0, elapsed: Duration::ZERO, nanos: Histogram::new(3)? })
    }

    fn timing(&self) -> Timing {
        let quantile = |share| Duration::from_nanos(self.nanos.value_at_quantile(share));
        Timing { rows: self.rows, elapsed: self.elapsed, commit_p50: quantile(0.5), commit_p99: quantile(0.99) }
    }
}

struct Recorder {
    whole: Commits,
    stretch: Commits,
    /// The store's counters when this stretch began.
    origin: Vec<Count>,
    points: Vec<Point>,
}

impl Recorder {
    fn new(store: &mut dyn Store) -> anyhow::Result<Self> {
        Ok(Self { whole: Commits::new()?, stretch: Commits::new()?, origin: store.counts()?, points: Vec::new() })
    }

    fn commit(&mut self, rows: u64, elapsed: Duration) -> anyhow::Result<()> {
        for commits in [&mut self.whole, &mut self.stretch] {
            commits.rows += rows;
            commits.elapsed += elapsed;
            commits.nanos.record(elapsed.as_nanos() as u64)?;
        }
        Ok(())
    }

    fn point(&mut self, store: &mut dyn Store, count: bool, walk: bool) -> anyhow::Result<()> {
        let combine = |left: &[Count], right: &[Count], operation| -> Vec<Count> {
            left.iter().zip(right).map(|(left, right)| left.combine(right, operation)).collect()
        };
        let mut counts = Vec::new();
        if count {
            let now = store.counts()?;
            counts = combine(&now, &self.origin, u64::checked_sub as fn(u64, u64) -> Option<u64>);
            if let Some(previous) = self.points.last().filter(|previous| !previous.counts.is_empty()) {
                counts = combine(&counts, &previous.counts, u64::checked_add);
            }
            self.origin = now;
        }
        let disk_bytes = store.disk_bytes()?;
        let (mut shape, mut extent) = (None, None);
        if walk {
            (shape, extent) = store.walk().map(|(shape, extent)| (Some(shape), extent))?;
            self.origin = store.counts()?;
        }
        let (rows, stretch) = (self.whole.rows, self.stretch.timing());
        self.points.push(Point { rows, stretch, counts, disk_bytes, shape, extent });
        self.stretch = Commits::new()?;
        Ok(())
    }
}
