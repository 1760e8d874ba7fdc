//! The size of a row in a heap and in an index. See `heaptuple.c` and `indextuple.c` in PostgreSQL's source.

use crate::trial::{Cell, ColumnType};

pub(super) const HEAP_HEADER: u64 = 23;
const INDEX_HEADER: u64 = 8;
/// A row above this has its longest values moved out to the table's TOAST table, until it is not.
const TOAST_THRESHOLD: u64 = 2032;
const TOAST_POINTER: u64 = 18;
/// The longest value that has a header of one byte and no padding before it.
const LONGEST_SHORT: u64 = 126;

/// A value's place in a tuple.
#[derive(Clone, Copy)]
struct Datum {
    alignment: u64,
    bytes: u64,
}

impl Datum {
    fn new(data_type: ColumnType, cell: Cell) -> Self {
        let fixed = |bytes| Self { alignment: bytes, bytes };
        let length = match data_type {
            ColumnType::Boolean => return fixed(1),
            ColumnType::Integer { bytes } | ColumnType::Float { bytes } => {
                return fixed(bytes.max(2).next_power_of_two().into());
            }
            ColumnType::Date | ColumnType::Enum => return fixed(4),
            ColumnType::Time | ColumnType::Timestamp { .. } => return fixed(8),
            ColumnType::Uuid => return Self { alignment: 1, bytes: 16 },
            ColumnType::Decimal { scale, .. } => numeric_bytes(cell.code, scale),
            ColumnType::Text { limit: Some(limit), is_padded: true, .. } => limit.into(),
            _ => cell.bytes.into(),
        };
        if length <= LONGEST_SHORT {
            Self { alignment: 1, bytes: 1 + length }
        } else {
            Self { alignment: 4, bytes: 4 + length }
        }
    }
}

/// A header, and two bytes for each group of four digits, counted from the point. Groups of zeros at either end go.
fn numeric_bytes(digits: u128, scale: u8) -> u64 {
    let mut number = digits * 10_u128.pow(u32::from(scale).next_multiple_of(4) - u32::from(scale));
    while number > 0 && number.is_multiple_of(10_000) {
        number /= 10_000;
    }
    2 + 2 * number.checked_ilog10().map_or(0, |power| u64::from(power) / 4 + 1)
}

fn data_bytes(data: impl Iterator<Item = Datum>) -> u64 {
    data.fold(0, |offset: u64, datum| offset.next_multiple_of(datum.alignment) + datum.bytes)
}

fn present(values: impl Iterator<Item = (ColumnType, Option<Cell>)>) -> impl Iterator<Item = Datum> {
    values.filter_map(|(data_type, cell)| Some(Datum::new(data_type, cell?)))
}

/// A heap tuple's length without its last padding, and the lengths of the values that it leaves to TOAST.
pub(super) fn heap_tuple(values: impl ExactSizeIterator<Item = (ColumnType, Option<Cell>)> + Clone) -> (u64, Vec<u64>) {
    let null_bitmap = if values.clone().any(|(_, cell)| cell.is_none()) { values.len().div_ceil(8) as u64 } else { 0 };
    let header = (HEAP_HEADER + null_bitmap).next_multiple_of(8);
    let (mut length, mut toasted) = (header + data_bytes(present(values.clone())), Vec::new());
    let mut data: Vec<Datum> = if length > TOAST_THRESHOLD { present(values).collect() } else { Vec::new() };
    while length > TOAST_THRESHOLD
        && let Some(longest) = data.iter_mut().max_by_key(|datum| datum.bytes).filter(|datum| datum.bytes > 24)
    {
        toasted.push(longest.bytes);
        *longest = Datum { alignment: 1, bytes: TOAST_POINTER };
        length = header + data_bytes(data.iter().copied());
    }
    (length, toasted)
}

/// An index tuple's length with its padding. One with a null has a bitmap of a fixed size.
pub(super) fn index_tuple(values: impl Iterator<Item = (ColumnType, Option<Cell>)> + Clone) -> u64 {
    let header = if values.clone().any(|(_, cell)| cell.is_none()) { 2 * INDEX_HEADER } else { INDEX_HEADER };
    (header + data_bytes(present(values))).next_multiple_of(8)
}
