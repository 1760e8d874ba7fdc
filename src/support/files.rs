//! Replaces files atomically, reads text in the encodings that editors save, and makes temporary folders.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::Context;

use super::interrupt::{self, CleanUp};
use super::progress;

/// Replaces `path` with `contents`, creating its folder if needed.
pub(crate) fn replace(path: &Path, contents: impl AsRef<[u8]>) -> anyhow::Result<()> {
    write_beside_and_rename(path, contents.as_ref()).with_context(|| cannot_write(path))
}

/// Creates `folder` and tries it, so that long work does not end in a failed write.
pub(crate) fn check_writable(folder: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .map(drop)
        .with_context(|| cannot_write(folder))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {} (choose a folder that is writable and has free space)", path.display())
}

fn write_beside_and_rename(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    // Temporary files are private by default; a report should follow the umask like any other file.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.prefix(".idbench-").tempfile_in(folder)?;
    file.as_file_mut().write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// A small file's text: UTF-8, or the UTF-16 with a byte-order mark that Windows tools write.
pub(crate) fn decode_text(bytes: Vec<u8>) -> anyhow::Result<String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks::<2>().0.iter().map(|&pair| unit(pair)).collect();
        String::from_utf16(&units).ok()
    };
    let text = match bytes.first_chunk() {
        Some([0xff, 0xfe]) => utf16(u16::from_le_bytes),
        Some([0xfe, 0xff]) => utf16(u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok(),
    };
    let text = text.context("the file is not UTF-8 text; check that it is the right file, and save it as UTF-8")?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// Whether there is a file at `path` that lacks `signature`, and so is somebody else's.
pub(crate) fn exists_without(path: &Path, signature: &str) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|bytes| !String::from_utf8_lossy(&bytes).contains(signature))
}

/// A fresh folder under the system's temporary folder (`TMPDIR`), removed on success, failure and interrupt.
/// Close the files in it before dropping it.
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
