//! `idbench load`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};

use super::engine_help;
use super::server_args::AllowArgs;
use super::shared_args::{FleetArgs, LayoutArgs};
use super::table_args::TableArgs;
use crate::engine::Engine;
use crate::engine::sql::Server;
use crate::experiment::scenario::Scenario;
use crate::experiment::{footprint, key_file, trial_load};
use crate::generator::Scheme;
use crate::id::Layout;
use crate::id::input::KeyReader;
use crate::model::COLUMN_BYTES;
use crate::report::answer::load as answer;
use crate::results::Workload;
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
    #[arg(conflicts_with_all = ["rows", "schema", "table", "scenario", "LayoutArgs", "FleetArgs"])]
    file: Option<PathBuf>,
    #[arg(long, value_name = "ENGINE", help = engine_help("The store", |_| true))]
    engine: Engine,
    /// The column that holds the keys, where the file has several
    #[arg(long, value_name = "NAME", conflicts_with = "scheme")]
    column: Option<String>,
    /// Take the keys from a simulated fleet, in a design such as uuid-v7, uuid-v4:text or auto-increment+uuid-v4
    #[arg(long, value_name = "DESIGN")]
    scheme: Option<DesignName>,
    /// The rows to insert, with --scheme; each brings its children [default: the scenario's]
    #[arg(long, short = 'n', value_name = "N", allow_negative_numbers = true, value_parser = |text: &str| limits::ROWS.parse(text, parse_count))]
    rows: Option<u64>,
    /// Bytes in each row beside the key; 0 is keys only [default: 0]
    #[arg(long, value_name = "BYTES", allow_negative_numbers = true, value_parser = |text: &str| limits::PAYLOAD.parse(text, parse_size))]
    payload: Option<u64>,
    /// Secondary indexes, each on 8 bytes of the payload, with random values [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = |text: &str| limits::PLANNED_INDEXES.parse(text, parse_count))]
    indexes: Option<u64>,
    /// Rows in each commit [default: 10k, or 1 with a schema]
    #[arg(long, value_name = "ROWS", allow_negative_numbers = true, value_parser = |text: &str| limits::BATCH.parse(text, parse_count))]
    batch: Option<u64>,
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
    table: TableArgs,
    #[command(flatten)]
    layout: LayoutArgs,
    #[command(flatten)]
    fleet: FleetArgs,
}

impl Args {
    fn schema(&self, scenario: Option<&Scenario>) -> anyhow::Result<Schema> {
        if let Some(declared) = scenario.and_then(Scenario::schema) {
            let is_alone = self.payload.or(self.indexes).is_none();
            ensure!(is_alone, "a schema gives the columns and the indexes; drop --payload and --indexes");
            declared.left_out.iter().for_each(progress::warn);
            return Ok(declared.schema.clone());
        }
        let payload = self.payload.or(scenario.map(Scenario::decision_payload)).unwrap_or(0);
        let indexes = self.indexes.or(scenario.map(|it| it.decision.indexes)).unwrap_or(0);
        let indexed_bytes = indexes * COLUMN_BYTES;
        if payload < indexed_bytes {
            progress::warn(format_args!(
                "the indexed columns make each row wider than --payload says; to compare, predict with --payload {indexed_bytes}"
            ));
        }
        Ok(Schema::with_payload(payload).with_random_indexes(indexes))
    }

    fn settings(&self, scenario: Option<&Scenario>) -> EngineSettings {
        let (usual, table) = (self.engine.default_settings(), scenario.map(|it| &it.table));
        let stated_checkpoint = table.map(|it| it.checkpoint).filter(|&rows| rows > 0);
        EngineSettings {
            cache_bytes: self.cache.unwrap_or(usual.cache_bytes),
            batch_rows: self.batch.or(table.map(|it| it.batch)).unwrap_or(usual.batch_rows),
            checkpoint_rows: self.checkpoint.or(stated_checkpoint).unwrap_or(usual.checkpoint_rows),
        }
    }

    /// The trial of a simulated fleet.
    fn trial(&self, design: DesignName, scenario: Option<&Scenario>) -> anyhow::Result<Trial> {
        ensure!(
            design.schemes().any(Scheme::uses_layout) || !self.layout.given(),
            "{design} has no layout; drop --layout, --epoch and --tick"
        );
        let rows = self.rows.or(scenario.map(|it| it.table.rows)).context("say how many rows to load, with --rows")?;
        Ok(Trial {
            schema: self.schema(scenario)?,
            design: design.in_layout(&self.layout.over(scenario.map_or(&Layout::default(), Scenario::layout))?),
            fleet: self.fleet.over(scenario.map(|it| it.fleet_spec(Workload::Fleet)).unwrap_or_default()),
            rows,
            settings: self.settings(scenario),
        })
    }
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let (engine, column) = (args.engine, args.column.as_deref());
    let (mut trial, keys) = match (&args.file, args.scheme) {
        (Some(file), _) => {
            let keys = KeyReader::open(file, column)?;
            (Trial::of_file(args.schema(None)?, keys.width(), args.settings(None)), Some((file, keys)))
        }
        (None, Some(design)) => (args.trial(design, args.table.open()?.as_ref())?, None),
        (None, None) => bail!("give a file of keys, or --scheme and --rows"),
    };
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
    let outcome = match keys {
        Some((file, keys)) => {
            let keys = footprint::check_load(engine, &servers, &trial, (file, column), keys)?;
            key_file::load(engine, &servers, &trial, keys)?
        }
        None => trial_load::load(engine, &servers, &trial)?,
    };
    if let Some(warning) = users.and_then(|server| server.counter_warning) {
        progress::warn(warning);
    }
    trial.settings = engine.actual_settings(&servers, trial.settings)?;
    let text = if args.json { answer::json(engine, &trial, &outcome)? } else { answer::text(engine, &trial, &outcome) };
    super::print_text(&(text + "\n"))
}
