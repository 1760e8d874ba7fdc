//! What an experiment is given: the scenario, and somewhere to put what it finds.

use std::collections::HashMap;
use std::fmt::Display;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::load_case::LoadCase;
use crate::engine::Engine;
use crate::engine::sql::Servers;
use crate::experiment::scenario::Scenario;
use crate::results::{Case, EngineInfo, GeneratorInfo, Measurement, Results};
use crate::trial::Observations;

pub(crate) struct Context<'a> {
    pub scenario: &'a Scenario,
    pub servers: &'a Servers,
    results: &'a mut Results,
    /// What the writes experiment's loads gave, so that the calibration need not repeat them.
    pub(super) loads: &'a mut Loads,
    turns: ChaCha8Rng,
}

/// By the load's case, and the position of its keys among [`Context::scheme_names`].
pub(super) type Loads = HashMap<(LoadCase, usize), Observations>;

impl<'a> Context<'a> {
    pub(super) fn new(
        scenario: &'a Scenario,
        servers: &'a Servers,
        results: &'a mut Results,
        loads: &'a mut Loads,
    ) -> Self {
        Self { scenario, servers, results, loads, turns: ChaCha8Rng::seed_from_u64(scenario.seed) }
    }

    /// The order in which `count` contenders take their turns in the next round.
    pub(super) fn next_round(&mut self, count: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        order.shuffle(&mut self.turns);
        order
    }

    /// What the run has found so far.
    pub(super) fn results(&self) -> &Results {
        self.results
    }

    pub(super) fn record(&mut self, measurement: Measurement) {
        self.results.measurements.push(measurement);
    }

    pub(super) fn record_all(&mut self, measurements: impl IntoIterator<Item = Measurement>) {
        self.results.measurements.extend(measurements);
    }

    pub(super) fn advise(&mut self, advice: crate::results::advice::Advice) {
        self.results.advice = Some(advice);
    }

    pub(super) fn describe_case(&mut self, case: Case) {
        push_new(&mut self.results.cases, case);
    }

    /// The first description of an engine stands.
    pub(super) fn describe_engine(&mut self, engine: Engine, version: String, durability: String) {
        if self.results.engines.iter().all(|known| known.name != engine.name()) {
            let notes = engine.facts().notes.iter().map(|&note| note.to_owned()).chain([durability]).collect();
            let (name, title) = (engine.name().to_owned(), engine.title().to_owned());
            self.results.engines.push(EngineInfo { name, title, version, notes });
        }
    }

    pub(super) fn describe_generator(&mut self, generator: GeneratorInfo) {
        push_new(&mut self.results.generators, generator);
    }

    /// Saved with the results, and printed when the experiment ends.
    pub(super) fn warn(&mut self, warning: impl Display) {
        push_new(&mut self.results.warnings, warning.to_string());
    }
}

fn push_new<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}
