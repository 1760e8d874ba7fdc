//! Many writers on a virtual clock, each running the real generator.

mod plan;
mod random;
#[cfg(test)]
mod tests;
mod writer;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use plan::FleetError;
use writer::Writer;

use crate::clock::{ManualClock, nanos};
use crate::generator::{OnRollback, Scheme, SeededEntropy, Setup};
use crate::id::Layout;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// When each writer next calls its generator.
    turns: BinaryHeap<Reverse<(u64, u32)>>,
    in_flight: BinaryHeap<Reverse<InFlight>>,
    made: u64,
    rows: u64,
}

/// Ordered by time of arrival, then by order of making.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct InFlight {
    arrives_at_ns: u64,
    serial: u64,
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

        let mut writers = Vec::new();
        for (machine, offset) in (0..).zip(random::clock_offsets(&spec)) {
            let shared = machine == 0 || scheme.assigned_by_database();
            let keys = if shared { first.clone() } else { scheme.build(Setup { machine, ..setup.clone() })? };
            writers.push(Writer::new(machine as u32, keys, start_unix_ns + nanos(offset), &spec));
        }
        let turns =
            writers.iter_mut().zip(0..).map(|(writer, index)| Reverse((writer.next_request(), index))).collect();
        Ok(Self { clock, writers, turns, in_flight: BinaryHeap::new(), made: 0, rows })
    }

    fn next_row(&mut self) -> Result<Option<Arrival>, FleetError> {
        while self.made < self.rows
            && let Some(mut turn) = self.turns.peek_mut()
        {
            let Reverse((now_ns, index)) = *turn;
            // No row that is yet to be made can arrive before this turn.
            if let Some(first) = self.in_flight.peek_mut()
                && first.0.arrives_at_ns <= now_ns
            {
                return Ok(Some(PeekMut::pop(first).0.row));
            }
            let writer = &mut self.writers[index as usize];
            let row = writer.make_row(&self.clock, now_ns)?;
            let arrives_at_ns = row.made_at_ns.saturating_add(writer.next_delay());
            *turn = Reverse((writer.next_request().max(row.made_at_ns), index));
            self.in_flight.push(Reverse(InFlight { arrives_at_ns, serial: self.made, row }));
            self.made += 1;
        }
        Ok(self.in_flight.pop().map(|last| last.0.row))
    }
}

impl Iterator for Fleet {
    type Item = Result<Arrival, FleetError>;

    fn next(&mut self) -> Option<Self::Item> {
        let row = self.next_row();
        if row.is_err() {
            self.rows = self.made;
            self.in_flight.clear();
        }
        row.transpose()
    }
}
