//! Predicts a scheme's table at any size: decides how much of a fleet's stream to simulate, and projects the rest.

use std::collections::HashSet;
use std::time::Duration;

use crate::generator::Scheme;
use crate::id::{KeyWidth, Layout, Role};
use crate::model::{self, Cycle, Prediction, Run, Table};
use crate::support::units::format_count;
use crate::trial::fleet::{Fleet, FleetError, FleetSpec};

/// A sample should hold this many of a layout's cycles, and of the time by which keys can be late.
const REPEATS: f64 = 4.0;
/// Rows for each range of keys that is written at once: some leaves in any engine.
const ROWS_PER_RANGE: f64 = 6000.0;
/// All but one in four hundred exponential delays are within this many means.
const DELAY_TAIL: f64 = 6.0;
const RANDOM_SAMPLE_ROWS: f64 = 1e6;
const SCALE_MODEL_DOUBT: f64 = 0.15;
/// Where the sample ends within one tick, and shows nothing of how ticks follow each other.
const ONE_TICK_DOUBT: f64 = 0.4;

/// Who makes the keys, and how many.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Workload<'a> {
    pub scheme: Scheme,
    pub layout: &'a Layout,
    pub fleet: FleetSpec,
    pub rows: u64,
}

/// How many rows to simulate one by one. Secondary indexes share the allowance. Fewer rows give wider bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Effort {
    pub rows: u64,
    /// For a stream that needs more to settle: long cycles, many writers or late keys.
    pub most_rows: u64,
}

impl Effort {
    /// Seconds.
    pub(crate) const THOROUGH: Self = Self { rows: 3_000_000, most_rows: 6_000_000 };
    pub(crate) const EVERY_ROW: Self = Self::exactly(u64::MAX);

    pub(crate) const fn exactly(rows: u64) -> Self {
        Self { rows, most_rows: rows }
    }
}

/// The table that `workload` would build. The scheme's key width replaces the table's.
///
/// A fleet that cannot run, as when its rows would outlive the layout, gives a [`FleetError`].
pub(crate) fn predict(workload: &Workload, table: &Table, effort: Effort) -> anyhow::Result<Prediction> {
    predict_with_progress(workload, table, effort, |_| ())
}

/// `progress` is given the rows simulated so far, now and then.
pub(crate) fn predict_with_progress(
    workload: &Workload,
    table: &Table,
    effort: Effort,
    progress: impl Fn(u64),
) -> anyhow::Result<Prediction> {
    let table = Table { width: workload.scheme.width(), ..*table };
    let random = workload.is_random()?;
    let cycles = if random { Vec::new() } else { workload.cycles() };
    let late_rows = if random { 0.0 } else { workload.late_rows() };

    let share = |rows: u64| if rows == u64::MAX { rows } else { rows / (1 + table.indexes) };
    let most = share(effort.most_rows.max(effort.rows)) as f64;
    let settling = |cycle: &Cycle| Some(cycle.rows * REPEATS).filter(|&rows| rows <= 2.0 * most);
    let needs = cycles.iter().map(|cycle| settling(cycle).unwrap_or(cycle.ranges * ROWS_PER_RANGE));
    let sample = needs.fold(late_rows * REPEATS, f64::max).min(most).max(share(effort.rows) as f64);

    // Random keys cost the most to simulate, and their projection goes on simulating. So they start it sooner.
    let is_cut_short = random && effort.rows < effort.most_rows && workload.rows as f64 > sample;
    let sample = if is_cut_short { sample.min(RANDOM_SAMPLE_ROWS) } else { sample };

    // Keys that are later than the sample is long are studied in a scale model, with all their times shortened.
    let rows = workload.rows as f64;
    let scale = (late_rows * REPEATS / sample).min(rows / sample).max(1.0);
    let shorten = |time: Duration| if scale > 1.0 { time.div_f64(scale) } else { time };
    let fleet =
        FleetSpec { skew: shorten(workload.fleet.skew), delay: shorten(workload.fleet.delay), ..workload.fleet };
    let within_tick = cycles.first().is_some_and(|tick| tick.rows > sample / 2.0) && !workload.scheme.uses_layout();
    let doubt = SCALE_MODEL_DOUBT * f64::from(scale > 1.0) + ONE_TICK_DOUBT * f64::from(within_tick);

    let run = Run { rows: workload.rows, sample_rows: sample as u64, random, cycles, doubt, scale };
    let keys = Workload { fleet, rows: (rows / scale).ceil() as u64 + u64::from(scale > 1.0), ..*workload }.keys()?;
    let keys = keys.zip(1_u64..).map(|(key, row)| {
        if row.is_multiple_of(1 << 16) {
            progress(row);
        }
        key
    });
    let mut prediction = model::project(&table, keys, &run)?;
    prediction.notes.extend(workload.notes(&run).into_iter().filter(|_| prediction.simulated_rows < workload.rows));
    if workload.rate() < workload.fleet.rate as f64 {
        let ceiling = format_count(workload.rate() as u64);
        prediction.notes.push(format!("These writers can make only {ceiling} IDs a second, so they fall behind."));
    }
    Ok(prediction)
}

impl Workload<'_> {
    fn keys(&self) -> Result<impl Iterator<Item = Result<u128, FleetError>> + use<>, FleetError> {
        Ok(Fleet::new(self.scheme, self.layout, &self.fleet, self.rows)?.map(|arrival| Ok(arrival?.key)))
    }

    /// Whether one writer's keys are spread over the whole of their range. This also checks that the fleet can run.
    fn is_random(&self) -> Result<bool, FleetError> {
        const KEYS: u64 = 256;
        drop(self.keys()?);
        if self.scheme.width() == KeyWidth::Bits64 {
            return Ok(false);
        }
        let keys = Workload { fleet: FleetSpec::default(), rows: KEYS, ..*self }.keys()?;
        let first_bytes: HashSet<u128> = keys.map(|key| Ok(key? >> 120)).collect::<Result<_, FleetError>>()?;
        Ok(first_bytes.len() as u64 > KEYS / 2)
    }

    /// Rows a second that really arrive.
    fn rate(&self) -> f64 {
        let ceiling = if self.scheme.uses_layout() { self.fleet.ceiling(self.layout) } else { f64::INFINITY };
        ceiling.min(self.fleet.rate as f64)
    }

    /// From the shortest: a tick, and each span of time that has a machine or sequence field above it in the key.
    fn cycles(&self) -> Vec<Cycle> {
        let writers = self.fleet.writers as f64;
        if self.scheme.assigned_by_database() {
            return Vec::new();
        } else if !self.scheme.uses_layout() {
            return vec![Cycle { rows: self.rate() / 1000.0, ranges: writers }];
        }
        let tick_rows = self.rate() * self.layout.tick().as_secs_f64();
        // Nearly all the sequence numbers that a writer reaches in a tick.
        let per_writer = tick_rows / writers;
        let sequences =
            (per_writer + 3.0 * per_writer.sqrt() + 1.0).min(2_f64.powi(self.layout.sequence_bits().cast_signed()));

        let mut fields = self.layout.fields().to_vec();
        fields.sort_by_key(|field| field.shift);
        let (mut cycles, mut time_bits) = (Vec::new(), 0);
        let (mut by_machine, mut by_sequence) = (false, false);
        for (at, field) in fields.iter().enumerate() {
            match field.role {
                Role::Time => time_bits += field.bits,
                Role::Machine => by_machine = true,
                Role::Sequence => by_sequence = time_bits > 0,
            }
            if field.role != Role::Time && fields.get(at + 1).is_none_or(|above| above.role == Role::Time) {
                let ticks = if at + 1 == fields.len() { f64::INFINITY } else { 2_f64.powi(time_bits.cast_signed()) };
                let ranges = if by_machine { writers } else { 1.0 } * if by_sequence { sequences } else { 1.0 };
                cycles.push(Cycle { rows: tick_rows * ticks, ranges });
                (by_machine, by_sequence) = (false, false);
            }
        }
        cycles
    }

    /// How many rows can arrive between two keys that end up side by side.
    fn late_rows(&self) -> f64 {
        if self.scheme.assigned_by_database() {
            return 0.0;
        }
        let top = self.layout.fields().iter().max_by_key(|field| field.shift);
        let machine_first = self.scheme.uses_layout() && top.is_some_and(|field| field.role == Role::Machine);
        let skew = if machine_first || self.fleet.writers == 1 { Duration::ZERO } else { self.fleet.skew };
        self.rate() * (skew.as_secs_f64() + DELAY_TAIL * self.fleet.delay.as_secs_f64())
    }

    fn notes(&self, run: &Run) -> Option<String> {
        let unseen = |cycle: &&Cycle| (run.sample_rows as f64 / 2.0..self.rows as f64).contains(&cycle.rows);
        if run.scale > 1.0 {
            Some(format!(
                "Keys arrive too late for the sample to show, so it is a scale model with skew, delay and cache cut to \
                 1/{:.1}. The bounds are wider for that.",
                run.scale
            ))
        } else {
            run.cycles.iter().find(unseen).map(|cycle| {
                format!(
                    "Writers move to new ranges of keys every {} rows, which is too seldom for the sample to show. \
                     The bounds allow for that.",
                    format_count(cycle.rows as u64)
                )
            })
        }
    }
}
