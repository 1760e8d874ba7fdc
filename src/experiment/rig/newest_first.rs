//! A page of the newest rows, read backwards along one index: how right it is, and how long it takes.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use anyhow::ensure;

use super::design::amount;
use super::{Form, Rig, Row, Specimen};
use crate::engine::sql::{Connection, Family, Statement, Value};
use crate::experiment::Context;
use crate::experiment::samples::Samples;
use crate::results::{Better, Measurement, Metric, Place};
use crate::support::interrupt;

const CORRECT: Metric = Metric::exact("newest_share", "share", Better::Higher);
const TIME: Metric = Metric::timed("newest_time", "ns", Better::Lower);
/// Queries in one sample, and the most owners that are asked about.
const QUERIES: usize = 100;

/// What to sort by. All but the key alone go through the table's first secondary index.
#[derive(Clone, Copy)]
pub(crate) struct Order {
    pub column: &'static str,
    pub by_owner: bool,
    pub limit: usize,
}

pub(crate) struct NewestFirst {
    place: Place,
    select: Statement,
    form: Form,
    /// Each query's parameters, and the rows that it must return.
    queries: Vec<(Vec<Value<'static>>, usize)>,
    correct: f64,
}

impl NewestFirst {
    pub(crate) fn new(
        rig: &mut Rig,
        specimen: &Specimen,
        rows: &[Row],
        order: Order,
        place: &Place,
    ) -> anyhow::Result<Self> {
        let select = prepare(rig, specimen, order)?;
        let mut groups: BTreeMap<Option<u64>, Vec<&Row>> = BTreeMap::new();
        for row in rows {
            groups.entry(order.by_owner.then_some(row.owner)).or_default().push(row);
        }
        let form = specimen.design.form;
        let mut read = Self { place: place.clone(), select, form, queries: Vec::new(), correct: 0.0 };
        let mut right = 0;
        for (owner, mut group) in groups.into_iter().take(QUERIES) {
            group.sort_unstable_by_key(|row| std::cmp::Reverse(row.created_us));
            let count = order.limit.min(group.len());
            // Rows of one microsecond are equally new.
            let oldest = group[count - 1].created_us;
            let newest: HashSet<_> =
                group.iter().take_while(|row| row.created_us >= oldest).map(|row| row.key).collect();
            let query = (Vec::from_iter(owner.map(|owner| Value::Int(owner.into()))), count);
            read.run(&mut rig.connection, &query, |key| right += usize::from(newest.contains(&key)))?;
            read.queries.push(query);
        }
        read.correct = right as f64 / read.queries.iter().map(|(_, count)| count).sum::<usize>() as f64;
        Ok(read)
    }

    fn run(
        &self,
        connection: &mut Connection,
        (parameters, count): &(Vec<Value<'_>>, usize),
        mut visit: impl FnMut(u128),
    ) -> anyhow::Result<()> {
        let mut found = 0;
        connection.run(&self.select, parameters, |row| {
            let key = self.form.key(row.first())?;
            ensure!(row.get(1).is_none_or(|cell| *cell == Value::Int(amount(key))), "a row came back changed");
            found += 1;
            visit(key);
            Ok(())
        })?;
        ensure!(found == *count, "a read of the newest {count} rows gave {found}");
        Ok(())
    }

    /// Nanoseconds for each query, after a pass that brings back the pages which other tables pushed out.
    fn time(&self, connection: &mut Connection) -> anyhow::Result<f64> {
        self.queries.iter().try_for_each(|query| self.run(connection, query, |_| {}))?;
        let started = Instant::now();
        self.queries.iter().cycle().take(QUERIES).try_for_each(|query| self.run(connection, query, |_| {}))?;
        Ok(started.elapsed().as_nanos() as f64 / QUERIES as f64)
    }

    pub(crate) fn correctness(&self) -> Measurement {
        self.place.value(CORRECT, self.correct)
    }

    /// Times `reads` in shuffled rounds.
    pub(in crate::experiment) fn race(context: &mut Context, rig: &mut Rig, reads: &[Self]) -> anyhow::Result<()> {
        let mut rounds: Vec<Samples<f64>> = reads.iter().map(|_| Samples::default()).collect();
        for _ in 0..context.scenario.reads.rounds {
            for turn in context.next_round(reads.len()) {
                rounds[turn].take(|| reads[turn].time(&mut rig.connection));
                interrupt::check()?;
            }
        }
        for (read, rounds) in reads.iter().zip(rounds) {
            context.record(rounds.measurement(&read.place, TIME, |&nanos| nanos));
        }
        Ok(())
    }
}

/// Checks that the plan follows the index under test.
fn prepare(rig: &mut Rig, specimen: &Specimen, order: Order) -> anyhow::Result<Statement> {
    let (family, Order { column, by_owner, limit }) = (rig.family(), order);
    let is_key = column == "id" && !by_owner;
    let index = if is_key { family.pick("_pkey", "PRIMARY").to_owned() } else { rig.index_name(specimen, 0) };
    let hint = family.pick(String::new(), format!("FORCE INDEX ({index})"));
    let (table, columns) = (&specimen.table, if specimen.design.has_details { "id, amount" } else { "id" });
    let sql = |owner: &str| {
        let filter = match (by_owner, family) {
            (false, _) => "ORDER BY".to_owned(),
            // With `=`, PostgreSQL could walk the primary key and filter.
            (true, Family::Postgres) => format!("WHERE owner BETWEEN {owner} AND {owner} ORDER BY owner DESC,"),
            (true, Family::Mysql) => format!("WHERE owner = {owner} ORDER BY"),
        };
        format!("SELECT {columns} FROM {table} {hint} {filter} {column} DESC LIMIT {limit}")
    };
    let plan = rig.connection.rows(&format!("EXPLAIN {}", sql("0")))?.concat().join(" ");
    let sorts = plan.contains("Sort") || plan.contains("filesort");
    ensure!(plan.contains(&index) && !sorts, "the server would not read the newest rows along the index");
    rig.connection.prepare(&sql(family.pick("$1", "?")))
}
