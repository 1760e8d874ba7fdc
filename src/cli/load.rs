//! `idbench load`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use serde_json::{Value, json};

use super::server_args::AllowArgs;
use crate::engine::sql::{Family, Servers};
use crate::engine::{self, Engine, Figure, Outcome, Plan, Point, Scope, Shape, Tree, Walk};
use crate::id::input::KeyReader;
use crate::support::limits;
use crate::support::progress;
use crate::support::units::{format_count, format_size, parse_count, parse_size};
use crate::support::wording::Unit;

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
    /// The store: sled, redb, sqlite (clustered), sqlite-rowid, postgres or mysql (also MariaDB)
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

const CHECKPOINT_ROWS: u64 = 100_000;

impl Args {
    fn servers(&self) -> anyhow::Result<Servers> {
        let mut servers = Servers::default();
        let Some(family) = self.engine.family() else {
            ensure!(self.url.is_none(), "--url needs --engine postgres or --engine mysql");
            return Ok(servers);
        };
        let users = match &self.url {
            Some(url) => Some(self.allow.connect(family, url)?),
            None => self.allow.connect_from_environment(family)?,
        };
        match users {
            Some(server) => {
                if self.cache.is_some() {
                    let size = format_size(server.cache_bytes());
                    progress::warn(format_args!("--cache cannot change a running server, whose cache is {size}"));
                }
                servers.add(server);
            }
            None => servers.add_throwaway(family)?,
        }
        Ok(servers)
    }

    fn checkpoint_rows(&self, servers: &Servers) -> anyhow::Result<u64> {
        if self.engine.forces_checkpoints(servers) {
            return Ok(self.checkpoint.unwrap_or(CHECKPOINT_ROWS));
        }
        if self.checkpoint.is_some_and(|rows| rows > 0) {
            ensure!(self.engine.family() == Some(Family::Postgres), "--checkpoint needs --engine postgres");
            bail!("a checkpoint affects the whole server; add --allow-checkpoints if that is all right");
        }
        Ok(0)
    }
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let keys = KeyReader::open(&args.file, args.column.as_deref())?;
    let servers = args.servers()?;
    let mut plan = Plan {
        engine: args.engine,
        width: keys.width(),
        cache_bytes: args.cache.unwrap_or(args.engine.default_cache_bytes()),
        payload_bytes: args.payload,
        batch_rows: args.batch,
        seed: 1,
        stretch_rows: u64::MAX,
        checkpoint_rows: args.checkpoint_rows(&servers)?,
        walk: Walk::AtEnd,
    };
    let bar = progress::bar("rows", None);
    let outcome = engine::replay(&plan, &servers, keys, |rows| bar.set_position(rows))?.outcome;
    drop(bar);
    if servers.users(Family::Postgres).is_some_and(|server| server.major_version() < 16) {
        progress::warn("before version 16, bytes written lack most pages since the last checkpoint; compare log bytes");
    }
    plan.cache_bytes = plan.engine.actual_cache_bytes(&servers, plan.cache_bytes)?;
    let text = if args.json { format!("{}\n", as_json(&plan, &outcome)) } else { as_text(&plan, &outcome) };
    super::print(|out| Ok(out.write_all(text.as_bytes())?))?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Clone, Copy)]
enum Amount {
    Count(u64),
    Share(f64),
}

/// The figures, any of which an engine may be unable to give: a JSON name, a title and the figure.
fn figures(end: &Point) -> Vec<(&'static str, String, Figure<Amount>)> {
    let count = |of: fn(&Shape) -> u64| end.shape().map(of).map(Amount::Count);
    let mut figures = vec![
        ("leaf_pages", "Leaf pages", count(Shape::leaf_pages)),
        ("leaf_splits", "Leaf splits (leaves - 1 a tree)", count(Shape::leaf_splits)),
        ("leaf_fill", "Leaf fill", end.shape().map(Shape::leaf_fill).map(Amount::Share)),
        ("index_bytes", "Bytes in the tree", end.index_bytes().map(Amount::Count)),
    ];
    if let Some(extent) = &end.extent {
        figures.insert(3, ("fragmentation", "Leaves out of order", extent.fragmentation.clone().map(Amount::Share)));
        figures.push(("table_bytes", "Bytes in the table", Ok(Amount::Count(extent.table_bytes))));
    }
    figures.push(("disk_bytes", "Bytes on disk", end.disk_bytes.clone().map(Amount::Count)));
    let counts = end.counts.iter().map(|count| {
        let caveat = count.scope.caveat().map_or(String::new(), |caveat| format!(" ({caveat})"));
        (count.counter.name, format!("{}{caveat}", count.counter.title), count.value.clone().map(Amount::Count))
    });
    figures.into_iter().map(|(name, title, figure)| (name, title.to_owned(), figure)).chain(counts).collect()
}

fn trees(end: &Point) -> &[Tree] {
    end.shape().map_or(&[], |shape| &shape.trees)
}

fn as_json(plan: &Plan, outcome: &Outcome) -> Value {
    let end = outcome.end();
    let mut json = json!({
        "engine": plan.engine.name(),
        "version": outcome.version,
        "key_bits": plan.width.bytes() * 8,
        "payload_bytes": plan.payload_bytes,
        "batch_rows": plan.batch_rows,
        "cache_bytes": plan.cache_bytes,
        "rows": end.rows,
    });
    let mut not_available = json!({});
    for (name, _, figure) in figures(end) {
        json[name] = match figure {
            Ok(Amount::Count(count)) => count.into(),
            Ok(Amount::Share(share)) => share.into(),
            Err(reason) => {
                not_available[name] = reason.to_string().into();
                Value::Null
            }
        };
    }
    let tree = |tree: &Tree| json!({ "name": tree.name, "leaf_pages": tree.leaf_pages, "leaf_splits": tree.leaf_splits(), "leaf_fill": tree.leaf_fill() });
    json["trees"] = trees(end).iter().map(tree).collect();
    json["insert_seconds"] = outcome.timing.elapsed.as_secs_f64().into();
    json["commit_p50_seconds"] = outcome.timing.commit_p50.as_secs_f64().into();
    json["commit_p99_seconds"] = outcome.timing.commit_p99.as_secs_f64().into();
    if plan.engine.family().is_some() {
        json["checkpoint_rows"] = Some(plan.checkpoint_rows).filter(|&rows| rows > 0).into();
        let shared = end.counts.iter().filter(|count| count.scope == Scope::Server);
        json["server_wide"] = shared.map(|count| count.counter.name).collect();
    }
    json["not_available"] = not_available;
    json
}

fn as_text(plan: &Plan, outcome: &Outcome) -> String {
    let end = outcome.end();
    let mut rows = vec![("Rows".to_owned(), format_count(end.rows))];
    for (name, title, figure) in figures(end) {
        let text = match figure {
            Ok(Amount::Count(count)) => format_count(count),
            Ok(Amount::Share(share)) => Unit::Share.short(share),
            Err(reason) => format!("not available: {reason}"),
        };
        rows.push((title, text));
        if name == "leaf_fill" && trees(end).len() > 1 {
            rows.extend(trees(end).iter().map(|tree| {
                let figures =
                    format!("{} leaves, {} full", format_count(tree.leaf_pages), Unit::Share.short(tree.leaf_fill()));
                (format!("  {}", tree.name.replace('_', " ")), figures)
            }));
        }
    }
    rows.push(("Rows a second (one run)".to_owned(), format_count(outcome.timing.rows_per_second() as u64)));
    let checkpoints = match plan.checkpoint_rows {
        0 => String::new(),
        rows => format!(", a checkpoint every {} rows", format_count(rows)),
    };
    let heading = format!(
        "{} {}: {}-bit keys, {} of payload, {} cache, {} rows a commit{checkpoints}\n\n",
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
