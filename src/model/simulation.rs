//! Inserts keys one by one.

use std::{array, mem};

use super::engines::Order;
use super::index::{Index, scatter};
use super::outlook::{Outlook, Part, Work};
use super::pool::Pool;
use super::scout::LANES;
use super::traffic::{TOUCH_ROWS, Traffic};
use super::tree::Row;
use super::{Prediction, Table};
use crate::support::interrupt;

/// The cache is outgrown once a stretch of inserts has this many misses for each row.
pub(super) const OUTGROWN_READS_PER_ROW: f64 = 0.01;
/// The rates at the end are those of this last share of the rows.
const END_SHARE: f64 = 0.05;
const KEPT_MOMENTS: usize = 256;
/// Beyond this, wide rows' heap pages take no further room in the cache. It bounds the work for each row.
const MAX_PASSING_PAGES: f64 = 1.0;
/// The rows that `COPY` buffers.
const BURST_ROWS: u64 = 1000;

/// One of a table's trees.
pub(super) struct Member {
    pub order: Order,
    pub index: Box<dyn Index>,
    pub traffic: Box<Traffic>,
}

impl Member {
    fn position(&self, row: Row) -> u128 {
        match self.order {
            Order::Key => row.key,
            Order::Arrival => u128::from(row.number),
            Order::Column(column) => u128::from(scatter(column << 48 | row.number)) << 64,
        }
    }
}

/// A table that is being filled.
pub(crate) struct Simulation {
    table: Table,
    pub(super) members: Vec<Member>,
    pub(super) pool: Pool,
    rows: u64,
    passing_pages: f64,
    passing_owed: f64,
    ring_pages: usize,
    next_burst: u64,
    next_commit: u64,
    next_flush: u64,
    /// Copies of pages in all, at the last flush and at the one before.
    copies_at_flushes: [f64; 2],
    reads_at_stretch: f64,
    outgrown_at: Option<u64>,
    /// Rows and traffic, every `moment_rows`.
    moments: Vec<(u64, Traffic)>,
    moment_rows: u64,
}

/// Predicts the table that `keys` make, in their order.
pub(crate) fn simulate<E>(table: &Table, keys: impl IntoIterator<Item = Result<u128, E>>) -> anyhow::Result<Prediction>
where
    anyhow::Error: From<E>,
{
    let mut simulation = Simulation::new(table);
    simulation.extend(keys)?;
    anyhow::ensure!(simulation.rows() > 0, "there are no keys to model");
    Ok(simulation.prediction())
}

impl Simulation {
    pub(crate) fn new(table: &Table) -> Self {
        let spec = table.engine.spec();
        let mut pool = spec.eviction.map_or(Pool::boundless(), |eviction| Pool::new(eviction, table.cache_pages()));
        if spec.copies_path {
            pool.copy_on_write();
        }
        let orders = (spec.orders)(table).iter().copied().chain((0..table.indexes).map(Order::Column));
        let member = |order| Member { order, index: (spec.tree)(table, order, &mut pool), traffic: Box::default() };
        Self {
            table: *table,
            members: orders.map(member).collect(),
            pool,
            rows: 0,
            passing_pages: (spec.passing_pages)(table).min(MAX_PASSING_PAGES),
            passing_owed: 0.0,
            ring_pages: (spec.ring_pages)(table) as usize,
            next_burst: 0,
            next_commit: table.batch_rows.max(1),
            next_flush: table.flush_rows(),
            copies_at_flushes: [0.0; 2],
            reads_at_stretch: 0.0,
            outgrown_at: None,
            moments: vec![(0, Traffic::default())],
            moment_rows: TOUCH_ROWS,
        }
    }

    pub(crate) fn rows(&self) -> u64 {
        self.rows
    }

    /// Inserts `keys`, and stops at an error or an interrupt.
    pub(crate) fn extend<E>(&mut self, keys: impl IntoIterator<Item = Result<u128, E>>) -> anyhow::Result<()>
    where
        anyhow::Error: From<E>,
    {
        let mut waiting = Vec::with_capacity(LANES);
        for key in keys {
            waiting.push(key?);
            if let Ok(keys) = <[u128; LANES]>::try_from(&waiting[..]) {
                interrupt::check()?;
                self.insert_together(&keys);
                waiting.clear();
            }
        }
        for key in waiting {
            self.insert(key);
        }
        Ok(())
    }

    fn insert_together(&mut self, keys: &[u128; LANES]) {
        for member in &mut self.members {
            let row = |lane: usize| Row { key: keys[lane], number: self.rows + 1 + lane as u64 };
            let positions: [u128; LANES] = array::from_fn(|lane| member.position(row(lane)));
            member.index.expect(&positions, &self.pool);
        }
        for &key in keys {
            self.insert(key);
        }
    }

    /// A key that is already there is taken as another row: see [`Self::repeated_key`].
    pub(crate) fn insert(&mut self, key: u128) {
        if self.rows == self.next_burst {
            self.pass_pages();
        }
        self.rows += 1;
        let row = Row { key, number: self.rows };
        self.in_each_tree(|member, pool| member.index.insert(member.position(row), row, pool));
        if self.rows == self.next_flush {
            self.in_each_tree(|_, pool| pool.finish_copies());
        }
        self.pool.next_row();
        if self.rows == self.next_commit {
            self.next_commit += self.table.batch_rows.max(1);
            self.pool.end_statement();
        }
        if self.rows == self.next_flush {
            self.next_flush += self.table.flush_rows();
            self.pool.flush();
            self.copies_at_flushes = [self.traffic().copies, self.copies_at_flushes[0]];
        }
        if self.rows.is_multiple_of(TOUCH_ROWS) {
            self.end_stretch();
        }
    }

    /// Counts what `work` does in the cache as each tree's own traffic.
    #[inline]
    fn in_each_tree(&mut self, work: impl Fn(&mut Member, &mut Pool)) {
        for (tree, member) in self.members.iter_mut().enumerate() {
            self.pool.tree = tree;
            mem::swap(&mut self.pool.traffic, &mut member.traffic);
            work(member, &mut self.pool);
            mem::swap(&mut self.pool.traffic, &mut member.traffic);
        }
    }

    /// Heap pages go ahead of their index entries, a buffer of rows at a time.
    fn pass_pages(&mut self) {
        let rows = BURST_ROWS.min(self.next_commit - self.rows);
        self.next_burst += rows;
        self.passing_owed += self.passing_pages * rows as f64;
        while self.passing_owed >= 1.0 {
            self.passing_owed -= 1.0;
            self.pool.pass(self.ring_pages);
        }
    }

    fn end_stretch(&mut self) {
        self.pool.start_stretch();
        let traffic = self.traffic();
        if traffic.reads - self.reads_at_stretch >= OUTGROWN_READS_PER_ROW * TOUCH_ROWS as f64 {
            self.outgrown_at.get_or_insert(self.rows);
        }
        self.reads_at_stretch = traffic.reads;
        if self.rows.is_multiple_of(self.moment_rows) {
            self.moments.push((self.rows, traffic));
        }
        if self.moments.len() > KEPT_MOMENTS {
            self.moment_rows *= 2;
            self.moments.retain(|(rows, _)| rows.is_multiple_of(self.moment_rows));
        }
    }

    fn traffic(&self) -> Traffic {
        self.members.iter().map(|member| *member.traffic).sum()
    }

    /// A key that came twice, which a real engine would have refused.
    pub(crate) fn repeated_key(&self) -> Option<u128> {
        self.members.iter().find(|member| member.order == Order::Key)?.index.repeated()
    }

    /// The table as it stands. It must have a row.
    pub(crate) fn prediction(&self) -> Prediction {
        Prediction::new(&self.table, self.rows, &[self.outlook()])
    }

    pub(super) fn outlook(&self) -> Outlook {
        let part =
            |member: &Member| Part { order: member.order, shape: member.index.shape(), traffic: *member.traffic };
        let parts: Vec<_> = self.members.iter().map(part).collect();
        let rows = self.rows as f64;

        // Long enough to hold a commit, whose start costs more than its end.
        let span = (rows * END_SHARE).max(self.table.batch_rows as f64).max(1.0);
        let rate_over = |span: f64| {
            let moment = self.moments.iter().rfind(|&&(at, _)| at as f64 <= rows - span);
            let (from, before) = moment.copied().unwrap_or_default();
            (self.traffic() - before) * (1.0 / (self.rows - from) as f64)
        };
        let mut end = rate_over(span);
        let flush_rows = self.table.flush_rows();
        // Most writes fall just after a flush, so a part of an interval would give too many or too few.
        if span < flush_rows as f64 && flush_rows < self.rows {
            end.writes = rate_over(flush_rows as f64).writes.max(end.reads);
        }
        if self.table.engine.has_checkpoints() {
            end.copies = (self.copies_at_flushes[0] - self.copies_at_flushes[1]) / flush_rows as f64;
        }
        let end = Work::per_row(&self.table, &parts, rows, end);
        Outlook {
            rows,
            parts,
            end,
            unwritten: self.pool.dirty_pages() as f64,
            outgrown_at: self.outgrown_at.map(|rows| rows as f64),
        }
    }
}
