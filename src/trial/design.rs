//! Which key a table has, and how its column stores it.

use anyhow::bail;
use uuid::Uuid;

use super::Value;
use crate::generator::Scheme;
use crate::id::{Key, Layout};
use crate::support::choices::choices;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KeyDesign {
    /// `None` for keys from a file.
    pub scheme: Option<Scheme>,
    /// The default, unless the scheme has a layout.
    pub layout: Layout,
    pub key_bytes: usize,
    /// `None` for the engine's natural type of that width.
    pub encoding: Option<KeyEncoding>,
}

impl KeyDesign {
    pub(crate) fn new(scheme: Scheme, layout: &Layout) -> Self {
        let layout = if scheme.uses_layout() { layout.clone() } else { Layout::default() };
        Self { scheme: Some(scheme), layout, ..Self::of_file(scheme.facts().key_bytes) }
    }

    pub(crate) fn of_file(key_bytes: usize) -> Self {
        Self { scheme: None, layout: Layout::default(), key_bytes, encoding: None }
    }

    /// The encoding in an engine whose natural one for a UUID is `for_uuids`.
    pub(crate) fn encoding_or(&self, for_uuids: KeyEncoding) -> KeyEncoding {
        self.encoding.unwrap_or(if self.is_integer() { KeyEncoding::Integer } else { for_uuids })
    }

    pub(crate) fn is_integer(&self) -> bool {
        self.key_bytes == Key::INTEGER_BYTES
    }
}

choices! {
    /// How a SQL column stores a key.
    KeyEncoding, "form" {
        Integer = "bigint",
        /// PostgreSQL's `uuid` or MariaDB's `UUID`. MySQL has no such type.
        Native = "native",
        Binary = "binary",
        /// A UUID's 36 characters.
        Text = "text",
        /// The bytes that MySQL's `UUID_TO_BIN(id, 1)` gives.
        Swapped = "swapped",
    }
}

impl KeyEncoding {
    /// The bytes that the column holds.
    pub(crate) fn encode(self, key: &Key) -> Key {
        match self {
            Self::Integer | Self::Native | Self::Binary => key.clone(),
            Self::Text => Key::from_bytes(key.to_string().as_bytes()),
            Self::Swapped => reorder(key, SWAPPED),
        }
    }

    /// The key in a cell that was read back.
    pub(crate) fn decode(self, cell: Option<&Value<'_>>) -> anyhow::Result<Key> {
        Ok(match (self, cell) {
            (_, Some(&Value::Int(number))) => u64::try_from(number)?.into(),
            // MariaDB sends its native type as text.
            (Self::Native | Self::Text, Some(Value::Bytes(text))) if text.len() > Key::UUID_BYTES => {
                Uuid::try_parse_ascii(text)?.as_u128().into()
            }
            (Self::Swapped, Some(Value::Bytes(bytes))) => reorder(&Key::from_bytes(bytes), UNSWAPPED),
            (_, Some(Value::Bytes(bytes))) => Key::from_bytes(bytes),
            _ => bail!("a row has no key"),
        })
    }
}

/// A UUID's first and third groups change places. That puts a UUIDv1's time in order, and a UUIDv7's out of order.
const SWAPPED: [usize; 8] = [6, 7, 4, 5, 0, 1, 2, 3];
const UNSWAPPED: [usize; 8] = [4, 5, 6, 7, 2, 3, 0, 1];

fn reorder(key: &Key, sources: [usize; 8]) -> Key {
    let before = key.position().to_be_bytes();
    Key::from_bytes(&[&sources.map(|source| before[source]), &before[8..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_encoding_stores_what_the_server_would_and_reads_it_back() {
        let key = Key::from(0x0011_2233_4455_6677_8899_aabb_ccdd_eeff_u128);
        let swapped = 0x6677_4455_0011_2233_8899_aabb_ccdd_eeff_u128.to_be_bytes();
        for (encoding, stored) in [
            (KeyEncoding::Binary, key.as_bytes()),
            (KeyEncoding::Text, b"00112233-4455-6677-8899-aabbccddeeff"),
            (KeyEncoding::Swapped, &swapped),
        ] {
            assert_eq!(encoding.encode(&key).as_bytes(), stored);
            assert_eq!(encoding.decode(Some(&Value::Bytes(stored))).unwrap(), key);
        }
    }
}
