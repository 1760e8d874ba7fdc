//! Renews and releases a machine number that was claimed from a pool.

use std::time::Duration;

use super::service::{Failover, MarkerOp, Write, record_name};
use crate::lease::error::{LeaseErrorKind, Result, unavailable};
use crate::lease::record::{self, Reservation};
use crate::lease::store::BoundStore;

pub(super) struct PoolMember {
    pub failover: Failover,
    pub record: Reservation,
    /// The pool's name, for error messages.
    pub pool: String,
}

impl PoolMember {
    /// The number is this holder's for as long as the record names it, even if its session ran out meanwhile: whoever
    /// takes a number rewrites the record.
    fn write_bound(&mut self, bound_unix_ms: i64, op: MarkerOp) -> Result<()> {
        self.record.bound_unix_ms = bound_unix_ms;
        let own = &self.record;
        let (name, bytes) = (record_name(own.machine), record::encode(own));
        let stored = self.failover.attempt(|service, _| {
            let stored = service.read(&name)?.ok_or_else(|| own.lost())?;
            if own.read_matching(&stored.bytes)?.holder != own.holder {
                return Err(own.lost());
            }
            let (version, marker) = (Some(stored.version), Some((own.machine, op)));
            let written = service.write(&Write { name: &name, version, bytes: &bytes, marker })?;
            // A new holder changed the record, or an own write that seemed lost did. The next try tells which.
            if written { Ok(()) } else { Err(unavailable("the record changed while it was being written")) }
        });
        stored.map_err(|error| error.within(&self.pool))
    }
}

impl BoundStore for PoolMember {
    fn ttl(&self) -> Duration {
        self.failover.ttl
    }

    fn renew(&mut self, bound_unix_ms: i64) -> Result<()> {
        self.write_bound(bound_unix_ms, MarkerOp::Keep)
    }

    fn release(&mut self, used_unix_ms: i64) -> Result<()> {
        // A lone endpoint gets a second try, since the first may only show that the connection was stale.
        let mut tried = false;
        loop {
            match self.write_bound(used_unix_ms, MarkerOp::Remove) {
                Err(error) if error.is_transient() && !(tried && self.failover.all_failed()) => tried = true,
                Err(error) if error.kind() == LeaseErrorKind::Lost => return Ok(()),
                outcome => return outcome,
            }
        }
    }
}
