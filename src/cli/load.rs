//! `idbench load`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use serde_json::{Value, json};

use crate::engine::{self, Engine, Figure, Outcome, Plan, Shape, Walk};
use crate::input::KeyReader;
use crate::limits;
use crate::report::wording::Unit;
use crate::system::progress;
use crate::units::{format_count, format_size, parse_count, parse_size};

/// Insert a file of keys into a real store, in order, and report its pages and writes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  idbench load ids.txt --engine sqlite
  idbench load orders.csv --column order_id --engine redb --payload 200 --cache 8MiB --json
  idbench simulate snowflake -n 1M --writers 40 --skew 2ms | idbench load - --engine redb")]
pub(super) struct Args {
    /// Keys in arrival order, as a list, CSV or JSON; - is standard input
    file: PathBuf,
    /// The store: sled, redb, sqlite (clustered) or sqlite-rowid
    #[arg(long, value_name = "ENGINE")]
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
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let keys = KeyReader::open(&args.file, args.column.as_deref())?;
    let plan = Plan {
        engine: args.engine,
        width: keys.width(),
        cache_bytes: args.cache.unwrap_or(args.engine.default_cache_bytes()),
        payload_bytes: args.payload,
        batch_rows: args.batch,
        seed: 1,
        stretch_rows: u64::MAX,
        walk: Walk::AtEnd,
    };
    let bar = progress::bar("rows", None);
    let outcome = engine::replay(&plan, keys, |rows| bar.set_position(rows))?.outcome;
    drop(bar);
    let shape = outcome.end().shape.as_ref().context("the tree was not walked")?;
    let text =
        if args.json { format!("{}\n", as_json(&plan, &outcome, shape)) } else { as_text(&plan, &outcome, shape) };
    super::print(|out| Ok(out.write_all(text.as_bytes())?))?;
    Ok(ExitCode::SUCCESS)
}

/// The figures that an engine may be unable to give: a JSON name, a title and the figure.
fn optional_figures(outcome: &Outcome, shape: &Shape) -> Vec<(&'static str, String, Figure<u64>)> {
    let end = outcome.end();
    let mut figures = vec![
        ("index_bytes", "Bytes in the tree".to_owned(), shape.bytes()),
        ("disk_bytes", "Bytes on disk".to_owned(), end.disk_bytes.clone()),
    ];
    figures.extend(end.counts.iter().map(|count| {
        let caveat = count.scope.caveat().map_or(String::new(), |caveat| format!(" ({caveat})"));
        (count.counter.name, format!("{}{caveat}", count.counter.title), count.value.clone())
    }));
    figures
}

fn as_json(plan: &Plan, outcome: &Outcome, shape: &Shape) -> Value {
    let tree = |tree: &engine::Tree| json!({ "name": tree.name, "leaf_pages": tree.leaf_pages, "leaf_splits": tree.leaf_splits(), "leaf_fill": tree.leaf_fill() });
    let mut json = json!({
        "engine": plan.engine.name(),
        "version": outcome.version,
        "key_bits": plan.width.bytes() * 8,
        "payload_bytes": plan.payload_bytes,
        "batch_rows": plan.batch_rows,
        "cache_bytes": plan.cache_bytes,
        "rows": outcome.end().rows,
        "leaf_pages": shape.leaf_pages(),
        "leaf_splits": shape.leaf_splits(),
        "leaf_fill": shape.leaf_fill(),
        "trees": shape.trees.iter().map(tree).collect::<Vec<_>>(),
        "insert_seconds": outcome.timing.elapsed.as_secs_f64(),
        "not_available": {},
    });
    for (name, _, figure) in optional_figures(outcome, shape) {
        json[name] = figure.clone().ok().into();
        if let Err(reason) = figure {
            json["not_available"][name] = reason.to_string().into();
        }
    }
    json
}

fn as_text(plan: &Plan, outcome: &Outcome, shape: &Shape) -> String {
    let mut rows = vec![
        ("Rows".to_owned(), format_count(outcome.end().rows)),
        ("Leaf pages".to_owned(), format_count(shape.leaf_pages())),
        ("Leaf splits (leaves - 1)".to_owned(), format_count(shape.leaf_splits())),
        ("Leaf fill".to_owned(), Unit::Share.short(shape.leaf_fill())),
    ];
    if shape.trees.len() > 1 {
        rows.extend(shape.trees.iter().map(|tree| {
            let figures =
                format!("{} leaves, {} full", format_count(tree.leaf_pages), Unit::Share.short(tree.leaf_fill()));
            (format!("  {}", tree.name.replace('_', " ")), figures)
        }));
    }
    rows.extend(optional_figures(outcome, shape).into_iter().map(|(_, title, figure)| {
        (title, figure.map_or_else(|reason| format!("not available: {reason}"), format_count))
    }));
    rows.push(("Rows a second (one run)".to_owned(), format_count(outcome.timing.rows_per_second() as u64)));
    let heading = format!(
        "{} {}: {}-bit keys, {} of payload, {} cache, {} rows a commit\n\n",
        plan.engine.title(),
        outcome.version,
        plan.width.bytes() * 8,
        format_size(plan.payload_bytes),
        format_size(plan.cache_bytes),
        format_count(plan.batch_rows),
    );
    let width = rows.iter().map(|(title, _)| title.len()).max().unwrap_or(0);
    rows.iter().fold(heading, |text, (title, figure)| format!("{text}{title:width$}  {figure}\n"))
}
