//! How a key is stored in its column.

use std::fmt::Write;

use anyhow::bail;
use uuid::Uuid;

use crate::engine::sql::{Family, Value};
use crate::id::KeyWidth;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Integer,
    /// PostgreSQL's `uuid` or MariaDB's `UUID`. MySQL has none.
    Native,
    Binary,
    Text,
    /// What MySQL's `UUID_TO_BIN(id, 1)` gives.
    Swapped,
}

impl Form {
    /// What the writes experiment uses.
    pub(crate) fn usual(family: Family, width: KeyWidth) -> Self {
        match width {
            KeyWidth::Bits64 => Self::Integer,
            KeyWidth::Bits128 => family.pick(Self::Native, Self::Binary),
        }
    }

    pub(crate) fn of_uuids(family: Family) -> &'static [Self] {
        family.pick(&[Self::Native, Self::Binary, Self::Text], &[Self::Binary, Self::Native, Self::Text, Self::Swapped])
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Integer => "bigint",
            Self::Native => "native",
            Self::Binary => "binary",
            Self::Text => "text",
            Self::Swapped => "swapped",
        }
    }

    pub(super) fn column_type(self, family: Family) -> &'static str {
        match self {
            Self::Integer => family.pick("bigint", "BIGINT UNSIGNED"),
            Self::Native => "uuid",
            Self::Binary | Self::Swapped => family.pick("bytea", "BINARY(16)"),
            Self::Text => family.pick("varchar(36)", "CHAR(36) CHARACTER SET utf8mb4"),
        }
    }

    /// In an InnoDB record, where text has a byte for its length.
    pub(super) fn record_bytes(self) -> u64 {
        match self {
            Self::Integer => 8,
            Self::Native | Self::Binary | Self::Swapped => 16,
            Self::Text => 37,
        }
    }

    /// Appends `key` as a cell of PostgreSQL's text `COPY`, or as a MySQL literal.
    pub(super) fn push(self, family: Family, key: u128, out: &mut String) -> std::fmt::Result {
        let (quote, (open, close)) = (family.pick("", "'"), hex_marks(family));
        match self {
            Self::Integer => write!(out, "{key}"),
            Self::Native | Self::Text => write!(out, "{quote}{}{quote}", Uuid::from_u128(key)),
            Self::Binary => write!(out, "{open}{key:032x}{close}"),
            Self::Swapped => write!(out, "{open}{:032x}{close}", swap(key)),
        }
    }

    /// The key in a cell that was read back.
    pub(crate) fn key(self, cell: Option<&Value<'_>>) -> anyhow::Result<u128> {
        let stored = match cell {
            Some(&Value::Int(number)) => u128::try_from(number)?,
            Some(&Value::Bytes(bytes)) if bytes.len() == 16 => Uuid::from_slice(bytes)?.as_u128(),
            Some(&Value::Bytes(text)) => Uuid::try_parse_ascii(text)?.as_u128(),
            _ => bail!("a row has no key"),
        };
        Ok(if self == Self::Swapped { unswap(stored) } else { stored })
    }
}

/// What goes around bytes in hexadecimal.
pub(super) fn hex_marks(family: Family) -> (&'static str, &'static str) {
    family.pick((r"\\x", ""), ("x'", "'"))
}

/// The first and third groups change places. That puts a UUIDv1's time in order, and a UUIDv7's out of it.
fn swap(key: u128) -> u128 {
    let (first, second, third) = (key >> 96, key >> 80 & 0xffff, key >> 64 & 0xffff);
    third << 112 | second << 96 | first << 64 | u128::from(key as u64)
}

fn unswap(stored: u128) -> u128 {
    let (third, second, first) = (stored >> 112, stored >> 96 & 0xffff, stored >> 64 & 0xffff_ffff);
    first << 96 | second << 80 | third << 64 | u128::from(stored as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swapping_exchanges_the_first_and_third_groups() {
        let (key, stored) = (0x0011_2233_4455_6677_8899_aabb_ccdd_eeff, 0x6677_4455_0011_2233_8899_aabb_ccdd_eeff);
        assert_eq!((swap(key), unswap(stored)), (stored, key));
    }
}
