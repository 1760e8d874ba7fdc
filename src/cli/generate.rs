//! `idbench generate`.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::layout_args::LayoutArgs;
use crate::clock::SystemClock;
use crate::generator::{OnRollback, Scheme, Setup, SystemEntropy};
use crate::id::Layout;
use crate::limits::STREAMED_IDS;
use crate::system::progress;
use crate::units::{format_duration, parse_count};

/// Print new IDs from this machine's clock, one a line
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "\
Examples:
  idbench generate uuid-v7
  idbench generate snowflake --machine 7 -n 5
  idbench generate snowflake --machine 7 --layout sonyflake-v2 --on-rollback refuse

auto-increment and sequential-128 keep no record between runs: each run counts from 1."
)]
pub(super) struct Args {
    /// The kind of ID
    #[arg(value_parser = scheme_parser())]
    scheme: Scheme,
    /// How many IDs, such as 500 or 1M
    #[arg(short = 'n', long, value_name = "N", default_value = "1")]
    #[arg(value_parser = |text: &str| STREAMED_IDS.parse(text, parse_count))]
    count: u64,
    /// Snowflake's machine number, which no other running generator may have
    #[arg(long, value_name = "N", value_parser = parse_count)]
    machine: Option<u64>,
    /// What Snowflake does when the clock steps back [default: wait]
    #[arg(long, value_name = "POLICY")]
    on_rollback: Option<Policy>,
    #[command(flatten)]
    layout: LayoutArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Policy {
    /// Wait up to a second for the clock to catch up; fail if it is further behind
    Wait,
    /// Fail at once
    Refuse,
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let scheme = args.scheme;
    let layout = layout_for(scheme, &args.layout)?;
    if scheme.uses_layout() {
        ensure!(
            args.machine.is_some(),
            "{scheme} needs --machine N, since two generators with one number repeat each other's IDs; \
             give each its own, from 0 to {}",
            layout.machines() - 1
        );
    } else {
        ensure!(args.machine.is_none(), "--machine applies only to snowflake; leave it out for {scheme}");
        ensure!(args.on_rollback.is_none(), "--on-rollback applies only to snowflake; leave it out for {scheme}");
    }
    let generate = scheme.build(Setup {
        clock: Arc::new(SystemClock),
        entropy: Arc::new(SystemEntropy),
        layout: &layout,
        machine: args.machine.unwrap_or_default(),
        on_rollback: match args.on_rollback {
            None | Some(Policy::Wait) => OnRollback::default(),
            Some(Policy::Refuse) => OnRollback::Refuse,
        },
        // A script may run this command twice within one tick.
        start_on_next_tick: true,
    })?;
    if layout.tick() > Duration::from_secs(1) && args.count > 0 {
        let tick = format_duration(layout.tick());
        progress::warn(format_args!(
            "waiting up to {tick} for a new tick, since an earlier run may have used this one"
        ));
    }
    print_keys(scheme, (0..args.count).map(|_| generate()))?;
    Ok(ExitCode::SUCCESS)
}

/// Parses a scheme's name, and lists the names in help, errors and completions.
pub(super) fn scheme_parser() -> impl TypedValueParser<Value = Scheme> {
    PossibleValuesParser::new(Scheme::ALL.iter().map(|scheme| scheme.name())).try_map(|name| name.parse::<Scheme>())
}

/// The layout that the flags give, which are refused for a scheme that has none.
pub(super) fn layout_for(scheme: Scheme, flags: &LayoutArgs) -> anyhow::Result<Layout> {
    ensure!(
        scheme.uses_layout() || !flags.given(),
        "--layout, --epoch and --tick apply only to snowflake; leave them out for {scheme}"
    );
    flags.layout()
}

/// Prints keys one a line, up to the first error.
pub(super) fn print_keys<E>(scheme: Scheme, mut keys: impl Iterator<Item = Result<u128, E>>) -> anyhow::Result<()>
where
    anyhow::Error: From<E>,
{
    super::print(|out| {
        // Whole chunks pass through the output's buffer without another copy.
        let mut chunk = String::new();
        let made = keys.try_for_each(|key| -> anyhow::Result<()> {
            scheme.push_text(key?, &mut chunk);
            chunk.push('\n');
            if chunk.len() >= 1 << 16 {
                let written = out.write_all(chunk.as_bytes());
                chunk.clear();
                written?;
            }
            Ok(())
        });
        made.and(out.write_all(chunk.as_bytes()).map_err(anyhow::Error::new))
    })
}
