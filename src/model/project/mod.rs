//! Carries a simulated start on to any size, one tree at a time.

mod cache;
mod growth;
mod ordered;
mod scattered;
mod window;

use self::cache::Cache;
use self::growth::{Fanout, Growth};
use self::window::Window;
use super::engines::Order;
use super::outlook::{Outlook, Work};
use super::simulation::OUTGROWN_READS_PER_ROW;
use super::traffic::Traffic;
use super::{Prediction, Simulation, Table, simulate};

/// Enough for a few dozen leaves in any engine.
const MIN_SAMPLE_ROWS: u64 = 20_000;
/// Writes are not spread evenly between flushes. The total may be out by this share of one interval's.
const UNWRITTEN_DOUBT: f64 = 0.3;
const STEPS_PER_DOUBLING: f64 = 16.0;

/// A period after which every writer moves to a new range of keys.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cycle {
    /// Infinite where writers keep their ranges for good.
    pub rows: f64,
    /// How many ranges are written at once.
    pub ranges: f64,
}

/// What the caller knows of a stream beyond its start.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub rows: u64,
    /// How many to simulate.
    pub sample_rows: u64,
    /// Whether keys are uniformly random over all 128 bits. Otherwise they must move on with time.
    pub random: bool,
    pub cycles: Vec<Cycle>,
    /// A share to widen the bounds by.
    pub doubt: f64,
    /// How many rows of the real table each row stands for, where the stream is a scale model of it. Otherwise 1.
    pub scale: f64,
}

/// Sizes from `from` to `to`, both included, evenly spaced on a logarithmic scale.
fn steps(from: f64, to: f64) -> Vec<f64> {
    let count = (libm::log2(to / from) * STEPS_PER_DOUBLING).ceil().max(1.0);
    let inner = (0..count as u64).map(|step| from * libm::pow(to / from, step as f64 / count));
    inner.chain([to]).collect()
}

/// Predicts a table of `run.rows` rows from the start of their `keys`.
pub(crate) fn project<E>(
    table: &Table,
    keys: impl IntoIterator<Item = Result<u128, E>>,
    run: &Run,
) -> anyhow::Result<Prediction>
where
    anyhow::Error: From<E>,
{
    let rows = run.rows as f64 / run.scale;
    let sample_rows = run.sample_rows.max(MIN_SAMPLE_ROWS);
    if run.rows <= sample_rows {
        return simulate(table, keys.into_iter().take(run.rows as usize));
    }
    let sample_rows = sample_rows.min(rows as u64);
    let shrink = |amount: u64| (amount as f64 / run.scale).ceil() as u64;
    let model = Table {
        cache_bytes: shrink(table.cache_bytes),
        batch_rows: shrink(table.batch_rows),
        checkpoint_rows: shrink(table.checkpoint_rows),
        ..*table
    };
    let mut simulation = Simulation::new(&model);
    let window = Window::watch(&mut simulation, keys.into_iter(), run, sample_rows)?;

    let mut growths: Vec<Growth> = Vec::new();
    for (tree, member) in simulation.members.iter().enumerate() {
        let start = window.last().parts[tree].clone();
        let (index, order) = (member.index.as_ref(), member.order);
        let trend = match (order, growths.last()) {
            // Secondary indexes are all alike.
            (Order::Column(1..), Some(first)) => first.trend.clone(),
            (Order::Column(_), _) => scattered::grow(index, &window, rows)?,
            (Order::Key, _) if run.random => scattered::grow(index, &window, rows)?,
            _ => ordered::grow(index, tree, &window, run, model.flush_rows()),
        };
        let fanout = Fanout::of(index, &start.shape);
        growths.push(Growth {
            start,
            trend,
            rate: window.rate(tree),
            room_ratio: window.room_ratio(tree, index),
            fanout,
        });
    }
    let outlooks = [0.0, -1.0, 1.0].map(|lean| {
        let mut outlook = extend(&model, &simulation, &window, &growths, rows, lean).magnified(run.scale);
        if run.doubt > 0.0 {
            blur(&mut outlook, run, lean);
        }
        for (part, growth) in outlook.parts.iter_mut().zip(&growths) {
            part.shape.levels = growth.fanout.levels(part.shape.leaves(), lean);
        }
        outlook
    });
    let mut prediction = Prediction::new(table, sample_rows, &outlooks);
    if run.scale > 1.0 && table.indexes > 0 {
        // Their branches and their share of a shrunken cache are out of proportion.
        prediction.withhold_traffic("secondary indexes do not scale down with keys this late; use a larger sample");
    }
    Ok(prediction)
}

/// Moves a bound out by the caller's doubt, which covers the sample too.
fn blur(outlook: &mut Outlook, run: &Run, lean: f64) {
    let factor = 1.0 + lean * run.doubt;
    // Rates over a fixed number of rows, and moments, do not survive a change of scale well.
    let wide = libm::pow(1.0 + 3.0 * run.doubt, lean);
    for part in &mut outlook.parts {
        part.shape.levels[0] *= factor;
        part.traffic = part.traffic * wide;
    }
    let end = &mut outlook.end.traffic;
    *end = *end * wide;
    if lean > 0.0 {
        end.touched = (end.touched * run.scale).min(end.touched + outlook.parts.len() as f64);
    }
    outlook.outgrown_at = outlook.outgrown_at.map(|rows| (rows / wide).min(outlook.rows));
}

/// The table at `rows`, adding up its traffic on the way there.
fn extend(
    table: &Table,
    simulation: &Simulation,
    window: &Window,
    growths: &[Growth],
    rows: f64,
    lean: f64,
) -> Outlook {
    let start = window.last();
    let mut parts = start.parts.clone();
    let mut outgrown_at = start.outgrown_at;
    let cache = Cache { table, growths, lean };
    let costs = |rows| simulation.members.iter().map(move |member| member.index.cost(window.row(rows)));
    let rates = |rows| cache.rates(rows, costs(rows).map(|cost| cost.overflow_pages as f64).sum());
    for step in steps(start.rows, rows).windows(2) {
        let (middle, added) = (step[0].midpoint(step[1]), step[1] - step[0]);
        let rates = rates(middle);
        if rates.iter().map(|rate| rate.reads).sum::<f64>() >= OUTGROWN_READS_PER_ROW {
            // Misses rise from nothing, so the moment is less sure than their rate.
            outgrown_at.get_or_insert((middle * (1.0 - 0.25 * lean)).clamp(start.rows, rows));
        }
        for ((part, growth), (rate, cost)) in parts.iter_mut().zip(growths).zip(rates.into_iter().zip(costs(middle))) {
            part.traffic = part.traffic + rate * added;
            part.shape.overflow_pages += cost.overflow_pages as f64 * added;

            part.shape.room_used += cost.room * added * growth.room_ratio;
        }
    }
    for (part, growth) in parts.iter_mut().zip(growths) {
        part.shape.levels = growth.levels(rows, lean);
        part.traffic.copies = growth.start.traffic.copies + cache.copies(growth, start.rows, rows);
    }
    let mut last: Traffic = rates(rows).into_iter().sum();
    let flush_rows = table.flush_rows() as f64;
    if lean < 0.0 && flush_rows < rows {
        // A simulation's last rates are those of a whole interval between flushes, over which the table has grown.
        let earlier: Traffic = rates((rows - flush_rows).max(start.rows)).into_iter().sum();
        (last.writes, last.copies) = (last.writes.min(earlier.writes), last.copies.min(earlier.copies));
    }
    let unwritten = unwritten(table, rows, last.writes, lean);
    let end = Work::per_row(table, &parts, rows, last);
    Outlook { rows, parts, end, unwritten, outgrown_at }
}

/// The pages that are dirty at the end: those changed since the last flush, as far as the cache holds them.
fn unwritten(table: &Table, rows: f64, writes_per_row: f64, lean: f64) -> f64 {
    let flush_rows = table.flush_rows() as f64;
    let per_row = writes_per_row + (table.engine.spec().passing_pages)(table);
    let dirtied_by = |rows: f64| (per_row * rows).min(table.cache_pages() as f64);
    dirtied_by(rows % flush_rows) - lean * UNWRITTEN_DOUBT * dirtied_by(flush_rows.min(rows))
}
