//! Reports: a pure function of results.

use std::path::Path;

use crate::results::Results;

/// Writes the report into `dir`.
pub(crate) fn write(_results: &Results, _dir: &Path) -> anyhow::Result<()> {
    Ok(())
}

/// The findings, for a terminal.
pub(crate) fn summary(_results: &Results) -> String {
    String::new()
}
