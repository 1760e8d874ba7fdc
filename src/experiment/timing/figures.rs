//! One sample of each figure: CPU cost, service time, and the throughput of threads that call without pause.

use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use super::TimedGenerator;
use super::threads::run_on_threads;
use crate::support::stats;

const LONGEST_BURST: u64 = 2048;
/// Below this the two clock readings would be a visible part of the burst.
const SHORTEST_BURST: u64 = 64;

/// CPU cost, from bursts too short to reach a ceiling.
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

/// How many IDs, over all threads, are kept to look for repeats.
const CHECKED_IDS: usize = 50_000;

/// The time of single calls in a closed loop, with the timer's own cost included.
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

/// Batches grow until they last this long: far above the cost of reading the clock, and far below a sample.
const SHORTEST_BATCH: Duration = Duration::from_micros(10);

/// IDs per second over all threads. If no thread got to run within the window, it tries again with a longer one.
pub(crate) fn throughput(generator: TimedGenerator, threads: usize, sample_time: Duration) -> anyhow::Result<f64> {
    for doublings in 0..12 {
        let rate = in_one_window(generator, threads, sample_time * (1 << doublings))?;
        if rate > 0.0 {
            return Ok(rate);
        }
    }
    anyhow::bail!("no thread finished a call within the sample; raise sample_time, or use an idle machine")
}

/// Counts the batches that ended inside the window.
fn in_one_window(generator: TimedGenerator, threads: usize, sample_time: Duration) -> anyhow::Result<f64> {
    let outcomes = run_on_threads(generator, threads, sample_time, |worker, schedule| {
        let mut ids = Vec::with_capacity(schedule.batch);
        ids.push(0);
        let mut count = 0;
        let mut previous = Instant::now();
        loop {
            worker.fill(&mut ids)?;
            let now = Instant::now();
            if now >= schedule.window.end {
                return Ok((count as f64 / (schedule.window.end - schedule.window.start).as_secs_f64(), ids));
            }
            if now >= schedule.window.start {
                count += ids.len();
            }
            if now - previous < SHORTEST_BATCH {
                ids.resize(schedule.batch.min(2 * ids.len()), 0);
            }
            previous = now;
        }
    })?;
    let (rates, last_batches): (Vec<f64>, Vec<_>) = outcomes.into_iter().unzip();
    generator.check_unique(last_batches.concat())?;
    Ok(rates.iter().sum())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::timing::{factory, worker};

    /// Each thread counts up from `start_of` its number.
    fn run(start_of: fn(usize) -> u128, step: u128) -> anyhow::Result<f64> {
        let start = || {
            Ok(factory((), move |(), thread| {
                let mut next = start_of(thread);
                Ok(worker(move || {
                    next = next.checked_add(step).ok_or_else(|| anyhow::anyhow!("out of IDs"))?;
                    anyhow::Ok(next)
                }))
            }))
        };
        throughput(TimedGenerator { start: &start, ceiling: None, unique: true }, 2, Duration::from_millis(1))
    }

    #[test]
    fn a_repeated_id_fails_the_sample() {
        assert!(run(|thread| (thread as u128) << 64, 1).is_ok());
        assert!(run(|_| 7, 0).unwrap_err().to_string().contains("issued 7 twice"));
    }

    #[test]
    fn an_error_or_a_panic_on_one_thread_is_reported() {
        assert_eq!(run(|_| u128::MAX, 1).unwrap_err().to_string(), "out of IDs");
        assert!(run(|thread| [0][thread], 1).unwrap_err().to_string().contains("panicked"));
    }
}
