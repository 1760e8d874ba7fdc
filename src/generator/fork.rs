//! Detects `fork`, after which parent and child hold the same state. A check is one load; `getpid` is a system call.

use std::sync::atomic::{AtomicU64, Ordering};

use super::GenerateError;

static GENERATION: AtomicU64 = AtomicU64::new(0);

/// A number that changes in the child of every `fork` that follows a call to [`watch`].
#[inline]
pub(super) fn generation() -> u64 {
    GENERATION.load(Ordering::Relaxed)
}

/// Starts counting forks, and gives the current [`generation`].
#[cfg(unix)]
#[allow(unsafe_code)]
pub(super) fn watch() -> Result<u64, GenerateError> {
    // Not a `Once`, which would hang a child that was forked while another thread was inside it.
    // Threads that race here each register the handler, which does no harm.
    static WATCHING: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);

    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }

    if !WATCHING.load(Ordering::Acquire) {
        // SAFETY: the handler only adds to an atomic, which is async-signal-safe.
        if unsafe { libc::pthread_atfork(None, None, Some(in_child)) } != 0 {
            return Err(GenerateError::NoForkDetection);
        }
        WATCHING.store(true, Ordering::Release);
    }
    Ok(generation())
}

#[cfg(not(unix))]
#[allow(clippy::unnecessary_wraps)]
pub(super) fn watch() -> Result<u64, GenerateError> {
    Ok(generation())
}
