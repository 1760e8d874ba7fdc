//! Keys as the stores see them: every key travels as a `u128`, beside the width of its stream.

/// How many bits of a `u128` key are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum KeyWidth {
    Bits64,
    Bits128,
}

impl KeyWidth {
    pub(crate) const fn bytes(self) -> usize {
        match self {
            Self::Bits64 => 8,
            Self::Bits128 => 16,
        }
    }
}
