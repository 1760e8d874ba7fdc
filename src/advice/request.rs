//! The question that advice answers: a table at its full size, and what its key must do.

use super::layouts;
use crate::engine::Engine;
use crate::generator::Scheme;
use crate::id::Layout;
use crate::model::SampleSize;
use crate::support::choices::choices;
use crate::support::units::{format_count, format_duration, format_size};
use crate::support::wording::counted;
use crate::trial::{KeyDesign, Schema, Trial};

const MOST_REFINED_ROWS: u64 = 10_000_000;

choices! {
    /// A hard requirement. Its title says what it means.
    Need, "requirement" {
        Bits64 = "64-bit" => "the key fits a signed BIGINT",
        NoRoundTrip = "no-round-trip" => "a writer knows the key without asking the database",
        NoCoordination = "no-coordination" => "writers share no counter and need no machine numbers",
        TimeOrdered = "time-ordered" => "keys sort by creation time",
        HideTime = "hide-time" => "a key does not say when it was made",
        Unguessable = "unguessable" => "known keys are no help in guessing others",
        JsSafe = "js-safe" => "the key is exact as a JSON value in JavaScript",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AdviceRequest {
    pub engine: Engine,
    /// Its key is a Snowflake in the layout under consideration. [`Self::trial_for`] puts another scheme in its place.
    pub trial: Trial,
    /// Whether the trial has the user's own cache and checkpoint interval, and not the defaults.
    pub is_cache_stated: bool,
    pub is_checkpoint_stated: bool,
    /// PostgreSQL's setting, in bytes. It counts only where no checkpoint interval is stated.
    pub max_wal_size: u64,
    pub schemes: Vec<Scheme>,
    pub needs: Vec<Need>,
    /// Rows a second. Zero is the fleet's sustained rate.
    pub peak_rate: u64,
    /// For how long the table takes new rows.
    pub years: u64,
    /// A saving of this many percent, or less, is a tie.
    pub margin: u64,
    /// Rows that are modelled one by one before the rest are projected.
    pub sample: u64,
    pub today_unix_ms: i64,
}

impl AdviceRequest {
    pub(crate) const DEFAULT_YEARS: u64 = 20;
    pub(crate) const DEFAULT_MARGIN: u64 = 5;
    pub(crate) const DEFAULT_SAMPLE: u64 = 500_000;
    pub(crate) const DEFAULT_MAX_WAL_SIZE: u64 = 1 << 30;

    pub(super) fn layout(&self) -> &Layout {
        &self.trial.design.layout
    }

    pub(super) fn trial_for(&self, scheme: Scheme) -> Trial {
        Trial { design: KeyDesign::new(scheme, self.layout()), ..self.trial.clone() }
    }

    pub(super) fn set_engine(&mut self, engine: Engine) {
        self.engine = engine;
        if !self.is_cache_stated {
            self.trial.settings.cache_bytes = engine.facts().default_cache_bytes;
        }
    }

    pub(super) fn set_payload(&mut self, bytes: u64) {
        self.trial.schema = Schema::with_payload(bytes).with_random_indexes(self.trial.schema.index_count());
    }

    pub(super) fn peak_rate(&self) -> u64 {
        self.peak_rate.max(self.trial.fleet.rate)
    }

    pub(super) fn until_unix_ms(&self) -> i64 {
        layouts::last_insert_unix_ms(&self.trial, self.today_unix_ms, self.years)
    }

    /// The log after which the engine checkpoints without waiting for its timer.
    pub(super) fn log_between_checkpoints(&self) -> Option<u64> {
        let share_of = self.engine.facts().model?.log_between_checkpoints?;
        (!self.is_checkpoint_stated).then(|| share_of(self.max_wal_size))
    }

    /// For finding a scheme's checkpoint interval, which takes several predictions.
    pub(super) fn search_sample_size(&self) -> SampleSize {
        SampleSize { rows: self.sample / 10, most_rows: self.sample / 2 }
    }

    pub(super) fn sample_size(&self) -> SampleSize {
        SampleSize { rows: self.sample, most_rows: 4 * self.sample }
    }

    /// For a second look at schemes that the first bounds could not separate.
    pub(super) fn larger_sample_size(&self) -> SampleSize {
        let rows = (8 * self.sample).min(MOST_REFINED_ROWS);
        SampleSize { rows, most_rows: rows.max(self.sample_size().most_rows) }
    }

    pub(super) fn conditions(&self) -> String {
        format!(
            "{} rows in {}, from {} at {} rows/s, skew {}; {} of payload; {} cache.",
            format_count(self.trial.rows),
            self.engine.title(),
            counted(self.trial.fleet.writers as usize, "writer"),
            format_count(self.trial.fleet.rate),
            format_duration(self.trial.fleet.skew),
            format_size(self.trial.schema.payload_bytes()),
            format_size(self.trial.settings.cache_bytes)
        )
    }

    pub(super) fn drivers(&self) -> Vec<String> {
        let Trial { fleet, settings, schema, .. } = &self.trial;
        let mut drivers: Vec<String> =
            self.needs.iter().map(|need| format!("Required, {need}: {}.", need.title())).collect();
        if drivers.is_empty() {
            drivers.push("No hard requirement was given.".to_owned());
        }
        let indexes = match schema.index_count() {
            0 => "no secondary index".to_owned(),
            1 => "one secondary index".to_owned(),
            indexes => format!("{indexes} secondary indexes"),
        };
        drivers.push(format!(
            "Table: {} rows of {} beside the key, with {indexes}, taking new rows until {}.",
            format_count(self.trial.rows),
            format_size(self.trial.schema.payload_bytes()),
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
        drivers.extend(self.engine.delay_warning(fleet).map(str::to_owned));
        let own = if self.is_cache_stated { "" } else { " (its default, since none was given)" };
        let mut checkpoints = format!(", and a checkpoint every {} rows", format_count(settings.checkpoint_rows));
        if let Some(log_bytes) = self.log_between_checkpoints() {
            let (log, setting) = (format_size(log_bytes), format_size(self.max_wal_size));
            checkpoints =
                format!("{checkpoints} (five minutes) or {log} of WAL (max_wal_size {setting}), whichever comes first");
        }
        drivers.push(format!(
            "Engine: {} with {} of cache{own}, {} a commit{}.",
            self.engine.title(),
            format_size(settings.cache_bytes),
            counted(settings.batch_rows as usize, "row"),
            if self.engine.facts().has_checkpoints { &checkpoints } else { "" }
        ));
        drivers.extend(self.engine.facts().model.and_then(|model| model.premise).map(str::to_owned));
        if self.schemes.iter().any(|scheme| scheme.uses_layout()) {
            drivers.push(format!(
                "Snowflake's layout: {}, in ticks of {} from {}.",
                self.layout(),
                format_duration(self.layout().tick()),
                layouts::epoch_text(self.layout())
            ));
        }
        drivers
    }

    /// Every input as a flag of `advise`, so that the command needs no scenario file.
    pub(crate) fn flags(&self) -> String {
        let Trial { fleet, settings, schema, .. } = &self.trial;
        let mut flags = vec![format!(
            "--engine {} --rows {} --writers {} --rate {} --skew {} --delay {} --payload {} --batch {}",
            self.engine,
            self.trial.rows,
            fleet.writers,
            fleet.rate,
            format_duration(fleet.skew),
            format_duration(fleet.delay),
            self.trial.schema.payload_bytes(),
            settings.batch_rows
        )];
        // Each with the value that needs no flag.
        let numbers = [
            ("peak-rate", self.peak_rate, 0),
            ("indexes", schema.index_count(), 0),
            ("cache", if self.is_cache_stated { settings.cache_bytes } else { 0 }, 0),
            ("checkpoint", if self.is_checkpoint_stated { settings.checkpoint_rows } else { 0 }, 0),
            ("max-wal-size", self.max_wal_size, Self::DEFAULT_MAX_WAL_SIZE),
            ("years", self.years, Self::DEFAULT_YEARS),
            ("margin", self.margin, Self::DEFAULT_MARGIN),
            ("sample", self.sample, Self::DEFAULT_SAMPLE),
        ];
        let unusual = numbers.into_iter().filter(|(_, value, usual)| value != usual);
        flags.extend(unusual.map(|(name, value, _)| format!("--{name} {value}")));
        flags.extend(self.needs.iter().map(|need| format!("--require {need}")));
        if self.schemes != Scheme::defaults() {
            flags.extend(self.schemes.iter().map(|scheme| format!("--scheme {scheme}")));
        }
        flags.extend((*self.layout() != Layout::default()).then(|| layouts::flags(self.layout())));
        flags.push(format!("--seed {}", fleet.seed));
        flags.join(" ")
    }
}

#[cfg(test)]
impl AdviceRequest {
    /// 100 million rows of keys alone in PostgreSQL, from one writer.
    pub(super) fn sample_for_tests() -> Self {
        let (engine, design) = (Engine::POSTGRES, KeyDesign::new(Scheme::SNOWFLAKE, &Layout::default()));
        let trial = Trial::of_file(Schema::with_payload(0), 8, engine.default_settings());
        let trial = Trial { design, rows: 100_000_000, ..trial };
        Self {
            engine,
            trial,
            is_cache_stated: false,
            is_checkpoint_stated: false,
            max_wal_size: Self::DEFAULT_MAX_WAL_SIZE,
            schemes: Scheme::defaults(),
            needs: Vec::new(),
            peak_rate: 0,
            years: Self::DEFAULT_YEARS,
            margin: Self::DEFAULT_MARGIN,
            sample: Self::DEFAULT_SAMPLE,
            today_unix_ms: crate::generator::PRESENT_UNIX_MS,
        }
    }
}
