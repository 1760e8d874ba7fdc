//! The experiments that need a SQL server: several tables side by side, with secondary indexes or live connections.

pub(super) mod fixture;
pub(super) mod key_costs;
pub(super) mod live;
pub(super) mod migration;
pub(super) mod newest;
mod newest_first;

use crate::results::Experiment;

/// These run only where the scenario's engines include a server.
pub(super) const EXPERIMENTS: [Experiment; 4] =
    [Experiment::Live, Experiment::KeyCosts, Experiment::Newest, Experiment::Migration];
