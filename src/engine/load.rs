//! Runs a stream of operations on a store, measures as it goes, and checks its own work.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::checksum::{Checksum, hash_record, hash_row};
use super::recorder::Recorder;
use super::store::AlreadyThere;
use super::{Engine, Point, Store, Timing};
use crate::id::Key;
use crate::support::units::format_count;
use crate::support::{interrupt, process_writes};
use crate::trial::{Figures, KeyEncoding, Observations, Operation, Row, RowValues, Scan, Trial, hash_key};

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
pub(crate) struct LoadOptions {
    /// A point is taken at the first commit to reach each multiple of this, and at the end.
    pub stretch_rows: u64,
    pub walk: Walk,
    /// Whether to give the cost of a row at the end, for which the counters are read once more shortly before it. That
    /// takes a trial which says how many rows there are.
    pub takes_final_rates: bool,
}

impl LoadOptions {
    pub(crate) const END_ONLY: Self = Self { stretch_rows: u64::MAX, walk: Walk::AtEnd, takes_final_rates: true };
}

#[derive(Clone, Debug)]
pub(crate) struct LoadOutcome {
    pub version: String,
    pub durability: String,
    pub timing: Timing,
    /// Never empty.
    points: Vec<Point>,
}

impl LoadOutcome {
    pub(crate) fn points(&self) -> &[Point] {
        &self.points
    }

    pub(crate) fn end(&self) -> &Observations {
        &self.points[self.points.len() - 1].observations
    }
}

#[derive(Debug, thiserror::Error)]
#[error("row {} repeats the key {key}; a primary key is unique, so remove the repeats", format_count(*.row))]
pub(crate) struct DuplicateKey {
    /// Counted from 1.
    pub row: u64,
    pub key: Key,
}

/// A trial's tables in a real engine, with a record of what they should hold. They are removed when dropped.
pub(crate) struct LoadedTable<S: Store + ?Sized = dyn Store> {
    pub store: Box<S>,
    pub trial: Trial,
    pub values: RowValues,
    engine: Engine,
    /// Of the chosen table's keys.
    written: Checksum,
    /// Of each table's rows. It is empty where a key alone says what its row should hold.
    tables_written: Vec<Checksum>,
    /// False once it has rows that other connections wrote, of which only the keys are known.
    knows_values: bool,
}

impl<S: Store + ?Sized> LoadedTable<S> {
    /// `store` holds the trial's table, and no rows.
    pub(crate) fn new(engine: Engine, store: Box<S>, trial: &Trial) -> Self {
        let values = RowValues::new(trial, &engine.facts().table_rules);
        let has_more_than_keys = trial.schema.is_declared || trial.design.public.is_some();
        let tables_written = vec![Checksum::default(); if has_more_than_keys { values.tables().len() } else { 0 }];
        let (trial, written) = (trial.clone(), Checksum::default());
        Self { store, trial, values, engine, written, tables_written, knows_values: true }
    }

    pub(crate) fn rows(&self) -> u64 {
        self.written.rows
    }

    /// Runs `operations` in order, and then reads every row back. They are fetched a commit at a time, outside
    /// the timed part.
    ///
    /// `progress` is given the rows of this load so far, a few times a second.
    pub(crate) fn load(
        &mut self,
        operations: impl IntoIterator<Item = anyhow::Result<Operation>>,
        options: LoadOptions,
        progress: impl FnMut(u64),
    ) -> anyhow::Result<LoadOutcome> {
        self.try_load(operations, options, progress).map_err(|error| self.store.explain(error))
    }

    fn try_load(
        &mut self,
        operations: impl IntoIterator<Item = anyhow::Result<Operation>>,
        options: LoadOptions,
        mut progress: impl FnMut(u64),
    ) -> anyhow::Result<LoadOutcome> {
        let (engine, settings) = (self.engine, self.trial.settings);
        if settings.checkpoint_rows > 0 {
            // So that an earlier load's pages are not charged to this one.
            self.store.checkpoint()?;
        }
        let mut recorder = Recorder::new(self.store.as_mut(), engine.facts().is_repeatable)?;
        let last_rows_from = (options.takes_final_rates && self.trial.rows > 0)
            .then(|| self.trial.start_of_last_rows(engine.facts().has_checkpoints));
        let mut operations = operations.into_iter().peekable();
        let (mut batch, mut rows, mut shown) = (Vec::new(), 0, Instant::now());
        while operations.peek().is_some() {
            interrupt::check()?;
            if last_rows_from == Some(rows) {
                recorder.start_last_rows(self.store.as_mut())?;
            }
            batch.clear();
            for operation in operations.by_ref().take(settings.batch_rows.max(1) as usize) {
                batch.push(operation?);
            }
            let started = Instant::now();
            let committed = self.execute(&batch, |_| ());
            let (elapsed, rows_before) = (started.elapsed(), rows);
            committed.map_err(|error| explain(error, engine, &batch, rows_before))?;
            for row in batch.iter().filter_map(Operation::inserted) {
                self.note(row);
                rows += 1;
            }
            recorder.commit(rows - rows_before, elapsed)?;

            let at_end = operations.peek().is_none();
            let reached = |interval: u64| rows.checked_div(interval) > rows_before.checked_div(interval);
            let failed = || format!("{engine} failed after {} rows", format_count(rows));
            if reached(settings.checkpoint_rows) {
                self.store.checkpoint().with_context(failed)?;
            }
            if at_end || reached(options.stretch_rows.max(1)) {
                let count = at_end || options.walk != Walk::Never;
                let walk = options.walk == Walk::AtEveryPoint || (at_end && options.walk == Walk::AtEnd);
                recorder.point(self.store.as_mut(), self.written.rows, count, walk).with_context(failed)?;
            }
            if at_end || shown.elapsed() >= PROGRESS_EVERY {
                process_writes::excluding(|| progress(rows));
                shown = Instant::now();
            }
        }
        ensure!(rows > 0, "there are no keys to load");
        // Last, because in sled a read splits a full leaf.
        self.verify()?;
        let (version, durability) = (self.store.version(), self.store.durability());
        Ok(LoadOutcome { version, durability, timing: recorder.whole.timing(), points: recorder.points })
    }

    /// Adds a row that was inserted to what [`Self::verify`] expects.
    pub(super) fn note(&mut self, row: &Row) {
        self.written.add(hash_key(&row.key));
        let mut buffer = Vec::new();
        for (table, written) in self.tables_written.iter_mut().enumerate() {
            row.records(table).for_each(|record| written.add(hash_record(&self.values, &record, &mut buffer)));
        }
    }

    /// Runs one transaction. `visit` is given the key of each row that it reads, once the row has been checked.
    pub(crate) fn execute(&mut self, operations: &[Operation], mut visit: impl FnMut(Key)) -> anyhow::Result<()> {
        self.try_execute(operations, |key| {
            visit(key);
            Ok(())
        })
    }

    fn try_execute(
        &mut self,
        operations: &[Operation],
        mut visit: impl FnMut(Key) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.store.execute(operations, &self.values, &mut |key, cells| {
            ensure!(!self.knows_values || self.values.matches(&key, cells), "key {key} has the wrong payload");
            visit(key)
        })
    }

    /// Running totals from any origin.
    pub(crate) fn counters(&mut self) -> anyhow::Result<Figures> {
        self.store.counters()
    }

    pub(crate) fn walk(&mut self) -> anyhow::Result<Observations> {
        self.store.walk(self.written.rows)
    }

    /// Notes keys that other connections have inserted, for [`Self::verify`] to expect.
    pub(crate) fn expect(&mut self, keys: &[Key]) {
        self.knows_values = false;
        for key in keys {
            self.written.add(hash_key(key));
        }
    }

    /// Reads every row back, and fails unless they are exactly those that were inserted.
    pub(crate) fn verify(&mut self) -> anyhow::Result<()> {
        let engine = self.engine;
        let checked = if self.tables_written.is_empty() { self.read_keys_back() } else { self.read_tables_back() };
        checked.with_context(|| format!("{engine} failed the read-back check"))
    }

    fn read_tables_back(&mut self) -> anyhow::Result<()> {
        for (table, written) in self.tables_written.iter().enumerate() {
            let (mut read, name) = (Checksum::default(), self.values.tables()[table].name.escape_debug());
            self.store.read_table(table, &mut |cells| {
                read.add(hash_row(cells));
                Ok(interrupt::check()?)
            })?;
            ensure!(read.rows == written.rows, "{} rows went into `{name}` and {} came back", written.rows, read.rows);
            ensure!(read.sum == written.sum, "the rows of `{name}` came back with other values");
        }
        Ok(())
    }

    fn read_keys_back(&mut self) -> anyhow::Result<()> {
        // Text follows a collation, and MariaDB's native type has an order of its own.
        let keeps_order = matches!(self.trial.design.encoding, None | Some(KeyEncoding::Integer | KeyEncoding::Binary));
        let (mut read, mut previous) = (Checksum::default(), None);
        self.try_execute(&[Operation::Scan(Scan::All)], |key| {
            interrupt::check()?;
            ensure!(!keeps_order || previous.as_ref() < Some(&key), "key {key} is out of order");
            read.add(hash_key(&key));
            previous = Some(key);
            Ok(())
        })?;
        let written = self.written;
        ensure!(read.rows == written.rows, "{} rows went in and {} came back", written.rows, read.rows);
        ensure!(read.sum == written.sum, "the checksum of the keys has changed");
        Ok(())
    }
}

fn explain(error: anyhow::Error, engine: Engine, batch: &[Operation], rows_before: u64) -> anyhow::Error {
    match error.downcast_ref().and_then(|&AlreadyThere(position)| Some((position, batch[position].inserted()?))) {
        Some((position, row)) => DuplicateKey { row: rows_before + position as u64 + 1, key: row.key.clone() }.into(),
        None => error.context(format!("{engine} failed after {} rows", format_count(rows_before))),
    }
}
