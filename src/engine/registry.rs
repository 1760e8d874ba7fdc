//! The engines, by name.

use std::str::FromStr;

use super::{Settings, Store, redb, served, sled, sqlite};
use crate::engine::sql::{Family, Servers};
use crate::support::by_name::known_by_name;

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
    pub open: Opener,
}

/// How to get an empty store, which removes itself when dropped.
pub(super) enum Opener {
    Embedded(fn(&Settings) -> anyhow::Result<Box<dyn Store>>),
    OnServer(Family),
}

/// One of [`Engine::ALL`] or [`Engine::ON_SERVERS`].
#[derive(Clone, Copy)]
pub(crate) struct Engine(&'static Spec);

impl Engine {
    /// All that need no server.
    pub(crate) const ALL: &[Self] =
        &[Self(&sled::SLED), Self(&redb::REDB), Self(&sqlite::CLUSTERED), Self(&sqlite::ROWID)];

    pub(crate) const ON_SERVERS: &[Self] = &[Self::on(Family::Postgres), Self::on(Family::Mysql)];

    pub(crate) const fn on(family: Family) -> Self {
        match family {
            Family::Postgres => Self(&served::POSTGRES),
            Family::Mysql => Self(&served::MYSQL),
        }
    }

    /// The kind of server that it needs.
    pub(crate) fn family(self) -> Option<Family> {
        match self.0.open {
            Opener::Embedded(_) => None,
            Opener::OnServer(family) => Some(family),
        }
    }

    /// The cache that a store gets when it asks for this one. A server has a floor, and the user's keeps its own.
    pub(crate) fn actual_cache_bytes(self, servers: &Servers, asked: u64) -> anyhow::Result<u64> {
        self.family().map_or(Ok(asked), |family| Ok(servers.get(family, asked)?.cache_bytes()))
    }

    /// Whether it obeys [`Plan::checkpoint_rows`](super::Plan::checkpoint_rows).
    pub(crate) fn forces_checkpoints(self, servers: &Servers) -> bool {
        self.family() == Some(Family::Postgres)
            && servers.users(Family::Postgres).is_none_or(|server| server.permissions().checkpoints)
    }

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

    pub(super) fn open(self, servers: &Servers, settings: &Settings) -> anyhow::Result<Box<dyn Store>> {
        match self.0.open {
            Opener::Embedded(open) => open(settings),
            Opener::OnServer(family) => served::Served::create(&servers.get(family, settings.cache_bytes)?, settings),
        }
    }
}

known_by_name!(Engine);

#[derive(Debug, thiserror::Error)]
#[error("there is no engine `{}`; use one of {}", .0.escape_debug(), names())]
pub(crate) struct UnknownEngine(String);

fn names() -> String {
    Engine::ALL.iter().chain(Engine::ON_SERVERS).map(|engine| engine.name()).collect::<Vec<_>>().join(", ")
}

impl FromStr for Engine {
    type Err = UnknownEngine;

    fn from_str(name: &str) -> Result<Self, UnknownEngine> {
        let found = Self::ALL.iter().chain(Self::ON_SERVERS).find(|engine| engine.name().eq_ignore_ascii_case(name));
        // Not past a colon or equals sign, in case it is a URL in the wrong place.
        found.copied().ok_or_else(|| UnknownEngine(name.chars().take_while(|c| !":=".contains(*c)).take(40).collect()))
    }
}
