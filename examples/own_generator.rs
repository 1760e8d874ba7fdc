//! Puts a generator of your own through every experiment, beside the built-in schemes:
//!
//!     cargo run --release --example own_generator -- run --quick

use std::process::ExitCode;

use idbench::Suite;
use idbench::generator::{BuildError, CustomGenerator, GenerateError, Writer};

/// Whole seconds, then 96 random bits: coarser than UUIDv7, and it reveals less.
struct SecondsThenRandom(Writer);

impl CustomGenerator for SecondsThenRandom {
    const NAME: &'static str = "seconds-then-random";
    const BITS: u32 = 128;

    fn new(writer: Writer) -> Result<Self, BuildError> {
        Ok(Self(writer))
    }

    fn generate(&self) -> Result<u128, GenerateError> {
        let seconds = self.0.clock.unix_ns() / 1_000_000_000;
        let seconds = u32::try_from(seconds).map_err(|_| GenerateError::Custom("the clock is outside 1970 to 2106"))?;
        Ok(u128::from(seconds) << 96 | self.0.entropy.next_u128()? >> 32)
    }
}

fn main() -> ExitCode {
    Suite::new().with::<SecondsThenRandom>().main()
}
