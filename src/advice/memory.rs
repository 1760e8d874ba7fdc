//! Which of an engine's cache misses reach the disk. The operating system serves the rest from the memory that is left.

use super::AdviceRequest;
use crate::model::{Growth, Prediction};
use crate::support::units::format_size;
use crate::trial::{Estimate, Metric, Observation, Source, Validation};

/// The share of a machine's memory that holds pages. The rest goes to connections, sorts and pages that are held twice.
const PAGE_SHARE: f64 = 0.75;
/// For the bounds, that memory is made larger and smaller by this factor.
const UNCERTAINTY: f64 = 1.15;

impl AdviceRequest {
    /// The memory that holds the table's pages, in the engine's cache or the operating system's.
    pub(super) fn page_memory(&self) -> u64 {
        let memory = self.memory.filter(|_| !self.engine.facts().bypasses_os_cache && self.engine.has_growth());
        self.trial.settings.cache_bytes.max(memory.map_or(0, |bytes| (bytes as f64 * PAGE_SHARE) as u64))
    }

    /// Whether some of the engine's misses are taken to be served without the disk.
    pub(super) fn has_os_cache(&self) -> bool {
        self.page_memory() > self.trial.settings.cache_bytes
    }

    /// The metric that counts reads from disk.
    pub(super) fn disk_reads(&self) -> Metric {
        if self.has_os_cache() { Metric::FinalDiskReadsPerRow } else { Metric::FinalReadsPerRow }
    }

    pub(super) fn memory_rule(&self) -> String {
        let (engine, cache) = (self.engine.title(), format_size(self.trial.settings.cache_bytes));
        let every_miss = format!("every miss in the {cache} cache counts as a disk read");
        match self.memory.map(format_size) {
            _ if self.engine.facts().bypasses_os_cache => {
                format!("{engine} bypasses the operating system's cache, so {every_miss}.")
            }
            _ if !self.engine.has_growth() => {
                format!("The operating system's cache is not modelled for {engine}, so {every_miss}.")
            }
            None => format!("No --memory was given, so {every_miss}. The operating system may serve many of them."),
            Some(memory) if self.has_os_cache() => format!(
                "Three quarters of the {memory} of memory are taken to hold pages, in the engine's cache or the \
                 operating system's. Disk reads are the misses of one cache of that size, {}.",
                format_size(self.page_memory())
            ),
            Some(memory) => format!("The cache leaves the operating system little of the {memory}, so {every_miss}."),
        }
    }
}

/// The share of the misses in the engine's cache that miss the page memory too.
pub(super) fn disk_share(growth: &Growth, request: &AdviceRequest) -> anyhow::Result<Estimate> {
    let rows = request.trial.rows as f64;
    let misses = growth.costs(rows, request.trial.settings.cache_bytes)?.page_reads;
    let share = |factor: f64| {
        let bytes = request.page_memory() as f64 * factor;
        let left = growth.costs(rows, bytes as u64)?.page_reads;
        // A simulation of every row can find a few misses where the projection has none.
        let share = if misses > 0.0 { left / misses } else { f64::from(growth.total_bytes(rows) > bytes) };
        anyhow::Ok(share.min(1.0))
    };
    let value = share(1.0)?;
    Ok(Estimate { value, low: share(UNCERTAINTY)?.min(value), high: share(UNCERTAINTY.recip())?.max(value) })
}

/// No test holds a real operating system's cache to this rule.
pub(super) fn add_disk_reads(costs: &mut Prediction, share: Estimate) {
    let misses = costs.figure(Metric::FinalReadsPerRow);
    let estimate = misses.estimate.clone().map(|Estimate { value, low, high }| Estimate {
        value: value * share.value,
        low: low * share.low,
        high: high * share.high,
    });
    let figure = Observation { estimate, source: Source::Projected, validation: Validation::None, ..*misses };
    costs.observations.total.set(Metric::FinalDiskReadsPerRow, figure);
}
