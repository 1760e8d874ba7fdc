//! The keys that an experiment inserts, made before anything is timed.

use anyhow::Context as _;

use super::Context;
use crate::experiment::scenario::Workload;
use crate::id::KeyWidth;
use crate::support::interrupt;
use crate::trial::fleet::Fleet;

/// One scheme's keys in arrival order.
pub(crate) struct Stream {
    pub width: KeyWidth,
    pub keys: Vec<u128>,
    /// When each key was really made, whatever its writer's clock said. Empty for a file, which does not say.
    pub made_at_ns: Vec<u64>,
}

impl Context<'_> {
    /// The values of the `scheme` label. [`Context::stream`] takes an index into these.
    pub(super) fn scheme_names(&self) -> Vec<String> {
        let files = self.scenario.key_files.iter().map(|file| file.name.clone());
        self.scenario.schemes.iter().map(ToString::to_string).chain(files).collect()
    }

    /// The scenario's rows for one scheme: the same keys at every call.
    pub(super) fn stream(&self, scheme: usize, workload: Workload) -> anyhow::Result<Stream> {
        let scenario = self.scenario;
        let rows = scenario.table.rows;
        let Some(&scheme) = scenario.schemes.get(scheme) else {
            let keys = scenario.key_files[scheme - scenario.schemes.len()].open()?;
            let (width, keys) = (keys.width(), keys.take(rows as usize).collect::<Result<Vec<_>, _>>()?);
            anyhow::ensure!(keys.len() as u64 == rows, "the key file became shorter during the run");
            return Ok(Stream { width, keys, made_at_ns: Vec::new() });
        };
        let mut stream = Stream { width: scheme.width(), keys: Vec::new(), made_at_ns: Vec::new() };
        (stream.keys.try_reserve_exact(rows as usize))
            .and_then(|()| stream.made_at_ns.try_reserve_exact(rows as usize))
            .context("the keys do not fit in memory; lower `rows`")?;
        for arrival in Fleet::new(scheme, scenario.layout(), &scenario.fleet_spec(workload), rows)? {
            interrupt::check()?;
            let arrival = arrival?;
            stream.keys.push(arrival.key);
            stream.made_at_ns.push(arrival.made_at_ns);
        }
        Ok(stream)
    }
}
