//! `idbench self-check`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;

use super::compare::{PAIRED_SCENARIO, TimingArgs};
use crate::experiment::paired::Binary;
use crate::experiment::self_check::{Findings, Planted, Tally, Trials};
use crate::generator::Scheme;
use crate::results::compare::Rules;
use crate::support::{limits, units};

/// Learn how often the gate cries wolf on this machine, and whether it catches planted changes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  idbench self-check
  idbench self-check --comparisons 4 --samples 30 --threshold 15%")]
pub(super) struct Args {
    /// Comparisons of this build with itself; every other one has a busy process alongside
    #[arg(long, value_name = "N", default_value = "20", value_parser = |text: &str| limits::ROUNDS.parse(text, units::parse_count))]
    comparisons: u64,
    #[command(flatten)]
    timing: TimingArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// How the check starts its own samples
    #[arg(long, hide = true)]
    sample_slowed: Option<bool>,
    #[arg(last = true, hide = true, requires = "sample_slowed")]
    sample_command: Vec<OsString>,
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    if let Some(slowed) = args.sample_slowed {
        let planted = if slowed { Scheme::custom::<Planted<true>>() } else { Scheme::custom::<Planted<false>>() };
        planted.register()?;
        return super::Cli::parse_from([&OsString::from("idbench")].into_iter().chain(&args.sample_command)).run();
    }
    let program = std::env::current_exe().context("cannot find this program's own file")?;
    let binary = |slowed| Binary {
        program: program.clone(),
        leading_args: ["self-check", "--sample-slowed", slowed, "--"].map(OsString::from).to_vec(),
    };
    let trials = Trials {
        plain: binary("false"),
        slowed: binary("true"),
        scenario: PAIRED_SCENARIO.as_ref(),
        pairs: args.timing.pairs(),
        rules: Rules { threshold: args.timing.threshold, tolerances: Vec::new(), ignored: Vec::new() },
    };
    let findings = trials.run(args.comparisons)?;
    let text = if args.json { serde_json::to_string_pretty(&findings)? + "\n" } else { describe(&findings) };
    super::print_verdict(&text, findings.is_sound())
}

fn describe(findings: &Findings) -> String {
    let of = |tally: Tally| format!("{} of {}", tally.gate_failed, tally.trials);
    let percent = |share: Option<f64>| share.map_or("unknown".to_owned(), |share| format!("{:.1}%", share * 100.0));
    let verdict = if findings.is_sound() {
        "The gate is sound on this machine."
    } else if findings.false_alarms() > 0 {
        "The gate cried wolf. Raise --threshold, or gate on exact measurements alone."
    } else {
        "The gate missed planted changes. Raise --samples, or lower --threshold."
    };
    [
        format!("{verdict}\n"),
        format!("False alarms, quiet               {}", of(findings.same_build)),
        format!("False alarms, beside busy work    {}", of(findings.same_build_busy)),
        format!(
            "25% slowdown caught               {} (measured as {})",
            of(findings.planted_slowdown),
            percent(findings.slowdown_seen)
        ),
        format!("1% more page splits caught        {}", of(findings.planted_splits)),
        format!("Typical interval on a timing      ±{}\n", percent(findings.noise)),
    ]
    .join("\n")
}
