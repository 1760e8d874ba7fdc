//! The time of single calls in a closed loop: service time, with the timer's own cost included.

use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use super::TimedGenerator;
use super::threads::run_on_threads;

/// How many IDs, over all threads, are kept to look for repeats.
const CHECKED_IDS: usize = 50_000;

/// Nanoseconds per call, to three significant figures, over all threads.
pub(crate) fn service_times(
    timed: TimedGenerator,
    threads: usize,
    sample_time: Duration,
) -> anyhow::Result<Histogram<u64>> {
    let outcomes = run_on_threads(timed, threads, sample_time, |worker, schedule| {
        let mut histogram = Histogram::<u64>::new(3)?;
        let (mut ids, mut nanos) = (vec![0; schedule.batch], vec![0; schedule.batch]);
        let mut kept = Vec::with_capacity(CHECKED_IDS / threads + schedule.batch);
        loop {
            worker.fill_timed(&mut ids, &mut nanos)?;
            // The batch that crosses the window's end counts too: a stall is often why it did.
            let now = Instant::now();
            if now >= schedule.window.start {
                nanos.iter().try_for_each(|&call| histogram.record(call))?;
                if kept.len() < CHECKED_IDS / threads {
                    kept.extend_from_slice(&ids);
                }
            }
            if now >= schedule.window.end {
                return Ok((histogram, kept));
            }
        }
    })?;
    let mut all = Histogram::new(3)?;
    let mut ids = Vec::new();
    for (histogram, kept) in outcomes {
        all.add(histogram)?;
        ids.extend(kept);
    }
    timed.check_unique(ids)?;
    Ok(all)
}
