//! One writer: its generator, its clock's error and its traffic.

use super::{Arrival, FleetError, FleetSpec, random};
use crate::clock::{Clock, ManualClock};
use crate::generator::KeySource;

pub(super) struct Writer {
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
    pub(super) fn new(index: u32, keys: KeySource, start_unix_ns: i64, spec: &FleetSpec) -> Self {
        Self {
            index,
            keys,
            start_unix_ns,
            traffic: random::for_traffic(spec.seed, index),
            mean_gap_ns: 1e9 * spec.writers as f64 / spec.rate as f64,
            mean_delay_ns: spec.delay.as_nanos() as f64,
            last_request_ns: 0.0,
        }
    }

    /// When the next row is asked of this writer, in true time since the start.
    pub(super) fn next_request(&mut self) -> u64 {
        self.last_request_ns += self.traffic.draw(self.mean_gap_ns);
        self.last_request_ns as u64
    }

    pub(super) fn next_delay(&mut self) -> u64 {
        self.traffic.draw(self.mean_delay_ns) as u64
    }

    /// Calls the generator at the true time `now_ns`. If it waits, the row is made that much later.
    pub(super) fn make_row(&self, clock: &ManualClock, now_ns: u64) -> Result<Arrival, FleetError> {
        let reading = self.start_unix_ns.checked_add_unsigned(now_ns).ok_or(FleetError::OutlivesClock)?;
        clock.set_unix_ns(reading);
        let key = (self.keys)().map_err(|cause| FleetError::Writer { writer: self.index, cause })?;
        Ok(Arrival { key, made_at_ns: now_ns + clock.unix_ns().abs_diff(reading), writer: self.index })
    }
}
