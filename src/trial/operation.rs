//! What is asked of a table, and the values in its rows.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::{Column, ColumnType, Row, Schema, Values};
use crate::generator::PRESENT_UNIX_MS;
use crate::id::Key;
use crate::support::stats::shards::mix;

#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Insert(Row),
    /// Reads the row with this key, if there is one.
    Get(Key),
    Scan(Scan),
}

impl Operation {
    /// Whether one prepared statement serves both.
    pub(crate) fn shares_statement(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Insert(_), Self::Insert(_)) | (Self::Get(_), Self::Get(_)))
    }

    pub(crate) fn inserted(&self) -> Option<&Row> {
        if let Self::Insert(row) = self { Some(row) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scan {
    /// Every row, least key first.
    All,
    /// This many rows, greatest key first.
    Last(u32),
    /// `rows` rows backwards along the secondary index with this number. With `leading`, only rows that have that
    /// value in the index's first column are read, such as one owner's.
    LastInIndex { index: usize, leading: Option<u64>, rows: u32 },
}

/// A parameter, or a cell of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value<'a> {
    Null,
    /// A timestamp is its microseconds since 1970.
    Int(i128),
    /// Binary strings and text. From PostgreSQL, any other type in its binary form, such as the 16 bytes of a `uuid`.
    Bytes(&'a [u8]),
}

impl<'a> Value<'a> {
    /// A key that is already in its column's encoding.
    pub(crate) fn of_key(stored: &'a Key) -> Self {
        stored.as_integer().map_or(Self::Bytes(stored.as_bytes()), |number| Self::Int(number.into()))
    }
}

/// Far larger than a page, so that the rows in one page share nothing for a compressor to find.
const PAYLOAD_OFFSETS: usize = 1 << 20;

/// The values in idbench's own tables. Payloads are slices of one random pool, so none is made inside a timed loop.
pub(crate) struct RowValues {
    /// Those after the key.
    columns: Vec<Column>,
    pool: Vec<u8>,
}

impl RowValues {
    pub(crate) fn new(schema: &Schema, seed: u64) -> Self {
        let columns: Vec<Column> = schema.other_columns().filter(|_| !schema.is_declared).cloned().collect();
        let longest = columns.iter().map(Column::bytes).max();
        let mut pool = vec![0; longest.map_or(0, |bytes| PAYLOAD_OFFSETS + bytes as usize)];
        ChaCha8Rng::seed_from_u64(seed).fill_bytes(&mut pool);
        Self { columns, pool }
    }

    /// The value of each column after the key.
    pub(crate) fn of(&self, row: &Row) -> impl ExactSizeIterator<Item = (ColumnType, Value<'_>)> {
        let mut drawn = row.drawn.iter();
        self.columns.iter().enumerate().map(move |(number, column)| {
            let value = match column.values {
                Values::Owner { .. } => drawn.next().map_or(Value::Null, |&value| Value::Int(value.into())),
                Values::Clock => Value::Int(i128::from(PRESENT_UNIX_MS) * 1000 + i128::from(row.made_at_ns / 1000)),
                _ => self.random(&row.key, number),
            };
            (column.data_type, value)
        })
    }

    /// The value beside `key` in a key-value store.
    pub(crate) fn payload(&self, key: &Key) -> &[u8] {
        match self.columns.first().map(|_| self.random(key, 0)) {
            Some(Value::Bytes(payload)) => payload,
            _ => &[],
        }
    }

    /// Whether a row that was read back has the right values in its [`Values::HashOfKey`] columns, which `cells` are.
    pub(crate) fn matches(&self, key: &Key, cells: &[Value<'_>]) -> bool {
        let columns = self.columns.iter().enumerate().filter(|(_, column)| column.values == Values::HashOfKey);
        columns.map(|(number, _)| self.random(key, number)).eq(cells.iter().copied())
    }

    fn random(&self, key: &Key, column: usize) -> Value<'_> {
        let hash = mix(hash_key(key).wrapping_add(column as u64));
        match self.columns[column].data_type {
            ColumnType::INTEGER => Value::Int((hash >> 33).into()),
            ColumnType::BIGINT => Value::Int((hash >> 1).into()),
            ColumnType::TIMESTAMP => Value::Int((hash >> 14).into()),
            _ => Value::Bytes(&self.pool[hash as usize % PAYLOAD_OFFSETS..][..self.columns[column].width[0] as usize]),
        }
    }
}

/// A hash that is the same on every machine, and in which every bit of the key counts.
pub(crate) fn hash_key(key: &Key) -> u64 {
    let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    key.as_bytes().chunks(8).fold(0, |hash, bytes| mix((hash ^ word(bytes)).wrapping_add(0x9e37_79b9_7f4a_7c15)))
}
