//! Bytes that this process has passed to `write`, for an engine that keeps no count of its own.

use std::fs;
use std::sync::atomic::{AtomicU64, Ordering};

static EXCLUDED: AtomicU64 = AtomicU64::new(0);

/// A running total over all threads, less what was written inside [`excluding`]. Only Linux has one.
pub(crate) fn total() -> Option<u64> {
    Some(written_by("/proc/self/io")?.saturating_sub(EXCLUDED.load(Ordering::Relaxed)))
}

/// Keeps what `action` writes out of the total. It is counted by thread, so an engine's own threads lose nothing.
pub(crate) fn excluding(action: impl FnOnce()) {
    let before = written_by("/proc/thread-self/io");
    action();
    if let Some((before, after)) = before.zip(written_by("/proc/thread-self/io")) {
        EXCLUDED.fetch_add(after.saturating_sub(before), Ordering::Relaxed);
    }
}

/// `wchar`, because `write_bytes` misses a page that is rewritten before it reaches the device.
fn written_by(path: &str) -> Option<u64> {
    fs::read_to_string(path).ok()?.lines().find_map(|line| line.strip_prefix("wchar: "))?.parse().ok()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn an_excluded_write_is_set_aside() {
        let before = EXCLUDED.load(Ordering::Relaxed);
        excluding(|| fs::write("/dev/null", [0; 12_345]).unwrap());
        assert_eq!(EXCLUDED.load(Ordering::Relaxed) - before, 12_345);
    }
}
