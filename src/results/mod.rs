//! `results.json`: everything that a run found, as plain data. Reports are a pure function of it.

pub(crate) mod advice;
pub(crate) mod audit;
mod case;
pub(crate) mod compare;
mod file;
mod labels;
mod measurement;
mod path;

use serde::{Deserialize, Serialize};

use crate::id::Layout;
use crate::support::host::Host;
use crate::support::units::parse_duration;
pub(crate) use crate::trial::{Better, Kind, Metric, Source};
pub(crate) use case::{Case, Setting};
pub(crate) use file::{FILE_NAME, FORMAT_VERSION};
pub(crate) use labels::*;
pub(crate) use measurement::{Measurement, Status};
pub(crate) use path::MeasurementPath;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Results {
    pub format_version: u32,
    pub tool: Tool,
    pub host: Host,
    /// RFC 3339, in UTC.
    pub started_at: String,
    pub elapsed_seconds: f64,
    /// The scenario with its defaults filled in, spelt as a scenario file spells it.
    pub scenario: serde_json::Value,
    pub seed: u64,
    /// The command that repeats the run.
    pub command: String,
    /// Experiments that were planned and did not finish.
    pub unfinished: Vec<String>,
    pub warnings: Vec<String>,
    pub schemes: Vec<SchemeInfo>,
    pub generators: Vec<GeneratorInfo>,
    pub engines: Vec<EngineInfo>,
    pub cases: Vec<Case>,
    pub measurements: Vec<Measurement>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<advice::Advice>,
}

impl Results {
    pub(crate) fn case(&self, path: &MeasurementPath) -> Option<&Case> {
        self.cases.iter().find(|case| case.id == path.id())
    }

    /// The case whose id is the longest prefix of `measurement`'s.
    pub(crate) fn case_of(&self, measurement: &Measurement) -> Option<&Case> {
        let covers = |case: &&Case| measurement.id.strip_prefix(&case.id).is_some_and(|rest| rest.starts_with('/'));
        self.cases.iter().filter(covers).max_by_key(|case| case.id.len())
    }

    /// The layout that the run gave to Snowflake.
    pub(crate) fn layout(&self) -> Option<Layout> {
        let section = &self.scenario["snowflake"];
        let layout: Layout = section["layout"].as_str()?.parse().ok()?;
        let layout = layout.with_tick(parse_duration(section["tick"].as_str()?).ok()?).ok()?;
        layout.with_epoch_unix_ms(section["epoch"].as_i64()?).ok()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tool {
    pub name: String,
    pub version: String,
    /// False for a debug build, whose timings mean little.
    pub optimised: bool,
    /// The git commit of the folder that the run was started in.
    pub commit: Option<String>,
}

/// What a scheme is, whatever it measured. The strings are short enough for a table cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SchemeInfo {
    /// The value of the `scheme` label.
    pub name: String,
    pub title: String,
    pub bits: u32,
    pub fits_bigint: bool,
    pub order: String,
    pub coordination: String,
    pub reveals: String,
}

/// One implementation of a scheme, as timed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GeneratorInfo {
    /// The value of the `generator` label. A scheme's main generator has the scheme's name.
    pub name: String,
    pub title: String,
    /// `None` for a baseline that makes no IDs, such as the empty call.
    pub scheme: Option<String>,
    pub random_source: String,
    /// How threads share one generator.
    pub sharing: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EngineInfo {
    /// The value of the `engine` label.
    pub name: String,
    pub title: String,
    pub version: String,
    /// Sentences that a reader needs beside this engine's figures: how it splits, and how it was counted.
    pub notes: Vec<String>,
}
