//! Runs independent pieces of work side by side.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

/// Each thread may hold a modelled B-tree of its own, so memory limits their number.
const MOST_THREADS: usize = 8;

/// As [`map`], with a progress bar under `title`.
pub(crate) fn map_shown<T: Sync, U: Send>(
    title: &str,
    items: &[T],
    work: impl Fn(&T) -> anyhow::Result<U> + Sync,
) -> anyhow::Result<Vec<U>> {
    let bar = super::progress::slow_bar(title, items.len());
    map(items, |item| work(item).inspect(|_| bar.inc(1)))
}

/// The results are in the order of `items`. After an error no further item is started.
pub(crate) fn map<T: Sync, U: Send>(
    items: &[T],
    work: impl Fn(&T) -> anyhow::Result<U> + Sync,
) -> anyhow::Result<Vec<U>> {
    let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let take_turns = || {
        let mut done = Vec::new();
        while !failed.load(Ordering::Relaxed) {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let outcome = work(item);
            failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
            done.push((index, outcome));
        }
        done
    };
    let threads = super::host::cores().min(MOST_THREADS).min(items.len());
    let mut done = thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let others: Vec<_> =
            (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, take_turns)).collect();
        let mut done = take_turns();
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}
