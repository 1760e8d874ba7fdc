//! Writes a schema's assumptions beside the decision record, as a scenario to edit.
//!
//! The file ends with a checksum of itself. Only a file whose checksum still holds is ever replaced.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::bail;

use crate::experiment::scenario::Scenario;
use crate::id::Key;
use crate::support::files;
use crate::trial::hash_key;

const MOST_FILES: u32 = 100;

/// A scenario file that describes the answer, and its text if it has yet to be written.
pub(super) struct Assumptions {
    pub path: PathBuf,
    text: Option<String>,
}

impl Assumptions {
    /// Finds the first name in `folder` that is free, that has this scenario already, or that nobody has edited. The
    /// scenario that was given as `input` is the user's, even if idbench wrote it.
    pub(super) fn place(scenario: &Scenario, folder: &Path, input: Option<&Path>) -> anyhow::Result<Self> {
        let (text, input) = (scenario.to_editable()?, input.and_then(|path| path.canonicalize().ok()));
        let text = format!("{text}\n{}", last_line(&text));
        for number in 1..=MOST_FILES {
            let name = if number == 1 { "decision.toml".to_owned() } else { format!("decision-{number}.toml") };
            let path = folder.join(name);
            let Ok(file) = path.symlink_metadata() else { return Ok(Self { path, text: Some(text) }) };
            if file.is_file() && path.canonicalize().ok() != input && is_unedited(&path) {
                return Ok(Self { path, text: Some(text) });
            } else if file.is_file() && says_the_same(&path, scenario) {
                return Ok(Self { path, text: None });
            }
        }
        bail!("{} has {MOST_FILES} edited scenarios called decision; give another folder with --out", folder.display())
    }

    pub(super) fn write(&self) -> anyhow::Result<()> {
        self.text.as_ref().map_or(Ok(()), |text| files::replace(&self.path, text))
    }
}

fn last_line(text: &str) -> String {
    let checksum = hash_key(&Key::from_bytes(text.as_bytes()));
    format!("# Once you change this file, idbench never replaces it. Checksum as written: {checksum:016x}\n")
}

fn is_unedited(path: &Path) -> bool {
    let whole = fs::read_to_string(path).unwrap_or_default();
    let start = whole.rfind("\n#").unwrap_or(0);
    whole.starts_with(Scenario::SIGNATURE) && whole[start + 1..] == last_line(&whole[..start])
}

fn says_the_same(path: &Path, scenario: &Scenario) -> bool {
    let stored = |scenario: &Scenario| serde_json::to_value(scenario).ok();
    Scenario::open(path).is_ok_and(|other| stored(&other) == stored(scenario))
}
