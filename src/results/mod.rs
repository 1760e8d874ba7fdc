//! `results.json`: everything that a run found, as plain data. Reports are a pure function of it.

pub(crate) mod advice;
pub(crate) mod audit;
pub(crate) mod compare;
mod file;
mod measurement;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::support::host::Host;
pub(crate) use file::{FILE_NAME, FORMAT_VERSION};
pub(crate) use measurement::{
    BUSY_HOST, Better, Kind, Measurement, Metric, NOT_VALIDATED, OVERSUBSCRIBED, Place, Source, Status,
};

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
    /// None for a floor, such as the empty call.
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

/// The conditions shared by the measurements whose `id` starts with this one's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Case {
    pub id: String,
    /// Such as "300,000 rows from 40 writers at 30,000 rows/s, clocks 2ms apart; 1 MiB cache; 1,000 rows a commit".
    pub description: String,
    /// The same as numbers, with the unit in the name: `rows`, `writers`, `cache_bytes`.
    pub settings: BTreeMap<String, f64>,
}
