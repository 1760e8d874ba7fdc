//! Where random bits come from.

use std::sync::{Arc, Mutex, PoisonError};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::Rng;

use super::{GenerateError, keystream};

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

    /// Random bits for every word, for batch calls.
    ///
    /// # Errors
    /// As [`next_u64`](Self::next_u64).
    #[inline]
    fn fill(&self, words: &mut [u64]) -> Result<(), GenerateError> {
        words.iter_mut().try_for_each(|word| self.next_u64().map(|random| *word = random))
    }
}

macro_rules! through_pointer {
    ($pointer:ty) => {
        impl<E: Entropy + ?Sized> Entropy for $pointer {
            #[inline]
            fn next_u64(&self) -> Result<u64, GenerateError> {
                (**self).next_u64()
            }

            #[inline]
            fn next_u128(&self) -> Result<u128, GenerateError> {
                (**self).next_u128()
            }

            #[inline]
            fn fill(&self, words: &mut [u64]) -> Result<(), GenerateError> {
                (**self).fill(words)
            }
        }
    };
}

through_pointer!(&E);
through_pointer!(Arc<E>);

/// Cryptographically strong bits: AES-128 in counter mode, buffered for each thread.
///
/// The key comes from the operating system, and is replaced after every 64 KiB of output and after a `fork`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemEntropy;

impl Entropy for SystemEntropy {
    #[inline]
    fn next_u64(&self) -> Result<u64, GenerateError> {
        keystream::take().map(|[word]| word)
    }

    #[inline]
    fn next_u128(&self) -> Result<u128, GenerateError> {
        keystream::take().map(|[low, high]| u128::from(high) << 64 | u128::from(low))
    }

    #[inline]
    fn fill(&self, words: &mut [u64]) -> Result<(), GenerateError> {
        keystream::fill(words)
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
    fn no_word_is_given_twice_when_widths_are_mixed() {
        let mut seen = HashSet::new();
        for round in 0..20_000 {
            let wide = SystemEntropy.next_u128().unwrap();
            let mut batch = vec![0; if round % 1000 == 0 { 1300 } else { round % 4 }];
            SystemEntropy.fill(&mut batch).unwrap();
            for word in [wide as u64, (wide >> 64) as u64, SystemEntropy.next_u64().unwrap()].into_iter().chain(batch) {
                assert!(seen.insert(word));
            }
        }
    }
}
