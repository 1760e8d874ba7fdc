//! Real stores. They take `u128` keys of a stated width, and know no scheme.
//!
//! An engine is a file with a [`Spec`] and a [`Store`], and a line in [`Engine::ALL`] or [`Engine::ON_SERVERS`]. [`replay`] drives them all.

#[cfg(test)]
mod conformance;
mod figures;
mod payload;
mod process_writes;
mod redb;
mod registry;
mod replay;
mod served;
mod sled;
pub(crate) mod sql;
mod sqlite;
mod store;

pub(crate) use figures::{Count, Counter, Extent, Figure, Scope, Shape, Tree, Unavailable};
pub(crate) use registry::Engine;
use registry::Spec;
pub(crate) use replay::{Loaded, Outcome, Plan, Point, Timing, Walk, replay};
pub(crate) use store::Query;
use store::{Settings, Store};
