//! `idbench predict`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;

use anyhow::{bail, ensure};
use serde_json::{Value, json};

use super::fleet_args::FleetArgs;
use super::layout_args::LayoutArgs;

use crate::advice::projection::{self, Effort, Workload};
use crate::generator::Scheme;
use crate::id::KeyWidth;
use crate::id::input::KeyReader;
use crate::model::{Engine, Estimate, Prediction, Quantity, Simulation, Table};
use crate::support::limits;
use crate::support::progress;
use crate::support::units::{format_count, format_size, parse_count, parse_size};
use crate::support::wording::{Unit, counted};

const MOST_INDEXES: u64 = 64;
/// Simulated rows take some 20 to 60 bytes each in every tree.
const MOST_SIMULATED_ROWS: u64 = 500_000_000;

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
    scheme: Option<Scheme>,
    /// The size of the table, with --scheme
    #[arg(long, short = 'n', value_name = "N", allow_negative_numbers = true, value_parser = parse_rows)]
    rows: Option<u64>,
    /// The store: postgres, mysql, sqlite (clustered), sqlite-rowid, redb or sled
    #[arg(long, value_name = "ENGINE")]
    engine: Engine,
    /// Bytes in each row beside the key; 0 is keys only
    #[arg(long, value_name = "BYTES", default_value = "0", allow_negative_numbers = true, value_parser = |text: &str| limits::PAYLOAD.parse(text, parse_size))]
    payload: u64,
    /// Secondary indexes, each on an 8-byte column with random values
    #[arg(long, value_name = "N", default_value = "0", allow_negative_numbers = true, value_parser = clap::value_parser!(u64).range(..=MOST_INDEXES))]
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

impl Args {
    fn table(&self, width: KeyWidth) -> Table {
        Table {
            payload_bytes: self.payload,
            indexes: self.indexes,
            cache_bytes: self.cache.unwrap_or(self.engine.default_cache_bytes()),
            batch_rows: self.batch,
            checkpoint_rows: self.checkpoint,
            ..Table::new(self.engine, width)
        }
    }

    fn most_simulated_rows(&self) -> u64 {
        MOST_SIMULATED_ROWS / (1 + self.indexes)
    }
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let prediction = match (&args.file, args.scheme.zip(args.rows)) {
        (Some(file), _) => from_file(args, file)?,
        (None, Some((scheme, rows))) => from_fleet(args, scheme, rows)?,
        (None, None) => bail!("give a file of keys, or --scheme and --rows"),
    };
    let text = if args.json { format!("{}\n", as_json(&prediction)) } else { as_text(&prediction) };
    super::print(|out| Ok(out.write_all(text.as_bytes())?))?;
    Ok(ExitCode::SUCCESS)
}

fn from_fleet(args: &Args, scheme: Scheme, rows: u64) -> anyhow::Result<Prediction> {
    ensure!(scheme.uses_layout() || !args.layout.given(), "{scheme} has no layout; drop --layout, --epoch and --tick");
    let effort = match args.sample {
        _ if args.exact => Effort::EVERY_ROW,
        Some(sample) => Effort::exactly(sample.saturating_mul(1 + args.indexes)),
        None => Effort::THOROUGH,
    };
    ensure!(
        rows.min(effort.rows / (1 + args.indexes)) <= args.most_simulated_rows(),
        "at most {} rows can be simulated one by one, since they are held in memory; use a smaller --sample",
        format_count(args.most_simulated_rows())
    );
    let workload = Workload { scheme, layout: &args.layout.layout()?, fleet: args.fleet.spec(), rows };
    let bar = progress::bar("rows", None);
    projection::predict_with_progress(&workload, &args.table(scheme.width()), effort, |rows| bar.set_position(rows))
}

fn from_file(args: &Args, file: &Path) -> anyhow::Result<Prediction> {
    const CHUNK_KEYS: usize = 1 << 14;
    let mut keys = KeyReader::open(file, args.column.as_deref())?;
    let width = keys.width();
    // Reading takes about as long as modelling, so it has a thread. That ends by itself once nobody listens.
    let (sender, chunks) = mpsc::sync_channel(8);
    let reader = thread::spawn(move || {
        loop {
            let chunk: anyhow::Result<Vec<u128>> = keys.by_ref().take(CHUNK_KEYS).collect();
            if chunk.as_ref().is_ok_and(Vec::is_empty) || sender.send(chunk).is_err() {
                break;
            }
        }
    });
    let mut simulation = Simulation::new(&args.table(width));
    let bar = progress::bar("rows", None);
    for chunk in chunks {
        let chunk = chunk?;
        if width == KeyWidth::Bits64
            && !args.engine.has_unsigned_keys()
            && let Some(key) = chunk.iter().find(|&&key| key > i64::MAX as u128)
        {
            let (signed, engine) = (*key as i64, args.engine.title());
            bail!(
                "key {key}, or {signed} with a sign, has its top bit set, which `load` refuses for the signed integers \
                 of {engine}; remove such keys, or use mysql, sled or redb"
            );
        }
        simulation.extend(chunk.into_iter().map(anyhow::Ok))?;
        bar.set_position(simulation.rows());
        ensure!(
            simulation.rows() <= args.most_simulated_rows(),
            "at most {} keys can be modelled, since they are held in memory; give the start of the file, or --scheme",
            format_count(args.most_simulated_rows())
        );
    }
    ensure!(reader.join().is_ok(), "the file could not be read to its end");
    if let Some(key) = simulation.repeated_key() {
        let key = if width == KeyWidth::Bits64 { key.to_string() } else { uuid::Uuid::from_u128(key).to_string() };
        bail!("the key {key} is repeated, which a primary key does not allow; `idbench audit` lists duplicates");
    }
    Ok(simulation.prediction())
}

fn source(prediction: &Prediction) -> &'static str {
    if prediction.is_projected() { "projected" } else { "modelled" }
}

fn as_json(prediction: &Prediction) -> Value {
    let table = &prediction.table;
    let mut json = json!({
        "engine": table.engine.name(),
        "key_bits": table.width.bytes() * 8,
        "payload_bytes": table.payload_bytes,
        "indexes": table.indexes,
        "batch_rows": table.batch_rows,
        "checkpoint_rows": table.engine.has_checkpoints().then_some(table.checkpoint_rows),
        "cache_bytes": table.cache_bytes,
        "source": source(prediction),
        "simulated_rows": prediction.simulated_rows,
        "rows": prediction.rows,
    });
    let (mut figures, mut not_available) = (json!({}), json!({}));
    for quantity in Quantity::ALL {
        let (name, figure) = (quantity.name(), prediction.figure(quantity));
        let number = |value: f64| if quantity.is_count() { json!(value as u64) } else { json!(value) };
        json[name] = figure.estimate.map_or(Value::Null, |estimate| number(estimate.value));
        match figure.estimate {
            Ok(Estimate { low, high, .. }) => {
                figures[name] = json!({ "source": source(prediction), "validated": figure.validated });
                if prediction.is_projected() {
                    (figures[name]["low"], figures[name]["high"]) = (number(low), number(high));
                }
            }
            Err(reason) => not_available[name] = reason.into(),
        }
    }
    (json["figures"], json["not_available"], json["notes"]) = (figures, not_available, json!(prediction.notes));
    json
}

fn show(quantity: Quantity, value: f64) -> String {
    match quantity.unit() {
        "share" => Unit::Share.short(value),
        "bytes" if quantity.is_count() => format_size(value as u64),
        _ if quantity.is_count() || value >= 100.0 || value == 0.0 => format_count(value.round() as u64),
        // Three significant digits.
        _ => format!("{value:.*}", (2.0 - value.log10().floor()) as usize),
    }
}

fn as_text(prediction: &Prediction) -> String {
    let table = &prediction.table;
    let mut lines = vec![format!(
        "{}: {}, {}-bit keys, {} of payload, {} cache, {} rows a commit",
        table.engine.title(),
        counted(prediction.rows as usize, "row"),
        table.width.bytes() * 8,
        format_size(table.payload_bytes),
        format_size(table.cache_bytes),
        format_count(table.batch_rows),
    )];
    if table.engine.has_checkpoints() && table.checkpoint_rows > 0 {
        lines.push(format!("A checkpoint every {} rows.", format_count(table.checkpoint_rows)));
    }
    lines.push(if prediction.is_projected() {
        format!("Projected from {} modelled rows, with bounds.\n", format_count(prediction.simulated_rows))
    } else {
        "Modelled key by key.\n".to_owned()
    });

    let shown = Quantity::ALL.into_iter().filter(|&quantity| quantity != Quantity::SecondaryBytes || table.indexes > 0);
    let width = shown.clone().map(|quantity| quantity.title().len()).max().unwrap_or(0);
    let mut any_unvalidated = false;
    for quantity in shown {
        let figure = prediction.figure(quantity);
        let text = match figure.estimate {
            Ok(Estimate { value, low, high }) => {
                let [value, low, high] = [value, low, high].map(|number| show(quantity, number));
                let bounds = if low == high { String::new() } else { format!("({low} to {high})") };
                any_unvalidated |= !figure.validated;
                format!("{value:>13} {} {bounds}", if figure.validated { ' ' } else { '*' })
            }
            Err(reason) => format!("none: {reason}"),
        };
        lines.push(format!("{:width$}  {}", quantity.title(), text.trim_end()));
    }
    if any_unvalidated {
        lines.push("\n* Not validated against the real engine.".to_owned());
    }
    lines.extend(prediction.notes.iter().cloned());
    lines.extend(table.engine.premise().map(str::to_owned));
    lines.join("\n") + "\n"
}
