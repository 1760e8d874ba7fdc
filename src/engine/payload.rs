//! Row payloads: random bytes that follow from the key, so that any row read back can be checked.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Far larger than a page, so that the rows in one page share nothing for a compressor to find.
const OFFSETS: usize = 1 << 20;

/// Payloads are windows onto one random pool, so none is made inside a timed loop.
pub(super) struct Payloads {
    pool: Vec<u8>,
    length: usize,
}

impl Payloads {
    pub(super) fn new(length: usize, seed: u64) -> Self {
        let mut pool = vec![0; if length == 0 { 0 } else { OFFSETS + length }];
        ChaCha8Rng::seed_from_u64(seed).fill_bytes(&mut pool);
        Self { pool, length }
    }

    pub(super) fn of(&self, key: u128) -> &[u8] {
        if self.length == 0 {
            return &[];
        }
        &self.pool[scramble(key) as usize % OFFSETS..][..self.length]
    }
}

/// A hash in which every bit of the key counts: the `splitmix64` finaliser over each half.
pub(super) fn scramble(key: u128) -> u64 {
    let mix = |word: u64| crate::support::stats::shards::mix(word.wrapping_add(0x9e37_79b9_7f4a_7c15));
    mix(mix((key >> 64) as u64) ^ key as u64)
}
