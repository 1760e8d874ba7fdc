//! Ctrl-C and termination signals: work unwinds at the next [`check`], and clean-ups run even if it is stuck.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::progress;

/// How long work gets to unwind by itself. It may be blocked, as on standard input or on a paused server.
const GRACE: Duration = Duration::from_secs(3);
/// How long the clean-ups then get between them. One may be blocked too, on the same server.
const CLEAN_UP_TIME: Duration = Duration::from_secs(4);
/// What each clean-up still gets after another has used up that time.
const LEAST_CLEAN_UP_TIME: Duration = Duration::from_millis(500);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static UNWINDS: AtomicBool = AtomicBool::new(false);
static PENDING: Mutex<BTreeMap<u64, Arc<Task>>> = Mutex::new(BTreeMap::new());

/// A signal asked the process to stop.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub(crate) struct Interrupted;

/// Takes over the signals, which then end the process with status 2. Until [`watch`] is called, they do so at once.
pub(crate) fn catch() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        keeping_nohup(|| {
            // This fails only where a host program has its own handler, which then decides.
            let _ = ctrlc::set_handler(|| end_process());
        });
    });
}

/// Gives work time to unwind after a signal. From here on, long loops must call [`check`].
pub(crate) fn watch() {
    UNWINDS.store(true, Ordering::SeqCst);
    catch();
}

pub(crate) fn check() -> Result<(), Interrupted> {
    if INTERRUPTED.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
}

fn end_process() -> ! {
    INTERRUPTED.store(true, Ordering::Relaxed);
    if UNWINDS.load(Ordering::SeqCst) {
        thread::sleep(GRACE);
    }
    let deadline = Instant::now() + CLEAN_UP_TIME;
    loop {
        let mut pending = lock(&PENDING);
        // The newest clean-up runs first, so that a server stops before its folder is removed.
        let Some((_, task)) = pending.pop_last() else {
            // The lock is still held, so no clean-up can be added and then missed.
            progress::say("error: interrupted");
            std::process::exit(2);
        };
        drop(pending);
        task.run_within(deadline.saturating_duration_since(Instant::now()).max(LEAST_CLEAN_UP_TIME));
    }
}

/// `nohup` ignores the hang-up signal so that a command outlives its terminal, and `install` would undo that.
#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library cannot read or set a signal's action")]
fn keeping_nohup(install: impl FnOnce()) {
    // SAFETY: all zeroes are a valid `sigaction`, and with a null action the call only fills in that local.
    let was_ignored = unsafe {
        let mut before: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut before) == 0 && before.sa_sigaction == libc::SIG_IGN
    };
    install();
    if was_ignored {
        // SAFETY: ignoring a signal installs no code.
        unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    }
}

#[cfg(not(unix))]
fn keeping_nohup(install: impl FnOnce()) {
    install();
}

struct Task {
    action: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    if_abandoned: Box<dyn Fn() + Send + Sync>,
}

impl Task {
    /// The lock is held while the action runs, so a second caller returns only once it has finished.
    fn run(&self) {
        let mut action = lock(&self.action);
        if let Some(action) = action.take() {
            action();
        }
    }

    fn run_within(self: Arc<Self>, patience: Duration) {
        let ((sender, finished), task) = (mpsc::channel(), Arc::clone(&self));
        let _ = thread::Builder::new().spawn(move || {
            task.run();
            sender.send(())
        });
        if finished.recv_timeout(patience).is_err() {
            (self.if_abandoned)();
        }
    }
}

/// Runs its action once: when dropped, or before a signal ends the process.
pub(crate) struct CleanUp {
    ticket: u64,
    task: Arc<Task>,
}

impl CleanUp {
    pub(crate) fn new(action: impl FnOnce() + Send + 'static) -> Self {
        Self::or_else(action, || ())
    }

    /// `if_abandoned` tells the user what is left, where a signal ends the process before `action` has finished.
    pub(crate) fn or_else(
        action: impl FnOnce() + Send + 'static,
        if_abandoned: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        watch();
        let ticket = NEXT.fetch_add(1, Ordering::Relaxed);
        let task = Arc::new(Task { action: Mutex::new(Some(Box::new(action))), if_abandoned: Box::new(if_abandoned) });
        lock(&PENDING).insert(ticket, Arc::clone(&task));
        Self { ticket, task }
    }
}

impl Drop for CleanUp {
    fn drop(&mut self) {
        self.task.run();
        lock(&PENDING).remove(&self.ticket);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
