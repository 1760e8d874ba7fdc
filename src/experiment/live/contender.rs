//! One way of getting a key, with the table that its writers fill.

use std::sync::Arc;
use std::time::Duration;

use super::function;
use crate::clock::SystemClock;
use crate::engine::sql::Family;
use crate::experiment::rig::{Design, Form, Rig, Row, Specimen};
use crate::experiment::samples::not_available;
use crate::experiment::scenario::Scenario;
use crate::generator::{KeySource, OnRollback, Scheme, Setup, SystemEntropy};
use crate::id::{KeyWidth, Layout};
use crate::trial::fleet::FleetSpec;

#[derive(Clone, Copy)]
pub(super) enum Source {
    Scheme(Scheme),
    Function,
}

impl Source {
    pub(super) fn all(scenario: &Scenario, family: Family) -> Vec<Self> {
        let schemes = scenario.schemes.iter().copied().map(Self::Scheme);
        schemes.chain(family.pick(Some(Self::Function), None)).collect()
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Scheme(scheme) => scheme.name(),
            Self::Function => function::NAME,
        }
    }
}

pub(super) struct Contender {
    source: Source,
    pub specimen: Specimen,
    /// One for each writer, or none where the database assigns the key.
    pub generators: Vec<KeySource>,
}

impl Contender {
    /// `tag` keeps this contender's function apart from any other's.
    pub(super) fn new(
        rig: &mut Rig,
        scenario: &Scenario,
        source: Source,
        writers: u64,
        tag: &str,
    ) -> anyhow::Result<Self> {
        let (family, mut generators) = (rig.family(), Vec::new());
        let (width, assignment) = match source {
            Source::Function => {
                let call = function::create(rig, &Layout::instagram(), &tag.replace('-', "_"))?;
                (KeyWidth::Bits64, Some(format!("DEFAULT {call}")))
            }
            Source::Scheme(scheme) if scheme.assigned_by_database() => {
                if scheme.width() == KeyWidth::Bits128 {
                    return Err(not_available("the server has no 128-bit counter"));
                }
                (KeyWidth::Bits64, Some(family.pick("GENERATED ALWAYS AS IDENTITY", "AUTO_INCREMENT").to_owned()))
            }
            Source::Scheme(scheme) => {
                for machine in 0..writers {
                    generators.push(scheme.build(Setup {
                        clock: Arc::new(SystemClock),
                        entropy: Arc::new(SystemEntropy),
                        layout: scenario.layout(),
                        machine,
                        on_rollback: OnRollback::default(),
                        start_on_next_tick: false,
                    })?);
                }
                (scheme.width(), None)
            }
        };
        let mut design = Design::new(Form::usual(family, width), scenario.table.payload);
        design.assignment = assignment;
        Ok(Self { source, specimen: rig.create(design)?, generators })
    }

    /// As many rows from the simulated `fleet`, in a table of their own.
    pub(super) fn replay(&self, rig: &mut Rig, scenario: &Scenario, fleet: FleetSpec) -> anyhow::Result<Specimen> {
        let count = self.specimen.keys.len() as u64;
        let rows = match self.source {
            Source::Scheme(scheme) => Row::from_fleet(scenario, (scheme, scenario.layout()), &fleet, count)?,
            // All sessions share one function, so it is like a single Snowflake generator in the database.
            Source::Function => {
                let single = FleetSpec { writers: 1, delay: Duration::ZERO, ..fleet };
                Row::from_fleet(scenario, ("snowflake".parse()?, &Layout::instagram()), &single, count)?
            }
        };
        let mut specimen = rig.create(Design::new(self.specimen.design.form, scenario.table.payload))?;
        rig.load(&mut specimen, &rows)?;
        Ok(specimen)
    }
}
