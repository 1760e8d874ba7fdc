//! ULIDs and their text form.

use std::fmt;
use std::str::FromStr;

use super::base32;

const LENGTH: usize = 26;

/// A ULID: 48 bits of Unix milliseconds, then 80 random bits, written as 26 characters of Crockford's base32.
///
/// ```
/// use idbench::id::Ulid;
///
/// let ulid: Ulid = "01ARYZ6S41TSV4RRFFQ69G5FAV".parse()?;
/// assert_eq!(ulid.unix_ms(), 1_469_918_176_385);
/// assert_eq!(Ulid::from(u128::from(ulid) + 1).to_string(), "01ARYZ6S41TSV4RRFFQ69G5FAW");
/// # Ok::<(), idbench::id::ParseUlidError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ulid(u128);

/// Text that is not a ULID. The message says where it goes wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct ParseUlidError(Problem);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Problem {
    #[error("a ULID has 26 characters, not {0}")]
    Length(usize),
    #[error("character {position} is {character:?}, but a ULID has only digits and letters other than I, L, O and U")]
    Character { position: usize, character: char },
    #[error("a ULID's first character is at most 7, or it would not fit 128 bits")]
    Overflow,
}

impl Ulid {
    /// When it was made, in Unix milliseconds.
    #[must_use]
    pub const fn unix_ms(self) -> i64 {
        ((self.0 >> 80) as u64).cast_signed()
    }

    /// The text form, without the cost of a formatter.
    pub(crate) fn to_ascii(self) -> [u8; LENGTH] {
        base32::encode(self.0)
    }

    #[inline]
    pub(super) fn from_ascii(text: &[u8]) -> Option<Self> {
        base32::decode::<LENGTH>(text.try_into().ok()?, 128).map(Self)
    }
}

impl From<u128> for Ulid {
    fn from(bits: u128) -> Self {
        Self(bits)
    }
}

impl From<Ulid> for u128 {
    fn from(ulid: Ulid) -> Self {
        ulid.0
    }
}

impl FromStr for Ulid {
    type Err = ParseUlidError;

    /// Reads either case.
    fn from_str(text: &str) -> Result<Self, ParseUlidError> {
        Self::from_ascii(text.as_bytes()).ok_or_else(|| {
            let stray =
                text.chars().zip(1..).find(|&(character, _)| !u8::try_from(character).is_ok_and(base32::is_digit));
            ParseUlidError(match stray {
                Some((character, position)) => Problem::Character { position, character },
                None if text.len() != LENGTH => Problem::Length(text.len()),
                None => Problem::Overflow,
            })
        })
    }
}

impl fmt::Display for Ulid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(str::from_utf8(&self.to_ascii()).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Ulid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ulid({self})")
    }
}
