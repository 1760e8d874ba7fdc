//! The thread that moves a holder's bound forward: first in the record, then in the generator.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{mem, process};

use super::error::{LeaseError, LeaseErrorKind, Result, unavailable};
use super::store::{BoundStore, next_bound};
use crate::clock::Clock;

/// Renewing this often leaves two thirds of the TTL for retries.
const RENEWALS_PER_TTL: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// A bound that allows no tick.
const STOPPED: i64 = i64::MIN;

pub(super) struct Renewer {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<Result<()>>>>,
    timeout: Duration,
    process: u32,
}

struct Shared {
    /// The bound that the generator reads. It is written only with `state` locked, and never exceeds the stored bound.
    bound: Arc<AtomicI64>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    renewals: u64,
    /// When calls to the generator began to wait for a renewal, if any are waiting.
    wanted_since: Option<Instant>,
    /// Why the last renewal failed, if it did.
    failure: Option<LeaseError>,
    /// Why there will be no more renewals, once the lease is lost or released.
    ended: Option<LeaseError>,
    /// Whether a call to the generator has failed with `ended`.
    reported: bool,
    /// The bound to leave behind, once the generator is closed.
    used_unix_ms: Option<i64>,
}

impl State {
    fn report_end(&mut self) -> Option<LeaseError> {
        self.reported = self.ended.is_some();
        self.ended.clone()
    }
}

impl Renewer {
    pub(super) fn start(
        store: Box<dyn BoundStore>,
        bound: Arc<AtomicI64>,
        clock: Arc<dyn Clock + Send + Sync>,
        timeout: Duration,
    ) -> Result<Self> {
        let stored = bound.load(Ordering::Relaxed);
        let shared = Arc::new(Shared { bound, state: Mutex::default(), changed: Condvar::new() });
        let for_thread = Arc::clone(&shared);
        let thread = thread::Builder::new()
            .name("idbench-lease".to_owned())
            .spawn(move || for_thread.renew_until_stopped(store, &*clock, stored))
            .map_err(|error| unavailable(format!("cannot start the thread that renews the lease: {error}")))?;
        Ok(Self { shared, thread: Mutex::new(Some(thread)), timeout, process: process::id() })
    }

    pub(super) fn renewals(&self) -> u64 {
        self.shared.state().renewals
    }

    pub(super) fn ended(&self) -> Option<LeaseError> {
        if self.is_forked() { None } else { self.shared.state().report_end() }
    }

    /// Asks for a renewal now, and waits until there have been more than `seen`.
    pub(super) fn await_renewal(&self, seen: u64, call_started: Instant) -> Result<()> {
        let mut state = self.shared.state();
        if state.renewals != seen && call_started.elapsed() < self.timeout {
            return Ok(());
        }
        // Callers share one deadline, so that they do not pile up through a long outage.
        let since = *state.wanted_since.get_or_insert_with(Instant::now);
        self.shared.changed.notify_all();
        let left = self.timeout.saturating_sub(since.min(call_started).elapsed());
        let pending = |state: &mut State| state.renewals == seen && state.ended.is_none();
        let mut state = self.shared.wait_while(state, left, pending);
        if let Some(ended) = state.report_end() {
            return Err(ended);
        }
        if state.renewals != seen && !left.is_zero() {
            return Ok(());
        }
        let cause = state.failure.clone().unwrap_or_else(|| unavailable("no write finished in time"));
        Err(cause.within("no more IDs until the lease can be renewed"))
    }

    /// Ends the renewals and frees the number. `close` must stop the generator for good, and give its last used time.
    pub(super) fn stop(&self, close: impl FnOnce() -> i64) -> Result<()> {
        // A forked child has no renewal thread, and its parent is still using the number.
        if self.is_forked() {
            return Ok(());
        }
        // The lock is held to the end, so that a second caller does not return before the number is free.
        let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(running) = thread.take() else { return Ok(()) };
        let mut state = self.shared.state();
        self.shared.end(&mut state, LeaseError::new(LeaseErrorKind::Lost, "the lease was released; acquire a new one"));
        state.used_unix_ms = Some(close());
        let reported = state.reported;
        drop(state);
        let outcome = running.join().unwrap_or_else(|_| Err(unavailable("the thread that renews the lease failed")));
        if reported { Ok(()) } else { outcome }
    }

    fn is_forked(&self) -> bool {
        process::id() != self.process
    }
}

impl Drop for Renewer {
    fn drop(&mut self) {
        // Only a forked child still has a handle, and it names a thread that does not exist there.
        mem::forget(self.thread.get_mut().unwrap_or_else(PoisonError::into_inner).take());
    }
}

impl Shared {
    fn renew_until_stopped(&self, mut store: Box<dyn BoundStore>, clock: &dyn Clock, mut highest: i64) -> Result<()> {
        let mut renewed = Instant::now();
        let mut state = self.state();
        loop {
            state = if state.failure.is_some() {
                self.wait_while(state, RETRY_PAUSE, |state| state.ended.is_none())
            } else {
                let due = (store.ttl() / RENEWALS_PER_TTL).saturating_sub(renewed.elapsed());
                self.wait_while(state, due, |state| state.ended.is_none() && state.wanted_since.is_none())
            };
            let used_unix_ms = state.used_unix_ms;
            drop(state);
            if let Some(used) = used_unix_ms {
                return store.release(used);
            }

            let started = Instant::now();
            highest = next_bound(clock, store.ttl(), highest);
            let outcome = store.renew(highest);

            state = self.state();
            match outcome {
                Ok(()) if state.ended.is_some() => {}
                Ok(()) => {
                    self.bound.store(highest, Ordering::Relaxed);
                    (state.failure, state.wanted_since, renewed) = (None, None, started);
                    state.renewals += 1;
                    self.changed.notify_all();
                }
                Err(error) if error.is_transient() => {
                    // The number may have passed to another holder, and a slow clock would not stop at the bound.
                    if renewed.elapsed() >= store.ttl() {
                        self.bound.store(STOPPED, Ordering::Relaxed);
                    }
                    state.failure = Some(error);
                }
                Err(error) => {
                    self.end(&mut state, error.clone());
                    // A program that makes no more IDs must still hear of this, so its release fails.
                    return if error.warns_of_repeats() { Err(error) } else { Ok(()) };
                }
            }
        }
    }

    fn end(&self, state: &mut State, why: LeaseError) {
        self.bound.store(STOPPED, Ordering::Relaxed);
        state.ended.get_or_insert(why);
        self.changed.notify_all();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while<'a>(
        &self,
        state: MutexGuard<'a, State>,
        longest: Duration,
        condition: impl FnMut(&mut State) -> bool,
    ) -> MutexGuard<'a, State> {
        self.changed.wait_timeout_while(state, longest, condition).unwrap_or_else(PoisonError::into_inner).0
    }
}
