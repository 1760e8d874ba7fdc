//! `idbench decode`.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail};
use serde_json::{Map, Value};

use super::shared_args::LayoutArgs;
use crate::id::input::{Columns, RowReader};
use crate::id::{AnyId, Detail, Layout, Reading, date, excerpt};
use crate::support::progress;
use crate::support::wording::printable;

/// Show the time, machine and sequence inside IDs
///
/// An ID may be a 64-bit integer, UUID, ULID, TSID, KSUID or ObjectId. A 64-bit ID does not say how it was made, so
/// without a layout its plausible readings are listed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  idbench decode 017f22e2-79b0-7cc3-98c4-dc0c0c07398f
  idbench decode 175928847299117063
  idbench decode 175928847299117063 --layout discord --json
  idbench decode - --column id --layout twitter < tweets.csv")]
pub(super) struct Args {
    /// The IDs, or - to read a list, CSV or JSON from standard input
    #[arg(value_name = "ID", required = true, allow_negative_numbers = true)]
    ids: Vec<String>,
    /// With -, the column that holds the IDs: its name, or its number from 1
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// Print one line of JSON for each ID
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    layout: LayoutArgs,
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    if args.column.is_some() && !args.ids.iter().any(|id| id == "-") {
        bail!("--column chooses from a file on standard input; pass `-` as the ID, as in `decode - < FILE`");
    }
    let layout = args.layout.given().then(|| args.layout.layout()).transpose()?;
    let printer = Printer { layout, json: args.json, now_unix_ms: jiff::Timestamp::now().as_millisecond() };
    super::print(|out| {
        for text in &args.ids {
            if text == "-" {
                printer.print_stdin(out, args.column.as_deref())?;
                continue;
            }
            let id = AnyId::parse(text.as_bytes()).map_err(|reason| {
                let hint = if Path::new(text).is_file() { ". To decode a file, use `decode - < FILE`" } else { "" };
                anyhow!("`{}` {reason}{hint}", excerpt(text))
            })?;
            let reading = printer.read(id).with_context(|| format!("`{}`", excerpt(text)))?;
            printer.print(out, text.trim(), id, &reading)?;
        }
        Ok(())
    })
}

struct Printer {
    layout: Option<Layout>,
    json: bool,
    now_unix_ms: i64,
}

fn as_64_bits(id: AnyId) -> Option<u64> {
    id.key()?.as_integer()
}

impl Printer {
    fn print_stdin(&self, out: &mut dyn Write, column: Option<&str>) -> anyhow::Result<()> {
        let mut rows = RowReader::open(Path::new("-"), Columns { id: column, extra: None })?;
        rows.notes.iter().for_each(progress::warn);
        let mut is_empty = true;
        while let Some(row) = rows.next_row()? {
            is_empty = false;
            let place = || format!("standard input: {}", row.locate());
            let id = row.id.map_err(|reason| anyhow!("{} {reason}", place()))?;
            self.print(out, &String::from_utf8_lossy(row.text()), id, &self.read(id).with_context(place)?)?;
        }
        rows.closing_notes().iter().for_each(progress::warn);
        anyhow::ensure!(!is_empty, "standard input: it has no IDs; check the export");
        Ok(())
    }

    fn read(&self, id: AnyId) -> anyhow::Result<Reading> {
        let (Some(layout), Some(bits)) = (&self.layout, as_64_bits(id)) else { return Ok(Reading::certain(id)) };
        if !layout.holds(bits) {
            bail!(
                "it needs {} bits, and the layout has {}; leave the layout out to list the plausible ones",
                bits.ilog2() + 1,
                layout.bits()
            );
        }
        let mut reading = Reading::under(layout, bits);
        if matches!(id, AnyId::Tsid(_)) {
            reading.scheme = Some("tsid");
        }
        if reading.unix_ms > Some(self.now_unix_ms + 86_400_000) {
            reading.note = Some("this time is in the future; check the layout, the epoch and the tick");
        }
        Ok(reading)
    }

    fn print(&self, out: &mut dyn Write, text: &str, id: AnyId, reading: &Reading) -> std::io::Result<()> {
        let text = &*printable(text);
        let guesses = match as_64_bits(id) {
            Some(bits) if reading.scheme.is_none() => Reading::plausible(bits, self.now_unix_ms),
            _ => Vec::new(),
        };
        if self.json {
            let mut line = Map::from_iter([("id".to_owned(), text.into())]);
            line.extend(fields(reading));
            line.insert("readings".to_owned(), guesses.iter().map(fields).collect());
            return writeln!(out, "{}", Value::Object(line));
        }
        writeln!(out, "{text}  {}", sentence(reading))?;
        if let Some(note) = reading.note {
            writeln!(out, "  note: {note}")?;
        }
        guesses.iter().try_for_each(|guess| writeln!(out, "  could be {}", sentence(guess)))
    }
}

fn fields(reading: &Reading) -> Map<String, Value> {
    let common: [(_, Value); 7] = [
        ("scheme", reading.scheme.into()),
        ("layout", reading.layout.clone().into()),
        ("unix_ms", reading.unix_ms.into()),
        ("time", reading.unix_ms.and_then(date::rfc3339).into()),
        ("machine", reading.machine.into()),
        ("sequence", reading.sequence.into()),
        ("note", reading.note.into()),
    ];
    let details = reading.details.iter().map(|(name, detail)| match detail {
        Detail::Number(number) => (*name, Value::from(*number)),
        Detail::Text(text) => (*name, text.as_str().into()),
    });
    common.into_iter().chain(details).map(|(name, value)| (name.to_owned(), value)).collect()
}

fn sentence(reading: &Reading) -> String {
    let scheme = reading.scheme.unwrap_or("scheme unknown");
    let mut words = vec![reading.layout.as_ref().map_or(scheme.to_owned(), |layout| format!("{scheme} ({layout})"))];
    words.extend(reading.unix_ms.map(|ms| date::rfc3339(ms).unwrap_or_else(|| format!("Unix ms {ms}"))));
    words.extend(reading.machine.map(|machine| format!("machine {machine}")));
    words.extend(reading.sequence.map(|sequence| format!("sequence {sequence}")));
    words.extend(reading.details.iter().filter(|(name, _)| *name != "version").map(|(name, detail)| match detail {
        Detail::Number(number) => format!("{name} {number}"),
        Detail::Text(text) => format!("{name} {text}"),
    }));
    words.join("  ")
}
