//! Replaces files atomically, reads text in the encodings that editors save, and makes temporary folders.

mod scratch;

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, bail};
pub(crate) use scratch::ScratchDir;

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

/// Keeps other commands from claiming a folder until it is dropped, or the process dies.
pub(crate) struct Claim {
    /// The folder itself is locked, so that no file is left in it. Windows and some network file systems cannot do that.
    _lock: Option<File>,
}

/// As [`check_writable`], and refuses a folder that another command has claimed.
pub(crate) fn claim(folder: &Path) -> anyhow::Result<Claim> {
    check_writable(folder)?;
    let lock = File::open(folder).ok();
    if let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
        bail!("another idbench is writing to {}; wait for it, or give another folder with --out", folder.display());
    }
    Ok(Claim { _lock: lock })
}

/// Removes the file at `path`, if there is one.
pub(crate) fn remove(path: &Path) -> anyhow::Result<()> {
    match fs::remove_file(path) {
        Err(error) if path.is_file() => Err(error).with_context(|| format!("cannot remove the old {}", path.display())),
        _ => Ok(()),
    }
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
