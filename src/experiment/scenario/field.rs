//! How scenario values are spelt and bounded. Checking while parsing gives each error its line and column.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde::{Serialize, Serializer};

/// A number, a date or a string, as text for the parsers that the command line uses too.
pub(super) struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScalarVisitor).map(Self)
    }
}

struct ScalarVisitor;

impl<'de> Visitor<'de> for ScalarVisitor {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a number, or a string such as \"30k\" or \"2ms\"")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_u64<E>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_f64<E>(self, number: f64) -> Result<String, E> {
        Ok(number.to_string())
    }

    /// The TOML parser hands over an unquoted date as a map.
    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<String, A::Error> {
        toml::value::Datetime::deserialize(de::value::MapAccessDeserializer::new(map))
            .map(|date| date.to_string())
            .map_err(|_| de::Error::invalid_type(de::Unexpected::Map, &self))
    }
}

/// Declares a module for `#[serde(with = "...")]` that parses a value and holds it to a limit.
macro_rules! bounded {
    (@module $name:ident: $type:ty, $limit:expr, $parse:path, $spell:path) => {
        pub(in crate::experiment::scenario) mod $name {
            use serde::{Deserialize, Serialize};

            pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<$type, D::Error> {
                let text = crate::experiment::scenario::field::Scalar::deserialize(deserializer)?.0;
                $limit.parse(&text, $parse).map_err(serde::de::Error::custom)
            }

            // Serde passes every field by reference.
            #[allow(clippy::trivially_copy_pass_by_ref)]
            pub fn serialize<S: serde::Serializer>(value: &$type, serializer: S) -> Result<S::Ok, S::Error> {
                $spell(*value).serialize(serializer)
            }
        }
    };
    (count $name:ident, $limit:expr) => {
        bounded!(@module $name: u64, $limit, crate::support::units::parse_count, std::convert::identity);
    };
    (size $name:ident, $limit:expr) => {
        bounded!(@module $name: u64, $limit, crate::support::units::parse_size, std::convert::identity);
    };
    (time $name:ident, $limit:expr) => {
        bounded!(@module $name: std::time::Duration, $limit, crate::support::units::parse_duration, crate::support::units::format_duration);
    };
}
pub(super) use bounded;

bounded!(count rows, crate::support::limits::ROWS);
bounded!(count writers, crate::support::limits::WRITERS);
bounded!(count rate, crate::support::limits::RATE);
bounded!(count rounds, crate::support::limits::ROUNDS);
bounded!(count batch, crate::support::limits::BATCH);
bounded!(size payload, crate::support::limits::PAYLOAD);
bounded!(time lag, crate::support::limits::LAG);
bounded!(time sample_time, crate::support::limits::SAMPLE_TIME);

/// A list with at least one item and no repeats, each spelt as the command line spells it.
pub(super) mod names {
    use super::{Deserialize, Deserializer, Display, FromStr, Scalar, Serialize, Serializer, de};

    pub fn deserialize<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
    where
        D: Deserializer<'de>,
        T: FromStr<Err: Display> + PartialEq,
    {
        let mut items = Vec::new();
        for Scalar(name) in Vec::deserialize(deserializer)? {
            let item = name.parse().map_err(de::Error::custom)?;
            if items.contains(&item) {
                return Err(de::Error::custom(format!("`{name}` is listed twice; remove one")));
            }
            items.push(item);
        }
        if items.is_empty() {
            return Err(de::Error::custom("the list is empty; name at least one, or leave the key out"));
        }
        Ok(items)
    }

    pub fn serialize<S: Serializer, T: Display>(items: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        items.iter().map(T::to_string).collect::<Vec<_>>().serialize(serializer)
    }
}
