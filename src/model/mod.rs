//! Predicts an engine's pages without the engine. It takes keys, and knows no scheme.
//!
//! A [`Simulation`] puts each key through B+trees that follow the engine's own rules, over a model of its cache.
//! [`project`] carries a simulated start on to any size. Both give a [`Prediction`].

mod engines;
mod index;
mod outlook;
mod pool;
mod prediction;
mod project;
mod scout;
mod simulation;
mod table;
#[cfg(test)]
mod tests;
mod traffic;
mod tree;

pub(crate) use engines::Engine;
pub(crate) use prediction::{Estimate, Prediction, Quantity};
pub(crate) use project::{Cycle, Run, project};
pub(crate) use simulation::{Simulation, simulate};
pub(crate) use table::Table;
