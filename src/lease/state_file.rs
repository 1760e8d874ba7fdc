//! Stores a machine number's bound in a local file.
//!
//! Each write replaces the file, which would lose a lock on it, so the lock is on a second file that stays.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use super::error::{LeaseError, LeaseErrorKind, Result, unavailable};
use super::record::{self, Reservation};
use super::store::{BoundStore, Claim, Request, next_bound, now_unix_ms};

const LOCK_POLL: Duration = Duration::from_millis(10);
/// The most that is read: far more than a record, but little enough that a wrong file is not read whole.
const MOST_BYTES: u64 = 1 << 16;
/// The most symbolic links to follow, which is also Linux's limit.
const MOST_LINKS: usize = 40;

struct StateFile {
    /// An absolute path that goes through no symbolic link.
    path: PathBuf,
    record: Reservation,
    ttl: Duration,
    lock: File,
}

pub(super) fn claim(path: &Path, machine: u64, request: &Request) -> Result<Claim> {
    open(path, machine, request).map_err(|error| error.within(place(path)))
}

fn open(path: &Path, machine: u64, request: &Request) -> Result<Claim> {
    let path = resolve(path).map_err(unusable)?;
    let record = Reservation::new(request.layout, machine)?;
    // The file is read before locking as well, so that a wrong file is refused at once and gets no lock file.
    read(&path, &record)?;
    let mut file = StateFile { lock: lock(&path, request)?, path, record, ttl: request.ttl };
    // If there is no file yet, an earlier run that had none may have used the present tick.
    let floor_unix_ms = read(&file.path, &file.record)?.map_or_else(|| now_unix_ms(request.clock), |r| r.bound_unix_ms);
    request.await_clock(floor_unix_ms)?;
    let bound_unix_ms = next_bound(request.clock, request.ttl, floor_unix_ms);
    // Had the lock file been deleted, a running holder would have moved the bound during the wait.
    if read(&file.path, &file.record)?.is_some_and(|stored| stored.bound_unix_ms != floor_unix_ms) {
        return Err(in_use());
    }
    file.write(bound_unix_ms).map_err(unusable)?;
    Ok(Claim { machine, floor_unix_ms, bound_unix_ms, store: Box::new(file) })
}

/// The one name that every spelling of `path` leads to, whether or not the file exists yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        let folder = folder.canonicalize()?;
        match fs::read_link(folder.join(name)) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

fn lock(path: &Path, request: &Request) -> Result<File> {
    let file = File::options().append(true).create(true).open(beside(path, ".lock")).map_err(unusable)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
            Err(TryLockError::WouldBlock) if request.time_left().is_zero() => return Err(in_use()),
            Err(TryLockError::WouldBlock) => thread::sleep(LOCK_POLL),
        }
    }
}

fn read(path: &Path, own: &Reservation) -> Result<Option<Reservation>> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other.map_err(unusable)?,
    };
    if !metadata.is_file() {
        return Err(LeaseError::new(LeaseErrorKind::Settings, "it is not a regular file; name one, or a new one"));
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes)).map_err(unusable)?;
    let stored = own.read_matching(&bytes)?;
    // A hard link would keep an old bound. A running holder carries on, since a backup may link to its file.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&metadata) > 1 && stored.holder != own.holder {
        let message = "it has another name, a hard link, which a lock cannot cover; use a symbolic link";
        return Err(LeaseError::new(LeaseErrorKind::Settings, message));
    }
    Ok(Some(stored))
}

impl StateFile {
    fn update(&mut self, bound_unix_ms: i64) -> Result<()> {
        let updated = match read(&self.path, &self.record) {
            Ok(Some(stored)) if stored.holder != self.record.holder => Err(self.record.lost()),
            Ok(_) => self.write(bound_unix_ms).map_err(unusable),
            Err(error) => Err(error),
        };
        updated.map_err(|error| error.within(place(&self.path)))
    }

    /// A crash at any point leaves the old record or the new one.
    fn write(&mut self, bound_unix_ms: i64) -> io::Result<()> {
        self.record.bound_unix_ms = bound_unix_ms;
        let draft = beside(&self.path, ".idbench-draft");
        // A crash may have left a draft behind.
        let _ = fs::remove_file(&draft);
        let mut file = File::create_new(&draft)?;
        if let Ok(old) = fs::metadata(&self.path) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(&record::encode(&self.record))?;
        file.sync_all()?;
        fs::rename(&draft, &self.path)?;
        // Until the folder is synced, a power cut could undo the rename.
        #[cfg(unix)]
        self.path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
        Ok(())
    }
}

impl BoundStore for StateFile {
    fn ttl(&self) -> Duration {
        self.ttl
    }

    fn renew(&mut self, bound_unix_ms: i64) -> Result<()> {
        self.update(bound_unix_ms)
    }

    fn release(&mut self, used_unix_ms: i64) -> Result<()> {
        self.update(used_unix_ms)
    }
}

impl Drop for StateFile {
    fn drop(&mut self) {
        // Closing the file would not release the lock while a forked child shares the descriptor.
        let _ = self.lock.unlock();
    }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn place(path: &Path) -> String {
    format!("state file {}", path.display())
}

fn in_use() -> LeaseError {
    let message = "it is locked, in use by another generator; stop that one, or use another machine number and file";
    LeaseError::new(LeaseErrorKind::InUse, message)
}

#[allow(clippy::needless_pass_by_value)]
fn unusable(error: io::Error) -> LeaseError {
    unavailable(format_args!("{error}; it needs a folder that exists, is writable and has free space"))
}
