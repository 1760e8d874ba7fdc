//! The room on the disk that holds the scratch folders.

use std::env;
use std::path::Path;

use anyhow::{anyhow, ensure};

use super::files::ScratchDir;
use super::progress;
use super::units::format_size;

/// With its logs and its half-empty pages, a store often takes this many times the bare size of its rows.
pub(crate) const OVERHEAD: u64 = 3;
const REMEDY: &str = "set TMPDIR to a folder with more room, or use fewer rows or a smaller payload";

/// How operating systems and engines word a write that found no room, in lower case.
const NO_ROOM: [&str; 7] = [
    "no space left",
    "not enough space",
    "out of disk space",
    "quota exceeded",
    "file too large",
    "disk is full",
    "' is full",
];

/// The bytes that are free under `TMPDIR`, once what dead runs left there is gone.
pub(crate) fn free() -> Option<u64> {
    ScratchDir::clear_abandoned();
    available(&env::temp_dir())
}

/// Refuses `work` that needs at least `least_bytes` if they are not free, and warns if it is close.
pub(crate) fn ensure_room(work: &str, least_bytes: u64) -> anyhow::Result<()> {
    let Some(free) = free() else { return Ok(()) };
    let (least, folder) = (format_size(least_bytes), env::temp_dir());
    let figures =
        format!("{work} needs at least {least} of disk, and {} has {} free", folder.display(), format_size(free));
    ensure!(least_bytes <= free, "{figures}; {REMEDY}");
    if least_bytes.saturating_mul(OVERHEAD) > free {
        progress::warn(format_args!("{figures}; a store can take several times that, so it may not fit"));
    }
    Ok(())
}

/// Adds the remedy to the failure of a store under `TMPDIR`, if it ran out of room.
///
/// The words decide, since a store that rolls back has freed its room again by the time that anyone can look.
pub(crate) fn explain(error: anyhow::Error) -> anyhow::Error {
    let message = format!("{error:#}");
    if NO_ROOM.iter().any(|words| message.to_lowercase().contains(words)) {
        anyhow!("{message}\nThe store ran out of disk; {REMEDY}.")
    } else {
        error
    }
}

/// What `df` calls available. `sysinfo` has no figure for a memory-backed or networked mount.
#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library cannot ask for free space")]
fn available(folder: &Path) -> Option<u64> {
    let path = std::ffi::CString::new(folder.as_os_str().as_encoded_bytes()).ok()?;
    // SAFETY: all zeroes are a valid `statvfs`, the path ends in a zero byte, and the call only fills in that local.
    let (status, disk) = unsafe {
        let mut disk: libc::statvfs = std::mem::zeroed();
        (libc::statvfs(path.as_ptr(), &raw mut disk), disk)
    };
    // A file system that has no stated size gives zero for every count.
    let is_known = status == 0 && disk.f_blocks > 0;
    u64::try_from(u128::from(disk.f_bavail) * u128::from(disk.f_frsize)).ok().filter(|_| is_known)
}

#[cfg(not(unix))]
fn available(folder: &Path) -> Option<u64> {
    let disks = sysinfo::Disks::new_with_refreshed_list();
    let holding = disks.iter().filter(|disk| folder.starts_with(disk.mount_point()));
    holding.max_by_key(|disk| disk.mount_point().as_os_str().len()).map(sysinfo::Disk::available_space)
}
