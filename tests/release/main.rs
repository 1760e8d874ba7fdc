//! Holds the program to what release 0.1.0 printed and stored. `tests/fixtures/release-0.1.0/README.md` says how to
//! accept an intended change.
#![cfg(feature = "suite")]

mod audits;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod leases;
mod reports;
mod runs;
mod steady;
mod stored;
mod transcript;
