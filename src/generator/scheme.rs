//! The registry of schemes. A new scheme is a file with an [`Entry`], and a line in [`Scheme::ALL`].

use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use super::{BuildError, Entropy, GenerateError, OnRollback};
use super::{auto_increment, sequential_128, snowflake, ulid, uuid_v4, uuid_v7, uuid_v7_random, uuid_v7_subms};
use crate::clock::Clock;
use crate::id::{KeyWidth, Layout};
use crate::support::by_name::known_by_name;

/// 2026-01-01 UTC. It stands in for today wherever a result must be the same on any day.
pub(crate) const PRESENT_UNIX_MS: i64 = 1_767_225_600_000;

/// A way of making keys.
#[derive(Clone, Copy)]
pub(crate) struct Scheme(&'static Entry);

/// Users' schemes. They are kept for the process, because scenarios and flags name schemes as they are parsed.
static REGISTERED: Mutex<Vec<Scheme>> = Mutex::new(Vec::new());

impl Scheme {
    /// The four main schemes, then the variants.
    pub(crate) const ALL: &'static [Self] = &[
        Self(&auto_increment::ENTRY),
        Self(&snowflake::ENTRY),
        Self(&uuid_v7::ENTRY),
        Self(&uuid_v4::ENTRY),
        Self(&uuid_v7_random::ENTRY),
        Self(&uuid_v7_subms::ENTRY),
        Self(&ulid::ENTRY),
        Self(&sequential_128::ENTRY),
    ];

    pub(crate) const AUTO_INCREMENT: Self = Self(&auto_increment::ENTRY);

    pub(super) const fn of(entry: &'static Entry) -> Self {
        Self(entry)
    }

    /// What a scenario runs unless it says otherwise: the four main schemes, and the user's own.
    pub(crate) fn defaults() -> Vec<Self> {
        Self::ALL[..4].iter().copied().chain(registered()).collect()
    }

    /// Makes a user's scheme known by its name.
    pub(crate) fn register(self) -> Result<(), UnusableName> {
        check_new_name(self.name())?;
        REGISTERED.lock().unwrap_or_else(PoisonError::into_inner).push(self);
        Ok(())
    }

    /// As commands and scenarios spell it.
    pub(crate) fn name(self) -> &'static str {
        self.0.name
    }

    /// As reports spell it.
    pub(crate) fn title(self) -> &'static str {
        self.0.title
    }

    pub(crate) fn width(self) -> KeyWidth {
        match self.0.text {
            KeyText::Decimal => KeyWidth::Bits64,
            KeyText::Uuid | KeyText::Ulid => KeyWidth::Bits128,
        }
    }

    /// Whether one generator serves all writers, at the moment of the insert.
    pub(crate) fn assigned_by_database(self) -> bool {
        self.0.assigned_by_database
    }

    /// Whether a layout and a machine number mean anything to it.
    pub(crate) fn uses_layout(self) -> bool {
        self == Self(&snowflake::ENTRY)
    }

    /// Whether its keys can depend on a writer's clock.
    pub(crate) fn reads_clock(self) -> bool {
        !self.assigned_by_database() && self != Self(&uuid_v4::ENTRY)
    }

    pub(crate) fn properties(self, layout: &Layout) -> Properties {
        (self.0.properties)(layout)
    }

    /// The scheme's real generator, behind dynamic calls. To time one, use its own type.
    pub(crate) fn build(self, setup: Setup) -> Result<KeySource, BuildError> {
        (self.0.build)(setup)
    }

    /// Appends the usual text of `key`: a decimal, a UUID or a ULID.
    #[cfg(feature = "suite")]
    pub(crate) fn push_text(self, key: u128, text: &mut String) {
        match self.0.text {
            KeyText::Decimal => text.push_str(itoa::Buffer::new().format(key as u64)),
            KeyText::Uuid => text.push_str(uuid::Uuid::from_u128(key).hyphenated().encode_lower(&mut [0; 36])),
            KeyText::Ulid => text.push_str(str::from_utf8(&crate::id::Ulid::from(key).to_ascii()).unwrap_or_default()),
        }
    }
}

/// What a scheme's file tells the registry.
pub(super) struct Entry {
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    pub(super) text: KeyText,
    pub(super) assigned_by_database: bool,
    pub(super) properties: fn(&Layout) -> Properties,
    pub(super) build: fn(Setup) -> Result<KeySource, BuildError>,
}

pub(super) enum KeyText {
    Decimal,
    Uuid,
    Ulid,
}

/// All that any scheme's generator may need. Each takes what applies to it.
#[derive(Clone)]
pub(crate) struct Setup<'a> {
    pub(crate) clock: Arc<dyn Clock + Send + Sync>,
    pub(crate) entropy: Arc<dyn Entropy + Send + Sync>,
    pub(crate) layout: &'a Layout,
    pub(crate) machine: u64,
    pub(crate) on_rollback: OnRollback,
    /// See [`SnowflakeBuilder::start_on_next_tick`](super::SnowflakeBuilder::start_on_next_tick).
    pub(crate) start_on_next_tick: bool,
}

/// A generator of any scheme. Each call gives a key; clones share the generator.
pub(crate) type KeySource = Arc<dyn Fn() -> Result<u128, GenerateError> + Send + Sync>;

pub(super) fn source(generate: impl Fn() -> Result<u128, GenerateError> + Send + Sync + 'static) -> KeySource {
    Arc::new(generate)
}

/// A scheme's row in a table of properties.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Properties {
    /// The width of the column.
    pub(crate) bits: u32,
    /// Whether its keys are non-negative as signed 64-bit integers, at [`PRESENT_UNIX_MS`].
    pub(crate) fits_bigint: bool,
    pub(crate) order: String,
    pub(crate) coordination: String,
    pub(crate) reveals: String,
    /// Whether each key from one generator is above the one before.
    pub(crate) rises: bool,
}

impl Properties {
    /// A 128-bit scheme whose keys rise.
    pub(super) fn wide(order: &str, coordination: &str, reveals: &str) -> Self {
        let (order, coordination, reveals) = (order.into(), coordination.into(), reveals.into());
        Self { bits: 128, fits_bigint: false, order, coordination, reveals, rises: true }
    }

    /// A user's scheme, of which only the width is known.
    pub(crate) fn unknown(bits: u32) -> Self {
        Self { bits, fits_bigint: bits == 64, ..Self::wide("not known", "not known", "not known").unordered() }
    }

    pub(super) fn unordered(self) -> Self {
        Self { rises: false, ..self }
    }
}

/// A name that is not in the registry.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a scheme; use one of {names}", names = names())]
pub(crate) struct UnknownScheme(String);

/// A name that a user's scheme cannot have.
#[derive(Debug, thiserror::Error)]
pub(crate) enum UnusableName {
    #[error("`{}` cannot name a scheme; use 1 to 40 lower-case letters, digits, `-` and `_`", .0.escape_debug())]
    Spelling(String),
    #[error("there is a scheme called `{0}` already; choose another name")]
    Taken(String),
}

/// The name becomes part of measurement ids, so it is kept plain.
pub(crate) fn check_new_name(name: &str) -> Result<(), UnusableName> {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    if !(1..=40).contains(&name.len()) || !name.chars().all(plain) {
        return Err(UnusableName::Spelling(name.to_owned()));
    }
    if known().any(|scheme| scheme.name() == name) { Err(UnusableName::Taken(name.to_owned())) } else { Ok(()) }
}

fn registered() -> Vec<Scheme> {
    REGISTERED.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

fn known() -> impl Iterator<Item = Scheme> {
    Scheme::ALL.iter().copied().chain(registered())
}

fn names() -> String {
    known().map(Scheme::name).collect::<Vec<_>>().join(", ")
}

impl FromStr for Scheme {
    type Err = UnknownScheme;

    fn from_str(name: &str) -> Result<Self, UnknownScheme> {
        known().find(|scheme| scheme.name() == name).ok_or_else(|| UnknownScheme(name.to_owned()))
    }
}

known_by_name!(Scheme);
