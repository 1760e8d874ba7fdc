//! Ways to time a contender. Each keeps every ID, and checks them once the stopwatch has stopped.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// Half of a tick's sequence, so that a new Snowflake generator never waits.
pub const BURST: usize = 2048;
pub const BATCH: usize = 1024;
/// A sample spans several of the periods in which generators rekey.
const BURSTS_PER_SAMPLE: usize = 32;

pub struct Row {
    /// The job, a slash and the contender.
    pub name: String,
    /// Nanoseconds per ID, one for each round.
    pub samples: Vec<f64>,
    time: Box<dyn FnMut() -> Result<f64>>,
}

impl Row {
    pub fn new(name: &str, time: impl FnMut() -> Result<f64> + 'static) -> Self {
        Self { name: name.to_owned(), samples: Vec::new(), time: Box::new(time) }
    }

    pub fn sample(&mut self) -> Result<()> {
        self.samples.push((self.time)()?);
        Ok(())
    }
}

/// Times `fill` on a generator that `build` makes afresh for each burst.
pub fn bursts<G, T: Copy + Default + 'static>(
    name: &str,
    build: impl Fn() -> G + 'static,
    fill: impl Fn(&mut G, &mut [T]) + 'static,
    check: impl Fn(&[T]) -> Result<()> + 'static,
) -> Row {
    let mut ids = vec![T::default(); BURST];
    let burst = move || {
        let mut generator = build();
        ids.fill(T::default());
        let start = Instant::now();
        fill(black_box(&mut generator), black_box(&mut ids));
        let elapsed = start.elapsed();
        check(&ids).map(|()| elapsed)
    };
    from_bursts(name, burst)
}

/// `burst` makes [`BURST`] IDs, and says how long that took.
pub fn from_bursts(name: &str, mut burst: impl FnMut() -> Result<Duration> + 'static) -> Row {
    Row::new(name, move || {
        // The first burst warms the caches that the last row used.
        burst()?;
        let total = (0..BURSTS_PER_SAMPLE).map(|_| burst()).sum::<Result<Duration>>()?;
        Ok(total.as_nanos() as f64 / (BURSTS_PER_SAMPLE * BURST) as f64)
    })
}

/// One call for each ID.
pub fn calls<G, T: Copy + Default + 'static>(
    name: &str,
    build: impl Fn() -> G + 'static,
    generate: impl Fn(&mut G) -> T + 'static,
    check: impl Fn(&[T]) -> Result<()> + 'static,
) -> Row {
    bursts(name, build, move |generator, ids| ids.iter_mut().for_each(|id| *id = generate(generator)), check)
}

/// One call for each [`BATCH`].
pub fn batches<G, T: Copy + Default + 'static>(
    name: &str,
    build: impl Fn() -> G + 'static,
    fill: impl Fn(&mut G, &mut [T]) + 'static,
    check: impl Fn(&[T]) -> Result<()> + 'static,
) -> Row {
    bursts(name, build, move |generator, ids| ids.chunks_mut(BATCH).for_each(|batch| fill(generator, batch)), check)
}

/// Runs `work` on a thread for each buffer, all starting together, and gives the time from first start to last end.
pub fn together<B: Send>(buffers: &mut [B], work: impl Fn(&mut B) + Sync) -> Duration {
    let awaited = AtomicUsize::new(buffers.len());
    let run = |buffer: &mut B| {
        awaited.fetch_sub(1, Ordering::AcqRel);
        // A sleeping barrier would give its last arrival a head start.
        while awaited.load(Ordering::Acquire) > 0 {
            thread::yield_now();
        }
        let start = Instant::now();
        work(buffer);
        (start, Instant::now())
    };
    let spans = thread::scope(|scope| {
        let threads: Vec<_> = buffers.iter_mut().map(|buffer| scope.spawn(|| run(buffer))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    });
    spans.map_or(Duration::ZERO, |(start, end)| end - start)
}

pub fn rising<T: Ord>(ids: &[T]) -> Result<()> {
    ensure!(ids.is_sorted_by(|a, b| a < b), "IDs repeat, or are out of order");
    Ok(())
}

pub fn distinct<T: Ord + Copy>(ids: &[T]) -> Result<()> {
    let mut sorted = ids.to_vec();
    // The stable sort merges runs that are in order already.
    #[allow(clippy::stable_sort_primitive)]
    sorted.sort();
    rising(&sorted)
}
