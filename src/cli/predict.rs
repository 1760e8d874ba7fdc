//! `idbench predict`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};

use super::engine_help;
use super::shared_args::{FleetArgs, LayoutArgs};
use crate::engine::Engine;
use crate::experiment::key_file;
use crate::generator::Scheme;
use crate::id::input::KeyReader;
use crate::model::{self, SampleSize, Simulation};
use crate::report::answer::prediction as answer;
use crate::support::units::{format_count, parse_count, parse_size};
use crate::support::{limits, memory, progress};
use crate::trial::{DesignName, EngineSettings, Schema, Trial};

/// Predict a table's pages and cache traffic, at any size, without loading it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  idbench predict ids.txt --engine postgres
  idbench predict --scheme uuid-v4 --rows 2G --engine postgres --cache 16GiB --checkpoint 10M
  idbench predict --scheme snowflake --rows 2G --writers 40 --skew 2ms --engine mysql --payload 200 --json")]
#[command(group = clap::ArgGroup::new("keys").required(true).args(["file", "scheme"]))]
pub(super) struct Args {
    /// Keys in arrival order, as a list, CSV or JSON; - is standard input
    #[arg(conflicts_with_all = ["rows", "sample", "exact", "LayoutArgs", "FleetArgs"])]
    file: Option<PathBuf>,
    /// The column that holds the keys, where the file has several
    #[arg(long, value_name = "NAME", conflicts_with = "scheme")]
    column: Option<String>,
    /// Take the keys from a simulated fleet, such as snowflake, uuid-v7, uuid-v4 or auto-increment
    #[arg(long, value_name = "SCHEME", requires = "rows")]
    scheme: Option<DesignName>,
    /// The size of the table, with --scheme
    #[arg(long, short = 'n', value_name = "N", allow_negative_numbers = true, value_parser = parse_rows)]
    rows: Option<u64>,
    #[arg(long, value_name = "ENGINE", help = engine_help("The store", Engine::is_modelled))]
    engine: Engine,
    /// Bytes in each row beside the key; 0 is keys only
    #[arg(long, value_name = "BYTES", default_value = "0", allow_negative_numbers = true, value_parser = |text: &str| limits::PAYLOAD.parse(text, parse_size))]
    payload: u64,
    /// Secondary indexes, each on an 8-byte column with random values
    #[arg(long, value_name = "N", default_value = "0", allow_negative_numbers = true, value_parser = |text: &str| limits::PLANNED_INDEXES.parse(text, parse_count))]
    indexes: u64,
    /// The engine's cache [default: the engine's own]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| limits::CACHE.parse(text, parse_size))]
    cache: Option<u64>,
    /// Rows in each commit
    #[arg(long, value_name = "ROWS", default_value = "10k", allow_negative_numbers = true, value_parser = |text: &str| limits::BATCH.parse(text, parse_count))]
    batch: u64,
    /// Rows between PostgreSQL checkpoints; 0 is none
    #[arg(long, value_name = "ROWS", default_value = "100k", allow_negative_numbers = true, value_parser = |text: &str| limits::STREAMED_IDS.parse(text, parse_count))]
    checkpoint: u64,
    /// Simulate this many rows one by one, and project the rest [default: 1M to 6M, as the keys need]
    #[arg(long, value_name = "ROWS", allow_negative_numbers = true, value_parser = parse_rows)]
    sample: Option<u64>,
    /// Simulate every row and project nothing; 100M rows take about 3 GB
    #[arg(long, conflicts_with = "sample")]
    exact: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    layout: LayoutArgs,
    #[command(flatten)]
    fleet: FleetArgs,
}

fn parse_rows(text: &str) -> Result<u64, String> {
    match limits::STREAMED_IDS.parse(text, parse_count)? {
        0 => Err("use at least one row".to_owned()),
        rows => Ok(rows),
    }
}

fn ensure_memory(engine: Engine, trial: &Trial, rows: u64) -> anyhow::Result<()> {
    let least_bytes = Simulation::new(engine.model()?, trial)?.least_memory(rows);
    let work = format!("simulating {} rows one by one", format_count(rows));
    memory::ensure_room(&work, least_bytes, "leave out --exact or give a smaller --sample, and the rest is projected")
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let (engine, table) = (args.engine, Schema::with_payload(args.payload).with_random_indexes(args.indexes));
    let cache_bytes = args.cache.unwrap_or(engine.facts().default_cache_bytes);
    let settings = EngineSettings { cache_bytes, batch_rows: args.batch, checkpoint_rows: args.checkpoint };
    let (prediction, trial) = match (&args.file, args.scheme.zip(args.rows)) {
        (Some(file), _) => {
            let keys = KeyReader::open(file, args.column.as_deref())?;
            let trial = Trial::of_file(table, keys.width(), settings);
            (key_file::simulate(engine, &trial, keys)?, trial)
        }
        (None, Some((scheme, rows))) => {
            ensure!(
                scheme.schemes().any(Scheme::uses_layout) || !args.layout.given(),
                "{scheme} has no layout; drop --layout, --epoch and --tick"
            );
            let design = scheme.in_layout(&args.layout.layout()?);
            let trial = Trial { schema: table, design, fleet: args.fleet.spec(), rows, settings };
            let size = match args.sample {
                _ if args.exact => SampleSize::EVERY_ROW,
                Some(sample) => SampleSize::exactly(sample.saturating_mul(1 + args.indexes)),
                None => SampleSize::THOROUGH,
            };
            if let Some(simulated) = args.sample.or(args.exact.then_some(rows)) {
                ensure_memory(engine, &trial, simulated.min(rows))?;
            }
            let bar = progress::bar("rows", args.exact.then_some(rows));
            (model::predict(engine.model()?, &trial, size, |rows| bar.set_position(rows))?, trial)
        }
        (None, None) => bail!("give a file of keys, or --scheme and --rows"),
    };
    let text =
        if args.json { answer::json(engine, &trial, &prediction)? } else { answer::text(engine, &trial, &prediction) };
    super::print_text(&(text + "\n"))
}
