//! CPU cost per ID, from bursts too short to reach a ceiling.

use std::time::{Duration, Instant};

use super::TimedGenerator;
use crate::support::stats;

const LONGEST_BURST: u64 = 2048;
/// Below this the two clock readings would be a visible part of the burst.
const SHORTEST_BURST: u64 = 64;

/// Nanoseconds per ID in the median burst, or `None` where the ceiling leaves no burst long enough to time.
pub(crate) fn cpu_time(generator: TimedGenerator, sample_time: Duration) -> anyhow::Result<Option<f64>> {
    let length = generator.ceiling.map_or(LONGEST_BURST, |ceiling| (ceiling.ids_per_tick / 2).min(LONGEST_BURST));
    if length < SHORTEST_BURST {
        return Ok(None);
    }
    let mut ids = vec![0; length as usize];
    let mut bursts = Vec::new();
    let deadline = Instant::now() + sample_time;
    while bursts.len() < 3 || Instant::now() < deadline {
        // A fresh generator has its whole sequence left, whatever the last burst used.
        let factory = (generator.start)()?;
        let mut worker = factory.worker(0)?;
        worker.fill(&mut ids[..1])?;
        let started = Instant::now();
        worker.fill(&mut ids)?;
        bursts.push(started.elapsed().as_nanos() as f64 / length as f64);
    }
    generator.check_unique(ids)?;
    Ok(stats::median(&bursts))
}
