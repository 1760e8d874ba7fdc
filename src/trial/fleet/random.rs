//! Seeded draws that are the same on every machine, and in every version of the `rand` crates.

use std::time::Duration;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::FleetSpec;

const KEY_STREAM: u64 = 0;
const SKEW_STREAM: u64 = 1;

/// Each use has its own ChaCha stream, so the bits that a scheme consumes do not change the traffic.
fn stream(seed: u64, number: u64) -> ChaCha8Rng {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    let mut random = ChaCha8Rng::from_seed(key);
    random.set_stream(number);
    random
}

pub(crate) fn for_keys(seed: u64) -> ChaCha8Rng {
    stream(seed, KEY_STREAM)
}

/// A writer draws a gap and a delay in turn.
pub(super) fn for_traffic(spec: &FleetSpec, writer: u32) -> Exponentials {
    let random = stream(spec.seed, 1 << 32 | u64::from(writer));
    Exponentials { random, drawn: [0.0; AHEAD], used: AHEAD, has_delays: !spec.delay.is_zero() }
}

/// How far ahead each writer's clock is: evenly spread from zero to the skew, and shuffled.
pub(crate) fn clock_offsets(spec: &FleetSpec) -> Vec<Duration> {
    let steps = u128::from(spec.writers - 1).max(1);
    let offset = |step| Duration::from_nanos((spec.skew.as_nanos() * u128::from(step) / steps) as u64);
    let mut offsets: Vec<_> = (0..spec.writers).map(offset).collect();
    let mut random = stream(spec.seed, SKEW_STREAM);
    for last in (1..offsets.len()).rev() {
        // The bias of this reduction is below one part in 2^48.
        let pick = (u128::from(random.next_u64()) * (last as u128 + 1)) >> 64;
        offsets.swap(last, pick as usize);
    }
    offsets
}

/// How many numbers are drawn at a time. The processor overlaps logarithms that are taken together.
const AHEAD: usize = 16;

/// Exponentially distributed numbers.
pub(super) struct Exponentials {
    random: ChaCha8Rng,
    drawn: [f64; AHEAD],
    used: usize,
    /// Without delays every second number is multiplied by zero, so its logarithm is not worth taking.
    has_delays: bool,
}

impl Exponentials {
    #[inline]
    pub(super) fn draw(&mut self, mean: f64) -> f64 {
        if self.used >= AHEAD {
            self.draw_ahead();
        }
        self.used += 1;
        mean * self.drawn[self.used - 1]
    }

    #[inline(never)]
    fn draw_ahead(&mut self) {
        for (index, value) in self.drawn.iter_mut().enumerate() {
            // Above 0 and at most 1, so that the logarithm is finite.
            let uniform = ((self.random.next_u64() >> 11) + 1) as f64 / (1_u64 << 53) as f64;
            if self.has_delays || index % 2 == 0 {
                *value = -libm::log(uniform);
            }
        }
        self.used = 0;
    }
}
