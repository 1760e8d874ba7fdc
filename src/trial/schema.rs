//! A table's columns and indexes, apart from any engine. A [`KeyDesign`](super::KeyDesign) gives its key a type.

use super::TreeKind;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schema {
    /// The columns that follow the primary key, which is always the first and is called [`Schema::KEY`].
    pub columns: Vec<Column>,
    /// The names of each secondary index's columns.
    pub indexes: Vec<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Column {
    pub name: String,
    pub data_type: ColumnType,
    pub values: Values,
    /// `--indexes` counts its columns as a part of `--payload`, so that they make the row no wider.
    pub within_payload: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnType {
    Integer,
    BigInt,
    /// To the microsecond.
    Timestamp,
    /// This many bytes in every row.
    Bytes(u64),
}

/// How a column's values are distributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Values {
    /// Spread evenly over the type's range. They are a hash of the key, so that a row can be checked when it is read.
    Random,
    /// Drawn evenly from `0..distinct`.
    Uniform { distinct: u64 },
    /// The true time at which the key was made, whatever its writer's clock said.
    Clock,
}

impl Column {
    pub(crate) fn new(name: &str, data_type: ColumnType, values: Values) -> Self {
        Self { name: name.to_owned(), data_type, values, within_payload: false }
    }

    pub(crate) fn bytes(&self) -> u64 {
        match self.data_type {
            ColumnType::Integer => 4,
            ColumnType::BigInt | ColumnType::Timestamp => 8,
            ColumnType::Bytes(bytes) => bytes,
        }
    }
}

impl Schema {
    pub(crate) const KEY: &str = "id";
    const PAYLOAD: &str = "payload";

    /// A key and an opaque payload, as `--payload` describes. With no payload, the key is the only column.
    pub(crate) fn with_payload(bytes: u64) -> Self {
        let payload = (bytes > 0).then(|| Column::new(Self::PAYLOAD, ColumnType::Bytes(bytes), Values::Random));
        Self { columns: payload.into_iter().collect(), indexes: Vec::new() }
    }

    /// Adds what `--indexes` describes: secondary indexes, each on 8 random bytes of the payload.
    pub(crate) fn with_random_indexes(mut self, count: u64) -> Self {
        for name in (1..=count).map(|number| format!("indexed_{number}")) {
            let column = Column::new(&name, ColumnType::BigInt, Values::Random);
            self.columns.push(Column { within_payload: true, ..column });
            self.indexes.push(vec![name]);
        }
        self
    }

    /// The length of the opaque payload, or zero.
    pub(crate) fn payload_bytes(&self) -> u64 {
        self.column(Self::PAYLOAD).map_or(0, Column::bytes)
    }

    /// The bytes of a row beside its key.
    pub(crate) fn row_bytes(&self) -> u64 {
        self.columns.iter().filter(|column| !column.within_payload).map(Column::bytes).sum()
    }

    pub(crate) fn index_count(&self) -> u64 {
        self.indexes.len() as u64
    }

    pub(crate) fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// The primary key's tree, then each secondary index's.
    pub(crate) fn trees(&self) -> impl Iterator<Item = TreeKind> + use<> {
        [TreeKind::Primary].into_iter().chain((0..self.indexes.len()).map(TreeKind::Secondary))
    }

    /// Whether it is a key and at most a payload, which is all that a key-value store can hold.
    pub(crate) fn is_key_value(&self) -> bool {
        *self == Self::with_payload(self.payload_bytes())
    }

    /// How many distinct values each column in [`Row::drawn`](super::Row::drawn) has.
    pub(super) fn distinct_counts(&self) -> Vec<u64> {
        let distinct = |values| if let Values::Uniform { distinct } = values { Some(distinct) } else { None };
        self.columns.iter().filter_map(|column| distinct(column.values)).collect()
    }
}
