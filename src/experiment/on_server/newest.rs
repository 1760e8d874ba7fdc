//! The newest rows through the key, against an index on `created_at`: the read, and what that index costs.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use anyhow::ensure;

use super::{CREATED_AT, ServerFixture, ServerTable, owned_rows, record, traffic};
use crate::experiment::Context;
use crate::experiment::context::rows_of;
use crate::generator::Scheme;
use crate::id::Key;
use crate::results::{Measurement, MeasurementPath, NewestThrough};
use crate::trial::{Metric, Operation, Row, Scan, Trial};

const NEWEST: u32 = 50;

pub(crate) fn measure(context: &mut Context, server: &ServerFixture, path: &MeasurementPath) -> anyhow::Result<()> {
    let scenario = context.scenario;
    let trial = |scheme, through| {
        let indexes: &[&[&str]] = if through == NewestThrough::Key { &[] } else { &[&[CREATED_AT]] };
        Trial { schema: owned_rows(scenario, scenario.table.payload, indexes), ..server.trial(scheme) }
    };
    context.describe_case(server.case(path, &trial(Scheme::AUTO_INCREMENT, NewestThrough::Key), "")?);
    let mut reads = Vec::new();
    for &scheme in &scenario.schemes {
        for &through in NewestThrough::ALL {
            let (path, trial) = (path.at(through).at(scheme), trial(scheme, through));
            let found = rows_of(&trial).and_then(|rows| {
                let mut table = server.create(&trial, None)?;
                let load = server.load(&mut table, &rows)?;
                let mut found = server.sizes(&path, load.end());
                let read = NewestFirst::new(table, &rows, NEWEST, &path)?;
                found.extend(traffic(&path, &load).into_iter().chain([read.correctness()]));
                reads.push(read);
                Ok(found)
            });
            record(context, &path, Metric::AllocatedBytes, found)?;
        }
    }
    NewestFirst::time_all(context, reads)
}

/// Queries in one sample, and the most owners that are asked about.
const QUERIES: usize = 100;

/// A page of the newest rows, read backwards along one index: how right it is, and how long it takes.
pub(super) struct NewestFirst {
    path: MeasurementPath,
    table: ServerTable,
    /// Each query, and how many rows it must return.
    queries: Vec<(Scan, usize)>,
    correct: f64,
}

impl NewestFirst {
    /// Reads through the table's first secondary index, or through its key if it has none. If that index has two
    /// columns, the first is the owner, and each query asks for one owner's rows.
    pub(super) fn new(mut table: ServerTable, rows: &[Row], page: u32, path: &MeasurementPath) -> anyhow::Result<Self> {
        let index_columns = table.trial.schema.root().indexes.first().map(|index| index.columns.len());
        let mut groups: BTreeMap<Option<u64>, Vec<&Row>> = BTreeMap::new();
        for row in rows {
            groups.entry(row.drawn.first().copied().filter(|_| index_columns == Some(2))).or_default().push(row);
        }
        let (mut queries, mut right) = (Vec::new(), 0);
        for (leading, mut group) in groups.into_iter().take(QUERIES) {
            // Rows of one microsecond are equally new.
            let made_at_us = |row: &Row| row.made_at_ns / 1000;
            group.sort_unstable_by_key(|row| std::cmp::Reverse(made_at_us(row)));
            let count = group.len().min(page as usize);
            let oldest = made_at_us(group[count - 1]);
            let newest: HashSet<&Key> =
                group.iter().take_while(|row| made_at_us(row) >= oldest).map(|row| &row.key).collect();
            let scan = index_columns.map_or(Scan::Last(page), |_| Scan::LastInIndex { index: 0, leading, rows: page });
            run(&mut table, (scan, count), |key| right += usize::from(newest.contains(&key)))?;
            queries.push((scan, count));
        }
        let correct = right as f64 / queries.iter().map(|(_, count)| count).sum::<usize>() as f64;
        Ok(Self { path: path.clone(), table, queries, correct })
    }

    /// Nanoseconds for each query, after a pass that brings back the pages which other tables pushed out.
    fn time(&mut self) -> anyhow::Result<f64> {
        self.queries.iter().try_for_each(|&query| run(&mut self.table, query, |_| ()))?;
        let started = Instant::now();
        self.queries.iter().cycle().take(QUERIES).try_for_each(|&query| run(&mut self.table, query, |_| ()))?;
        Ok(started.elapsed().as_nanos() as f64 / QUERIES as f64)
    }

    pub(super) fn correctness(&self) -> Measurement {
        self.path.value(Metric::NewestShare, self.correct)
    }

    /// Times `reads` in shuffled rounds.
    pub(super) fn time_all(context: &mut Context, mut reads: Vec<Self>) -> anyhow::Result<()> {
        let count = context.scenario.reads.rounds;
        let rounds = context.sample_in_turns(count, reads.len(), |_, turn| reads[turn].time())?;
        for (read, rounds) in reads.iter().zip(rounds) {
            context.record(rounds.measurement(&read.path, Metric::NewestTime, |&nanos| nanos));
        }
        Ok(())
    }
}

fn run(table: &mut ServerTable, (scan, count): (Scan, usize), mut visit: impl FnMut(Key)) -> anyhow::Result<()> {
    let mut found = 0;
    table.execute(&[Operation::Scan(scan)], |key| {
        found += 1;
        visit(key);
    })?;
    ensure!(found == count, "a read of the newest {count} rows gave {found}");
    Ok(())
}
