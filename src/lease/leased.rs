//! A Snowflake generator that stays within its stored bound.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::{Duration, Instant};

use super::error::{LeaseError, Result};
use super::renewer::Renewer;
use super::store::Claim;
use crate::clock::{Clock, SystemClock};
use crate::generator::{GenerateError, OnRollback, Snowflake};
use crate::id::Layout;

/// A [`Snowflake`] whose IDs no earlier or later holder of its machine number can repeat, from
/// [`Lease::acquire`](super::Lease::acquire).
///
/// Threads can share one. Calls do no I/O and take no lock while renewals are on time. Dropping it releases the number.
pub struct LeasedSnowflake<C: Clock = SystemClock> {
    ids: Snowflake<Arc<C>>,
    machine: u64,
    floor_unix_ms: i64,
    renewer: Renewer,
}

impl<C: Clock + Send + Sync + 'static> LeasedSnowflake<C> {
    pub(super) fn start(
        claim: Claim,
        layout: &Layout,
        clock: Arc<C>,
        on_rollback: OnRollback,
        timeout: Duration,
    ) -> Result<Self> {
        let Claim { machine, floor_unix_ms, bound_unix_ms, store } = claim;
        let bound = Arc::new(AtomicI64::new(bound_unix_ms));
        let ids = Snowflake::builder(layout, machine)
            .clock(Arc::clone(&clock))
            .on_rollback(on_rollback)
            .floor_unix_ms(floor_unix_ms)
            .bound_unix_ms(Arc::clone(&bound))
            .build()?;
        Ok(Self { ids, machine, floor_unix_ms, renewer: Renewer::start(store, bound, clock, timeout)? })
    }
}

impl<C: Clock> LeasedSnowflake<C> {
    /// The number in this generator's IDs. It never changes.
    #[must_use]
    pub fn machine(&self) -> u64 {
        self.machine
    }

    /// A new ID. If the reserved time has run out, calls wait for a renewal until the timeout, and from then on fail
    /// at once until one succeeds.
    ///
    /// # Errors
    /// As [`Snowflake::generate`]; when the lease cannot be renewed; and for good once it is lost or released.
    #[inline]
    pub fn generate(&self) -> Result<u64, LeaseError> {
        self.ids.generate().or_else(|error| self.retry(error, || self.ids.generate()))
    }

    /// Fills `ids` with new IDs, as [`Snowflake::fill`] does.
    ///
    /// # Errors
    /// As [`generate`](Self::generate). Then use nothing in `ids`.
    pub fn fill(&self, ids: &mut [u64]) -> Result<(), LeaseError> {
        // The batch is filled in pieces, so that a late renewal repeats little work.
        ids.chunks_mut(4096)
            .try_for_each(|ids| self.ids.fill(ids).or_else(|error| self.retry(error, || self.ids.fill(ids))))
    }

    /// Stops the generator and hands back the number with its unused time, so that the next holder need not wait.
    /// Dropping does the same, but cannot report a failure. Later calls do nothing, as do calls in a forked child.
    ///
    /// # Errors
    /// The record could not be written. That is safe: the number is free again once its TTL has passed.
    pub fn release(&self) -> Result<(), LeaseError> {
        self.renewer.stop(|| self.ids.close().unwrap_or(self.floor_unix_ms))
    }

    #[cold]
    fn retry<T>(&self, mut error: GenerateError, mut call: impl FnMut() -> Result<T, GenerateError>) -> Result<T> {
        let started = Instant::now();
        while error == GenerateError::NotRenewed {
            // Renewals are counted before the call, so that one between the call and the wait is not missed.
            let renewals = self.renewer.renewals();
            error = match call() {
                Ok(made) => return Ok(made),
                Err(error) => error,
            };
            if error == GenerateError::NotRenewed {
                self.renewer.await_renewal(renewals, started)?;
            }
        }
        Err(self.renewer.ended().unwrap_or_else(|| error.into()))
    }
}

impl<C: Clock> Drop for LeasedSnowflake<C> {
    fn drop(&mut self) {
        let _ = self.release();
    }
}

impl<C: Clock> fmt::Debug for LeasedSnowflake<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LeasedSnowflake").field("machine", &self.machine).finish_non_exhaustive()
    }
}
