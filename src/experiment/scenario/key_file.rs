//! `[[key_file]]`: a user's own keys, loaded like any scheme's.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::generator::check_new_name;
use crate::id::input::KeyReader;
use crate::support::units::format_count;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyFile {
    pub name: String,
    /// From the scenario file's folder.
    path: PathBuf,
    column: Option<String>,
    #[serde(skip)]
    folder: PathBuf,
}

impl KeyFile {
    pub(crate) fn open(&self) -> anyhow::Result<KeyReader> {
        KeyReader::open(&self.folder.join(&self.path), self.column.as_deref())
    }

    fn check(&self, rows: u64) -> anyhow::Result<()> {
        check_new_name(&self.name)?;
        let path = self.folder.join(&self.path);
        let is_regular = self.path != Path::new("-") && (path.is_file() || !path.exists());
        ensure!(is_regular, "it is read many times; give a regular file");
        let count = self.open()?.take(rows as usize).try_fold(0, |count, key| key.map(|_| count + 1))?;
        let (has, needs) = (format_count(count), format_count(rows));
        ensure!(count == rows, "it has {has} keys and the table has {needs} rows; set rows = {count} under [table]");
        Ok(())
    }
}

/// Anchors the files at `folder`, and reads each through so that a bad one stops the run before it starts.
pub(super) fn prepare(files: &mut [KeyFile], folder: &Path, rows: u64) -> anyhow::Result<()> {
    for index in 0..files.len() {
        folder.clone_into(&mut files[index].folder);
        let (file, name) = (&files[index], files[index].name.escape_debug());
        let is_new = files[..index].iter().all(|other| other.name != file.name);
        ensure!(is_new, "two key files are named `{name}`; rename one");
        file.check(rows).with_context(|| format!("key_file `{name}`"))?;
    }
    Ok(())
}
