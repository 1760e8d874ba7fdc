//! `idbench playground`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::report::playground;
use crate::support::files;

/// Write an interactive page that shows how IDs are made and how they fill an index
#[derive(clap::Args)]
#[command(after_help = "\
The page is one file, and works offline.

Examples:
  idbench playground
  idbench playground --out site/ids.html")]
pub(super) struct Args {
    /// The file to write, a folder to write playground.html in, or - for standard output
    #[arg(long, value_name = "FILE", default_value = playground::FILE_NAME)]
    out: PathBuf,
}

pub(super) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let page = playground::page();
    if args.out == Path::new("-") {
        return super::print_text(&page);
    }
    let is_folder = args.out.is_dir() || args.out.to_string_lossy().ends_with(std::path::is_separator);
    let file = if is_folder { args.out.join(playground::FILE_NAME) } else { args.out.clone() };
    files::replace(&file, page)?;
    super::print_text(&format!("Playground: {}\n", file.display()))
}
