//! One trial's own rows, loaded into a real engine.

use anyhow::anyhow;

use super::footprint;
use crate::engine::sql::Servers;
use crate::engine::{Engine, LoadOptions, LoadOutcome};
use crate::support::{limits, progress};
use crate::trial::{Operation, Trial};

/// A load that cannot work is refused before any server starts.
pub(crate) fn load(engine: Engine, servers: &Servers, trial: &Trial) -> anyhow::Result<LoadOutcome> {
    limits::ROWS.check(trial.rows).map_err(|reason| anyhow!("rows: {reason}, or ask `idbench predict`"))?;
    engine.ensure_loadable(trial)?;
    footprint::check_trial(engine, servers, trial, false)?;
    let inserts = trial.rows()?.map(|row| Ok(Operation::Insert(row?)));
    engine.unchecked_foreign_keys(trial).iter().for_each(progress::warn);
    let bar = progress::bar("rows", Some(trial.rows));
    engine.create(servers, trial)?.load(inserts, LoadOptions::END_ONLY, |rows| bar.set_position(rows))
}
