//! Many writers on a virtual clock, each running the real generator.

mod companions;
pub(crate) mod plan;
mod queues;
pub(crate) mod random;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use companions::CompanionMaker;
pub(crate) use plan::FleetError;
use queues::{Transit, Turns};

use crate::clock::{Clock, ManualClock, nanos};
use crate::generator::{KeySource, Scheme, SeededEntropy, Setup};
use crate::id::{Key, Layout};

/// The fewest rows that are made between two sorts. Sorting in batches is quicker than keeping a heap.
const BATCH: usize = 512;

/// Who writes, how fast, and how well their clocks agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FleetSpec {
    pub(crate) writers: u64,
    /// Rows a second, from all writers together.
    pub(crate) rate: u64,
    /// The spread from the slowest clock to the fastest.
    pub(crate) skew: Duration,
    /// The mean time from making a key to inserting it.
    pub(crate) delay: Duration,
    pub(crate) seed: u64,
}

impl Default for FleetSpec {
    fn default() -> Self {
        Self { writers: 1, rate: 30_000, skew: Duration::ZERO, delay: Duration::ZERO, seed: 1 }
    }
}

/// A row reaching the database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Arrival {
    pub(crate) key: Key,
    /// When the generator returned the key, in true time since the start.
    pub(crate) made_at_ns: u64,
    pub(crate) writer: u32,
}

/// A fleet's rows in the order in which they arrive. It ends after its first error.
///
/// Each writer has a Poisson stream of its own, at an equal share of the rate. Together they are one Poisson stream
/// whose rows go to uniformly random writers. A writer that falls behind draws its next request only when it is free,
/// so its queue takes no memory.
pub(crate) struct Fleet {
    /// Set to a writer's own time for the length of its turn, so that a wait delays no other.
    clock: Arc<ManualClock>,
    writers: Vec<Writer>,
    turns: Turns,
    transit: Transit,
    /// Rows that no later row can overtake, last first.
    arrived: Vec<Arrival>,
    left_to_make: u64,
    companions: Option<CompanionMaker>,
}

impl Fleet {
    /// A fleet that will make `rows` rows. Only Snowflake heeds `layout`; its writers are machines 0, 1, 2 and so on.
    pub(crate) fn new(scheme: Scheme, layout: &Layout, spec: &FleetSpec, rows: u64) -> Result<Self, FleetError> {
        let delay = if scheme.assigned_by_database() { Duration::ZERO } else { spec.delay };
        let spec = FleetSpec { delay, ..*spec };
        let clock = Arc::new(ManualClock::at_unix_ms(0));
        let setup = Setup::new(clock.clone(), Arc::new(SeededEntropy::new(random::for_keys(spec.seed))), layout);
        let first = scheme.build(setup.clone())?;
        let start_unix_ns = plan::start_unix_ns(scheme.uses_layout().then_some(layout), &spec, rows)?;

        let (mut writers, mut turns) = (Vec::new(), Turns::new(spec.writers as usize));
        for (machine, offset) in (0..).zip(random::clock_offsets(&spec)) {
            let shared = machine == 0 || scheme.assigned_by_database();
            let keys = if shared { first.clone() } else { scheme.build(Setup { machine, ..setup.clone() })? };
            let mut writer = Writer::new(machine as u32, keys, start_unix_ns + nanos(offset), &spec);
            turns.set(writers.len(), writer.next_request());
            writers.push(writer);
        }
        let (transit, arrived) = (Transit::default(), Vec::new());
        Ok(Self { clock, writers, turns, transit, arrived, left_to_make: rows, companions: None })
    }

    fn make_batch(&mut self) -> Result<(), FleetError> {
        // The batch grows with the rows that are carried over, so that each is looked at only a few times.
        let batch = self.left_to_make.min(BATCH.max(self.transit.len() / 4) as u64);
        self.left_to_make -= batch;
        for _ in 0..batch {
            let (now_ns, index) = self.turns.first();
            let writer = &mut self.writers[index];
            let row = writer.make_row(&self.clock, now_ns)?;
            if let Some(companions) = &mut self.companions {
                companions.make(writer, &row)?;
            }
            let made_at_ns = row.made_at_ns;
            self.transit.push(made_at_ns.saturating_add(writer.next_delay()), row);
            self.turns.set(index, writer.next_request().max(made_at_ns));
        }
        // No row that is yet to be made can arrive before the next turn.
        let horizon_ns = if self.left_to_make > 0 { self.turns.first().0 } else { u64::MAX };
        self.transit.deliver(horizon_ns, &mut self.arrived);
        self.arrived.reverse();
        Ok(())
    }
}

impl Iterator for Fleet {
    type Item = Result<Arrival, FleetError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        while self.arrived.is_empty() && self.left_to_make > 0 {
            if let Err(error) = self.make_batch() {
                self.left_to_make = 0;
                return Some(Err(error));
            }
        }
        self.arrived.pop().map(Ok)
    }
}

/// One writer: its generator, its clock's error and its traffic.
struct Writer {
    index: u32,
    keys: KeySource,
    /// What this writer's clock reads at the start of the run.
    start_unix_ns: i64,
    /// Gives one gap and one delay for each row, whatever the scheme and the settings.
    traffic: random::Exponentials,
    mean_gap_ns: f64,
    mean_delay_ns: f64,
    /// Not rounded, since a gap can be as short as a nanosecond.
    last_request_ns: f64,
}

impl Writer {
    fn new(index: u32, keys: KeySource, start_unix_ns: i64, spec: &FleetSpec) -> Self {
        Self {
            index,
            keys,
            start_unix_ns,
            traffic: random::for_traffic(spec, index),
            mean_gap_ns: 1e9 * spec.writers as f64 / spec.rate as f64,
            mean_delay_ns: spec.delay.as_nanos() as f64,
            last_request_ns: 0.0,
        }
    }

    /// When the next row is asked of this writer, in true time since the start.
    fn next_request(&mut self) -> u64 {
        self.last_request_ns += self.traffic.draw(self.mean_gap_ns);
        self.last_request_ns as u64
    }

    fn next_delay(&mut self) -> u64 {
        self.traffic.draw(self.mean_delay_ns) as u64
    }

    /// Calls the generator at the true time `now_ns`. If it waits, the row is made that much later.
    fn make_row(&self, clock: &ManualClock, now_ns: u64) -> Result<Arrival, FleetError> {
        let reading = self.start_unix_ns.checked_add_unsigned(now_ns).ok_or(FleetError::OutlivesClock)?;
        clock.set_unix_ns(reading);
        let key = (self.keys)().map_err(|cause| FleetError::Writer { writer: self.index, cause })?;
        Ok(Arrival { key, made_at_ns: now_ns + clock.unix_ns().abs_diff(reading), writer: self.index })
    }
}
