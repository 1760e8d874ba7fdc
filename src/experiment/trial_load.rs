//! One trial's own rows, with their updates, reads and retention, in a real engine.

use anyhow::anyhow;

use super::footprint;
use crate::engine::sql::Servers;
use crate::engine::{Engine, LoadOptions, LoadOutcome};
use crate::support::{limits, progress};
use crate::trial::Trial;

/// A load that cannot work is refused before any server starts.
pub(crate) fn load(engine: Engine, servers: &Servers, trial: &Trial) -> anyhow::Result<LoadOutcome> {
    limits::ROWS.check(trial.rows).map_err(|reason| anyhow!("rows: {reason}, or ask `idbench predict`"))?;
    engine.ensure_loadable(trial)?;
    footprint::check_trial(engine, servers, trial, false)?;
    let transactions = trial.transactions()?;
    engine.unchecked_foreign_keys(trial).iter().for_each(progress::warn);
    let bar = progress::bar("rows", Some(trial.rows));
    engine.create(servers, trial)?.run(transactions, LoadOptions::END_ONLY, |rows| bar.set_position(rows))
}
