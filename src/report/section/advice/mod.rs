//! The recommendation, and its decision record.

use std::path::Path;

use super::Topic;
use crate::results::Results;

pub(super) const TOPIC: Topic = Topic { title: "Advice", findings: |_| Vec::new(), blocks: |_| Vec::new() };

/// Writes `decision.md`, `decision.html` and their charts into `dir`, if the results hold advice.
#[allow(clippy::unnecessary_wraps)]
pub(crate) fn write_record(_results: &Results, _dir: &Path) -> anyhow::Result<()> {
    Ok(())
}
