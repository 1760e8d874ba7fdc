//! Why a generator could not be built, or gave no ID.

use std::time::Duration;

/// Why a generator could not be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The machine number is too wide for its field.
    #[error("machine {machine} does not fit the layout; use a number from 0 to {highest}, or a wider machine field")]
    #[non_exhaustive]
    MachineOutOfRange {
        /// The number that was asked for.
        machine: u64,
        /// The highest that fits.
        highest: u64,
    },
    /// The layout can be read but not generated.
    #[error("this layout is for decoding only: {reason}; choose another layout")]
    #[non_exhaustive]
    DecodeOnly {
        /// What stands in the way.
        reason: String,
    },
    /// The generator could not get ready to issue IDs.
    #[error(transparent)]
    Start(#[from] GenerateError),
}

/// Why a call gave no ID. It can be tried again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GenerateError {
    /// The clock is behind a tick that has been used, and the policy does not allow a wait that long.
    #[error("the clock stepped back and is {behind:?} behind the last ID; try again when it has caught up")]
    #[non_exhaustive]
    ClockSteppedBack {
        /// How long until the clock is back in that tick.
        behind: Duration,
    },
    /// The clock did not reach the next free tick, although the generator waited long enough for it.
    #[error("the clock did not reach the next tick in a wait of {waited:?}; check that it is running")]
    #[non_exhaustive]
    ClockStalled {
        /// How long the call waited.
        waited: Duration,
    },
    /// The clock reads earlier than the time field's zero.
    #[error("the clock is before the epoch; correct the clock, or use an earlier epoch")]
    BeforeEpoch,
    /// The clock reads later than the time field can hold.
    #[error("the layout's time field has run out; use a later epoch, a longer tick or more time bits")]
    TimeUsedUp,
    /// Tells a leased generator to wait for its renewal. It never reaches a caller, and is not public interface.
    #[doc(hidden)]
    #[error("the time reserved for this machine number has run out; check the lease service or the state file")]
    NotRenewed,
    /// A counter reached its highest value.
    #[error("the counter reached its highest value")]
    CounterUsedUp,
    /// The generator was built before a `fork`, so the parent would issue the same IDs.
    #[error("this process was forked after the generator was built; build another, with its own machine number")]
    Forked,
    /// The operating system would not register the handler that detects a `fork`.
    #[error("cannot watch for forks, because the system is out of memory")]
    NoForkDetection,
    /// The source of entropy failed.
    #[error("no random bytes are available; check that this process may call the system's random source")]
    NoEntropy,
    /// A reason given by a generator or a source of entropy of your own.
    #[error("{0}")]
    Custom(&'static str),
}
