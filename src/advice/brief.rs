//! The question: a scenario's decision, with its defaults worked out.

use super::layouts::{self, YEAR_MS};
use super::projection::{Effort, Workload};
use crate::experiment::scenario::decision::{Decision, Need};
use crate::experiment::scenario::{self, Scenario};
use crate::generator::Scheme;
use crate::id::{KeyWidth, Layout};
use crate::model::Table;
use crate::support::units::{format_count, format_duration, format_size};
use crate::support::wording::counted;
use crate::trial::fleet::FleetSpec;

/// PostgreSQL's default `checkpoint_timeout`.
const CHECKPOINT_SECONDS: u64 = 300;
const MOST_CLOSER_ROWS: u64 = 10_000_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Brief {
    pub schemes: Vec<Scheme>,
    pub layout: Layout,
    pub fleet: FleetSpec,
    pub payload: u64,
    pub batch: u64,
    pub decision: Decision,
    pub today_unix_ms: i64,
}

impl Brief {
    pub(crate) fn new(scenario: &Scenario) -> anyhow::Result<Self> {
        let (fleet, mut decision) = (scenario.fleet_spec(scenario::Workload::Fleet), scenario.decision.clone());
        anyhow::ensure!(
            decision.peak_rate == 0 || decision.peak_rate >= fleet.rate,
            "the peak rate, {}, is below the sustained rate, {}; raise the peak or lower the rate",
            format_count(decision.peak_rate),
            format_count(fleet.rate)
        );
        decision.require = Need::ALL.iter().copied().filter(|need| decision.require.contains(need)).collect();
        Ok(Self {
            schemes: scenario.schemes.clone(),
            layout: scenario.layout().clone(),
            fleet,
            payload: decision.payload.unwrap_or(scenario.table.payload),
            batch: scenario.table.batch,
            decision,
            today_unix_ms: jiff::Timestamp::now().as_millisecond(),
        })
    }

    pub(super) fn peak_rate(&self) -> u64 {
        self.decision.peak_rate.max(self.fleet.rate)
    }

    /// The stated life, or as long as the rows take to write if that is longer.
    pub(super) fn until_unix_ms(&self) -> i64 {
        let writing_ms = self.decision.rows as f64 / self.fleet.rate as f64 * 1e3;
        self.today_unix_ms + writing_ms.max(self.decision.years as f64 * YEAR_MS) as i64
    }

    pub(crate) fn table(&self) -> Table {
        let Decision { engine, indexes, cache, checkpoint, .. } = self.decision;
        Table {
            payload_bytes: self.payload,
            indexes,
            cache_bytes: if cache == 0 { engine.default_cache_bytes() } else { cache },
            batch_rows: self.batch,
            checkpoint_rows: if checkpoint == 0 { CHECKPOINT_SECONDS * self.fleet.rate } else { checkpoint },
            ..Table::new(engine, KeyWidth::Bits64)
        }
    }

    pub(super) fn workload(&self, scheme: Scheme) -> Workload<'_> {
        Workload { scheme, layout: &self.layout, fleet: self.fleet, rows: self.decision.rows }
    }

    pub(super) fn effort(&self) -> Effort {
        Effort { rows: self.decision.sample, most_rows: 4 * self.decision.sample }
    }

    /// For a second look at schemes that the first bounds could not separate.
    pub(super) fn closer_effort(&self) -> Effort {
        let rows = (8 * self.decision.sample).min(MOST_CLOSER_ROWS);
        Effort { rows, most_rows: rows.max(self.effort().most_rows) }
    }

    pub(super) fn conditions(&self) -> String {
        format!(
            "{} rows in {}, from {} at {} rows/s, skew {}; {} of payload; {} cache.",
            format_count(self.decision.rows),
            self.decision.engine.title(),
            counted(self.fleet.writers as usize, "writer"),
            format_count(self.fleet.rate),
            format_duration(self.fleet.skew),
            format_size(self.payload),
            format_size(self.table().cache_bytes)
        )
    }

    pub(super) fn drivers(&self) -> Vec<String> {
        let (decision, table, fleet) = (&self.decision, self.table(), &self.fleet);
        let mut drivers: Vec<String> =
            decision.require.iter().map(|need| format!("Required, {need}: {}.", need.meaning())).collect();
        if drivers.is_empty() {
            drivers.push("No hard requirement was given.".to_owned());
        }
        let indexes = match decision.indexes {
            0 => "no secondary index".to_owned(),
            1 => "one secondary index".to_owned(),
            indexes => format!("{indexes} secondary indexes"),
        };
        drivers.push(format!(
            "Table: {} rows of {} beside the key, with {indexes}, taking new rows until {}.",
            format_count(decision.rows),
            format_size(self.payload),
            layouts::day(self.until_unix_ms())
        ));
        drivers.push(format!(
            "Writers: {}, at {} rows/s sustained and {} at the peak, with clocks {} apart and a mean delay of {} \
             from making a key to inserting it.",
            format_count(fleet.writers),
            format_count(fleet.rate),
            format_count(self.peak_rate()),
            format_duration(fleet.skew),
            format_duration(fleet.delay)
        ));
        drivers.extend(super::doubt_about_delay(decision.engine, fleet).map(str::to_owned));
        let own = if decision.cache == 0 { " (its default, since none was given)" } else { "" };
        let checkpoints = format!(", and a checkpoint every {} rows", format_count(table.checkpoint_rows));
        drivers.push(format!(
            "Engine: {} with {} of cache{own}, {} a commit{}.",
            decision.engine.title(),
            format_size(table.cache_bytes),
            counted(self.batch as usize, "row"),
            if decision.engine.has_checkpoints() { &checkpoints } else { "" }
        ));
        drivers.extend(decision.engine.premise().map(str::to_owned));
        if self.schemes.iter().any(|scheme| scheme.uses_layout()) {
            drivers.push(format!(
                "Snowflake's layout: {}, in ticks of {} from {}.",
                self.layout,
                format_duration(self.layout.tick()),
                layouts::epoch_text(&self.layout)
            ));
        }
        drivers
    }

    /// Every input as a flag of `advise`, so that the command needs no scenario file.
    pub(crate) fn flags(&self) -> String {
        let (decision, usual, fleet) = (&self.decision, Decision::default(), &self.fleet);
        let mut flags = vec![format!(
            "--engine {} --rows {} --writers {} --rate {} --skew {} --delay {} --payload {} --batch {}",
            decision.engine,
            decision.rows,
            fleet.writers,
            fleet.rate,
            format_duration(fleet.skew),
            format_duration(fleet.delay),
            self.payload,
            self.batch
        )];
        let numbers = [
            ("peak-rate", decision.peak_rate, usual.peak_rate),
            ("indexes", decision.indexes, usual.indexes),
            ("cache", decision.cache, usual.cache),
            ("checkpoint", decision.checkpoint, usual.checkpoint),
            ("years", decision.years, usual.years),
            ("margin", decision.margin, usual.margin),
            ("sample", decision.sample, usual.sample),
        ];
        let unusual = numbers.into_iter().filter(|(_, value, usual)| value != usual);
        flags.extend(unusual.map(|(name, value, _)| format!("--{name} {value}")));
        flags.extend(decision.require.iter().map(|need| format!("--require {need}")));
        if self.schemes != Scheme::defaults() {
            flags.extend(self.schemes.iter().map(|scheme| format!("--scheme {scheme}")));
        }
        flags.extend((self.layout != Layout::default()).then(|| layouts::flags(&self.layout)));
        flags.push(format!("--seed {}", fleet.seed));
        flags.join(" ")
    }
}
