//! Temporary folders for stores, removed on success, failure and interrupt.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io, thread};

use anyhow::Context;

use super::interrupt::{self, CleanUp};
use super::progress;

/// A fresh folder under the system's temporary folder (`TMPDIR`). Close the files in it before dropping it.
pub(crate) struct ScratchDir {
    path: PathBuf,
    _removal: CleanUp,
}

impl ScratchDir {
    pub(crate) fn new() -> anyhow::Result<Self> {
        interrupt::watch();
        let folder = tempfile::Builder::new().prefix("idbench-").tempdir().with_context(|| {
            format!("cannot make a scratch folder in {} (set TMPDIR to a writable folder)", env::temp_dir().display())
        })?;
        let path = folder.keep();
        let to_remove = path.clone();
        Ok(Self { path, _removal: CleanUp::new(move || remove(&to_remove)) })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

/// Removes a folder, with retries, because a store's background thread may still be creating files in it.
fn remove(path: &Path) {
    for _ in 0..20 {
        match fs::remove_dir_all(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => thread::sleep(Duration::from_millis(50)),
            _ => return,
        }
    }
    progress::warn(format_args!("cannot remove the scratch folder {}; delete it yourself", path.display()));
}
