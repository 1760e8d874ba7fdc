//! Temporary folders, and the clearing of those that a killed process left behind.
//!
//! Each folder has a lock file, which its process holds for as long as it lives. A folder is abandoned only if it has
//! that file and nobody holds it. Release 0.1.0 makes no such file, so its folders are never taken for abandoned.

use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;
use std::{env, io, thread};

use anyhow::Context;

use crate::support::interrupt::{self, CleanUp};
use crate::support::progress;

const PREFIX: &str = "idbench-";

/// A fresh folder, removed on success, failure and interrupt. Close the files in it before dropping it.
pub(crate) struct ScratchDir {
    path: PathBuf,
    _removal: CleanUp,
    /// `None` on a file system without locks.
    _lock: Option<File>,
}

impl ScratchDir {
    /// Under the system's temporary folder (`TMPDIR`).
    pub(crate) fn new() -> anyhow::Result<Self> {
        Self::clear_abandoned();
        let parent = env::temp_dir();
        Self::make(&parent).with_context(|| {
            format!("cannot make a scratch folder in {} (set TMPDIR to a writable folder)", parent.display())
        })
    }

    pub(crate) fn within(parent: &Path) -> io::Result<Self> {
        clear_abandoned_in(parent);
        Self::make(parent)
    }

    /// Removes the scratch folders that this user's dead processes left under `TMPDIR`. Only the first call looks.
    pub(crate) fn clear_abandoned() {
        static CLEARED: Once = Once::new();
        CLEARED.call_once(|| clear_abandoned_in(&env::temp_dir()));
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    fn make(parent: &Path) -> io::Result<Self> {
        interrupt::watch();
        let path = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?.keep();
        let (to_remove, left) = (path.clone(), path.clone());
        let removal = CleanUp::or_else(move || remove(&to_remove), move || warn_of_left_over(&left));
        Ok(Self { _lock: lock(&path), path, _removal: removal })
    }
}

/// It has the folder's own name, so a copy that someone keeps under another is never removed.
fn lock_file(folder: &Path) -> PathBuf {
    folder.join(format!(".{}.lock", folder.file_name().unwrap_or_default().display()))
}

/// The file gets its name only once it is locked, so that nobody finds it free in between.
fn lock(folder: &Path) -> Option<File> {
    let file = tempfile::NamedTempFile::new_in(folder).ok()?;
    file.as_file().try_lock().ok()?;
    file.persist(lock_file(folder)).ok()
}

fn clear_abandoned_in(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let (name, folder) = (entry.file_name(), entry.path());
        let is_abandoned = name.to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && fs::symlink_metadata(lock_file(&folder)).is_ok_and(|file| file.is_file() && is_ours(&file))
            // A shared lock, since NFS gives an exclusive one only on a file that is open for writing.
            && File::open(lock_file(&folder)).is_ok_and(|file| file.try_lock_shared().is_ok());
        if is_abandoned {
            remove(&folder);
        }
    }
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library cannot say who the user is")]
fn is_ours(file: &Metadata) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    std::os::unix::fs::MetadataExt::uid(file) == unsafe { libc::geteuid() }
}

/// Each user has a temporary folder of their own.
#[cfg(not(unix))]
fn is_ours(_: &Metadata) -> bool {
    true
}

/// Removes a folder, with retries, because a store's background thread may still be creating files in it.
fn remove(folder: &Path) {
    for _ in 0..20 {
        match fs::remove_dir_all(folder) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => thread::sleep(Duration::from_millis(50)),
            _ => return,
        }
    }
    warn_of_left_over(folder);
}

fn warn_of_left_over(folder: &Path) {
    progress::warn(format_args!("cannot remove the scratch folder {}; delete it yourself", folder.display()));
}
