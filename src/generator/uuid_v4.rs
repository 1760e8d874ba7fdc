//! UUIDv4: 122 random bits.

use uuid::Uuid;

use super::scheme::{Entry, KeyText, Properties, source};
use super::{Entropy, GenerateError, SystemEntropy};

/// Random UUIDs (RFC 9562, version 4). They have no order, and reveal nothing.
///
/// ```
/// let id = idbench::generator::UuidV4::new().generate()?;
/// assert_eq!(id.get_version_num(), 4);
/// # Ok::<(), idbench::generator::GenerateError>(())
/// ```
#[derive(Debug, Default)]
pub struct UuidV4<E = SystemEntropy> {
    entropy: E,
}

impl UuidV4 {
    /// A generator that draws on [`SystemEntropy`].
    #[must_use]
    pub const fn new() -> Self {
        Self::with(SystemEntropy)
    }
}

impl<E: Entropy> UuidV4<E> {
    /// A generator that draws on `entropy`.
    pub const fn with(entropy: E) -> Self {
        Self { entropy }
    }

    /// A new ID.
    ///
    /// # Errors
    /// When the source of entropy fails.
    #[inline]
    pub fn generate(&self) -> Result<Uuid, GenerateError> {
        Ok(uuid::Builder::from_random_bytes(self.entropy.next_u128()?.to_le_bytes()).into_uuid())
    }
}

pub(super) const ENTRY: Entry = Entry {
    name: "uuid-v4",
    title: "UUIDv4",
    text: KeyText::Uuid,
    assigned_by_database: false,
    properties: |_| Properties::wide("none", "none", "nothing").unordered(),
    build: |setup| {
        let ids = UuidV4::with(setup.entropy);
        Ok(source(move || Ok(ids.generate()?.as_u128())))
    },
};
