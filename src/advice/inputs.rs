//! A request's inputs, as sentences and as flags.

use super::{AdviceRequest, Need, layouts};
use crate::ddl::DeclaredSchema;
use crate::generator::Scheme;
use crate::id::Layout;
use crate::support::units::{format_count, format_duration, format_size};
use crate::support::wording::{counted, list};
use crate::trial::{DesignName, KeyEncoding, Trial};

impl AdviceRequest {
    pub(super) fn conditions(&self) -> String {
        let Trial { schema, fleet, settings, rows, .. } = &self.trial;
        let (table, payload) = match (schema.is_declared, schema.tables.len() - 1) {
            (false, _) => (String::new(), format!("{} of payload; ", format_size(schema.payload_bytes()))),
            (true, 0) => (format!(" of {}", schema.root().name), String::new()),
            (true, children) => {
                (format!(" of {}, with {},", schema.root().name, counted(children, "child table")), String::new())
            }
        };
        format!(
            "{} rows{table} in {}, from {} at {} rows/s, skew {}; {payload}{} cache.",
            format_count(*rows),
            self.engine.title(),
            counted(fleet.writers as usize, "writer"),
            format_count(fleet.rate),
            format_duration(fleet.skew),
            format_size(settings.cache_bytes)
        )
    }

    /// What limits the answer so much that a reader must see it first.
    pub(super) fn warnings(&self) -> Vec<String> {
        let schema = &self.trial.schema;
        let worst_case = (!schema.is_declared && schema.index_count() > 0).then(|| {
            "These indexes are the worst case. Each is taken to hold random values, so it costs as much as a random \
             key does, whatever the key. Real indexes on a time, or that contain an ordered key, cost far less, and \
             the keys then differ far more than here. Give --schema FILE --table NAME to cost your own."
                .to_owned()
        });
        worst_case.into_iter().chain(self.other_form_warning()).collect()
    }

    /// Where today's design is not what the schema's key column holds, every saving is against something else.
    fn other_form_warning(&self) -> Option<String> {
        let (key, today) = (&self.declared.as_ref()?.current_key, self.from?);
        let in_bytes = |form| match form {
            KeyEncoding::Native | KeyEncoding::Swapped => KeyEncoding::Binary,
            other => other,
        };
        let costed = in_bytes(today.in_layout(self.layout()).encoding_or(KeyEncoding::Binary));
        (!key.fits_encoding || key.encoding.map(in_bytes) != Some(costed)).then(|| {
            format!(
                "The schema declares {} as {}, and today's key is costed as {}, which has another width. The savings \
                 are against that design. Check --from.",
                key.column,
                key.declared_type,
                today.key.title()
            )
        })
    }

    pub(super) fn drivers(&self) -> Vec<String> {
        let Trial { fleet, settings, .. } = &self.trial;
        let mut drivers: Vec<String> =
            self.needs.iter().map(|need| format!("Required, {need}: {}.", need.title())).collect();
        if drivers.is_empty() {
            drivers.push("No hard requirement was given.".to_owned());
        }
        drivers.extend(self.public_id_drivers());
        drivers.push(self.table_driver());
        let declared = self.declared.as_ref().map(|DeclaredSchema { current_key: key, .. }| {
            format!(" The schema declares {} as {}.", key.column, key.declared_type)
        });
        drivers.extend(self.from.map(|it| format!("Today's design: {}.{}", it.title(), declared.unwrap_or_default())));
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
        if self.designs.iter().chain(&self.from).any(|design| design.uses_layout()) {
            drivers.push(format!(
                "Snowflake's layout: {}, in ticks of {} from {}.",
                self.layout(),
                format_duration(self.layout().tick()),
                layouts::epoch_text(self.layout())
            ));
        }
        drivers
    }

    fn table_driver(&self) -> String {
        let (schema, rows) = (&self.trial.schema, format_count(self.trial.rows));
        let until = layouts::day(self.until_unix_ms());
        let indexes = match schema.index_count() {
            0 => "no secondary index".to_owned(),
            1 => "one secondary index".to_owned(),
            indexes => format!("{indexes} secondary indexes"),
        };
        let name = &schema.root().name;
        match (schema.is_declared, schema.tables.len() - 1) {
            (false, _) => {
                let payload = format_size(schema.payload_bytes());
                format!(
                    "Table: {rows} rows of {payload} beside the key, with {indexes}, taking new rows until {until}."
                )
            }
            (true, 0) => format!("Table: {rows} rows of {name}, with {indexes}, taking new rows until {until}."),
            (true, children) => format!(
                "Table: {rows} rows of {name}, with {} and {indexes} in all, taking new rows until {until}. In every \
                 count, rate and cost here, a row or an insert is one of {name} together with its children.",
                counted(children, "child table")
            ),
        }
    }

    fn public_id_drivers(&self) -> Vec<String> {
        let needs = list(Need::ALL.iter().filter(|need| need.is_about_outsiders()).map(|need| need.name()));
        let allowed = self.has_public_id.then(|| {
            format!(
                "Outsiders may be shown a public ID in a column of its own, so {needs} apply to that column. In a \
                 design without one, they apply to the key."
            )
        });
        let existing = self.public_column().map(|column| {
            format!(
                "The table has a public ID already, in {}. A two-column design gives that column its scheme and type. \
                 Any other keeps it as it is, with {} values, and pays for its index too.",
                column.name,
                if column.ascends_by_default { "ascending" } else { "random" }
            )
        });
        allowed.into_iter().chain(existing).collect()
    }

    /// The inputs of a table without a schema as flags of `advise`. Those that are seldom given are left out where they
    /// have their defaults.
    pub(crate) fn flags(&self) -> Vec<String> {
        let unusual = self.each_flag().into_iter().filter(|(_, is_usual)| !is_usual).map(|(flag, _)| flag);
        unusual.chain(self.from.map(|design| format!("--from {design}"))).collect()
    }

    /// Every input but the schema and today's design, in the groups in which flags replace a scenario's values.
    pub(crate) fn every_flag(&self) -> Vec<String> {
        self.each_flag().into_iter().map(|(flag, _)| flag).collect()
    }

    /// Each with whether a command can do without it.
    fn each_flag(&self) -> Vec<(String, bool)> {
        let Trial { fleet, settings, schema, .. } = &self.trial;
        let always = [
            ("engine", self.engine.to_string()),
            ("rows", self.trial.rows.to_string()),
            ("writers", fleet.writers.to_string()),
            ("rate", fleet.rate.to_string()),
            ("skew", format_duration(fleet.skew)),
            ("delay", format_duration(fleet.delay)),
        ];
        let payload = (!schema.is_declared).then(|| ("payload", schema.payload_bytes().to_string()));
        let always = always.into_iter().chain(payload).chain([("batch", settings.batch_rows.to_string())]);
        let mut flags: Vec<_> = always.map(|(name, value)| (format!("--{name} {value}"), false)).collect();
        // Zero stands for a value that was not given, and no flag takes it.
        let optional = [
            ("peak-rate", self.peak_rate),
            ("indexes", if schema.is_declared { 0 } else { schema.index_count() }),
            ("cache", if self.is_cache_stated { settings.cache_bytes } else { 0 }),
            ("checkpoint", if self.is_checkpoint_stated { settings.checkpoint_rows } else { 0 }),
        ];
        flags.extend(optional.iter().filter(|it| it.1 > 0).map(|(name, value)| (format!("--{name} {value}"), false)));
        let with_defaults = [
            ("max-wal-size", self.max_wal_size, Self::DEFAULT_MAX_WAL_SIZE),
            ("years", self.years, Self::DEFAULT_YEARS),
            ("margin", self.margin, Self::DEFAULT_MARGIN),
            ("sample", self.sample, Self::DEFAULT_SAMPLE),
        ];
        flags.extend(with_defaults.map(|(name, value, usual)| (format!("--{name} {value}"), value == usual)));
        flags.extend(self.needs.iter().map(|need| (format!("--require {need}"), false)));
        let designs: Vec<String> = self.designs.iter().map(|design| format!("--scheme {design}")).collect();
        let usual_designs = Scheme::defaults().into_iter().map(DesignName::from);
        flags.push((designs.join(" "), self.designs.iter().copied().eq(usual_designs)));
        flags.extend(self.has_public_id.then(|| ("--public-id".to_owned(), false)));
        flags.push((layouts::flags(self.layout()), *self.layout() == Layout::default()));
        flags.push((format!("--seed {}", fleet.seed), false));
        flags
    }
}
