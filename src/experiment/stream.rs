//! The keys that an experiment inserts, made before anything is timed.

use anyhow::Context as _;

use super::Context;
use crate::fleet::Fleet;
use crate::id::KeyWidth;
use crate::scenario::Workload;
use crate::system::interrupt;

/// One scheme's keys in arrival order.
pub(crate) struct Stream {
    pub width: KeyWidth,
    pub keys: Vec<u128>,
    /// When each key was really made, whatever its writer's clock said.
    pub made_at_ns: Vec<u64>,
}

impl Context<'_> {
    /// The values of the `scheme` label. [`Context::stream`] takes an index into these.
    pub(super) fn scheme_names(&self) -> Vec<String> {
        self.scenario.schemes.iter().map(ToString::to_string).collect()
    }

    /// The scenario's rows for one scheme: the same keys at every call.
    pub(super) fn stream(&self, scheme: usize, workload: Workload) -> anyhow::Result<Stream> {
        let scenario = self.scenario;
        let scheme = scenario.schemes[scheme];
        let rows = scenario.table.rows;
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
