//! `idbench tune`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;
use serde_json::{Value, json};

use super::fleet_args::FleetArgs;
use crate::advice::doubt_about_delay;
use crate::advice::layouts::{self, Candidate, Constraints, Found, Search, YEAR_MS, day, span};
use crate::advice::projection::Effort;
use crate::id::{KeyWidth, Layout};
use crate::model::{Engine, Table};
use crate::report::document::Block;
use crate::report::{render, table};
use crate::support::limits;
use crate::support::progress;
use crate::support::units::{format_count, format_duration, format_size, parse_count, parse_duration, parse_size};
use crate::support::wording::{Unit, counted};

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
    /// The store: postgres, mysql, sqlite (clustered), sqlite-rowid, redb or sled
    #[arg(long, value_name = "ENGINE")]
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
        let (fleet, now) = (self.fleet.spec(), jiff::Timestamp::now().as_millisecond());
        let epoch_unix_ms = Layout::resolve(None, self.epoch.as_deref(), None)?.epoch_unix_ms();
        ensure!(
            epoch_unix_ms <= now,
            "the epoch is in the future, so no ID could be made today; choose an earlier one"
        );
        ensure!(
            self.bits < 64 || self.engine.has_unsigned_keys(),
            "{} has no unsigned 64-bit column; use --bits 63 or fewer",
            self.engine.title()
        );
        let machines = self.machines.unwrap_or(layouts::usual_machines(fleet.writers));
        ensure!(machines >= fleet.writers, "each writer needs a machine number; raise --machines to {}", fleet.writers);
        // The layout must also last until the rows are written.
        let life_ms = (self.years as f64 * YEAR_MS).max(self.rows as f64 / fleet.rate as f64 * 1e3);
        let constraints = Constraints {
            bits: self.bits,
            machines,
            ids_per_second: self.headroom as f64 * fleet.rate as f64 / fleet.writers as f64,
            epoch_unix_ms,
            until_unix_ms: now + life_ms as i64,
            max_disorder: self.max_disorder.unwrap_or(fleet.skew + Duration::from_secs(1)),
        };
        let table = Table { payload_bytes: self.payload, ..Table::new(self.engine, KeyWidth::Bits64) };
        Ok(Search {
            table,
            fleet,
            rows: self.rows,
            constraints,
            effort: Effort { rows: 1_000_000, ..Effort::THOROUGH },
        })
    }
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let search = args.search()?;
    let found = search.run()?;
    let text = match &found.best {
        _ if args.json => format!("{}\n", as_json(&search, &found)),
        Ok(best) => as_text(&search, &found, best),
        Err(conflict) => {
            // Scripts take the last line of standard output for flags.
            progress::say(conflict);
            String::new()
        }
    };
    super::print_verdict(&text, found.best.is_ok())
}

fn is(candidate: &Candidate, other: Option<&Candidate>) -> bool {
    other.is_some_and(|other| other.layout == candidate.layout)
}

fn source(candidate: &Candidate) -> &'static str {
    if candidate.projected { "projected" } else { "modelled" }
}

fn describe(candidate: &Candidate) -> Value {
    let Candidate { layout, leaves, .. } = candidate;
    json!({
        "layout": layout.to_string(),
        "tick": format_duration(layout.tick()),
        "epoch": layouts::epoch_text(layout),
        "disorder_ms": candidate.disorder.map(|disorder| disorder.as_nanos() as f64 / 1e6),
        "leaf_pages": leaves.value as u64,
        "leaf_pages_bounds": [leaves.low as u64, leaves.high as u64],
        "leaf_fill": candidate.fill,
        "source": source(candidate),
        "validated": candidate.validated,
        "notes": candidate.notes,
        "breaks": candidate.broken,
    })
}

fn as_json(search: &Search, found: &Found) -> Value {
    let mut json = match &found.best {
        Ok(best) => describe(best),
        Err(_) => json!({"layout": null, "tick": null, "epoch": null}),
    };
    json["conflict"] = found.best.as_ref().err().cloned().into();
    json["engine"] = search.table.engine.name().into();
    json["rows"] = search.rows.into();
    json["default_is_best"] = found.best.as_ref().is_ok_and(|best| is(best, found.default.as_ref())).into();
    json["default"] = found.default.as_ref().map(describe).into();
    json["front"] = found.front.iter().map(describe).collect();
    json
}

fn verdict(best: &Candidate, default: Option<&Candidate>) -> String {
    let strays = format!("Key order strays from time order by at most {}.", span(best.disorder));
    match default {
        _ if is(best, default) => {
            format!("The default layout is already best: none that is allowed has clearly fewer leaves. {strays}")
        }
        Some(Candidate { broken: None, leaves, .. }) => format!(
            "The best layout has {} fewer leaves than the default, which needs {:.2} times as many ({}). {strays}",
            Unit::Share.short(1.0 - best.leaves.value / leaves.value),
            leaves.value / best.leaves.value,
            source(best)
        ),
        _ => format!("The default layout does not meet the constraints. This is the best that does. {strays}"),
    }
}

fn front(found: &Found) -> table::Table {
    let rows = found.front.iter().map(|candidate| {
        let marks = [(found.best.as_ref().ok(), "best"), (found.default.as_ref(), "default")];
        let marks = marks.into_iter().filter(|(other, _)| is(candidate, *other)).map(|(_, mark)| mark);
        let leaves = candidate.leaves;
        let spread = (leaves.high - leaves.value).max(leaves.value - leaves.low) / leaves.value;
        [
            marks.chain(candidate.broken).collect::<Vec<_>>().join(", ").replace('-', " "),
            candidate.layout.to_string(),
            format_duration(candidate.layout.tick()),
            span(candidate.disorder),
            format!("{} ±{:.0}%", Unit::Number.short(leaves.value), (spread * 100.0).ceil()),
            format!("{:.0}%", candidate.fill * 100.0),
        ]
    });
    table::Table {
        text_columns: 2,
        ..table::Table::of_text(["", "Layout", "Tick", "Disorder", "Leaves", "Fill"], rows)
    }
}

fn as_text(search: &Search, found: &Found, best: &Candidate) -> String {
    let Search { table, fleet, constraints: wanted, .. } = search;
    let mut blocks = vec![
        Block::Paragraph(format!(
            "{}: {} rows with {} of payload, from {} at {} rows/s, skew {}, delay {}.",
            table.engine.title(),
            format_count(search.rows),
            format_size(table.payload_bytes),
            counted(fleet.writers as usize, "writer"),
            format_count(fleet.rate),
            format_duration(fleet.skew),
            format_duration(fleet.delay),
        )),
        Block::Paragraph(format!(
            "Wanted: {} bits at most, {} machines, {} IDs/s from each, until {}, disorder up to {}.",
            wanted.bits,
            format_count(wanted.machines),
            format_count(wanted.ids_per_second.ceil() as u64),
            day(wanted.until_unix_ms),
            span(Some(wanted.max_disorder)),
        )),
    ];
    let caption = format!(
        "Of {} layouts, those that trade more disorder for fewer leaves. Leaves and fill are {}; disorder is calculated.",
        found.tried,
        source(best)
    );
    blocks.push(Block::Table(table::Table { caption, ..front(found) }));
    blocks.extend(
        (!best.validated).then(|| Block::paragraph("These figures have not been validated against the real engine.")),
    );
    blocks.extend(best.notes.iter().map(Block::paragraph));
    blocks.extend(doubt_about_delay(table.engine, fleet).map(Block::paragraph));
    let layout = &best.layout;
    blocks.push(Block::Paragraph(format!(
        "{} It has {} machine numbers, each good for {} IDs/s, and lasts until {}.",
        verdict(best, found.default.as_ref()),
        format_count(layout.machines()),
        format_count(layout.ids_per_second() as u64),
        day(layout.ends_unix_ms()),
    )));
    format!("{}\n{}\n", render::terminal(&blocks), layouts::flags(layout))
}
