//! PostgreSQL and MySQL servers: the user's, or throwaway ones.
//!
//! [`Servers`] gives a [`Server`]. All work on it goes in a [`Scratch`] space, through any number of [`Connection`]s,
//! and is measured with [`Probes`].

mod connection;
mod family;
mod handle;
mod mysql;
mod postgres;
mod probes;
mod scratch;
mod servers;
#[cfg(test)]
mod tests;
mod throwaway;
mod tls;
mod url;

pub(crate) use connection::{Connection, ServerError, Statement, Value};
pub(crate) use family::Family;
pub(crate) use handle::{Permissions, Server};
pub(crate) use probes::{Probed, Probes, Reads, Writes};
pub(crate) use scratch::{Scratch, Table};
pub(crate) use servers::Servers;
pub(crate) use url::{Target, hide_secrets};
