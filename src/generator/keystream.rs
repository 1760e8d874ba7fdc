//! Each thread's buffer of AES-128 output in counter mode.
//!
//! The counter is masked by a random block that comes with each key, so that one guess cannot be tried against many
//! keys at once.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use aes::cipher::consts::U16;
use aes::cipher::{BlockCipherEncBackend, BlockCipherEncClosure, BlockCipherEncrypt, BlockSizeUser, KeyInit};
use aes::{Aes128Enc, Block};

use super::GenerateError;
use crate::support::fork;

const BUFFER_BLOCKS: usize = 256;
const BUFFER_WORDS: usize = 2 * BUFFER_BLOCKS;
const BLOCKS_PER_KEY: u64 = 64 * 1024 / 16;

thread_local! {
    static KEYSTREAM: Keystream = const { Keystream::empty() };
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

/// A thread's buffer and key. It has no destructor, so it still works while the thread's other locals are dropped.
struct Keystream {
    buffer: [Cell<u64>; BUFFER_WORDS],
    used: Cell<usize>,
    fork_generation: Cell<u64>,
    next_block: Cell<u64>,
    mask: Cell<u128>,
    cipher: RefCell<Option<ManuallyDrop<Aes128Enc>>>,
}

impl Keystream {
    const fn empty() -> Self {
        Self {
            buffer: [const { Cell::new(0) }; BUFFER_WORDS],
            used: Cell::new(BUFFER_WORDS),
            fork_generation: Cell::new(0),
            next_block: Cell::new(0),
            mask: Cell::new(0),
            cipher: RefCell::new(None),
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
        let generation = fork::watch().map_err(|_| GenerateError::NoForkDetection)?;
        let fresh = self.next_block.get() < BLOCKS_PER_KEY && self.fork_generation.get() == generation;
        let cipher = &mut *self.cipher.borrow_mut();
        let cipher = match cipher {
            Some(cipher) if fresh => cipher,
            _ => {
                let mut seed = [[0; 16]; 2];
                getrandom::fill(seed.as_flattened_mut()).map_err(|_| GenerateError::NoEntropy)?;
                let [key, mask] = seed;
                self.mask.set(u128::from_le_bytes(mask));
                self.next_block.set(0);
                self.fork_generation.set(generation);
                cipher.insert(ManuallyDrop::new(Aes128Enc::new(&key.into())))
            }
        };
        let first = self.next_block.replace(self.next_block.get() + BUFFER_BLOCKS as u64);
        cipher.encrypt_with_backend(CounterMode { first, mask: self.mask.get(), output: &self.buffer });
        self.used.set(0);
        Ok(())
    }
}

/// Encrypts a run of block numbers, one at a time, and leaves the processor to overlap them.
///
/// This is faster than `encrypt_blocks`, whose loads with VAES are not inlined across codegen units, and cost more than
/// its wider instructions save.
struct CounterMode<'a> {
    first: u64,
    mask: u128,
    output: &'a [Cell<u64>; BUFFER_WORDS],
}

impl BlockSizeUser for CounterMode<'_> {
    type BlockSize = U16;
}

impl BlockCipherEncClosure for CounterMode<'_> {
    // Only once inlined into the backend is this compiled with the processor's AES instructions.
    #[allow(clippy::inline_always)]
    #[inline(always)]
    fn call<B: BlockCipherEncBackend<BlockSize = U16>>(self, backend: &B) {
        for ([low, high], number) in self.output.as_chunks().0.iter().zip(self.first..) {
            let mut block = Block::from((self.mask ^ u128::from(number)).to_le_bytes());
            backend.encrypt_block_inplace(&mut block);
            let bits = u128::from_le_bytes(block.0);
            low.set(bits as u64);
            high.set((bits >> 64) as u64);
        }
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

    fn with_a_zero_key() -> (Keystream, Aes128Enc) {
        let (stream, cipher) = (Keystream::empty(), Aes128Enc::new(&[0; 16].into()));
        stream.cipher.replace(Some(ManuallyDrop::new(cipher.clone())));
        stream.fork_generation.set(fork::generation());
        (stream, cipher)
    }

    #[test]
    fn output_is_aes_128_of_a_counter_until_the_key_is_replaced_after_64_kib() {
        let (stream, cipher) = with_a_zero_key();
        // AES-128 of a zero block under a zero key.
        assert_eq!(u128::from_be_bytes(next_block(&stream)), 0x66e9_4bd4_ef8a_2c3b_884c_fa59_ca34_2b2e);
        let encrypt = |number: u64| {
            let mut block = u128::from(number).to_le_bytes().into();
            cipher.encrypt_block(&mut block);
            block.0
        };
        assert!((1..BLOCKS_PER_KEY).all(|number| next_block(&stream) == encrypt(number)));
        assert!(![encrypt(0), encrypt(BLOCKS_PER_KEY)].contains(&next_block(&stream)));
    }

    #[test]
    fn a_thread_needs_no_destructor_for_it() {
        assert!(!std::mem::needs_drop::<Keystream>());
    }
}
