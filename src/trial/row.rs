//! The rows that a trial inserts. A row means one of the chosen table, with its children.

use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::cells::{hash, unit};
use super::fleet::{Fleet, FleetError};
use super::{RowsPerParent, Trial, Values};
use crate::generator::Scheme;
use crate::id::Key;

/// A row to insert. [`Cells`](super::Cells) and [`RowValues`](super::RowValues) give the values that it does not hold.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub key: Key,
    /// In order of arrival, from 1. Zero for a key from a file.
    pub number: u64,
    /// When the key was really made, from the start of the run. Zero for a key from a file.
    pub made_at_ns: u64,
    /// The values of its [`Values::Owner`] columns, in the schema's order.
    pub drawn: Box<[u64]>,
    /// How many updates it has had, and when the last one was.
    pub version: u32,
    pub changed_at_ns: u64,
    /// `None` where the trial has neither children nor a public column.
    pub family: Option<Arc<Family>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Family {
    pub public_key: Option<Key>,
    /// In the order of their tables.
    pub children: Vec<ChildRow>,
}

#[derive(Clone, Debug)]
pub(crate) struct ChildRow {
    pub table: usize,
    pub number: u64,
    pub position: u32,
    pub key: Option<Key>,
}

/// One table's part of a [`Row`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record<'a> {
    pub row: &'a Row,
    pub table: usize,
    /// In its table's order of arrival, from 1.
    pub number: u64,
    /// Among its parent's rows in that table, from 0.
    pub position: u32,
    /// `None` for a child whose key is its number, or is not the design's to make.
    pub key: Option<&'a Key>,
    /// A child keeps the values that its parent was inserted with, so its version is zero.
    pub version: u32,
}

impl From<Key> for Row {
    #[inline]
    fn from(key: Key) -> Self {
        Self { key, number: 0, made_at_ns: 0, drawn: Box::default(), version: 0, changed_at_ns: 0, family: None }
    }
}

impl Row {
    /// Its records in the table with this number.
    pub(crate) fn records(&self, table: usize) -> impl Iterator<Item = Record<'_>> {
        let children = self.family.iter().flat_map(|family| &family.children).filter(move |child| child.table == table);
        let children = children.map(move |&ChildRow { number, position, ref key, .. }| Record {
            row: self,
            table,
            number,
            position,
            key: key.as_ref(),
            version: 0,
        });
        (table == 0).then(|| self.root()).into_iter().chain(children)
    }

    pub(crate) fn root(&self) -> Record<'_> {
        Record { row: self, table: 0, number: self.number, position: 0, key: Some(&self.key), version: self.version }
    }

    pub(crate) fn public_key(&self) -> Option<&Key> {
        self.family.as_ref()?.public_key.as_ref()
    }
}

impl Record<'_> {
    pub(super) fn parent(&self) -> Self {
        Self { version: 0, ..self.row.root() }
    }
}

/// A child table, as far as the stream of rows needs it.
#[derive(Clone, Copy)]
struct Child {
    table: usize,
    rows: RowsPerParent,
    salt: u64,
    /// Whether a writer makes its keys.
    has_made_keys: bool,
}

impl Child {
    /// Its rows under the parent whose key was made at this turn of the fleet.
    fn count(&self, turn: u64) -> u32 {
        self.rows.draw([self.salt, !self.salt].map(|salt| unit(hash(salt, turn))))
    }
}

impl Trial {
    /// The keys alone, in the order in which they reach the database.
    pub(crate) fn arrivals(&self) -> Result<Fleet, FleetError> {
        Fleet::new(self.design.scheme.ok_or(FleetError::NoScheme)?, &self.design.layout, &self.fleet, self.rows)
    }

    /// The rows of [`Self::arrivals`]. Row for row, every scheme gets the same values in its other columns.
    ///
    /// A writer makes the children's keys straight after their parent's. A database counts each table's by itself.
    pub(crate) fn rows(&self) -> Result<impl Iterator<Item = Result<Row, FleetError>> + use<>, FleetError> {
        let owners = |values| if let Values::Owner { distinct } = values { Some(distinct) } else { None };
        let owners: Vec<u64> = self.schema.other_columns().filter_map(|column| owners(column.values)).collect();
        let mut random = ChaCha8Rng::seed_from_u64(self.fleet.seed);
        let mut children: Vec<(Child, u64)> = self.children().map(|child| (child, 0)).collect();

        let mut fleet = self.arrivals()?;
        if !children.is_empty() || self.design.public.is_some() {
            let keyed: Vec<Child> = self.children().filter(|child| child.has_made_keys).collect();
            let count = move |turn| keyed.iter().map(|child| child.count(turn)).sum();
            fleet.add_companions(count, self.design.public.map(|it| it.scheme), &self.design.layout, &self.fleet)?;
        }
        let mut number = 0;
        Ok(std::iter::from_fn(move || {
            Some(fleet.next()?.map(|arrival| {
                number += 1;
                let family = fleet.take_companions(&arrival.key).map(|made| {
                    let (mut keys, mut rows) = (made.keys.into_iter(), Vec::new());
                    for (child, number) in &mut children {
                        for position in 0..child.count(made.turn) {
                            *number += 1;
                            let key = if child.has_made_keys { keys.next() } else { None };
                            rows.push(ChildRow { table: child.table, number: *number, position, key });
                        }
                    }
                    Arc::new(Family { public_key: made.public_key, children: rows })
                });
                let drawn = owners.iter().map(|&distinct| random.random_range(0..distinct)).collect();
                Row { number, made_at_ns: arrival.made_at_ns, drawn, family, ..Row::from(arrival.key) }
            }))
        }))
    }

    fn children(&self) -> impl Iterator<Item = Child> {
        let is_counted = self.design.scheme.is_some_and(Scheme::assigned_by_database);
        self.schema.tables.iter().enumerate().skip(1).map(move |(number, table)| Child {
            table: number,
            rows: table.rows_per_parent,
            salt: hash(!self.fleet.seed, number as u64),
            has_made_keys: !is_counted && table.key_column().is_some(),
        })
    }
}
