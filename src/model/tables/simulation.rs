//! Inserts every row of a schema into its modelled trees, over one modelled cache.

use std::mem;

use anyhow::anyhow;

use super::answer::Snapshot;
use super::{Flush, ModelledSchema, StoredRow, StoredTree, TreePlan, Work};
use crate::model::pool::{BufferPool, PageId};
use crate::model::simulation::OUTGROWN_READS_PER_ROW;
use crate::model::traffic::{TOUCH_ROWS, Traffic};
use crate::support::units::format_count;
use crate::support::{interrupt, memory};
use crate::trial::{Cells, Record, Row, TreeKind};

const ROWS_PER_LOOK: u64 = 1 << 14;

struct Tree<'a> {
    table: usize,
    plan: &'a TreePlan,
    pages: Box<dyn StoredTree>,
    traffic: Box<Traffic>,
}

impl Tree<'_> {
    /// Counts what `work` does in the cache as this tree's own traffic.
    fn run(&mut self, pool: &mut BufferPool, work: impl FnOnce(&mut dyn StoredTree, &mut BufferPool)) {
        mem::swap(&mut pool.traffic, &mut self.traffic);
        work(self.pages.as_mut(), pool);
        mem::swap(&mut pool.traffic, &mut self.traffic);
    }
}

struct Simulation<'a> {
    schema: &'a ModelledSchema<'a>,
    cells: Cells,
    trees: Vec<Tree<'a>>,
    pool: BufferPool,
    /// The pages that commits take turns to change.
    commit_pages: Vec<PageId>,
    commits: u64,
    referenced_rows: u64,
}

impl<'a> Simulation<'a> {
    fn new(schema: &'a ModelledSchema<'a>) -> Self {
        let mut pool = BufferPool::new(schema.model.eviction.unwrap_or_default(), schema.cache_pages());
        pool.spill_at(schema.rules.spill_share);
        let tree = |(table, plan): &'a (usize, TreePlan)| {
            let pages = (schema.rules.tree)(&schema.tables[*table].columns, plan, &mut pool);
            Tree { table: *table, plan, pages, traffic: Box::default() }
        };
        let trees = schema.plans.iter().map(tree).collect();
        let commit_pages = (0..schema.rules.commit_pages[0]).map(|_| pool.create()).collect();
        // The tables are made before the load.
        pool.flush();
        *pool.traffic = Traffic::default();
        let cells = Cells::new(&schema.tables, schema.trial.fleet.seed);
        Self { schema, cells, trees, pool, commit_pages, commits: 0, referenced_rows: 0 }
    }

    fn stored(&self, record: &Record<'_>) -> StoredRow {
        let cells = (0..self.schema.tables[record.table].columns.len()).map(|column| self.cells.get(record, column));
        StoredRow { cells: cells.collect(), number: record.number, address: 0 }
    }

    fn insert(&mut self, record: &Record<'_>) -> StoredRow {
        let mut row = self.stored(record);
        for tree in self.trees.iter_mut().filter(|tree| tree.table == record.table) {
            if self.cells.passes(record, &tree.plan.filter) {
                tree.run(&mut self.pool, |pages, pool| pages.insert(&mut row, pool));
            }
        }
        self.pool.next_row();
        row
    }

    /// Looks the parent up for each foreign key of the child that the engine checks. Gives whether there was any.
    fn check(&mut self, table: usize, child: &StoredRow, parent: &StoredRow) -> bool {
        let keys =
            self.schema.tables[table].foreign_keys.iter().filter(|key| key.is_enforced && !key.referenced.is_empty());
        let mut has_checked = false;
        for key in keys.filter(|key| key.columns.iter().all(|&column| child.cells[column].is_some())) {
            let starts_with_key =
                |tree: &&mut Tree<'_>| tree.plan.order.first().is_none_or(|it| key.referenced.contains(&it.column));
            let trees =
                self.trees.iter_mut().filter(|tree| tree.table == 0 && (tree.plan.is_unique || tree.plan.holds_rows));
            for tree in trees.filter(starts_with_key) {
                tree.run(&mut self.pool, |pages, pool| pages.find(parent, pool));
            }
            has_checked = true;
        }
        has_checked
    }

    fn commit(&mut self, rows: &[Row]) -> anyhow::Result<()> {
        let mut parents: Vec<(StoredRow, bool)> = rows.iter().map(|row| (self.insert(&row.root()), false)).collect();
        for table in 1..self.schema.tables.len() {
            interrupt::check()?;
            for (row, (parent, is_referenced)) in rows.iter().zip(&mut parents) {
                for record in row.records(table) {
                    let child = self.insert(&record);
                    *is_referenced |= self.check(table, &child, parent);
                }
            }
        }
        self.referenced_rows += parents.iter().filter(|(_, is_referenced)| *is_referenced).count() as u64;
        let each = self.schema.rules.commit_pages[1];
        for turn in self.commits * each..(self.commits + 1) * each {
            let page = self.commit_pages[turn as usize % self.commit_pages.len()];
            self.pool.visit(page);
            self.pool.change(page);
        }
        self.commits += 1;
        self.pool.next_row();
        Ok(())
    }

    /// Everything since the start.
    fn work(&self) -> Work {
        let traffic = self.trees.iter().map(|tree| *tree.traffic).sum::<Traffic>() + *self.pool.traffic;
        let new_pages = self.pool.page_count() as f64 - self.commit_pages.len() as f64;
        Work {
            commits: self.commits as f64,
            referenced_rows: self.referenced_rows as f64,
            new_pages,
            unwritten: 0.0,
            traffic,
        }
    }
}

pub(super) fn simulate(schema: &ModelledSchema<'_>, progress: impl Fn(u64)) -> anyhow::Result<Snapshot> {
    let (trial, mut simulation) = (schema.trial, Simulation::new(schema));
    let (settings, flush) = (trial.settings, schema.rules.flush);
    let last_rows_from = trial.start_of_last_rows(matches!(flush, Flush::AtCheckpoints));
    let (mut rows, mut batch, mut done) = (trial.rows()?, Vec::new(), 0);
    let (mut at_flush, mut at_stretch, mut at_last) = (0.0, (0, 0.0), (0, simulation.work()));
    let mut outgrown_at = None;
    while done < trial.rows {
        batch.clear();
        for row in rows.by_ref().take(settings.batch_rows.max(1) as usize) {
            batch.push(row?);
        }
        simulation.commit(&batch)?;
        let before = done;
        done += batch.len() as u64;
        let reached = |interval: u64| done.checked_div(interval) > before.checked_div(interval);
        let is_flushed = match flush {
            Flush::AtCheckpoints => reached(settings.checkpoint_rows),
            Flush::AtCommits => true,
            Flush::AfterLogBytes(bytes) => {
                reached(TOUCH_ROWS) && (schema.rules.log_bytes)(&simulation.work()) - at_flush >= bytes as f64
            }
        };
        if is_flushed {
            simulation.pool.flush();
            at_flush =
                if matches!(flush, Flush::AtCommits) { 0.0 } else { (schema.rules.log_bytes)(&simulation.work()) };
        }
        if reached(TOUCH_ROWS) {
            let reads = simulation.work().traffic.reads;
            if reads - at_stretch.1 >= OUTGROWN_READS_PER_ROW * (done - at_stretch.0) as f64 {
                outgrown_at.get_or_insert(done as f64);
            }
            at_stretch = (done, reads);
            simulation.pool.start_stretch();
        }
        if done == last_rows_from {
            at_last = (done, simulation.work());
        }

        if reached(ROWS_PER_LOOK) {
            interrupt::check()?;
            progress(done);
            memory::ensure_some_left().map_err(|cause| {
                anyhow!(
                    "the model ran out of memory after {} rows: {cause}; leave out --exact, or give a smaller --sample",
                    format_count(done)
                )
            })?;
        }
    }
    let total = Work { unwritten: simulation.pool.dirty_pages() as f64, ..simulation.work() };

    let heaps = simulation.trees.iter().filter(|tree| tree.plan.kind == TreeKind::Heap);
    Ok(Snapshot {
        sizes: simulation.trees.iter().map(|tree| tree.pages.size()).collect(),
        total,
        heap_reads: heaps.map(|tree| tree.traffic.reads).sum(),
        end: Work::default().plus(&simulation.work().plus(&at_last.1, -1.0), 1.0 / (done - at_last.0) as f64),
        outgrown_at,
    })
}
