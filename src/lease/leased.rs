//! A lease's settings, and the Snowflake generator that it gives, which stays within its stored bound.

use std::fmt;
#[cfg(feature = "state-file")]
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::{Duration, Instant};

use super::error::{LeaseError, LeaseErrorKind, Result};
use super::renewer::Renewer;
use super::store::{Claim, Request};
use crate::clock::{Clock, SystemClock};
use crate::generator::{GenerateError, OnRollback, Snowflake};
use crate::id::Layout;

const SHORTEST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(86_400);

/// Where a machine number comes from, and how long to wait for it. [`acquire`](Self::acquire) gives the generator.
#[derive(Clone, Debug)]
#[must_use]
pub struct Lease<C = SystemClock> {
    source: Source,
    clock: C,
    on_rollback: OnRollback,
    ttl: Duration,
    timeout: Duration,
}

#[derive(Clone, Debug)]
enum Source {
    #[cfg(any(feature = "etcd", feature = "zookeeper"))]
    Pool(Box<super::pool::Address>),
    #[cfg(feature = "state-file")]
    StateFile { path: PathBuf, machine: u64 },
}

impl Lease {
    /// Any free number of the pool at `url`, such as `etcd://a:2379,b:2379/orders` or `zk://a:2181/orders`.
    ///
    /// The URL may have `USER:PASSWORD@` before the hosts, and the parameters `machines`, `ttl`, `timeout`, `tls`,
    /// `cacert`, `cert`, `key` and `password_file`. Each service needs its Cargo feature, `etcd` or `zookeeper`.
    ///
    /// # Errors
    /// The URL is malformed. Nothing is contacted yet.
    #[cfg(any(feature = "etcd", feature = "zookeeper"))]
    pub fn pool(url: &str) -> Result<Self, LeaseError> {
        let address = super::pool::Address::parse(url)?;
        let ttl = address.ttl.unwrap_or(Duration::from_secs(10));
        let timeout = address.timeout.unwrap_or(Duration::from_secs(15));
        Ok(Self::new(Source::Pool(Box::new(address)), ttl, timeout))
    }

    /// A number of your choosing, with its bound in the file at `path`, which is made if it does not exist.
    #[cfg(feature = "state-file")]
    pub fn state_file(path: impl Into<PathBuf>, machine: u64) -> Self {
        Self::new(Source::StateFile { path: path.into(), machine }, Duration::from_secs(3), Duration::from_secs(5))
    }

    fn new(source: Source, ttl: Duration, timeout: Duration) -> Self {
        Self { source, clock: SystemClock, on_rollback: OnRollback::default(), ttl, timeout }
    }
}

impl<C: Clock + Send + Sync + 'static> Lease<C> {
    /// Reads and waits on `clock`, in place of the system's.
    pub fn clock<D: Clock + Send + Sync + 'static>(self, clock: D) -> Lease<D> {
        let Self { source, on_rollback, ttl, timeout, .. } = self;
        Lease { source, clock, on_rollback, ttl, timeout }
    }

    /// Sets what happens when the clock steps back while the number is held.
    pub fn on_rollback(self, on_rollback: OnRollback) -> Self {
        Self { on_rollback, ..self }
    }

    /// How far ahead time is reserved: the longest outage that goes unnoticed, and the longest that a crash keeps the
    /// number from use. A service may grant another length, which then applies.
    ///
    /// An etcd pool of 64 numbers or more, with at most a quarter of them held, is written less often. There a crash
    /// can keep the number for up to a minute more, and new holders take other numbers.
    ///
    /// The default is 10 s for a pool and 3 s for a state file.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl, ..self }
    }

    /// How long to wait for a number, for the clock to pass its bound, or for an overdue renewal.
    ///
    /// The default is 15 s for a pool and 5 s for a state file.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Takes a number, and starts a thread that renews it until the generator is dropped. This blocks.
    ///
    /// # Errors
    /// No number could be had within the timeout, or a stored record is unreadable or for another layout.
    pub fn acquire(self, layout: &Layout) -> Result<LeasedSnowflake<C>, LeaseError> {
        let Self { source, clock, on_rollback, ttl, timeout } = self;
        if !(SHORTEST..=LONGEST).contains(&ttl) || !(SHORTEST..=LONGEST).contains(&timeout) {
            return Err(LeaseError::new(LeaseErrorKind::Settings, "ttl and timeout must be from 100ms to 24h"));
        }
        let clock = Arc::new(clock);
        // A trial ID is made and thrown away, so that unusable settings fail before they are stored for good.
        let dry_run = |machine| -> Result<u64> {
            Ok(Snowflake::builder(layout, machine).clock(Arc::clone(&clock)).build()?.generate()?)
        };
        let request = Request { layout, clock: &*clock, ttl, timeout, started: Instant::now() };
        let claim = match source {
            #[cfg(any(feature = "etcd", feature = "zookeeper"))]
            Source::Pool(address) => dry_run(0).and_then(|_| super::pool::claim(&address, &request))?,
            #[cfg(feature = "state-file")]
            Source::StateFile { path, machine } => {
                dry_run(machine).and_then(|_| super::state_file::claim(&path, machine, &request))?
            }
        };
        let floor_unix_ms = claim.floor_unix_ms;
        let ids = LeasedSnowflake::start(claim, layout, Arc::clone(&clock), on_rollback, timeout)?;
        // The wait comes after the claim, or machines with faster clocks would always take the number first.
        request.await_clock(floor_unix_ms)?;
        Ok(ids)
    }
}

/// A [`Snowflake`] whose IDs no earlier or later holder of its machine number can repeat, from
/// [`Lease::acquire`].
///
/// Threads can share one. Calls do no I/O and take no lock while renewals are on time. Dropping it releases the number.
pub struct LeasedSnowflake<C: Clock = SystemClock> {
    ids: Snowflake<Arc<C>>,
    machine: u64,
    floor_unix_ms: i64,
    renewer: Renewer,
}

impl<C: Clock + Send + Sync + 'static> LeasedSnowflake<C> {
    fn start(claim: Claim, layout: &Layout, clock: Arc<C>, on_rollback: OnRollback, timeout: Duration) -> Result<Self> {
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
    /// The record could not be written. That is safe: the number is free again once its reserved time has passed.
    ///
    /// [`Lost`](LeaseErrorKind::Lost) means that the pool's data was wiped or restored, so IDs may have been repeated.
    /// It is given here only if no other call has reported it.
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
