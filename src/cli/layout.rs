//! `idbench layout`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use serde_json::{Value, json};

use super::shared_args::LayoutArgs;
use crate::id::plpgsql::Function;
use crate::id::{Layout, Role, date};
use crate::support::units::{format_count, format_duration, parse_count};

/// Draw a 64-bit layout, with its machines, its rate and the date when it runs out
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  idbench layout
  idbench layout --layout instagram --json
  idbench layout --layout instagram --plpgsql --machine 5 | psql
  idbench layout --layout time:41,machine:10,sequence:12 --epoch 1970-01-01
  idbench layout --layout time:32,machine:5,sequence:16 --tick 1s")]
pub(super) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print a PL/pgSQL function that makes these IDs, for a column default in PostgreSQL
    #[arg(long, conflicts_with = "json")]
    #[allow(clippy::doc_markdown)]
    plpgsql: bool,
    /// The function's machine (shard) number, which no other function or generator may have
    #[arg(long, value_name = "N", requires = "plpgsql", allow_negative_numbers = true, value_parser = parse_count)]
    machine: Option<u64>,
    /// The function's name; without a schema it goes in `public`
    #[arg(long, value_name = "[SCHEMA.]NAME", requires = "plpgsql", default_value = "next_id")]
    function: String,
    #[command(flatten)]
    layout: LayoutArgs,
}

/// JavaScript's numbers hold every integer of this many bits.
const JS_SAFE_BITS: u32 = 53;

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let layout = args.layout.layout()?;
    if args.plpgsql {
        return super::print_text(&script(args, &layout)?);
    }
    super::print(|out| Ok(if args.json { writeln!(out, "{}", to_json(&layout)) } else { describe(out, &layout) }?))
}

fn script(args: &Args, layout: &Layout) -> anyhow::Result<String> {
    let machine = match args.machine {
        Some(machine) => machine,
        None if layout.machine_bits() == 0 => 0,
        None => bail!("--plpgsql needs --machine N: two databases with one number would make the same IDs"),
    };
    let function = Function::new(layout, machine, &args.function)?;
    let ends = time(function.ends_unix_ms());
    ensure!(
        function.ends_unix_ms() > jiff::Timestamp::now().as_millisecond(),
        "this layout's IDs stopped fitting a bigint at {ends}; use a later --epoch, a longer --tick or more time bits"
    );
    let (epoch, tick) = (time(layout.epoch_unix_ms()), format_duration(layout.tick()));
    let (turn, call) = (format_count(1 << layout.sequence_bits()), function.call());
    let [sequence, create] = function.statements();
    Ok(format!(
        "\
-- {layout} in ticks of {tick} from {epoch}, for machine {machine}.
-- The column:  id bigint PRIMARY KEY DEFAULT {call}
-- The counter goes round every {turn} calls. More than that in one tick repeat an ID, and so can a clock that
-- steps back; the primary key then refuses the row. From {ends} every call raises an error.
{sequence};

{create};
"
    ))
}

/// RFC 3339 stops at the year 9999. A layout that outlasts it is given as lasting until then.
fn time(unix_ms: i64) -> String {
    date::rfc3339(unix_ms).unwrap_or_else(|| "9999-12-31T23:59:59.999Z".to_owned())
}

/// The layout's IDs per second, if that is a whole number. Scripts can then read it as an integer.
fn whole_rate(layout: &Layout) -> Option<u64> {
    let rate = layout.ids_per_second();
    (rate.fract() == 0.0 && rate < u64::MAX as f64).then_some(rate as u64)
}

fn to_json(layout: &Layout) -> Value {
    let fields =
        layout.fields().iter().map(|field| json!({"name": field.name, "bits": field.bits, "shift": field.shift}));
    json!({
        "name": layout.name(),
        "layout": layout.to_string(),
        "epoch": time(layout.epoch_unix_ms()),
        "epoch_unix_ms": layout.epoch_unix_ms(),
        "tick": format_duration(layout.tick()),
        "bits": layout.bits(),
        "fields": fields.collect::<Value>(),
        "machines": layout.machines(),
        "ids_per_second": whole_rate(layout).map_or(json!(layout.ids_per_second()), Value::from),
        "signed_until": time(layout.signed_until_unix_ms()),
        "ends": time(layout.ends_unix_ms()),
        "js_safe": layout.bits() <= JS_SAFE_BITS,
        "decode_only": layout.decode_only(),
    })
}

fn describe(out: &mut dyn Write, layout: &Layout) -> io::Result<()> {
    writeln!(out, "{}{layout}\n", layout.name().map_or(String::new(), |name| format!("{name}: ")))?;
    draw(out, layout)?;
    let rate = whole_rate(layout).map_or_else(|| format!("{:.3}", layout.ids_per_second()), format_count);
    let years = (1u64 << layout.time_bits()) as f64 * layout.tick().as_secs_f64() / (365.2425 * 86_400.0);
    let top = layout.fields()[0];
    let signed = match top.role {
        _ if layout.bits() < 64 => "fits until the time field ends".to_owned(),
        Role::Time => format!("IDs turn negative at {}", time(layout.signed_until_unix_ms())),
        _ => format!("some IDs are negative from the start, since {} has the top bit", top.name),
    };
    let javascript =
        if layout.bits() <= JS_SAFE_BITS { "exact as a number" } else { "over 53 bits: send IDs as strings" };
    writeln!(out, "\nEpoch           {}", time(layout.epoch_unix_ms()))?;
    writeln!(out, "Tick            {}", format_duration(layout.tick()))?;
    writeln!(out, "Machines        {}", format_count(layout.machines()))?;
    writeln!(out, "IDs per second  {rate} on each machine")?;
    let ends = date::rfc3339(layout.ends_unix_ms()).unwrap_or_else(|| "after the year 9999".to_owned());
    let over = if layout.ends_unix_ms() <= jiff::Timestamp::now().as_millisecond() { ": already used up" } else { "" };
    writeln!(out, "Time field ends {ends} ({years:.1} years){over}")?;
    writeln!(out, "Signed BIGINT   {signed}")?;
    writeln!(out, "JavaScript      {javascript}")?;
    layout.decode_only().map_or(Ok(()), |reason| writeln!(out, "Decode only     {reason}"))
}

/// One line for each field, with a character for each of the 64 bits.
fn draw(out: &mut dyn Write, layout: &Layout) -> io::Result<()> {
    let unused = Some(("unused", 64 - layout.bits(), layout.bits())).filter(|&(_, bits, _)| bits > 0);
    let fields = layout.fields().iter().map(|field| (field.name, field.bits, field.shift));
    writeln!(out, "{:14}63{:>62}", "", 0)?;
    for (name, bits, shift) in unused.into_iter().chain(fields) {
        let mark = if name == "unused" { '0' } else { '#' };
        let row: String =
            (0..64).rev().map(|bit| if (shift..shift + bits).contains(&bit) { mark } else { '.' }).collect();
        writeln!(out, "{name:<10} {bits:>2} {row}")?;
    }
    Ok(())
}
