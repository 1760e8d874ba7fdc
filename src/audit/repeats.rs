//! Finds every surplus copy of an ID, in time proportional to their number.
//!
//! One hash table over all the IDs would miss the cache on each. So the IDs are first dealt by hash into partitions,
//! at 8 bytes each, and each partition is searched with a table that fits.

use std::hash::{BuildHasher, RandomState};

use super::chance::mix;
use super::ids::Group;

const PARTITION_IDS: usize = 1 << 14;
/// Dealing to more places than this misses the cache itself.
const MOST_PARTITIONS: usize = 2048;

/// Positions in a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Repeat {
    pub(super) copy: u32,
    pub(super) first: u32,
}

/// In the order of the copies.
pub(super) fn find(group: &Group) -> Vec<Repeat> {
    let keys = &group.keys;
    if keys.is_sorted_by(|a, b| a < b) {
        return Vec::new();
    }
    let count = (keys.len() / PARTITION_IDS).next_power_of_two().min(MOST_PARTITIONS);
    let usual = keys.len() / count;
    let mut partitions: Vec<Vec<u64>> = (0..count).map(|_| Vec::with_capacity(usual + usual / 16)).collect();
    // A seed keeps any pattern in the IDs from crowding one slot. The result does not depend on it.
    let seed = RandomState::new().hash_one(0);
    for (index, &key) in keys.iter().enumerate() {
        let hash = mix(mix((key >> 64) as u64 ^ seed) ^ key as u64);
        partitions[hash as usize & (count - 1)].push(hash & !0xffff_ffff | index as u64);
    }
    let same = |a: usize, b: usize| keys[a] == keys[b] && group.tails.get(a) == group.tails.get(b);
    let mut repeats = Vec::new();
    for entries in partitions {
        // Slots hold a place in `entries`, from 1. They are mostly empty, so that the first look nearly always ends.
        let mut slots = vec![0u32; (entries.len() * 4).min(usual * 8).max(entries.len() + 1).next_power_of_two()];
        let mask = slots.len() - 1;
        for (place, &entry) in (1..).zip(&entries) {
            let mut slot = (entry >> 32) as usize & mask;
            loop {
                let Some(other) = slots[slot].checked_sub(1).map(|place| entries[place as usize]) else {
                    slots[slot] = place;
                    break;
                };
                if other >> 32 == entry >> 32 && same(other as u32 as usize, entry as u32 as usize) {
                    repeats.push(Repeat { copy: entry as u32, first: other as u32 });
                    break;
                }
                slot = (slot + 1) & mask;
            }
        }
    }
    repeats.sort_unstable();
    repeats
}

/// How many copies belong to a run of rows that repeats an earlier run, row for row.
pub(super) fn mirrored(repeats: &[Repeat]) -> usize {
    let runs = repeats.chunk_by(|a, b| b.copy == a.copy + 1 && b.first == a.first + 1);
    runs.map(<[_]>::len).filter(|&length| length >= 3).sum()
}

#[test]
fn agrees_with_a_plain_map() {
    use super::ids::Form;
    let keys: Vec<u128> = (0..100_000).map(|index| u128::from(mix(index) % 70_000) << (index % 2 * 64)).collect();
    let mut firsts = std::collections::HashMap::new();
    let all = (0..).zip(&keys).map(|(copy, key)| Repeat { copy, first: *firsts.entry(*key).or_insert(copy) });
    let expected: Vec<_> = all.filter(|repeat| repeat.copy != repeat.first).collect();
    let lines = super::lines::Lines::default();
    let group = Group { form: Form::Uuid, keys, tails: vec![], stamps: vec![], signed: false, lines };
    assert!(expected.len() > 10_000 && find(&group) == expected);
}
