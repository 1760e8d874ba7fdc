//! `idbench load`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};

use super::engine_help;
use super::server_args::AllowArgs;
use crate::engine::Engine;
use crate::engine::sql::Server;
use crate::experiment::{footprint, key_file};
use crate::id::input::KeyReader;
use crate::report::answer::load as answer;
use crate::support::units::{format_size, parse_count, parse_size};
use crate::support::{limits, progress};
use crate::trial::{EngineSettings, Schema, Trial};

/// Insert a file of keys into a real store, in order, and report its pages and writes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  idbench load ids.txt --engine sqlite
  idbench load orders.csv --column order_id --engine redb --payload 200 --cache 8MiB --json
  idbench simulate snowflake -n 1M --writers 40 --skew 2ms | idbench load - --engine postgres
  idbench load ids.txt --engine mysql --url mysql://app@db.internal/scratch")]
pub(super) struct Args {
    /// Keys in arrival order, as a list, CSV or JSON; - is standard input
    file: PathBuf,
    #[arg(long, value_name = "ENGINE", help = engine_help("The store", |_| true))]
    engine: Engine,
    /// The column that holds the keys, where the file has several
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// Bytes in each row beside the key; 0 is keys only
    #[arg(long, value_name = "BYTES", default_value = "0", allow_negative_numbers = true, value_parser = |text: &str| limits::PAYLOAD.parse(text, parse_size))]
    payload: u64,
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
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let (engine, keys) = (args.engine, KeyReader::open(&args.file, args.column.as_deref())?);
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
    let mut trial = Trial::of_file(Schema::with_payload(args.payload), keys.width(), settings);
    let keys = footprint::check_load(engine, &servers, &trial, (&args.file, args.column.as_deref()), keys)?;
    let outcome = key_file::load(engine, &servers, &trial, keys)?;
    if let Some(warning) = users.and_then(|server| server.counter_warning) {
        progress::warn(warning);
    }
    trial.settings = engine.actual_settings(&servers, settings)?;
    let text = if args.json { answer::json(engine, &trial, &outcome)? } else { answer::text(engine, &trial, &outcome) };
    super::print_text(&(text + "\n"))
}
