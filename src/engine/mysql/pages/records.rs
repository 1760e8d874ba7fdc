//! The size of a record in the `DYNAMIC` row format. See `rem0rec.cc` in MariaDB's or MySQL's source.

use super::super::model::{OUTSIDE_REFERENCE, OUTSIDE_ROOM, PAGE_ROOM};
use super::super::{LONGEST_BINARY, RECORD_HEADER, ROW_ID_BYTES, VERSION_BYTES, fixed_bytes};
use crate::model::tables::{StoredRow, TreePlan};
use crate::trial::{Column, ColumnType, IndexColumn};

/// A value this short stays in its record, whatever the record's length.
const ALWAYS_INLINE: u64 = 40;

pub(super) struct Records {
    fields: Vec<Field>,
    /// The fields that the index sorts by, which are all that a branch has.
    key_fields: Vec<Field>,
    /// The header, a bit for each column that takes nulls, and any row ID.
    overhead: u64,
    holds_rows: bool,
}

#[derive(Clone, Copy)]
struct Field {
    column: usize,
    format: Format,
}

#[derive(Clone, Copy)]
enum Format {
    Fixed(u64),
    /// A value is padded to `least` bytes and cut to `most`. Its length takes two bytes if it is above 127 and the
    /// column `is_long`, which is to say that it could hold more than 255 bytes.
    Variable {
        least: u64,
        most: u64,
        is_long: bool,
    },
}

impl Field {
    fn new(column: &Column, part: IndexColumn) -> Self {
        let most = part.prefix_bytes.map_or(u64::MAX, u64::from);
        let string = |limit: Option<u32>, is_padded: bool, char_bytes: u64| match limit.map(u64::from) {
            Some(limit @ ..=LONGEST_BINARY) if is_padded && char_bytes == 1 => Format::Fixed(limit.min(most)),
            limit => Format::Variable {
                least: limit.filter(|&limit| is_padded && limit <= LONGEST_BINARY).unwrap_or(0),
                most,
                is_long: limit.is_none_or(|limit| limit * char_bytes > LONGEST_BINARY),
            },
        };
        let format = match column.data_type.stored() {
            ColumnType::Text { limit, is_padded, is_single_byte } => {
                string(limit, is_padded, if is_single_byte { 1 } else { 4 })
            }
            ColumnType::Binary { limit, is_padded } => string(limit, is_padded, 1),
            ColumnType::Document => string(None, false, 1),
            _ => Format::Fixed(fixed_bytes(column)),
        };
        Self { column: part.column, format }
    }

    /// With its length. A null takes nothing.
    fn bytes(self, row: &StoredRow) -> u64 {
        row.cells[self.column].map_or(0, |cell| match self.format {
            Format::Fixed(bytes) => bytes,
            Format::Variable { least, most, is_long } => {
                let bytes = u64::from(cell.bytes).max(least).min(most);
                bytes + 1 + u64::from(is_long && bytes > 127)
            }
        })
    }
}

impl Records {
    pub(super) fn new(columns: &[Column], plan: &TreePlan) -> Self {
        let fields =
            |parts: &[IndexColumn]| parts.iter().map(|&part| Field::new(&columns[part.column], part)).collect();
        let nullable = plan.stored.iter().filter(|part| columns[part.column].is_nullable).count() as u64;
        let overhead = RECORD_HEADER + nullable.div_ceil(8) + plan.row_id.map_or(0, |_| ROW_ID_BYTES);
        Self { fields: fields(&plan.stored), key_fields: fields(&plan.order), overhead, holds_rows: plan.holds_rows }
    }

    /// A record of the key alone.
    pub(super) fn key_bytes(&self, row: &StoredRow) -> u64 {
        self.overhead + self.key_value_bytes(row)
    }

    /// The key's own fields, as an undo record holds them.
    pub(super) fn key_value_bytes(&self, row: &StoredRow) -> u64 {
        self.key_fields.iter().map(|field| field.bytes(row)).sum()
    }

    /// The old and the new bytes of the fields in which two versions of a row differ.
    pub(super) fn changed_bytes(&self, before: &StoredRow, after: &StoredRow) -> u64 {
        let changed = self.fields.iter().filter(|field| before.cells[field.column] != after.cells[field.column]);
        changed.map(|field| field.bytes(before) + field.bytes(after)).sum()
    }

    /// The record's length, the bytes that it keeps in pages of their own, and those pages.
    ///
    /// A leaf must hold two records, so the longest values leave until this one fits twice.
    pub(super) fn size(&self, row: &StoredRow) -> (u64, u64, u64) {
        let versions = if self.holds_rows { VERSION_BYTES } else { 0 };
        let mut length = self.overhead + versions + self.fields.iter().map(|field| field.bytes(row)).sum::<u64>();
        let (mut outside, mut pages) = (0, 0);
        if length >= PAGE_ROOM / 2 {
            let long =
                self.fields.iter().filter(|field| matches!(field.format, Format::Variable { is_long: true, .. }));
            let mut long: Vec<u64> =
                long.map(|field| field.bytes(row)).filter(|&bytes| bytes > ALWAYS_INLINE).collect();
            long.sort_unstable();
            while let Some(bytes) = long.pop().filter(|_| length >= PAGE_ROOM / 2) {
                length -= bytes - (OUTSIDE_REFERENCE + 2);
                (outside, pages) = (outside + bytes, pages + (bytes - 2).div_ceil(OUTSIDE_ROOM));
            }
        }
        (length.min(PAGE_ROOM / 2 - 1), outside, pages)
    }
}
