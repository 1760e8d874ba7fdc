//! `idbench tune`.

use std::process::ExitCode;
use std::time::Duration;

use super::engine_help;
use super::shared_args::FleetArgs;
use crate::advice::layouts::{Search, Wishes};
use crate::engine::Engine;
use crate::generator::Scheme;
use crate::id::Layout;
use crate::report::answer::tuning;
use crate::support::units::{parse_count, parse_duration, parse_size};
use crate::support::{limits, progress};
use crate::trial::{KeyDesign, Schema, Trial};

const CONSTRAINTS: &str = "Constraints";

/// Find the Snowflake layout that needs the fewest leaf pages in your engine, from your fleet
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "\
Examples:
  idbench tune --engine mysql --writers 40 --rate 30k --skew 2ms --max-disorder 60s
  idbench tune --engine postgres --writers 8 --rate 2k --bits 53 --json

Exit status 1: no layout meets the constraints."
)]
pub(super) struct Args {
    #[arg(long, value_name = "ENGINE", help = engine_help("The store", Engine::is_modelled))]
    engine: Engine,
    /// Bytes in each row beside the key; 0 is keys only
    #[arg(long, value_name = "BYTES", default_value = "0", value_parser = |text: &str| limits::PAYLOAD.parse(text, parse_size))]
    payload: u64,
    /// The size of table at which layouts are compared
    #[arg(long, value_name = "N", default_value = "100M", value_parser = |text: &str| limits::PLANNED_ROWS.parse(text, parse_count))]
    rows: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The furthest that key order may stray from time order, skew included [default: the skew, plus 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = CONSTRAINTS)]
    max_disorder: Option<Duration>,
    /// For how long, from today, the time field must last
    #[arg(long, value_name = "N", default_value = "30", value_parser = |text: &str| limits::YEARS.parse(text, parse_count), help_heading = CONSTRAINTS)]
    years: u64,
    /// Machine numbers [default: four for each writer, from 32 to 1,024, and never fewer than the writers]
    #[arg(long, value_name = "N", value_parser = |text: &str| limits::MACHINES.parse(text, parse_count), help_heading = CONSTRAINTS)]
    machines: Option<u64>,
    /// A writer can burst to this many times its share of the rate
    #[arg(long, value_name = "TIMES", default_value = "10", value_parser = |text: &str| limits::HEADROOM.parse(text, parse_count), help_heading = CONSTRAINTS)]
    headroom: u64,
    /// The widest ID: 63 fits a signed BIGINT, 53 a JavaScript number, and 64 only an unsigned column
    #[arg(long, value_name = "N", default_value = "63", value_parser = clap::value_parser!(u32).range(2..=64), help_heading = CONSTRAINTS)]
    bits: u32,
    /// When the time field starts: a date (UTC), an RFC 3339 time or Unix milliseconds [default: 2024-01-01]
    #[arg(long, value_name = "DATE|UNIX_MS", help_heading = CONSTRAINTS)]
    epoch: Option<String>,
    #[command(flatten)]
    fleet: FleetArgs,
}

impl Args {
    fn search(&self) -> anyhow::Result<Search> {
        let Self { engine, rows, max_disorder, years, machines, headroom, bits, .. } = *self;
        let layout = Layout::resolve(None, self.epoch.as_deref(), None)?;
        let (schema, design) = (Schema::with_payload(self.payload), KeyDesign::new(Scheme::SNOWFLAKE, &layout));
        let trial = Trial {
            activity: crate::trial::Activity::NONE,
            schema,
            design,
            fleet: self.fleet.spec(),
            rows,
            settings: engine.default_settings(),
        };
        let wishes = Wishes { bits, machines, headroom, years, epoch_unix_ms: layout.epoch_unix_ms(), max_disorder };
        Search::new(engine, trial, &wishes)
    }
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let search = args.search()?;
    let found = search.run()?;
    let text = match &found.best {
        _ if args.json => tuning::json(&search, &found)? + "\n",
        Ok(best) => tuning::text(&search, &found, best),
        Err(conflict) => {
            // Scripts take the last line of standard output for flags.
            progress::say(conflict);
            String::new()
        }
    };
    super::print_verdict(&text, found.best.is_ok())
}
