//! Many writers on a virtual clock, each running the real generator.

mod plan;
mod random;
#[cfg(test)]
mod tests;
mod turns;
mod writer;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use plan::FleetError;
use turns::Turns;
use writer::Writer;

use crate::clock::{ManualClock, nanos};
use crate::generator::{OnRollback, Scheme, SeededEntropy, Setup};
use crate::id::Layout;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arrival {
    pub(crate) key: u128,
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
    /// Rows that have been made, in order of arrival.
    made: Vec<InFlight>,
    /// Those of `made` that are yet to be given out, and that no later row can overtake.
    due: Range<usize>,
    next_serial: u64,
    rows: u64,
}

struct InFlight {
    /// The time of arrival above the row's serial number, which breaks ties.
    order: u128,
    row: Arrival,
}

impl Fleet {
    /// A fleet that will make `rows` rows. Only Snowflake heeds `layout`; its writers are machines 0, 1, 2 and so on.
    pub(crate) fn new(scheme: Scheme, layout: &Layout, spec: &FleetSpec, rows: u64) -> Result<Self, FleetError> {
        let delay = if scheme.assigned_by_database() { Duration::ZERO } else { spec.delay };
        let spec = FleetSpec { delay, ..*spec };
        let clock = Arc::new(ManualClock::at_unix_ms(0));
        let setup = Setup {
            clock: clock.clone(),
            entropy: Arc::new(SeededEntropy::new(random::for_keys(spec.seed))),
            layout,
            machine: 0,
            on_rollback: OnRollback::default(),
            start_on_next_tick: false,
        };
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
        Ok(Self { clock, writers, turns, made: Vec::new(), due: 0..0, next_serial: 0, rows })
    }

    fn make_batch(&mut self) -> Result<(), FleetError> {
        self.made.drain(..self.due.end);
        self.due = 0..0;
        // The batch grows with the rows that are carried over, so that each is sorted only a few times.
        let batch = BATCH.max(self.made.len() / 2) as u64;
        let serials = self.next_serial..self.rows.min(self.next_serial.saturating_add(batch));
        self.next_serial = serials.end;
        for serial in serials {
            let (now_ns, index) = self.turns.first();
            let writer = &mut self.writers[index];
            let row = writer.make_row(&self.clock, now_ns)?;
            let arrives_at_ns = row.made_at_ns.saturating_add(writer.next_delay());
            self.turns.set(index, writer.next_request().max(row.made_at_ns));
            self.made.push(InFlight { order: u128::from(arrives_at_ns) << 64 | u128::from(serial), row });
        }
        self.made.sort_unstable_by_key(|row| row.order);
        // No row that is yet to be made can arrive before the next turn.
        let horizon_ns = if self.next_serial < self.rows { self.turns.first().0 } else { u64::MAX };
        self.due.end = self.made.partition_point(|row| (row.order >> 64) as u64 <= horizon_ns);
        Ok(())
    }
}

impl Iterator for Fleet {
    type Item = Result<Arrival, FleetError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        while self.due.is_empty() && self.next_serial < self.rows {
            if let Err(error) = self.make_batch() {
                self.next_serial = self.rows;
                return Some(Err(error));
            }
        }
        self.due.next().map(|index| Ok(self.made[index].row))
    }
}
