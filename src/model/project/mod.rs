//! Carries a simulated start on to any size, one tree at a time.

mod cache;
mod ordered;
mod scattered;

use anyhow::ensure;

use self::cache::Cache;
use super::engines::Order;
use super::index::{Index, Shape};
use super::outlook::{Outlook, Part, Work};
use super::simulation::OUTGROWN_READS_PER_ROW;
use super::traffic::Traffic;
use super::tree::Row;
use super::{Prediction, Simulation, Table, simulate};

/// The second half of the sample is watched in up to this many parts, whose spread gives the bounds.
const BATCHES: u64 = 8;
/// Enough for a few dozen leaves in any engine.
const MIN_SAMPLE_ROWS: u64 = 20_000;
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

/// One tree's future.
struct Growth {
    order: Order,
    /// At the end of the sample.
    start: Part,
    /// Rows, and leaves at that size, in rising order.
    curve: Vec<(f64, f64)>,
    /// The share by which the added leaves may be out.
    doubt: f64,
    /// For each row of the sample's second half.
    rate: Traffic,
    /// Old pages that change between one flush and the next, unless inserts are scattered over the whole tree.
    open_pages: Option<f64>,
    fanout: Fanout,
}

impl Growth {
    /// `lean` is -1 for the lower bound, 0 for the estimate and 1 for the upper bound.
    fn leaves(&self, rows: f64, lean: f64) -> f64 {
        let after = self.curve.partition_point(|&(at, _)| at < rows).min(self.curve.len() - 1);
        let (rows_0, leaves_0) = after.checked_sub(1).map_or((0.0, 1.0), |before| self.curve[before]);
        let (rows_1, leaves_1) = self.curve[after];
        let leaves = leaves_0 + (leaves_1 - leaves_0) * (rows - rows_0) / (rows_1 - rows_0);
        let start = self.start.shape.leaves();
        // A tree that is being extended by a little is as uncertain as the few leaves that it adds.
        let added = (leaves - start).max(0.0);
        let error = if self.open_pages.is_some() { added } else { (4.0 * added).min(leaves) } * self.doubt;
        (leaves + lean * (error + added.sqrt().min(2.0))).max(start.min(leaves))
    }

    fn levels(&self, rows: f64, lean: f64) -> Vec<f64> {
        self.fanout.levels(self.leaves(rows, lean), lean)
    }
}

/// Children for each branch.
#[derive(Clone, Copy)]
struct Fanout {
    usual: f64,
    most: f64,
}

impl Fanout {
    fn of(index: &dyn Index, shape: &Shape) -> Self {
        let most = index.fanout() as f64;
        let usual = match shape.levels[..] {
            [leaves, parents, ..] if parents >= 8.0 => leaves / (parents - 0.5),
            _ => 0.7 * most,
        };
        Self { usual, most: most.max(usual) }
    }

    /// Branches are between half full and full, so those are the bounds.
    fn levels(self, leaves: f64, lean: f64) -> Vec<f64> {
        let fanout = match lean {
            ..0.0 => self.most.min(self.usual * 1.4),
            0.0 => self.usual,
            _ => self.usual / 1.4,
        };
        let mut levels = vec![leaves];
        while let Some(&pages @ 1.5..) = levels.last() {
            levels.push(if pages <= self.most { 1.0 } else { (pages / fanout.max(2.0)).max(2.0) });
        }
        levels
    }
}

/// The sample's second half.
struct Window {
    /// The table at the start of the window, and after each batch.
    outlooks: Vec<Outlook>,
    /// The greatest key at the window's start and at its end.
    greatest: [u128; 2],
}

impl Window {
    fn watch<E>(
        simulation: &mut Simulation,
        mut keys: impl Iterator<Item = Result<u128, E>>,
        run: &Run,
        sample_rows: u64,
    ) -> anyhow::Result<Self>
    where
        anyhow::Error: From<E>,
    {
        // Batches of whole cycles, so that each has its share of the cycle's cheap and dear parts.
        let half = (sample_rows / 2) as f64;
        let cycle = run.cycles.iter().map(|cycle| cycle.rows).filter(|&rows| rows <= half).fold(1.0, f64::max);
        let cycles = (half / cycle) as u64;
        let batches = cycles.min(BATCHES);
        let batch_rows = (cycles / batches) as f64 * cycle;

        let mut window = Self { outlooks: Vec::new(), greatest: [0; 2] };
        for left in (0..=batches).rev() {
            let until = sample_rows - (left as f64 * batch_rows) as u64;
            let batch = keys.by_ref().take((until - simulation.rows()) as usize);
            let greatest = &mut window.greatest[1];
            simulation.extend(batch.inspect(|key| *greatest = key.as_ref().map_or(0, |&key| key.max(*greatest))))?;
            ensure!(simulation.rows() == until, "the keys ended after {} rows", simulation.rows());
            if left == batches {
                simulation.pool.mark();
                window.greatest[0] = window.greatest[1];
            }
            window.outlooks.push(simulation.outlook());
        }
        Ok(window)
    }

    fn first(&self) -> &Outlook {
        &self.outlooks[0]
    }

    fn last(&self) -> &Outlook {
        &self.outlooks[self.outlooks.len() - 1]
    }

    fn rows(&self) -> f64 {
        self.last().rows - self.first().rows
    }

    fn rate(&self, tree: usize) -> Traffic {
        (self.last().parts[tree].traffic - self.first().parts[tree].traffic) * (1.0 / self.rows())
    }

    /// A row like the one with this number. Its key matters only for its size, so a straight line will do.
    fn row(&self, number: f64) -> Row {
        let [first, last] = self.greatest.map(|key| key as f64);
        let key = last + (last - first) * (number - self.last().rows) / self.rows();
        Row { key: key.min(u64::MAX as f64) as u128, number: number as u64 }
    }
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
    let shrink = |amount: u64| ((amount as f64 / run.scale) as u64).max(1);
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
        let (curve, doubt, open_pages) = match (order, growths.last()) {
            // Secondary indexes are all alike.
            (Order::Column(1..), Some(first)) => (first.curve.clone(), first.doubt, None),
            (Order::Column(_), _) => scattered::grow(index, &window, rows)?,
            (Order::Key, _) if run.random => scattered::grow(index, &window, rows)?,
            _ => ordered::grow(index, tree, &window, run, model.flush_rows()),
        };
        let fanout = Fanout::of(index, &start.shape);
        growths.push(Growth { order, start, curve, doubt, rate: window.rate(tree), open_pages, fanout });
    }
    let outlooks = [0.0, -1.0, 1.0].map(|lean| {
        let mut outlook = extend(&model, &simulation, &window, &growths, rows, lean).magnified(run.scale);
        for (part, growth) in outlook.parts.iter_mut().zip(&growths) {
            part.shape.levels = growth.fanout.levels(part.shape.leaves(), lean);
        }
        outlook
    });
    Ok(Prediction::new(table, sample_rows, &outlooks))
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
        for ((part, rate), cost) in parts.iter_mut().zip(rates).zip(costs(middle)) {
            part.traffic = part.traffic + rate * added;
            part.shape.overflow_pages += cost.overflow_pages as f64 * added;
            // The sample's ratio carries over what leaves hold beside rows, and the rows that branches hold.
            part.shape.room_used += cost.room * added * room_ratio(window, part.order, simulation);
        }
    }
    for (part, growth) in parts.iter_mut().zip(growths) {
        part.shape.levels = growth.levels(rows, lean);
        part.traffic.copies = growth.start.traffic.copies + cache.copies(growth, start.rows, rows);
    }
    let end = Work::per_row(table, &parts, rows, rates(rows).into_iter().sum());
    Outlook { rows, parts, end, outgrown_at }
}

/// The room that the window's rows took in a tree's leaves, over the room that they need themselves.
fn room_ratio(window: &Window, order: Order, simulation: &Simulation) -> f64 {
    let tree = simulation.members.iter().position(|member| member.order == order).unwrap_or(0);
    let used = |outlook: &Outlook| outlook.parts[tree].shape.room_used;
    let needed = window.mean(|row| simulation.members[tree].index.cost(row).room) * window.rows();
    (used(window.last()) - used(window.first())) / needed
}

impl Window {
    /// The mean of `value` over the window's rows.
    fn mean(&self, value: impl Fn(Row) -> f64) -> f64 {
        const POINTS: u32 = 256;
        let at = |point| self.first().rows + self.rows() * (f64::from(point) + 0.5) / f64::from(POINTS);
        (0..POINTS).map(|point| value(self.row(at(point)))).sum::<f64>() / f64::from(POINTS)
    }
}
