//! Each thread's buffer of AES-256 output in counter mode.

use std::cell::Cell;

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes::{Aes256Enc, Block};

use super::{GenerateError, fork};

const BUFFER_BLOCKS: usize = 256;
const BUFFER_WORDS: usize = 2 * BUFFER_BLOCKS;
const BLOCKS_PER_KEY: u64 = 64 * 1024 / 16;

thread_local! {
    static KEYSTREAM: Keystream = const { Keystream::spent() };
}

#[inline]
pub(super) fn take<const N: usize>() -> Result<[u64; N], GenerateError> {
    match KEYSTREAM.with(Keystream::take) {
        Some(words) => Ok(words),
        None => refill_and_take(),
    }
}

#[cold]
fn refill_and_take<const N: usize>() -> Result<[u64; N], GenerateError> {
    let mut words = [0; N];
    fill(&mut words).map(|()| words)
}

pub(super) fn fill(words: &mut [u64]) -> Result<(), GenerateError> {
    KEYSTREAM.with(|stream| stream.fill(words))
}

/// Holds the key rather than the cipher: with nothing to drop, it still works while a thread's other locals are dropped.
struct Keystream {
    buffer: [Cell<u64>; BUFFER_WORDS],
    used: Cell<usize>,
    fork_generation: Cell<u64>,
    next_block: Cell<u64>,
    key: Cell<[u8; 32]>,
}

impl Keystream {
    const fn spent() -> Self {
        Self {
            buffer: [const { Cell::new(0) }; BUFFER_WORDS],
            used: Cell::new(BUFFER_WORDS),
            fork_generation: Cell::new(0),
            next_block: Cell::new(BLOCKS_PER_KEY),
            key: Cell::new([0; 32]),
        }
    }

    #[inline]
    fn take<const N: usize>(&self) -> Option<[u64; N]> {
        let used = self.used.get();
        if used > BUFFER_WORDS - N || self.fork_generation.get() != fork::generation() {
            return None;
        }
        self.used.set(used + N);
        Some(std::array::from_fn(|index| self.buffer[used + index].get()))
    }

    fn fill(&self, mut words: &mut [u64]) -> Result<(), GenerateError> {
        while !words.is_empty() {
            if self.used.get() == BUFFER_WORDS || self.fork_generation.get() != fork::generation() {
                self.refill()?;
            }
            let unused = &self.buffer[self.used.get()..];
            let (now, later) = words.split_at_mut(unused.len().min(words.len()));
            now.iter_mut().zip(unused).for_each(|(word, random)| *word = random.get());
            self.used.set(self.used.get() + now.len());
            words = later;
        }
        Ok(())
    }

    fn refill(&self) -> Result<(), GenerateError> {
        let generation = fork::watch()?;
        if self.next_block.get() >= BLOCKS_PER_KEY || self.fork_generation.get() != generation {
            let mut key = [0; 32];
            getrandom::fill(&mut key).map_err(|_| GenerateError::NoEntropy)?;
            self.key.set(key);
            self.next_block.set(0);
            self.fork_generation.set(generation);
        }
        let first = self.next_block.replace(self.next_block.get() + BUFFER_BLOCKS as u64);
        let mut blocks: [Block; BUFFER_BLOCKS] =
            std::array::from_fn(|index| u128::from(first + index as u64).to_le_bytes().into());
        Aes256Enc::new(&self.key.get().into()).encrypt_blocks(&mut blocks);
        for (word, bytes) in self.buffer.iter().zip(Block::slice_as_flattened(&blocks).as_chunks().0) {
            word.set(u64::from_le_bytes(*bytes));
        }
        self.used.set(0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next_block(stream: &Keystream) -> [u8; 16] {
        let mut words = [0; 2];
        stream.fill(&mut words).unwrap();
        words.map(u64::to_le_bytes).as_flattened().try_into().unwrap()
    }

    #[test]
    fn output_is_aes_256_of_a_counter() {
        let stream = Keystream::spent();
        stream.next_block.set(0);
        stream.fork_generation.set(fork::generation());
        // AES-256 of a zero block under a zero key.
        assert_eq!(u128::from_be_bytes(next_block(&stream)), 0xdc95_c078_a240_8989_ad48_a214_9284_2087);
        let cipher = Aes256Enc::new(&[0; 32].into());
        for number in 1..1000_u128 {
            let mut block = number.to_le_bytes().into();
            cipher.encrypt_block(&mut block);
            assert_eq!(next_block(&stream), block.0);
        }
    }

    #[test]
    fn the_key_is_replaced_after_64_kib() {
        let stream = Keystream::spent();
        let mut keys = Vec::new();
        for _ in 0..=BLOCKS_PER_KEY {
            next_block(&stream);
            keys.push(stream.key.get());
        }
        let (last, first) = keys.split_last().unwrap();
        assert!(first.iter().all(|key| *key == first[0] && *key != [0; 32] && key != last));
    }
}
