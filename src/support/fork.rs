//! Detects `fork`, after which parent and child hold the same state. A check is one load; `getpid` is a system call.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

static GENERATION: AtomicU64 = AtomicU64::new(0);

/// A number that changes in the child of every `fork` that follows a call to [`watch`].
#[inline]
pub(crate) fn generation() -> u64 {
    GENERATION.load(Ordering::Relaxed)
}

/// Starts counting forks, and gives the current [`generation`].
pub(crate) fn watch() -> io::Result<u64> {
    static COUNT: ChildHandler = ChildHandler::new(count);

    extern "C" fn count() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }

    COUNT.register().map(|()| generation())
}

/// A function to run in the child of every `fork`. It may only update atomics, and may run more than once.
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) struct ChildHandler {
    handler: extern "C" fn(),
    /// Not a `Once`, which would hang a child that was forked while another thread was inside it.
    is_registered: AtomicBool,
}

impl ChildHandler {
    pub(crate) const fn new(handler: extern "C" fn()) -> Self {
        Self { handler, is_registered: AtomicBool::new(false) }
    }

    #[allow(unsafe_code)]
    pub(crate) fn register(&self) -> io::Result<()> {
        if !self.is_registered.load(Ordering::Acquire) {
            #[cfg(unix)]
            // SAFETY: the handler only updates atomics, which is async-signal-safe.
            if unsafe { libc::pthread_atfork(None, None, Some(self.handler)) } != 0 {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            self.is_registered.store(true, Ordering::Release);
        }
        Ok(())
    }
}
