//! Ctrl-C and termination signals: work unwinds at the next [`check`], and clean-ups run even if it is stuck.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

/// How long work gets to unwind by itself before the process exits. It may be blocked, as on standard input.
const GRACE: Duration = Duration::from_secs(3);

type Action = Box<dyn FnOnce() + Send>;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static PENDING: Mutex<BTreeMap<u64, Action>> = Mutex::new(BTreeMap::new());

/// A signal asked the process to stop.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub(crate) struct Interrupted;

/// Takes over the signals. From here on, long loops must call [`check`].
pub(crate) fn watch() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        // This fails only where a host program has its own handler, which then decides.
        let _ = ctrlc::set_handler(|| {
            INTERRUPTED.store(true, Ordering::Relaxed);
            std::thread::sleep(GRACE);
            let mut pending = pending();
            // The newest clean-up runs first, so that a server stops before its folder is removed.
            while let Some((_, action)) = pending.pop_last() {
                action();
            }
            super::progress::say("error: interrupted");
            std::process::exit(2);
        });
    });
}

pub(crate) fn check() -> Result<(), Interrupted> {
    if INTERRUPTED.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
}

/// Runs its action once: when dropped, or before a signal ends the process.
pub(crate) struct CleanUp(u64);

impl CleanUp {
    pub(crate) fn new(action: impl FnOnce() + Send + 'static) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        watch();
        let ticket = NEXT.fetch_add(1, Ordering::Relaxed);
        pending().insert(ticket, Box::new(action));
        Self(ticket)
    }
}

impl Drop for CleanUp {
    fn drop(&mut self) {
        // The lock is held while the action runs, so the handler cannot exit half-way through it.
        let mut pending = pending();
        if let Some(action) = pending.remove(&self.0) {
            action();
        }
    }
}

fn pending() -> MutexGuard<'static, BTreeMap<u64, Action>> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}
