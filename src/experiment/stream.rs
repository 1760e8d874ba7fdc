//! The rows that an experiment inserts, made before anything is timed.

use anyhow::Context as _;

use super::Context;
use crate::generator::Scheme;
use crate::results::{Cache, Workload};
use crate::support::interrupt;
use crate::trial::{KeyDesign, Operation, Row, Trial};

/// The rows of one scheme or key file, in arrival order.
pub(super) struct KeyStream {
    pub design: KeyDesign,
    pub rows: Vec<Row>,
}

impl KeyStream {
    pub(super) fn positions(&self) -> Vec<u128> {
        self.rows.iter().map(|row| row.key.position()).collect()
    }
}

impl Context<'_> {
    /// The values of the `scheme` label. [`Context::stream`] takes an index into these.
    pub(super) fn scheme_names(&self) -> Vec<String> {
        let files = self.scenario.key_files.iter().map(|file| file.name.clone());
        self.scenario.schemes.iter().map(ToString::to_string).chain(files).collect()
    }

    /// The scenario's trial, for describing what every scheme's has in common.
    pub(super) fn any_trial(&self, workload: Workload, cache: Cache) -> Trial {
        self.scenario.trial(self.scenario.design(Scheme::AUTO_INCREMENT), workload, cache)
    }

    /// The scenario's rows for one scheme: the same at every call.
    pub(super) fn stream(&self, scheme: usize, workload: Workload) -> anyhow::Result<KeyStream> {
        let scenario = self.scenario;
        if let Some(&scheme) = scenario.schemes.get(scheme) {
            let trial = scenario.trial(scenario.design(scheme), workload, Cache::Large);
            return Ok(KeyStream { rows: rows_of(&trial)?, design: trial.design });
        }
        let (keys, count) = (scenario.key_files[scheme - scenario.schemes.len()].open()?, scenario.table.rows as usize);
        let design = KeyDesign::of_file(keys.width());
        let rows: Vec<Row> = keys.take(count).map(|key| key.map(Row::from)).collect::<Result<_, _>>()?;
        anyhow::ensure!(rows.len() == count, "the key file became shorter during the run");
        Ok(KeyStream { design, rows })
    }
}

pub(super) fn rows_of(trial: &Trial) -> anyhow::Result<Vec<Row>> {
    let mut rows = Vec::new();
    rows.try_reserve_exact(trial.rows as usize).context("the keys do not fit in memory; lower `rows`")?;
    for row in trial.rows()? {
        interrupt::check()?;
        rows.push(row?);
    }
    Ok(rows)
}

pub(super) fn inserts(rows: &[Row]) -> impl Iterator<Item = anyhow::Result<Operation>> {
    rows.iter().cloned().map(Operation::Insert).map(Ok)
}
