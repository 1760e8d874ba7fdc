//! `idbench report`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::bail;

use crate::report;
use crate::results::Results;

/// Write the report again from saved results, without measuring anything
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  idbench report reports/latest/results.json
  idbench report reports/latest --out design-review")]
pub(super) struct Args {
    /// A results.json, the folder that holds one, or - for standard input
    results: PathBuf,
    /// The folder for index.html, report.md and the charts [default: beside the results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let dir = match &args.out {
        Some(dir) => dir,
        None => folder_of(&args.results)?,
    };
    let results = Results::open(&args.results)?;
    report::write(&results, dir)?;
    let page = dir.join("index.html");
    super::print(|out| Ok(writeln!(out, "{}\nReport: {}", report::summary(&results), page.display())?))?;
    Ok(ExitCode::SUCCESS)
}

fn folder_of(results: &Path) -> anyhow::Result<&Path> {
    if results == Path::new("-") {
        bail!("results from standard input have no folder for the report; give one with --out DIR");
    }
    if results.is_dir() {
        return Ok(results);
    }
    Ok(results.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new(".")))
}
