//! The engines that are modelled. Each has a file with its [`Spec`] and its rules, and a place in [`Engine::ALL`].

mod innodb;
mod postgres;
mod redb;
mod sled;
mod sqlite;
mod sqlite_cells;

use std::str::FromStr;

use super::index::Index;
use super::outlook::Work;
use super::pool::{Eviction, Pool};
use super::{Quantity, Table};
use crate::support::by_name::known_by_name;

/// A value, or why the model has none.
pub(super) type Known<T> = Result<T, &'static str>;

/// What a tree is ordered by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    Key,
    Arrival,
    /// A secondary index, numbered from 0.
    Column(u64),
}

pub(super) struct Spec {
    /// As `load` spells it.
    pub name: &'static str,
    pub title: &'static str,
    pub page_bytes: u64,
    pub default_cache_bytes: u64,
    /// How many of so many buffers hold pages under load.
    pub cached_pages: fn(u64) -> u64,
    /// Without one, the engine has no pages of a fixed size either.
    pub eviction: Known<Eviction>,
    /// Rows between the commits or checkpoints at which every changed page is written out.
    pub flush_rows: fn(&Table) -> u64,
    /// Whether an insert rewrites every page from the root down.
    pub copies_path: bool,
    /// Whether the log takes an image of each page at its first change after a checkpoint.
    pub logs_images: bool,
    /// The trees that hold a row, before any secondary index.
    pub orders: fn(&Table) -> &'static [Order],
    pub tree: fn(&Table, Order, &mut Pool) -> Box<dyn Index>,
    /// Pages for each row in a heap beside the trees.
    pub heap_pages: fn(&Table) -> f64,
    /// Pages for each row that pass through the cache and belong to no tree.
    pub passing_pages: fn(&Table) -> f64,
    /// The most of the cache that those take in one commit.
    pub ring_pages: fn(&Table) -> u64,
    /// A setting of the engine that the figures rest on, and that no flag changes.
    pub premise: Option<&'static str>,
    pub log_bytes: fn(&Table, &Work) -> Known<f64>,
    /// The log, and pages.
    pub bytes_written: fn(&Table, &Work) -> Known<f64>,
    /// Why a figure is known to be further from the real engine's than the others, if it is. `spills` is whether the
    /// pages being written have outgrown the cache.
    pub weakness: fn(&Table, Quantity, bool) -> Option<Weakness>,
}

#[derive(Clone, Copy)]
pub(super) struct Weakness {
    pub note: &'static str,
    /// So far out that schemes must not be ranked by it.
    pub misleads: bool,
}

impl Weakness {
    const fn mild(note: &'static str) -> Self {
        Self { note, misleads: false }
    }
}

/// One of [`Engine::ALL`].
#[derive(Clone, Copy)]
pub(crate) struct Engine(&'static Spec);

impl Engine {
    pub(crate) const ALL: &[Self] = &[
        Self(&sled::SLED),
        Self(&redb::REDB),
        Self(&sqlite::CLUSTERED),
        Self(&sqlite::ROWID),
        Self(&postgres::POSTGRES),
        Self(&innodb::INNODB),
    ];

    pub(crate) fn name(self) -> &'static str {
        self.0.name
    }

    pub(crate) fn title(self) -> &'static str {
        self.0.title
    }

    pub(crate) fn default_cache_bytes(self) -> u64 {
        self.0.default_cache_bytes
    }

    /// Whether [`Table::checkpoint_rows`] means anything to it.
    pub(crate) fn has_checkpoints(self) -> bool {
        self.0.logs_images
    }

    /// See [`Spec::premise`].
    pub(crate) fn premise(self) -> Option<&'static str> {
        self.0.premise
    }

    /// Whether its 64-bit column takes a key with the top bit set.
    pub(crate) fn has_unsigned_keys(self) -> bool {
        !matches!(self.name(), "postgres" | "sqlite" | "sqlite-rowid")
    }

    pub(super) fn spec(self) -> &'static Spec {
        self.0
    }
}

known_by_name!(Engine);

#[derive(Debug, thiserror::Error)]
#[error("there is no model of `{}`; use one of {}", crate::id::excerpt(.0), names())]
pub(crate) struct UnknownEngine(String);

fn names() -> String {
    Engine::ALL.iter().map(|engine| engine.name()).collect::<Vec<_>>().join(", ")
}

impl FromStr for Engine {
    type Err = UnknownEngine;

    fn from_str(name: &str) -> Result<Self, UnknownEngine> {
        let found = Self::ALL.iter().find(|engine| engine.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| UnknownEngine(name.to_owned()))
    }
}
