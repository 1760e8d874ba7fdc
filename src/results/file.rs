//! Saving and opening results files.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;

use super::{Case, Results, Status};
use crate::support::files;
use crate::support::units::format_size;

pub(crate) const FORMAT_VERSION: u32 = 1;
pub(crate) const FILE_NAME: &str = "results.json";
const MAX_BYTES: u64 = 512 << 20;
const REMEDY: &str = "give a results.json that `idbench run` wrote, or run again";

impl Results {
    pub(crate) fn save(&self, path: &Path) -> anyhow::Result<()> {
        files::replace(path, self.to_json()?)
    }

    /// Writes each item of a top-level list on one line, so that diffs are readable and samples share a line.
    fn to_json(&self) -> serde_json::Result<String> {
        let fields: serde_json::Map<String, Value> = serde_json::from_value(serde_json::to_value(self)?)?;
        let lines: Vec<String> = fields
            .iter()
            .map(|(name, value)| match value {
                Value::Array(items) if !items.is_empty() => {
                    let items: Vec<String> = items.iter().map(|item| format!("    {item}")).collect();
                    format!("  \"{name}\": [\n{}\n  ]", items.join(",\n"))
                }
                _ => format!("  \"{name}\": {value}"),
            })
            .collect();
        Ok(format!("{{\n{}\n}}\n", lines.join(",\n")))
    }

    /// Opens a results file, a folder that holds one, or `-` for standard input.
    pub(crate) fn open(path: &Path) -> anyhow::Result<Self> {
        let path = if path.is_dir() { path.join(FILE_NAME) } else { path.to_owned() };
        let from_stdin = path == Path::new("-");
        let name = if from_stdin { "standard input".to_owned() } else { path.display().to_string() };
        let mut bytes = Vec::new();
        let read = if from_stdin {
            io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes)
        } else {
            File::open(&path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        };
        read.with_context(|| format!("cannot read {name} ({REMEDY})"))?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "{name} is larger than {}; {REMEDY}", format_size(MAX_BYTES));
        Self::parse(&files::decode_text(bytes).with_context(|| name.clone())?).context(name)
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        ensure!(!text.trim().is_empty(), "the file is empty; {REMEDY}");
        let json: Value = match serde_json::from_str(text) {
            Ok(json) => json,
            Err(error) if error.is_eof() => bail!("the file is cut short at line {}; {REMEDY}", error.line()),
            Err(error) => bail!("the file is not valid JSON ({error}); {REMEDY}"),
        };
        match json["format_version"].as_u64() {
            Some(version) if version > FORMAT_VERSION.into() => bail!(
                "the file has format_version {version}, newer than the {FORMAT_VERSION} that this idbench reads; upgrade idbench"
            ),
            Some(1) => {}
            _ => bail!("this is not an idbench results file: it has no valid format_version; {REMEDY}"),
        }
        // The text is parsed a second time, since only then does an error have its line and column.
        let mut results: Self =
            serde_json::from_str(text).map_err(|error| anyhow!("the file is damaged ({error}); {REMEDY}"))?;
        results.cases.iter_mut().for_each(Case::fill_in_clauses);
        let mut seen = HashSet::new();
        for measurement in &results.measurements {
            let id = measurement.id.escape_debug();
            ensure!(seen.insert(&measurement.id), "the file is damaged: `{id}` appears twice; {REMEDY}");
            ensure!(
                measurement.value.is_some() == (measurement.status == Status::Ok),
                "the file is damaged: the value and status of `{id}` disagree; {REMEDY}"
            );
        }
        Ok(results)
    }
}
