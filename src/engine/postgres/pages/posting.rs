//! Posting lists, in which equal keys share one tuple. See `nbtdedup.c` in PostgreSQL's source.
//!
//! The model keeps an entry for every row. An entry's note says whether it has joined the tuple before it, and the
//! first entry of a tuple carries all the tuple's room.

use super::super::model::{INDEX_ROOM, LINE_POINTER, TIE_BREAKER};
use crate::model::tables::{Node, SortKey};

const ADDRESS_BYTES: u64 = 6;
/// Half the longest tuple.
pub(super) const LONGEST_LIST: u64 = 1352;
/// A list that ends for lack of room counts as full only if it has more rows than this.
const FULL_LIST_ROWS: u64 = 50;
/// A page of one value splits with this share of its room on the left.
pub(super) const SINGLE_VALUE_FILL: f64 = 0.96;

const JOINED: u64 = 1 << 63;
/// Its row has gone, and a reader has since found that out.
pub(super) const DEAD: u64 = 1 << 62;
pub(super) const KNOWN_DEAD: u64 = 1 << 61;
const KEY_SHIFT: u32 = 32;

/// The note of an entry that is a tuple of its own.
pub(super) fn note(key_bytes: u64) -> u64 {
    key_bytes << KEY_SHIFT | (key_bytes + LINE_POINTER)
}

/// An index tuple: one entry, or a posting list of several.
#[derive(Clone, Copy)]
pub(super) struct Tuple {
    /// Its first entry's position.
    pub start: usize,
    pub rows: u64,
    /// Its length without any list.
    pub key_bytes: u64,
}

impl Tuple {
    /// Its length with `rows` in its list.
    fn bytes_with(self, rows: u64) -> u64 {
        if rows == 1 { self.key_bytes } else { (self.key_bytes + rows * ADDRESS_BYTES).next_multiple_of(8) }
    }

    pub(super) fn room(self) -> u64 {
        self.bytes_with(self.rows) + LINE_POINTER
    }

    /// Takes in the rows of the next tuple, unless its list would grow above `longest`.
    pub(super) fn absorb(&mut self, rows: u64, longest: u64) -> bool {
        let fits = self.bytes_with(self.rows + rows) <= longest;
        self.rows += if fits { rows } else { 0 };
        fits
    }
}

pub(super) fn key_bytes(entry: &[u64]) -> u64 {
    (entry[entry.len() - 1] & !(JOINED | DEAD | KNOWN_DEAD)) >> KEY_SHIFT
}

pub(super) fn tuples<S>(leaf: &Node<S>) -> Vec<Tuple> {
    let mut tuples: Vec<Tuple> = Vec::with_capacity(leaf.len());
    for (start, entry) in leaf.entries().enumerate() {
        match tuples.last_mut() {
            Some(tuple) if entry[entry.len() - 1] & JOINED != 0 => tuple.rows += 1,
            _ => tuples.push(Tuple { start, rows: 1, key_bytes: key_bytes(entry) }),
        }
    }
    tuples
}

/// Makes the notes of these entries say that they are one tuple.
fn write<S>(leaf: &mut Node<S>, tuple: Tuple) {
    for position in tuple.start..tuple.start + tuple.rows as usize {
        let note = leaf.note(position);
        *note = *note & (DEAD | KNOWN_DEAD)
            | tuple.key_bytes << KEY_SHIFT
            | if position == tuple.start { tuple.room() } else { JOINED };
    }
}

/// Removes the entries that `goes` picks, and gives how many they were.
pub(super) fn remove<S>(leaf: &mut Node<S>, goes: impl Fn(&[u64]) -> bool) -> usize {
    if !leaf.entries().any(&goes) {
        return 0;
    }
    let (before, mut words, mut left) = (leaf.len(), Vec::with_capacity(leaf.words.len()), Vec::new());
    let mut start = 0;
    for tuple in tuples(leaf) {
        let staying =
            (tuple.start..tuple.start + tuple.rows as usize).map(|at| leaf.entry(at)).filter(|entry| !goes(entry));
        let rows = staying.map(|entry| words.extend_from_slice(entry)).count();
        left.extend((rows > 0).then_some(Tuple { start, rows: rows as u64, ..tuple }));
        start += rows;
    }
    leaf.words = words;
    leaf.used = left.iter().map(|tuple| tuple.room()).sum();
    for tuple in left {
        write(leaf, tuple);
    }
    before - leaf.len()
}

/// Adds an entry as a tuple of its own, and gives that tuple's position.
///
/// One whose address falls inside a list joins it, and the list's last row becomes the new tuple in its place.
pub(super) fn insert<S>(leaf: &mut Node<S>, position: usize, entry: &[u64]) -> usize {
    leaf.insert(position, entry);
    let mut last = position;
    while last + 1 < leaf.len() && *leaf.note(last + 1) & JOINED != 0 {
        last += 1;
    }
    if last > position {
        let key_bytes = key_bytes(entry);
        write(leaf, Tuple { start: last, rows: 1, key_bytes });
        *leaf.note(position) = JOINED | key_bytes << KEY_SHIFT;
    }
    last
}

/// Merges each run of equal keys in a leaf that has no room for `new`. Gives how many lists it made or lengthened.
pub(super) fn deduplicate<S>(leaf: &mut Node<S>, key: &SortKey, columns: usize, new: &[u64]) -> usize {
    let words = key.words_of_columns(columns);
    let is_equal = |a: &[u64], b: &[u64]| a[..words] == b[..words];
    // A page of one value will split unevenly, so its sixth list is kept short and what follows is left alone.
    let is_single_value = is_equal(leaf.entry(0), new) && is_equal(leaf.entry(leaf.len() - 1), new);
    let spare = ((INDEX_ROOM - key_bytes(new) - LINE_POINTER - TIE_BREAKER) as f64 * (1.0 - SINGLE_VALUE_FILL)) as u64;

    let (mut merged, mut longest, mut full_lists) = (Vec::<(Tuple, bool)>::new(), LONGEST_LIST, 0);
    for tuple in tuples(leaf) {
        if let Some((list, has_grown)) = merged.last_mut() {
            if !(is_single_value && full_lists >= 6) && is_equal(leaf.entry(list.start), leaf.entry(tuple.start)) {
                if list.absorb(tuple.rows, longest) {
                    *has_grown = true;
                    continue;
                }
                full_lists += u32::from(list.rows > FULL_LIST_ROWS);
            }
            if is_single_value && full_lists == 5 {
                longest = longest.saturating_sub(spare);
            }
        }
        merged.push((tuple, false));
    }
    let grown: Vec<Tuple> = merged.iter().filter(|(_, has_grown)| *has_grown).map(|&(list, _)| list).collect();
    for &list in &grown {
        write(leaf, list);
    }
    leaf.used = merged.iter().map(|(tuple, _)| tuple.room()).sum();
    grown.len()
}
