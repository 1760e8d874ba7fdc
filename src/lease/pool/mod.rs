//! A pool of machine numbers in a coordination service.
//!
//! Under the pool's path, `pool` pins the settings, `bound-N` is number N's lasting record, and `holder-N` is a marker
//! that goes when its holder's session does. Safety rests on the records alone; markers say which numbers are in use.

mod address;
#[cfg(feature = "etcd")]
mod etcd;
mod member;
mod search;
mod tls;
#[cfg(feature = "zookeeper")]
mod zookeeper;

use std::collections::BTreeSet;
use std::time::Duration;

pub(super) use address::Address;
use address::{Endpoint, Kind};
pub(super) use search::claim;
use tls::TlsFiles;

use super::error::{LeaseError, LeaseErrorKind, Result, unavailable};
use super::store::Request;

const MARKER_PREFIX: &str = "holder-";

/// What a pool needs of etcd or ZooKeeper. Names are relative to the pool.
/// A write that fails may have happened, or may yet happen.
trait Service: Send {
    /// Keeps the session alive or starts another, and gives the TTL that was granted. Later calls use this endpoint.
    fn keep_alive(&mut self, endpoint: &Endpoint) -> Result<Duration>;

    /// Reads a record's latest value, never that of a stale replica.
    fn read(&mut self, name: &str) -> Result<Option<Stored>>;

    /// Lists the names of all markers. Names that are not markers may be among them.
    fn markers(&mut self) -> Result<Vec<String>>;

    fn marker(&mut self, machine: u64) -> Result<Marker>;

    /// Applies `write` atomically, and gives the record's new version. Gives none, with nothing changed, if its
    /// conditions do not hold.
    fn write(&mut self, write: &Write) -> Result<Option<Version>>;

    /// Whether the service's history shows that the record never was `earlier`. False if it has no history to ask.
    fn has_forgotten(&mut self, _name: &str, _earlier: &Stored) -> Result<bool> {
        Ok(false)
    }

    /// What to do about a failure of this service's that checking the URL would not mend.
    fn remedy(&self, _failure: &LeaseError) -> Option<&'static str> {
        None
    }

    /// Gives up the session. Its markers go within a TTL.
    fn abandon(&mut self);
}

#[derive(PartialEq, Eq)]
struct Stored {
    pub bytes: Vec<u8>,
    pub version: Version,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Version {
    /// Rises with each write of the record. Compare-and-set tests this.
    pub number: i64,
    /// When the record was made, by the service's own count. It changes if the record is deleted and made again.
    pub created: i64,
}

/// Whose session a number's marker is tied to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Marker {
    Absent,
    Own,
    Other,
}

/// A conditional write of a record, with a change to a machine number's marker in the same transaction.
struct Write<'a> {
    pub name: &'a str,
    /// The version that the record must have, or none if it must not exist.
    pub version: Option<Version>,
    pub bytes: &'a [u8],
    pub marker: Option<(u64, MarkerOp)>,
}

/// What a write does to a number's marker.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MarkerOp {
    /// Creates the marker, and fails the write if one exists already.
    Create,
    /// Ties the marker to the present session, whether or not an earlier session left one.
    Keep,
    Remove,
}

fn record_name(machine: u64) -> String {
    format!("bound-{machine}")
}

fn held(service: &mut dyn Service) -> Result<BTreeSet<u64>> {
    Ok(service.markers()?.iter().filter_map(|name| name.strip_prefix(MARKER_PREFIX)?.parse().ok()).collect())
}

fn timed_out(waited: Duration) -> LeaseError {
    unavailable(format_args!("timed out after {waited:?}"))
}

/// A service, reached through whichever endpoint last worked.
struct Failover {
    service: Box<dyn Service>,
    /// Each endpoint with its last failure. The failures are cleared as soon as any endpoint works.
    endpoints: Vec<(Endpoint, Option<LeaseError>)>,
    current: usize,
    /// The TTL that the service last granted.
    pub ttl: Duration,
}

impl Failover {
    fn new(address: &Address, request: &Request) -> Result<Self> {
        // A call must time out soon enough to try another endpoint before the lease or the whole timeout runs out.
        let share = request.timeout / address.endpoints.len() as u32;
        let call_timeout = (request.ttl / 4).clamp(Duration::from_secs(1), Duration::from_secs(5)).min(share);
        let tls = address.tls.as_ref().map(TlsFiles::load).transpose()?;
        let service: Result<Box<dyn Service>> = match address.kind {
            #[cfg(feature = "etcd")]
            Kind::Etcd => Ok(Box::new(etcd::Etcd::new(address, tls, request.ttl, call_timeout)?)),
            #[cfg(not(feature = "etcd"))]
            Kind::Etcd => Err(LeaseError::new(LeaseErrorKind::Settings, "it needs idbench's `etcd` feature")),
            #[cfg(feature = "zookeeper")]
            Kind::ZooKeeper => Ok(Box::new(zookeeper::ZooKeeper::new(address, tls, request.ttl, call_timeout)?)),
            #[cfg(not(feature = "zookeeper"))]
            Kind::ZooKeeper => Err(LeaseError::new(LeaseErrorKind::Settings, "it needs idbench's `zookeeper` feature")),
        };
        let endpoints = address.endpoints.iter().map(|endpoint| (endpoint.clone(), None)).collect();
        Ok(Self { service: service?, endpoints, current: 0, ttl: request.ttl })
    }

    /// Runs `work`, which is given the granted TTL, in a live session. After a failure the next call tries the next
    /// endpoint.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut dyn Service, Duration) -> Result<T>) -> Result<T> {
        let outcome = self.service.keep_alive(&self.endpoints[self.current].0).and_then(|ttl| {
            self.ttl = ttl;
            work(&mut *self.service, ttl)
        });
        match outcome {
            Err(error) if error.is_transient() => {
                self.endpoints[self.current].1 = Some(error);
                self.current = (self.current + 1) % self.endpoints.len();
                Err(self.summary())
            }
            answered => {
                self.endpoints.iter_mut().for_each(|(_, failure)| *failure = None);
                answered
            }
        }
    }

    /// Whether every endpoint has failed since one last worked.
    fn all_failed(&self) -> bool {
        self.endpoints.iter().all(|(_, failure)| failure.is_some())
    }

    fn summary(&self) -> LeaseError {
        let failures = || self.endpoints.iter().filter_map(|(endpoint, failure)| Some((endpoint, failure.as_ref()?)));
        let causes: Vec<_> = failures().map(|(endpoint, failure)| format!("{endpoint}: {failure}")).collect();
        let causes = causes.join("; ");
        if failures().any(|(_, failure)| failure.kind() == LeaseErrorKind::Denied) {
            return LeaseError::new(LeaseErrorKind::Denied, causes);
        }
        if let Some(remedy) = failures().find_map(|(_, failure)| self.service.remedy(failure)) {
            return unavailable(format_args!("{causes}; {remedy}"));
        }
        unavailable(format_args!(
            "cannot reach the service ({causes}); check that it is running, and the URL's hosts, ports, timeout and \
             TLS settings"
        ))
    }
}
