//! Experiments turn a scenario into measurements. Each has a file, and a line in [`dispatch`].

mod advice;
mod calibration;
mod conditions;
mod contention;
mod context;
mod faults;
mod generation;
mod key_costs;
mod live;
mod locality;
mod maps;
mod migration;
mod newest;
pub(crate) mod paired;
mod reads;
mod rig;
mod roster;
mod runner;
mod samples;
pub(crate) mod scenario;
pub(crate) mod self_check;
mod stream;
mod timing;
mod writes;

use context::Context;
pub(crate) use runner::{begin, run};

use crate::experiment::scenario::Experiment;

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
        Experiment::Live => live::run(context),
        Experiment::KeyCosts => key_costs::run(context),
        Experiment::Newest => newest::run(context),
        Experiment::Migration => migration::run(context),
    }
}
