//! Where random bits come from.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes::{Aes256Enc, Block};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::Rng;

use super::{GenerateError, fork};

/// A source of uniformly random bits.
pub trait Entropy {
    /// 64 random bits.
    ///
    /// # Errors
    /// [`GenerateError::NoEntropy`] when the source has failed.
    fn next_u64(&self) -> Result<u64, GenerateError>;

    /// 128 random bits.
    ///
    /// # Errors
    /// As [`next_u64`](Self::next_u64).
    #[inline]
    fn next_u128(&self) -> Result<u128, GenerateError> {
        Ok(u128::from(self.next_u64()?) << 64 | u128::from(self.next_u64()?))
    }
}

impl<E: Entropy + ?Sized> Entropy for Arc<E> {
    #[inline]
    fn next_u64(&self) -> Result<u64, GenerateError> {
        (**self).next_u64()
    }

    #[inline]
    fn next_u128(&self) -> Result<u128, GenerateError> {
        (**self).next_u128()
    }
}

/// Cryptographically strong bits: AES-256 in counter mode, buffered for each thread.
///
/// The key comes from the operating system, and is replaced after every 64 KiB of output and after a `fork`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemEntropy;

impl Entropy for SystemEntropy {
    #[inline]
    fn next_u64(&self) -> Result<u64, GenerateError> {
        KEYSTREAM.with_borrow_mut(Keystream::take).map(u64::from_le_bytes)
    }

    #[inline]
    fn next_u128(&self) -> Result<u128, GenerateError> {
        KEYSTREAM.with_borrow_mut(Keystream::take).map(u128::from_le_bytes)
    }
}

const BUFFER_BYTES: usize = 4096;
const BLOCKS_PER_KEY: u64 = 64 * 1024 / 16;

thread_local! {
    static KEYSTREAM: RefCell<Keystream> = const { RefCell::new(Keystream::SPENT) };
}

/// Holds the key rather than the cipher: with nothing to drop, it still works while a thread's other locals are dropped.
struct Keystream {
    buffer: [u8; BUFFER_BYTES],
    used: usize,
    key: [u8; 32],
    next_block: u64,
    fork_generation: u64,
}

impl Keystream {
    const SPENT: Self = Self {
        buffer: [0; BUFFER_BYTES],
        used: BUFFER_BYTES,
        key: [0; 32],
        next_block: BLOCKS_PER_KEY,
        fork_generation: 0,
    };

    #[inline]
    fn take<const N: usize>(&mut self) -> Result<[u8; N], GenerateError> {
        if self.used > BUFFER_BYTES - N || self.fork_generation != fork::generation() {
            self.refill()?;
        }
        let mut bytes = [0; N];
        bytes.copy_from_slice(&self.buffer[self.used..self.used + N]);
        self.used += N;
        Ok(bytes)
    }

    #[cold]
    fn refill(&mut self) -> Result<(), GenerateError> {
        let generation = fork::watch()?;
        if self.next_block >= BLOCKS_PER_KEY || self.fork_generation != generation {
            getrandom::fill(&mut self.key).map_err(|_| GenerateError::NoEntropy)?;
            (self.next_block, self.fork_generation) = (0, generation);
        }
        let (blocks, _) = Block::slice_as_chunks_mut(&mut self.buffer);
        for (block, number) in blocks.iter_mut().zip(self.next_block..) {
            *block = u128::from(number).to_le_bytes().into();
        }
        Aes256Enc::new(&self.key.into()).encrypt_blocks(blocks);
        self.next_block += blocks.len() as u64;
        self.used = 0;
        Ok(())
    }
}

/// The same bits on every run and machine, for simulations.
pub(crate) struct SeededEntropy(Mutex<ChaCha8Rng>);

impl SeededEntropy {
    pub(crate) fn new(random: ChaCha8Rng) -> Self {
        Self(Mutex::new(random))
    }
}

impl Entropy for SeededEntropy {
    fn next_u64(&self) -> Result<u64, GenerateError> {
        Ok(self.0.lock().unwrap_or_else(PoisonError::into_inner).next_u64())
    }

    fn next_u128(&self) -> Result<u128, GenerateError> {
        let mut random = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(u128::from(random.next_u64()) << 64 | u128::from(random.next_u64()))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn output_is_aes_256_of_a_counter() {
        let mut stream = Keystream { next_block: 0, fork_generation: fork::generation(), ..Keystream::SPENT };
        // AES-256 of a zero block under a zero key.
        assert_eq!(u128::from_be_bytes(stream.take().unwrap()), 0xdc95_c078_a240_8989_ad48_a214_9284_2087);
    }

    #[test]
    fn the_key_is_replaced_after_64_kib() {
        let mut stream = Keystream::SPENT;
        let mut keys = Vec::new();
        for _ in 0..=BLOCKS_PER_KEY {
            stream.take::<16>().unwrap();
            keys.push(stream.key);
        }
        let (last, first) = keys.split_last().unwrap();
        assert!(first.iter().all(|key| *key == first[0] && *key != [0; 32] && key != last));
    }

    #[test]
    fn no_word_is_given_twice_when_widths_are_mixed() {
        let mut seen = HashSet::new();
        for _ in 0..20_000 {
            let wide = SystemEntropy.next_u128().unwrap();
            for word in [wide as u64, (wide >> 64) as u64, SystemEntropy.next_u64().unwrap()] {
                assert!(seen.insert(word));
            }
        }
    }
}
