//! From SQL text to the definitions of tables. Nothing here is ever executed.
//!
//! A script is split into statements, and a [`Catalog`] files them by table from their first few words. Only the
//! tables that are asked for are then parsed, so a statement about anything else cannot fail.

mod alter;
mod catalog;
mod constraint;
mod create;
mod cursor;
mod definition;
mod dialect;
mod expression;
mod reader;
mod script;
mod search;
mod types;

pub(super) use catalog::{Catalog, TableId};
pub(super) use definition::{ColumnDefault, ColumnDefinition, IndexDefinition, Reference, TableDefinition};
pub(crate) use dialect::Dialect;
pub(super) use expression::{Term, TermTest};
