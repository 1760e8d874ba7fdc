//! One way of getting a key, with the table that its writers fill.

use std::time::Duration;

use super::{Phase, function};
use crate::experiment::context::rows_of;
use crate::experiment::on_server::{ServerFixture, ServerTable};
use crate::experiment::samples::not_available;
use crate::generator::{KeySource, Scheme, Setup};
use crate::id::Layout;
use crate::results::INSTAGRAM_FUNCTION;
use crate::trial::fleet::FleetSpec;
use crate::trial::{Observations, Trial};

#[derive(Clone, Copy)]
pub(super) enum KeyOrigin {
    Scheme(Scheme),
    /// Instagram's PL/pgSQL function, as the column's default.
    Function,
}

impl KeyOrigin {
    pub(super) fn all(server: &ServerFixture) -> Vec<Self> {
        let schemes = server.scenario.schemes.iter().copied().map(Self::Scheme);
        schemes.chain(server.dialect.facts().runs_plpgsql.then_some(Self::Function)).collect()
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Scheme(scheme) => scheme.name(),
            Self::Function => INSTAGRAM_FUNCTION,
        }
    }
}

pub(super) struct Contender {
    origin: KeyOrigin,
    pub table: ServerTable,
    /// One for each writer, or none where the database assigns the key.
    pub generators: Vec<KeySource>,
}

impl Contender {
    pub(super) fn new(server: &ServerFixture, origin: KeyOrigin, phase: Phase) -> anyhow::Result<Self> {
        let mut trial = server.trial(if let KeyOrigin::Scheme(scheme) = origin { scheme } else { Scheme::SNOWFLAKE });
        let (mut generators, mut assignment) = (Vec::new(), None);
        match origin {
            KeyOrigin::Function => {
                trial.design.layout = Layout::instagram();
                // Each phase has a function and a sequence of its own.
                let call = function::create(server, &trial.design.layout, &phase.pace().name().replace('-', "_"))?;
                assignment = Some(format!("DEFAULT {call}"));
            }
            KeyOrigin::Scheme(scheme) if !scheme.assigned_by_database() => {
                for machine in 0..phase.fleet.writers {
                    generators.push(scheme.build(Setup::system(server.scenario.layout(), machine))?);
                }
            }
            KeyOrigin::Scheme(_) if trial.design.is_integer() => {
                assignment = Some(server.dialect.facts().counter.to_owned());
            }
            KeyOrigin::Scheme(_) => return Err(not_available("the server has no 128-bit counter")),
        }
        Ok(Self { origin, table: server.create(&trial, assignment.as_deref())?, generators })
    }

    /// Loads as many rows from the simulated `fleet` into a table of their own.
    pub(super) fn replay(&self, server: &ServerFixture, mut fleet: FleetSpec) -> anyhow::Result<Observations> {
        if let KeyOrigin::Function = self.origin {
            // All sessions share one function, so it is like a single Snowflake generator in the database.
            (fleet.writers, fleet.delay) = (1, Duration::ZERO);
        }
        let trial = Trial { fleet, rows: self.table.rows(), ..self.table.trial.clone() };
        Ok(server.load(&mut server.create(&trial, None)?, &rows_of(&trial)?)?.end().clone())
    }
}
