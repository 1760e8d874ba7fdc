//! Projects a table to any size from a simulation of its first rows, one tree at a time.

mod cache;
mod growth;
mod hot_set;
mod ranges;
mod replay;
mod skeleton;
mod totals;
mod trace;
mod window;

use self::cache::CacheProjection;
use self::growth::{Fanout, Growth};
use self::ranges::Ranges;
use self::replay::Replay;
use self::totals::snapshot_at;
use self::window::SampleWindow;
use super::snapshot::TableSnapshot;
use super::{ModelledTable, Prediction, Simulation};
use crate::trial::{Metric, Observation, TreeKind, Unavailable};

/// The fewest rows that are simulated. They fill a few dozen leaves in any engine.
const MIN_SAMPLE_ROWS: u64 = 20_000;
const STEPS_PER_DOUBLING: f64 = 16.0;
/// A scale model gives no traffic if the pages that do not shrink with it are above this share of its hot set or cache.
const UNSCALED_SHARE: f64 = 0.15;

const LONG_COMMITS: &str = "the cache is short for these writers, and the sample shows no whole commit; use a larger sample or a smaller batch";
const MAY_OUTGROW: Unavailable =
    Unavailable::because("the pages being written probably still fit in the cache, but the sample cannot rule it out");

/// A period after which every writer moves to a new range of keys.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cycle {
    /// The period's length. It is infinite where writers never change their ranges.
    pub rows: f64,
    /// How many ranges are written at once.
    pub ranges: f64,
    /// The bits of a key that tell those ranges apart, where they are known.
    pub mask: u128,
}

impl Cycle {
    /// How many of the period's rows come before `key`. The bits below the mask count its time.
    fn rows_before(&self, key: u128) -> f64 {
        let Some(period) = 1_u128.checked_shl(self.mask.trailing_zeros()).filter(|_| self.rows.is_finite()) else {
            return 0.0;
        };
        self.rows * (key % period) as f64 / period as f64
    }
}

/// What is known of a whole stream of keys, of which only the first are simulated.
#[derive(Clone, Debug)]
pub(crate) struct StreamShape {
    pub rows: u64,
    /// How many of the rows are simulated one by one.
    pub sample_rows: u64,
    /// Random keys are spread evenly from zero up to this position. `None` is for keys that rise with time.
    pub random_span: Option<u128>,
    pub cycles: Vec<Cycle>,
    /// How many of the simulated rows can arrive between two keys that end up side by side.
    pub late_rows: f64,
    /// At how many places keys arrive at once. A scale model has as many as the real table.
    pub heads: f64,
    /// A share by which to widen the bounds, for what the sample cannot show.
    pub uncertainty: f64,
    /// How many rows of the real table each row stands for, where the stream is a scale model of it. Otherwise 1.
    pub scale: f64,
}

impl StreamShape {
    /// The cycles that a sample of `sample_rows` is too short to show.
    fn long_cycles(&self, sample_rows: u64) -> impl Iterator<Item = &Cycle> {
        self.cycles.iter().filter(move |cycle| cycle.rows > sample_rows as f64 / 2.0)
    }
}

/// Sizes from `from` to `to`, both included, evenly spaced on a logarithmic scale.
fn steps(from: f64, to: f64) -> Vec<f64> {
    spaced(from, to, libm::log2(to / from) * STEPS_PER_DOUBLING)
}

fn spaced(from: f64, to: f64, count: f64) -> Vec<f64> {
    let count = count.ceil().max(1.0);
    let inner = (0..count as u64).map(|step| from * libm::pow(to / from, step as f64 / count));
    inner.chain([to]).collect()
}

/// A bound on a `rate` of rare events that is counted over `rows`. They come in clusters, so it is a wide one.
fn by_chance(rate: f64, rows: f64, bound: f64) -> f64 {
    const DEVIATIONS: f64 = 4.0;
    (rate + bound * DEVIATIONS * (rate / rows).sqrt()).max(0.0)
}

/// Predicts a table of `stream.rows` rows from the start of their `keys`.
pub(super) fn project(
    table: &ModelledTable,
    keys: impl Iterator<Item = anyhow::Result<u128>>,
    stream: &StreamShape,
) -> anyhow::Result<Prediction> {
    let rows = stream.rows as f64 / stream.scale;
    let sample_rows = stream.sample_rows.max(MIN_SAMPLE_ROWS);
    if stream.rows <= sample_rows {
        let mut simulation = Simulation::of_table(table);
        simulation.extend(keys.take(stream.rows as usize))?;
        return Ok(simulation.prediction());
    }
    let sample_rows = sample_rows.min(rows as u64);
    let mut scaled = table.clone();
    let settings = &mut scaled.trial.settings;
    for amount in [&mut settings.cache_bytes, &mut settings.batch_rows, &mut settings.checkpoint_rows] {
        *amount = (*amount as f64 / stream.scale).ceil() as u64;
    }
    let window = SampleWindow::simulate(&scaled, keys, stream, sample_rows)?;

    let mut growths: Vec<Growth> = Vec::new();
    for (tree, start) in window.last().trees.iter().cloned().enumerate() {
        let trend = match (start.kind, growths.last(), stream.random_span) {
            // Every secondary index is on random values, so each grows as the one before it does.
            (TreeKind::Secondary(1..), Some(previous), _) => previous.trend.clone(),
            (TreeKind::Secondary(_), ..) => growth::scattered(&window, tree, rows, u128::MAX)?,
            (TreeKind::Primary, _, Some(span)) => growth::scattered(&window, tree, rows, span)?,
            _ => growth::ordered(&window, tree, stream),
        };
        let ranges = if start.kind == TreeKind::Primary { Ranges::of_keys(&window, stream) } else { Ranges::one() };
        let fanout = Fanout::of(window.index(tree), &start.shape, &ranges);
        let (rate, room_ratio) = (window.rate(tree), window.room_ratio(tree));
        growths.push(Growth { start, trend, rate, room_ratio, fanout, ranges });
    }
    let cache = CacheProjection { table: &scaled, window: &window, growths: &growths, bound: 1.0 };
    let mut withheld = unscalable(&cache, stream);
    let mut replay = None;
    if withheld.is_none() && cache.is_contended(rows) {
        replay = Replay::new(&window, &growths);
        withheld = replay.is_none().then_some(LONG_COMMITS);
    }
    // The estimate, then the lower bound, then the upper bound.
    let mut snapshots = Vec::new();
    for bound in [0.0, -1.0, 1.0] {
        let mut snapshot =
            snapshot_at(rows, &CacheProjection { bound, ..cache }, replay.as_ref())?.scaled_up(stream.scale);
        if stream.uncertainty > 0.0 {
            widen_bounds(&mut snapshot, stream, bound);
        }
        for (tree, growth) in snapshot.trees.iter_mut().zip(&growths) {
            tree.shape.levels = growth.fanout.levels(tree.shape.leaves(), bound);
        }
        snapshots.push(snapshot);
    }
    let is_outgrown = [0, 1, 2].map(|bound| snapshots[bound].outgrown_at.is_some());
    if let [true, false, _] = is_outgrown {
        // An upper bound at the last row says that the cache may not be outgrown at all.
        snapshots[1].outgrown_at = Some(snapshots[1].rows);
    }
    if growths.iter().any(|growth| growth.ranges.count() > 1.0) {
        // Fewer leaves are fuller, which makes their images larger. So either bound's traffic may meet the other's size.
        for (traffic, size) in [(1, 2), (2, 1)] {
            let mut crossed = snapshots[traffic].clone();
            for (tree, other) in crossed.trees.iter_mut().zip(&snapshots[size].trees) {
                tree.shape = other.shape.clone();
            }
            crossed.end.fill = snapshots[size].end.fill;
            snapshots.push(crossed);
        }
    }
    let mut prediction = Prediction::new(table, sample_rows, &snapshots);
    if let [false, _, true] = is_outgrown {
        let unknown = Observation { estimate: Err(MAY_OUTGROW), ..*prediction.figure(Metric::OutgrowsCacheAt) };
        prediction.observations.total.set(Metric::OutgrowsCacheAt, unknown);
    }
    if let Some(reason) = withheld {
        prediction.withhold_traffic(reason);
    }
    Ok(prediction)
}

/// Why a scale model's traffic says nothing of the real table's, if it does not.
fn unscalable(cache: &CacheProjection, stream: &StreamShape) -> Option<&'static str> {
    if stream.scale <= 1.0 {
        return None;
    } else if cache.table.indexes() > 0 {
        // Their branches take too large a share of the smaller cache.
        return Some("secondary indexes do not scale down with keys this late; use a larger sample");
    }
    let open_pages: f64 = cache.growths.iter().filter_map(|growth| growth.trend.open_pages).sum();
    (stream.heads > (UNSCALED_SHARE * open_pages.min(cache.table.cache_pages() as f64)).max(1.0))
        .then_some("each writer's own pages do not scale down with keys this late; use a larger sample")
}

/// Widens a bound by [`StreamShape::uncertainty`], which applies to the simulated rows as well as the projected ones.
fn widen_bounds(snapshot: &mut TableSnapshot, stream: &StreamShape, bound: f64) {
    let factor = 1.0 + bound * stream.uncertainty;
    // Traffic, and the row at which the cache is outgrown, scale less reliably than sizes, so they are widened more.
    let wide = libm::pow(1.0 + 3.0 * stream.uncertainty, bound);
    for tree in &mut snapshot.trees {
        tree.shape.levels[0] *= factor;
        tree.traffic = tree.traffic * wide;
    }
    let end = &mut snapshot.end.traffic;
    *end = *end * wide;
    if bound > 0.0 {
        end.touched = (end.touched * stream.scale).min(end.touched + snapshot.trees.len() as f64);
    }
    snapshot.outgrown_at = snapshot.outgrown_at.map(|rows| (rows / wide).min(snapshot.rows));
}
