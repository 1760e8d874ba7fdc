//! Keeps and gives back a number of a pool.

use std::time::Duration;

use super::service::{Link, Mark, Write, record_name, unavailable};
use crate::lease::error::{LeaseErrorKind, Result};
use crate::lease::holding::Holding;
use crate::lease::record::{self, Reservation};

pub(super) struct Member {
    pub link: Link,
    pub record: Reservation,
    /// For messages.
    pub pool: String,
}

impl Member {
    /// The number is this holder's for as long as the record names it, even if its session ran out meanwhile: whoever
    /// takes a number rewrites the record.
    fn store(&mut self, bound_unix_ms: i64, mark: Mark) -> Result<()> {
        self.record.bound_unix_ms = bound_unix_ms;
        let own = &self.record;
        let (name, bytes) = (record_name(own.machine), record::encode(own));
        let stored = self.link.attempt(|service, _| {
            let stored = service.read(&name)?.ok_or_else(|| own.lost())?;
            if own.read_alike(&stored.bytes)?.holder != own.holder {
                return Err(own.lost());
            }
            let (version, marker) = (Some(stored.version), Some((own.machine, mark)));
            let written = service.write(&Write { name: &name, version, bytes: &bytes, marker })?;
            // By a new holder, or by a write of this one's that was thought lost. The next try tells which.
            if written { Ok(()) } else { Err(unavailable("the record changed while it was being written")) }
        });
        stored.map_err(|error| error.within(&self.pool))
    }
}

impl Holding for Member {
    fn ttl(&self) -> Duration {
        self.link.ttl
    }

    fn renew(&mut self, bound_unix_ms: i64) -> Result<()> {
        self.store(bound_unix_ms, Mark::Keep)
    }

    fn release(&mut self, used_unix_ms: i64) -> Result<()> {
        // A lone endpoint gets a second try, since the first may only show that the connection was stale.
        let mut tried = false;
        loop {
            match self.store(used_unix_ms, Mark::Remove) {
                Err(error) if error.may_pass() && !(tried && self.link.all_failed()) => tried = true,
                Err(error) if error.kind() == LeaseErrorKind::Lost => return Ok(()),
                outcome => return outcome,
            }
        }
    }
}
