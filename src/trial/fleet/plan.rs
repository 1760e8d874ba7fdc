//! When a run starts, and why one is refused.

use super::FleetSpec;
use crate::clock::NANOS_PER_MS;
use crate::generator::{BuildError, GenerateError, PRESENT_UNIX_MS};
use crate::id::Layout;
use crate::support::limits;
use crate::support::units::format_count;

/// The default layout's age at the usual start. IDs from a layout's first moments would be unusually short.
const USUAL_AGE_MS: i64 = 731 * 86_400_000;
/// Rows that are made and not yet inserted, at up to about 110 bytes each.
const MAX_IN_FLIGHT: u64 = 10_000_000;

/// Why a fleet cannot run.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FleetError {
    #[error("{setting}: {problem}")]
    OutOfRange { setting: &'static str, problem: String },
    #[error(
        "{} writers need a machine number each, and the layout has {}; use fewer writers, or a wider machine field",
        format_count(*writers), format_count(*machines)
    )]
    TooManyWriters { writers: u64, machines: u64 },
    #[error(
        "about {} rows would be on their way at once, and the limit is {}; lower the rate or the delay",
        format_count(*rows), format_count(MAX_IN_FLIGHT)
    )]
    TooManyInFlight { rows: u64 },
    #[error(
        "the run covers about {run_s:.3} s, and the layout's time field runs out after {left_s:.3} s of it; \
         use fewer rows, a higher rate, a longer tick or more time bits"
    )]
    OutlivesLayout { run_s: f64, left_s: f64 },
    #[error("the run falls outside the clock's range, 1677 to 2262; use fewer rows, a higher rate or a nearer epoch")]
    OutlivesClock,
    #[error("keys from a file have no fleet to make them; give a scheme")]
    NoScheme,
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error("writer {writer} made no key: {cause}")]
    Writer { writer: u32, cause: GenerateError },
}

/// Checks the run, and gives what the slowest clock reads at its start. `layout` is for a scheme that has one.
pub(crate) fn start_unix_ns(layout: Option<&Layout>, spec: &FleetSpec, rows: u64) -> Result<i64, FleetError> {
    let out_of_range = |setting| move |problem| FleetError::OutOfRange { setting, problem };
    limits::WRITERS.check(spec.writers).map_err(out_of_range("writers"))?;
    limits::RATE.check(spec.rate).map_err(out_of_range("rate"))?;
    limits::LAG.check(spec.skew).map_err(out_of_range("skew"))?;
    limits::LAG.check(spec.delay).map_err(out_of_range("delay"))?;

    let rate = (spec.rate as f64).min(layout.map_or(f64::INFINITY, |layout| spec.ceiling(layout)));
    let in_flight = rows.min((rate * spec.delay.as_secs_f64()) as u64);
    if in_flight > MAX_IN_FLIGHT {
        return Err(FleetError::TooManyInFlight { rows: in_flight });
    }

    // The expected length. A run that chance carries past the end fails there.
    let run_s = rows as f64 / rate + spec.skew.as_secs_f64();
    let mut start_ms = PRESENT_UNIX_MS;
    if let Some(layout) = layout {
        if spec.writers > layout.machines() {
            return Err(FleetError::TooManyWriters { writers: spec.writers, machines: layout.machines() });
        }
        let life = layout.epoch_unix_ms()..layout.ends_unix_ms();
        if !life.contains(&start_ms) {
            start_ms = life.start + USUAL_AGE_MS.min(life.end.saturating_sub(life.start) / 2);
        }
        let left_s = life.end.saturating_sub(start_ms) as f64 / 1e3;
        if run_s > left_s {
            return Err(FleetError::OutlivesLayout { run_s, left_s });
        }
    }
    let ends_in_range = |start: &i64| i64::try_from(i128::from(*start) + (run_s * 1e9) as i128).is_ok();
    start_ms.checked_mul(NANOS_PER_MS).filter(ends_in_range).ok_or(FleetError::OutlivesClock)
}

impl FleetSpec {
    /// The most IDs a second that these writers can make in `layout`. At a higher rate they fall behind.
    pub(crate) fn ceiling(&self, layout: &Layout) -> f64 {
        self.writers as f64 * layout.ids_per_second()
    }
}
