//! The engines, by name.

use std::fmt;
use std::str::FromStr;

/// One of [`Engine::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Engine(&'static str, &'static str);

impl Engine {
    pub(crate) const ALL: &[Self] = &[
        Self("sled", "sled"),
        Self("redb", "redb"),
        Self("sqlite", "SQLite (clustered)"),
        Self("sqlite-rowid", "SQLite (rowid)"),
    ];

    pub(crate) fn name(self) -> &'static str {
        self.0
    }

    pub(crate) fn title(self) -> &'static str {
        self.1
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
