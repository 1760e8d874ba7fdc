//! The engines, by name.

use std::fmt;
use std::str::FromStr;

use super::{Settings, Store, redb, sled, sqlite};

/// What is known of an engine before a store is opened.
pub(super) struct Spec {
    pub name: &'static str,
    pub title: &'static str,
    /// The cache that the engine would choose for itself.
    pub default_cache_bytes: u64,
    /// Whether its counters and size on disk depend on nothing but the keys and settings. Tree shapes always do.
    pub repeatable: bool,
    /// Sentences that a reader needs beside the figures: how it splits, and how it is counted.
    pub notes: &'static [&'static str],
    /// Opens an empty store, which removes itself when dropped.
    pub open: fn(&Settings) -> anyhow::Result<Box<dyn Store>>,
}

/// One of [`Engine::ALL`].
#[derive(Clone, Copy)]
pub(crate) struct Engine(&'static Spec);

impl Engine {
    pub(crate) const ALL: &[Self] =
        &[Self(&sled::SLED), Self(&redb::REDB), Self(&sqlite::CLUSTERED), Self(&sqlite::ROWID)];

    pub(crate) fn name(self) -> &'static str {
        self.0.name
    }

    pub(crate) fn title(self) -> &'static str {
        self.0.title
    }

    pub(crate) fn default_cache_bytes(self) -> u64 {
        self.0.default_cache_bytes
    }

    /// See [`Spec::repeatable`].
    pub(crate) fn is_repeatable(self) -> bool {
        self.0.repeatable
    }

    pub(crate) fn notes(self) -> &'static [&'static str] {
        self.0.notes
    }

    pub(super) fn open(self, settings: &Settings) -> anyhow::Result<Box<dyn Store>> {
        (self.0.open)(settings)
    }
}

impl PartialEq for Engine {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Engine {}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no engine `{}`; use one of {}", .0.escape_debug(), names())]
pub(crate) struct UnknownEngine(String);

fn names() -> String {
    Engine::ALL.iter().map(|engine| engine.name()).collect::<Vec<_>>().join(", ")
}

impl FromStr for Engine {
    type Err = UnknownEngine;

    fn from_str(name: &str) -> Result<Self, UnknownEngine> {
        let found = Self::ALL.iter().find(|engine| engine.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| UnknownEngine(name.chars().take(40).collect()))
    }
}
