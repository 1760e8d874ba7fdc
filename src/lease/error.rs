//! Why a machine number could not be acquired or kept.

use std::fmt::Display;

use crate::generator::{BuildError, GenerateError};

/// Why a lease gave no machine number or no ID. The message names the cause and a remedy, and never a password.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct LeaseError {
    kind: LeaseErrorKind,
    message: Box<str>,
    warns_of_repeats: bool,
}

/// What a [`LeaseError`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LeaseErrorKind {
    /// The URL, a file that it names, or another setting cannot be used.
    Settings,
    /// The service did not answer, or the state file could not be read or written. A later call may succeed.
    Unavailable,
    /// The service refused the credentials, or a certificate was not trusted.
    Denied,
    /// Every number of the pool is held, or another generator has the state file.
    InUse,
    /// The clock is further behind an earlier holder's bound than the timeout allows.
    ClockBehind,
    /// The pool or the state file was made for another layout, epoch, tick or machine number.
    Mismatch,
    /// A stored record is damaged, or from a newer version. It is left as it is.
    Unreadable,
    /// The number was released, or has passed to another holder. Acquire a new lease.
    ///
    /// If the pool's data was wiped or restored, the message says that IDs may have been repeated, so log it.
    Lost,
    /// The generator failed for a reason of its own.
    Generate(GenerateError),
}

impl LeaseError {
    pub(super) fn new(kind: LeaseErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string().into(), warns_of_repeats: false }
    }

    /// The number is lost because its record was, and with it the guarantee.
    #[cfg(any(feature = "etcd", feature = "zookeeper"))]
    pub(super) fn repeats_possible(message: impl Display) -> Self {
        Self { warns_of_repeats: true, ..Self::new(LeaseErrorKind::Lost, message) }
    }

    pub(super) fn warns_of_repeats(&self) -> bool {
        self.warns_of_repeats
    }

    /// Puts the place of the error, such as the pool or the file, before its message.
    pub(super) fn within(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {self}").into(), ..self }
    }

    /// Whether another endpoint, or a later try, could do better.
    pub(super) fn is_transient(&self) -> bool {
        matches!(self.kind, LeaseErrorKind::Unavailable | LeaseErrorKind::Denied)
    }

    /// What the error is about.
    #[must_use]
    pub fn kind(&self) -> LeaseErrorKind {
        self.kind
    }
}

impl From<GenerateError> for LeaseError {
    fn from(error: GenerateError) -> Self {
        Self::new(LeaseErrorKind::Generate(error), error)
    }
}

impl From<BuildError> for LeaseError {
    fn from(error: BuildError) -> Self {
        match error {
            BuildError::Start(error) => error.into(),
            other => Self::new(LeaseErrorKind::Settings, other),
        }
    }
}

pub(super) fn unavailable(cause: impl Display) -> LeaseError {
    LeaseError::new(LeaseErrorKind::Unavailable, cause)
}

pub(super) type Result<T, E = LeaseError> = std::result::Result<T, E>;
