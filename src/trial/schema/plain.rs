//! idbench's own tables: a key called `id`, and whatever `--payload`, `--indexes` or an experiment puts after it.

use super::{Column, ColumnType, Index, Schema, Table, Values};

impl Schema {
    pub(crate) const KEY: &str = "id";
    const PAYLOAD: &str = "payload";

    /// One table of a key and then `columns`. Each of `indexes` names its columns.
    pub(crate) fn plain(columns: Vec<Column>, indexes: &[&[&str]]) -> Self {
        let key = Column::new(Self::KEY, ColumnType::BIGINT, Values::Key);
        let mut table = Table::new("t", [vec![key], columns].concat());
        table.primary_key = Some(Index::on(Table::PRIMARY, [0]).unique());
        for names in indexes {
            let columns: Vec<usize> = names.iter().filter_map(|name| table.position(name)).collect();
            table.indexes.push(Index::on(&names.join("_"), columns));
        }
        Self { tables: vec![table], is_declared: false }
    }

    /// A key and an opaque payload, as `--payload` describes. With no payload, the key is the only column.
    pub(crate) fn with_payload(bytes: u64) -> Self {
        let data_type = ColumnType::Binary { limit: Some(bytes as u32), is_padded: true };
        let payload = (bytes > 0).then(|| Column::new(Self::PAYLOAD, data_type, Values::HashOfKey));
        Self::plain(payload.into_iter().collect(), &[])
    }

    /// Adds what `--indexes` describes: secondary indexes, each on 8 random bytes of the payload.
    pub(crate) fn with_random_indexes(mut self, count: u64) -> Self {
        let table = &mut self.tables[0];
        for name in (1..=count).map(|number| format!("indexed_{number}")) {
            table.indexes.push(Index::on(&name, [table.columns.len()]));
            let column = Column::new(&name, ColumnType::BIGINT, Values::HashOfKey);
            table.columns.push(Column { within_payload: true, ..column });
        }
        self
    }

    /// The chosen table's columns beside its key.
    pub(crate) fn other_columns(&self) -> impl Iterator<Item = &Column> + Clone {
        self.root().columns.iter().filter(|column| column.values != Values::Key)
    }

    /// The length of the opaque payload, or zero.
    pub(crate) fn payload_bytes(&self) -> u64 {
        self.other_columns().find(|column| !self.is_declared && column.name == Self::PAYLOAD).map_or(0, Column::bytes)
    }

    /// About how many bytes a row and its children have beside the row's key.
    pub(crate) fn row_bytes(&self) -> u64 {
        let mean = |column: &Column| column.bytes() as f64 * (1.0 - column.nulls) * f64::from(!column.within_payload);
        let children = self.tables[1..].iter();
        let children = children.map(|table| table.rows_per_parent.mean * table.columns.iter().map(mean).sum::<f64>());
        self.other_columns().map(mean).chain(children).sum::<f64>() as u64
    }

    /// Whether it is a key and at most a payload, which is all that a key-value store can hold.
    pub(crate) fn is_key_value(&self) -> bool {
        *self == Self::with_payload(self.payload_bytes())
    }
}
