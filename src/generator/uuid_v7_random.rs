//! UUIDv7 with random bits only below the millisecond, as many libraries make it.

use uuid::Uuid;

use super::scheme::{Entry, KeyText, Properties, source};
use super::uuid_v7::{ORDER_BITS, assemble, read_clock};
use super::{Entropy, GenerateError, SystemEntropy};
use crate::clock::{Clock, SystemClock};

/// The millisecond and 74 random bits. It keeps no state, so IDs of one millisecond are in no order.
#[derive(Debug, Default)]
pub(crate) struct UuidV7Random<C = SystemClock, E = SystemEntropy> {
    clock: C,
    entropy: E,
}

impl UuidV7Random {
    pub(crate) const fn new() -> Self {
        Self { clock: SystemClock, entropy: SystemEntropy }
    }
}

impl<C: Clock, E: Entropy> UuidV7Random<C, E> {
    #[inline]
    pub(crate) fn generate(&self) -> Result<Uuid, GenerateError> {
        let (unix_ms, _) = read_clock(&self.clock)?;
        let random = self.entropy.next_u128()?;
        Ok(assemble(unix_ms << ORDER_BITS | (random >> (128 - ORDER_BITS)) as u64, random as u64))
    }
}

pub(super) const ENTRY: Entry = Entry {
    name: "uuid-v7-random",
    title: "UUIDv7, random only",
    text: KeyText::Uuid,
    assigned_by_database: false,
    properties: |_| Properties::wide("by time, to 1ms; random within it", "none", "time").unordered(),
    build: |setup| {
        let ids = UuidV7Random { clock: setup.clock, entropy: setup.entropy };
        Ok(source(move || Ok(ids.generate()?.as_u128())))
    },
};
