//! `idbench advise`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::ensure;

use super::engine_help;
use super::shared_args::{FleetArgs, LayoutArgs};
use crate::advice::{self, AdviceRequest, Need};
use crate::engine::Engine;
use crate::experiment;
use crate::experiment::scenario::Scenario;
use crate::generator::Scheme;
use crate::report::section::advice as record;
use crate::results::{Experiment, Results, Workload};
use crate::support::units::{parse_count, parse_server_size, parse_size};
use crate::support::{files, interrupt, limits, progress};
use crate::trial::fleet::FleetSpec;

/// This is not called `results.json`, since the same folder may hold a run's measurements under that name.
const RESULTS_FILE: &str = "decision.json";
const DEFAULT_OUT: &str = ".";
const TABLE: &str = "The table";
const RULE: &str = "The ranking";

/// Recommend a key for your table at its full size, and write the decision record
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "\
Examples:
  idbench advise --engine postgres --rows 2G --writers 40 --skew 2ms --cache 16GiB --require no-round-trip
  idbench advise datasets/orders.toml --results reports/latest --out docs/decisions/orders

Flags replace the scenario's values, and the defaults shown are for when there is no scenario.
Exit status 1: no scheme meets the requirements."
)]
pub(super) struct Args {
    /// A scenario file, or a built-in scenario's name
    scenario: Option<PathBuf>,
    /// Saved results from your own engine, which take precedence over the model where their conditions match
    #[arg(long, value_name = "RESULTS")]
    results: Option<PathBuf>,
    /// Where to write decision.md, decision.html, decision.json and the charts
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    out: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,

    #[arg(long, value_name = "ENGINE", help = format!("{} [default: {}]", engine_help("The store", |_| true), Engine::POSTGRES), help_heading = TABLE)]
    engine: Option<Engine>,
    /// Rows at its full size [default: 100M]
    #[arg(long, value_name = "N", help_heading = TABLE, value_parser = |text: &str| limits::PLANNED_ROWS.parse(text, parse_count))]
    rows: Option<u64>,
    /// Bytes in each row beside the key [default: 0]
    #[arg(long, value_name = "BYTES", help_heading = TABLE, value_parser = |text: &str| limits::PAYLOAD.parse(text, parse_size))]
    payload: Option<u64>,
    /// Secondary indexes, each on an 8-byte column with random values [default: 0]
    #[arg(long, value_name = "N", help_heading = TABLE, value_parser = |text: &str| limits::PLANNED_INDEXES.parse(text, parse_count))]
    indexes: Option<u64>,
    /// Memory for the engine's pages [default: the engine's own]
    #[arg(long, value_name = "SIZE", help_heading = TABLE, value_parser = |text: &str| limits::CACHE.parse(text, parse_size))]
    cache: Option<u64>,
    /// Rows in each commit [default: 1000]
    #[arg(long, value_name = "ROWS", help_heading = TABLE, value_parser = |text: &str| limits::BATCH.parse(text, parse_count))]
    batch: Option<u64>,
    /// Rows between checkpoints, in postgres [default: five minutes' worth, or fewer if the WAL fills first]
    #[arg(long, value_name = "ROWS", help_heading = TABLE, value_parser = |text: &str| limits::PLANNED_ROWS.parse(text, parse_count))]
    checkpoint: Option<u64>,
    /// The server's max_wal_size, in postgres, as in 16GB; --checkpoint overrides it [default: 1GB]
    #[arg(long, value_name = "SIZE", help_heading = TABLE, value_parser = |text: &str| limits::MAX_WAL_SIZE.parse(text, parse_server_size))]
    #[expect(clippy::doc_markdown, reason = "the comment is the flag's help")]
    max_wal_size: Option<u64>,
    /// The most rows a second that the keys must keep up with [default: the rate]
    #[arg(long, value_name = "ROWS_PER_SECOND", help_heading = TABLE, value_parser = |text: &str| limits::RATE.parse(text, parse_count))]
    peak_rate: Option<u64>,
    /// For how long, from today, it takes new rows [default: 20]
    #[arg(long, value_name = "N", help_heading = TABLE, value_parser = |text: &str| limits::YEARS.parse(text, parse_count))]
    years: Option<u64>,

    /// A hard requirement, added to the scenario's: 64-bit, no-round-trip, no-coordination, time-ordered, hide-time,
    /// unguessable or js-safe
    #[arg(long, value_name = "NEED", value_delimiter = ',', help_heading = RULE)]
    require: Vec<Need>,
    #[arg(long, value_name = "SCHEME", value_delimiter = ',', help_heading = RULE, help = format!(
        "A scheme to consider [default: {}]", Scheme::defaults().iter().map(|scheme| scheme.name()).collect::<Vec<_>>().join(", ")
    ))]
    scheme: Vec<Scheme>,
    /// A saving of this many percent, or less, is a tie [default: 5]
    #[arg(long, value_name = "PERCENT", help_heading = RULE, value_parser = |text: &str| limits::MARGIN.parse(text.trim_end_matches('%'), parse_count))]
    margin: Option<u64>,
    /// Model this many rows one by one and project the rest; more gives narrower bounds [default: 500k]
    #[arg(long, value_name = "ROWS", help_heading = RULE, value_parser = |text: &str| limits::SAMPLE.parse(text, parse_count))]
    sample: Option<u64>,
    #[command(flatten)]
    layout: LayoutArgs,
    #[command(flatten)]
    fleet: FleetArgs,
}

impl Args {
    fn scenario(&self) -> anyhow::Result<Scenario> {
        let opened = self.scenario.as_deref().map(Scenario::open).transpose()?;
        let fleet =
            self.fleet.over(opened.as_ref().map_or_else(FleetSpec::default, |it| it.fleet_spec(Workload::Fleet)));
        let mut scenario = opened.unwrap_or_default();
        (scenario.fleet.writers, scenario.fleet.rate) = (fleet.writers, fleet.rate);
        (scenario.fleet.skew, scenario.fleet.delay, scenario.seed) = (fleet.skew, fleet.delay, fleet.seed);
        scenario.experiments = vec![Experiment::Advice];
        scenario.snowflake.0 = self.layout.over(scenario.layout())?;
        if !self.scheme.is_empty() {
            scenario.schemes = Scheme::known().filter(|scheme| self.scheme.contains(scheme)).collect();
        }
        let decision = &mut scenario.decision;
        decision.engine = self.engine.unwrap_or(decision.engine);
        decision.payload = self.payload.or(decision.payload);
        decision.max_wal_size = self.max_wal_size.or(decision.max_wal_size);
        decision.require.extend(&self.require);
        for (setting, flag) in [
            (&mut decision.rows, self.rows),
            (&mut decision.indexes, self.indexes),
            (&mut decision.cache, self.cache),
            (&mut decision.checkpoint, self.checkpoint),
            (&mut decision.peak_rate, self.peak_rate),
            (&mut decision.years, self.years),
            (&mut decision.margin, self.margin),
            (&mut decision.sample, self.sample),
            (&mut scenario.table.batch, self.batch),
        ] {
            *setting = flag.unwrap_or(*setting);
        }
        Ok(scenario)
    }

    fn repeat_command(&self, request: &AdviceRequest) -> String {
        let results = self.results.as_deref().map(|path| format!(" --results {}", super::shell_word(path)));
        format!("idbench advise {}{}", request.flags(), results.unwrap_or_default())
    }
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let started = Instant::now();
    let scenario = args.scenario()?;
    let request = scenario.advice_request()?;
    let measured = args.results.as_deref().map(Results::open).transpose()?;
    let page = args.out.join(record::FILES.markdown);
    refuse_another_file(&page, record::SIGNATURE)?;
    refuse_another_file(&args.out.join(record::FILES.html), record::SIGNATURE)?;
    refuse_another_file(&args.out.join(RESULTS_FILE), concat!("\"name\":\"", env!("CARGO_PKG_NAME"), "\""))?;
    files::check_writable(&args.out)?;
    // Scripts that want only the printed answer run side by side in the default folder.
    let _claim = (args.out != Path::new(DEFAULT_OUT)).then(|| files::claim(&args.out)).transpose()?;

    let (advice, measurements) = advice::advise(&request, measured.as_ref())?;
    let mut results = experiment::begin(&scenario, args.repeat_command(&request))?;
    // `begin` warns about timings and stores, and advice involves neither.
    (results.warnings, results.unfinished, results.measurements) = (Vec::new(), Vec::new(), measurements);
    results.elapsed_seconds = (started.elapsed().as_secs_f64() * 10.0).round() / 10.0;
    results.advice = Some(advice.clone());
    // The old record goes first, so that a kill cannot leave it beside the new results.
    interrupt::watch();
    record::remove_record(&args.out)?;
    results.save(&args.out.join(RESULTS_FILE))?;
    record::write_record(&results, &args.out)?;

    let text = if args.json {
        progress::say(format_args!("Decision record: {}", page.display()));
        format!("{}\n", serde_json::to_string(&advice)?)
    } else {
        format!("{}\nDecision record: {}\n", record::summary(&advice, measured.is_some()), page.display())
    };
    super::print_verdict(&text, advice.recommended.is_some())
}

/// Refuses to overwrite a file that idbench did not write. A user may well have a `decision.md` of their own.
fn refuse_another_file(page: &Path, signature: &str) -> anyhow::Result<()> {
    ensure!(
        !files::exists_without(page, signature),
        "{} exists and idbench did not write it; move it, or give another folder with --out",
        page.display()
    );
    Ok(())
}
