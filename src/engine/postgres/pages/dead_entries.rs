//! How a full leaf gets rid of the entries of dead rows before it splits. See `_bt_simpledel_pass` in `nbtinsert.c` and
//! `_bt_bottomupdel_pass` in `nbtdedup.c`, in PostgreSQL 14 and later.

use super::super::model::PAGE_BYTES;
use super::posting::{self, DEAD, KNOWN_DEAD};
use crate::model::tables::Node;

/// The most heap pages that are read to learn whether a leaf's repeated keys are dead, and the room that is enough.
const MOST_HEAP_PAGES: usize = 6;
const ENOUGH_BYTES: u64 = PAGE_BYTES / 16;

pub(super) fn has(flag: u64, entry: &[u64]) -> bool {
    entry[entry.len() - 1] & flag != 0
}

fn heap_page(entry: &[u64]) -> u64 {
    entry[entry.len() - 2] >> 32
}

/// A reader of `key`, which is at `position` or just before it, marks that key's dead entries.
pub(super) fn mark_known<S>(leaf: &mut Node<S>, position: usize, key: &[u64]) {
    let is_same = |at: &usize| leaf.entry(*at)[..key.len()] == *key;
    let first = (0..position).rev().take_while(is_same).last().unwrap_or(position);
    for at in first..(position..leaf.len()).find(|at| !is_same(at)).unwrap_or(leaf.len()) {
        let note = leaf.note(at);
        *note |= if *note & DEAD == 0 { 0 } else { KNOWN_DEAD };
    }
}

/// Removes the entries that are known to be dead, and any other dead ones in their heap pages or in that of `new`.
pub(super) fn remove_known<S>(leaf: &mut Node<S>, new: &[u64]) -> usize {
    let mut pages: Vec<u64> = leaf.entries().filter(|entry| has(KNOWN_DEAD, entry)).map(heap_page).collect();
    if pages.is_empty() {
        return 0;
    }
    pages.push(heap_page(new));
    pages.sort_unstable();
    posting::remove(leaf, |entry| has(DEAD, entry) && pages.binary_search(&heap_page(entry)).is_ok())
}

/// Looks for dead entries in the few heap pages that promise the most.
pub(super) fn remove_likely<S>(leaf: &mut Node<S>) -> usize {
    let mut dead: Vec<u64> = leaf.entries().filter(|entry| has(DEAD, entry)).map(heap_page).collect();
    dead.sort_unstable();
    let mut groups: Vec<&[u64]> = dead.chunk_by(u64::eq).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let (each, mut freed) = (leaf.used / leaf.len().max(1) as u64, 0);
    let mut pages = Vec::new();
    for group in groups.into_iter().take(MOST_HEAP_PAGES) {
        pages.extend((freed < ENOUGH_BYTES).then_some(group[0]));
        freed += group.len() as u64 * each;
    }
    posting::remove(leaf, |entry| has(DEAD, entry) && pages.contains(&heap_page(entry)))
}
