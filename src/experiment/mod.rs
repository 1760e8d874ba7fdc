//! Experiments turn a scenario into measurements. Each has a file, and a line in [`dispatch`].

mod advice;
mod calibration;
mod contention;
mod context;
mod faults;
mod generation;
pub(crate) mod key_file;
mod load_case;
mod locality;
mod maps;
mod on_server;
pub(crate) mod paired;
mod reads;
mod roster;
mod runner;
mod samples;
pub(crate) mod scenario;
pub(crate) mod self_check;
mod stream;
#[cfg(test)]
mod tests;
mod timing;
mod writes;

use context::Context;
use on_server::fixture::on_each_server;
pub(crate) use runner::{begin, run};

use crate::results::{Cache, Experiment};

/// An experiment records its own failures as measurements. An error from here ends the whole run.
fn dispatch(experiment: Experiment, context: &mut Context) -> anyhow::Result<()> {
    match experiment {
        Experiment::Generation => generation::run(context),
        Experiment::Contention => contention::run(context),
        Experiment::Locality => locality::run(context),
        Experiment::Writes => writes::run(context),
        Experiment::Reads => reads::run(context),
        Experiment::Calibration => calibration::run(context),
        Experiment::Faults => faults::run(context),
        Experiment::Maps => maps::run(context),
        Experiment::Advice => advice::run(context),
        Experiment::Live => on_each_server(context, experiment, Cache::Large, on_server::live::measure),
        Experiment::KeyCosts => on_each_server(context, experiment, Cache::Large, on_server::key_costs::measure),
        Experiment::Newest => on_each_server(context, experiment, Cache::Small, on_server::newest::measure),
        Experiment::Migration => on_each_server(context, experiment, Cache::Small, on_server::migration::measure),
    }
}
