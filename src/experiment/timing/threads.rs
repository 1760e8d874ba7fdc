//! Runs workers on threads that start together and are watched over one stretch of wall time.

use std::ops::Range;
use std::sync::{PoisonError, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};

use super::{TimedGenerator, Worker};

const WARM_UP: Duration = Duration::from_millis(4);

/// The stretch of time in which calls are counted, and the most calls to make between readings of the clock.
#[derive(Clone)]
pub(super) struct Schedule {
    pub window: Range<Instant>,
    pub batch: usize,
}

impl Schedule {
    /// Under a ceiling, IDs come in a rush at the start of each tick. A window of whole ticks, after the first
    /// tick's allowance is spent and counted in small batches, keeps the rate from reading above the ceiling.
    fn starting_now(generator: TimedGenerator, sample_time: Duration) -> Self {
        let (warm_up, length, batch) = match generator.ceiling {
            Some(ceiling) => {
                let ticks = sample_time.as_nanos().div_ceil(ceiling.tick.as_nanos()) as u32;
                (WARM_UP.max(2 * ceiling.tick), ticks * ceiling.tick, (ceiling.ids_per_tick / 64).clamp(1, 1024))
            }
            None => (WARM_UP, sample_time, 1024),
        };
        let start = Instant::now() + warm_up;
        Self { window: start..start + length, batch: batch as usize }
    }
}

/// Runs `job` on `threads` threads over a fresh generator, and gives what each returned.
pub(super) fn run_on_threads<T: Send>(
    generator: TimedGenerator,
    threads: usize,
    sample_time: Duration,
    job: impl Fn(&mut dyn Worker, &Schedule) -> anyhow::Result<T> + Sync,
) -> anyhow::Result<Vec<T>> {
    let factory = (generator.start)()?;
    // Unlike a `Barrier`, this gate opens even if a later thread cannot be started.
    let gate = RwLock::new(None::<Schedule>);
    thread::scope(|scope| {
        let mut closed = gate.write().unwrap_or_else(PoisonError::into_inner);
        let mut handles = Vec::new();
        for number in 0..threads {
            let (factory, gate, job) = (&factory, &gate, &job);
            let handle = thread::Builder::new().spawn_scoped(scope, move || {
                let mut worker = factory.worker(number)?;
                let schedule = gate.read().unwrap_or_else(PoisonError::into_inner).clone();
                job(&mut *worker, &schedule.context("the sample was called off")?)
            });
            handles.push(handle.with_context(|| format!("cannot start {threads} threads; ask for fewer"))?);
        }
        *closed = Some(Schedule::starting_now(generator, sample_time));
        drop(closed);
        // Every thread is joined before any error is returned, or the scope would pass a panic on.
        let outcomes: Vec<_> = handles.into_iter().map(thread::ScopedJoinHandle::join).collect();
        outcomes.into_iter().map(|outcome| outcome.map_err(|_| anyhow!("the generator panicked"))?).collect()
    })
}
