//! The stopwatch: times any source of IDs, and checks what it made. It knows no scheme.

mod figures;
mod threads;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::bail;
pub(crate) use figures::{cpu_time, service_times, throughput};

/// One thread's handle on a generator. Its loops are compiled for that generator, so a batch costs one dynamic call.
pub(crate) trait Worker {
    fn fill(&mut self, ids: &mut [u128]) -> anyhow::Result<()>;

    /// As `fill`, with each call between two readings of the clock.
    fn fill_timed(&mut self, ids: &mut [u128], nanos: &mut [u64]) -> anyhow::Result<()>;
}

struct FnWorker<F>(F);

impl<F: FnMut() -> Result<u128, E>, E: Into<anyhow::Error>> Worker for FnWorker<F> {
    fn fill(&mut self, ids: &mut [u128]) -> anyhow::Result<()> {
        for id in ids {
            *id = (self.0)().map_err(Into::into)?;
            // Keeps the compiler from merging calls, which a program that uses each ID could not do.
            black_box(id);
        }
        Ok(())
    }

    fn fill_timed(&mut self, ids: &mut [u128], nanos: &mut [u64]) -> anyhow::Result<()> {
        for (id, nanos) in ids.iter_mut().zip(nanos) {
            let started = Instant::now();
            *id = (self.0)().map_err(Into::into)?;
            black_box(id);
            *nanos = started.elapsed().as_nanos() as u64;
        }
        Ok(())
    }
}

pub(crate) fn worker<'a, E: Into<anyhow::Error>>(call: impl FnMut() -> Result<u128, E> + 'a) -> Box<dyn Worker + 'a> {
    Box::new(FnWorker(call))
}

/// Gives each thread its worker. It is called on that thread, so that no cache line is shared by accident.
pub(crate) trait WorkerFactory: Sync {
    fn worker(&self, thread: usize) -> anyhow::Result<Box<dyn Worker + '_>>;
}

/// A factory that makes each worker by calling `make` with `shared` and the thread's number.
pub(crate) fn factory<S, H>(shared: S, make: H) -> Box<dyn WorkerFactory>
where
    S: Sync + 'static,
    H: Fn(&S, usize) -> anyhow::Result<Box<dyn Worker + '_>> + Sync + 'static,
{
    #[repr(align(128))]
    struct FnFactory<S, H>(S, H);

    impl<S: Sync, H: Fn(&S, usize) -> anyhow::Result<Box<dyn Worker + '_>> + Sync> WorkerFactory for FnFactory<S, H> {
        fn worker(&self, thread: usize) -> anyhow::Result<Box<dyn Worker + '_>> {
            self.1(&self.0, thread)
        }
    }
    Box::new(FnFactory(shared, make))
}

/// The most IDs that one generator may issue in a tick, as a Snowflake's sequence limits it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ceiling {
    pub ids_per_tick: u64,
    pub tick: Duration,
}

impl Ceiling {
    pub(crate) fn ids_per_second(self) -> f64 {
        self.ids_per_tick as f64 * 1e9 / self.tick.as_nanos() as f64
    }
}

/// A generator under test.
#[derive(Clone, Copy)]
pub(crate) struct TimedGenerator<'a> {
    /// Makes a fresh generator for a sample.
    pub start: &'a dyn Fn() -> anyhow::Result<Box<dyn WorkerFactory>>,
    pub ceiling: Option<Ceiling>,
    /// Whether the IDs must be distinct. It is false only for a baseline, such as a bare clock read, that makes no IDs.
    pub unique: bool,
}

impl TimedGenerator<'_> {
    /// Fails if any ID repeats, since the speed of a generator that repeats itself means nothing.
    fn check_unique(&self, mut ids: Vec<u128>) -> anyhow::Result<()> {
        if self.unique {
            ids.sort_unstable();
            if let Some([repeated, _]) = ids.windows(2).find(|pair| pair[0] == pair[1]) {
                bail!("the generator issued {repeated} twice");
            }
        }
        Ok(())
    }
}
