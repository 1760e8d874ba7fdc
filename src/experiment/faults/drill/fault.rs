//! What can go wrong in a drill.

/// Each strikes half-way through the run. All but the last two strike one writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    None,
    StepBack,
    Burst,
    Drift,
    /// Straight after a burst.
    Restart,
    RestartAfterStepBack,
    MachineTwice,
    Fork,
    EpochEnd,
    StaleReplica,
}

impl Fault {
    pub(crate) const ALL: [Self; 10] = [
        Self::None,
        Self::StepBack,
        Self::Burst,
        Self::Drift,
        Self::Restart,
        Self::RestartAfterStepBack,
        Self::MachineTwice,
        Self::Fork,
        Self::EpochEnd,
        Self::StaleReplica,
    ];

    /// As measurement ids spell it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::StepBack => "step-back",
            Self::Burst => "burst",
            Self::Drift => "drift",
            Self::Restart => "restart",
            Self::RestartAfterStepBack => "restart-after-step-back",
            Self::MachineTwice => "machine-twice",
            Self::Fork => "fork",
            Self::EpochEnd => "epoch-end",
            Self::StaleReplica => "stale-replica",
        }
    }
}
