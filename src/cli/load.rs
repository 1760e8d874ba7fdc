//! `idbench load`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};

use super::engine_help;
use super::server_args::AllowArgs;
use super::shared_args::{FleetArgs, LayoutArgs};
use crate::engine::Engine;
use crate::engine::sql::Server;
use crate::experiment::{footprint, key_file, trial_load};
use crate::id::input::KeyReader;
use crate::report::answer::load as answer;
use crate::support::units::{format_size, parse_count, parse_size};
use crate::support::{limits, progress};
use crate::trial::{DesignName, EngineSettings, Schema, Trial};

/// Insert a file of keys, or a table's rows, into a real store, and report its pages and writes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  idbench load ids.txt --engine sqlite
  idbench load orders.csv --column order_id --engine redb --payload 200 --cache 8MiB --json
  idbench load ids.txt --engine mysql --url mysql://app@db.internal/scratch
  idbench load --scheme snowflake --rows 1M --writers 40 --skew 2ms --engine postgres --payload 200 --indexes 2
  idbench load --schema structure.sql --table orders --scheme uuid-v4:text --rows 100k --engine postgres")]
#[command(group = clap::ArgGroup::new("keys").required(true).args(["file", "scheme"]))]
pub(super) struct Args {
    /// Keys in arrival order, as a list, CSV or JSON; - is standard input
    #[arg(conflicts_with_all = ["rows", "LayoutArgs", "FleetArgs"])]
    file: Option<PathBuf>,
    #[arg(long, value_name = "ENGINE", help = engine_help("The store", |_| true))]
    engine: Engine,
    /// The column that holds the keys, where the file has several
    #[arg(long, value_name = "NAME", conflicts_with = "scheme")]
    column: Option<String>,
    /// Take the keys from a simulated fleet, in a design such as uuid-v7, uuid-v4:text or auto-increment+uuid-v4
    #[arg(long, value_name = "DESIGN", requires = "rows")]
    scheme: Option<DesignName>,
    /// The rows to insert, with --scheme; each brings its children
    #[arg(long, short = 'n', value_name = "N", allow_negative_numbers = true, value_parser = |text: &str| limits::ROWS.parse(text, parse_count))]
    rows: Option<u64>,
    /// Bytes in each row beside the key; 0 is keys only
    #[arg(long, value_name = "BYTES", default_value = "0", allow_negative_numbers = true, value_parser = |text: &str| limits::PAYLOAD.parse(text, parse_size))]
    payload: u64,
    /// Secondary indexes, each on 8 bytes of the payload, with random values
    #[arg(long, value_name = "N", default_value = "0", allow_negative_numbers = true, value_parser = |text: &str| limits::PLANNED_INDEXES.parse(text, parse_count))]
    indexes: u64,
    /// Rows in each commit
    #[arg(long, value_name = "ROWS", default_value = "10k", allow_negative_numbers = true, value_parser = |text: &str| limits::BATCH.parse(text, parse_count))]
    batch: u64,
    /// The engine's cache [default: the engine's own]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| limits::CACHE.parse(text, parse_size))]
    cache: Option<u64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Your own server, in place of a throwaway one [env: IDBENCH_POSTGRES_URL, IDBENCH_MYSQL_URL]
    #[arg(long, value_name = "URL")]
    #[allow(clippy::doc_markdown)]
    url: Option<String>,
    /// Rows between forced PostgreSQL checkpoints; 0 is none [default: 100k, where they are allowed]
    #[arg(long, value_name = "ROWS", allow_negative_numbers = true, value_parser = |text: &str| limits::STREAMED_IDS.parse(text, parse_count))]
    checkpoint: Option<u64>,
    #[command(flatten)]
    allow: AllowArgs,
    #[command(flatten)]
    layout: LayoutArgs,
    #[command(flatten)]
    fleet: FleetArgs,
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let (engine, column) = (args.engine, args.column.as_deref());
    let keys = args.file.as_deref().map(|file| KeyReader::open(file, column).map(|keys| (file, keys))).transpose()?;
    let servers = args.allow.servers_for(engine, args.url.as_deref())?;
    let users = engine.dialect().and_then(|dialect| servers.users(dialect)).map(Server::facts);
    if let Some(server) = users.filter(|_| args.cache.is_some()) {
        let size = format_size(server.cache_bytes);
        progress::warn(format_args!("--cache cannot change a running server, whose cache is {size}"));
    }
    if args.checkpoint.is_some_and(|rows| rows > 0) && !engine.forces_checkpoints(&servers) {
        let others = Engine::names(&Engine::matching(|engine| engine.facts().has_checkpoints));
        ensure!(engine.facts().has_checkpoints, "--checkpoint needs --engine {others}");
        bail!("a checkpoint affects the whole server; add --allow-checkpoints if that is all right");
    }
    let usual = engine.default_settings();
    let settings = EngineSettings {
        cache_bytes: args.cache.unwrap_or(usual.cache_bytes),
        batch_rows: args.batch,
        checkpoint_rows: args.checkpoint.unwrap_or(usual.checkpoint_rows),
    };
    let schema = Schema::with_payload(args.payload).with_random_indexes(args.indexes);
    let (mut trial, outcome) = if let Some((file, keys)) = keys {
        let trial = Trial::of_file(schema, keys.width(), settings);
        let keys = footprint::check_load(engine, &servers, &trial, (file, column), keys)?;
        let outcome = key_file::load(engine, &servers, &trial, keys)?;
        (trial, outcome)
    } else {
        let (name, rows) = args.scheme.zip(args.rows).context("give a file of keys, or --scheme and --rows")?;
        let design = name.in_layout(&args.layout.layout()?);
        let trial = Trial { schema, design, fleet: args.fleet.spec(), rows, settings };
        let outcome = trial_load::load(engine, &servers, &trial)?;
        (trial, outcome)
    };
    if let Some(warning) = users.and_then(|server| server.counter_warning) {
        progress::warn(warning);
    }
    trial.settings = engine.actual_settings(&servers, settings)?;
    let text = if args.json { answer::json(engine, &trial, &outcome)? } else { answer::text(engine, &trial, &outcome) };
    super::print_text(&(text + "\n"))
}
