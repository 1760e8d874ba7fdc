//! Claims a free number whose bound the clock has passed or soon will, and holds it.

use std::ops::RangeInclusive;
use std::thread;
use std::time::Duration;

use super::address::Address;
use super::{Failover, MarkerOp, Service, Write, held, record_name};
use crate::lease::error::{LeaseError, LeaseErrorKind, Result, unavailable};
use crate::lease::record::{self, PinnedLayout, PoolRecord, Reservation};
use crate::lease::store::{BoundStore, Claim, Request, next_bound};

const POOL_RECORD: &str = "pool";
const POLL: Duration = Duration::from_millis(200);
/// A wait for the next tick this short is accepted, without looking for another number.
const NEGLIGIBLE: Duration = Duration::from_millis(10);

/// A machine number that has no marker, and so no live holder.
struct FreeNumber {
    record: Reservation,
    floor_unix_ms: i64,
    version: Option<i64>,
}

enum Scan {
    Claimed(FreeNumber),
    /// No number could be claimed. If any is free, the clock is this far behind the lowest bound.
    Nothing {
        machines: RangeInclusive<u64>,
        any_held: bool,
        behind: Option<Duration>,
    },
}

pub(in crate::lease) fn claim(address: &Address, request: &Request) -> Result<Claim> {
    search(address, request).map_err(|error| error.within(address))
}

fn search(address: &Address, request: &Request) -> Result<Claim> {
    let highest = request.layout.machines() - 1;
    if address.machines.as_ref().is_some_and(|machines| *machines.end() > highest) {
        let message = format!("machines does not fit the layout, whose numbers are 0 to {highest}");
        return Err(LeaseError::new(LeaseErrorKind::Settings, message));
    }
    let mut failover = Failover::new(address, request)?;
    loop {
        let found = failover.attempt(|service, ttl| {
            let machines = join(service, address, request)?;
            scan(service, machines, ttl, request)
        });
        let left = request.time_left();
        match found {
            Ok(Scan::Claimed(FreeNumber { record, floor_unix_ms, .. })) => {
                let (machine, bound_unix_ms) = (record.machine, record.bound_unix_ms);
                let store = Box::new(PoolMember { failover, record, pool: address.to_string() });
                return Ok(Claim { machine, floor_unix_ms, bound_unix_ms, store });
            }
            // While some number is held, it may yet be released with a lower bound.
            Ok(Scan::Nothing { any_held, behind: Some(behind), .. }) if left.is_zero() || !any_held => {
                return Err(clock_behind(behind));
            }
            Ok(Scan::Nothing { machines, .. }) if left.is_zero() => return Err(full(&machines, request)),
            Err(error) if left.is_zero() || !error.is_transient() => return Err(error),
            Err(error) if error.kind() == LeaseErrorKind::Denied && failover.all_failed() => return Err(error),
            Err(_) if !failover.all_failed() => {}
            Ok(Scan::Nothing { .. }) | Err(_) => thread::sleep(POLL.min(left)),
        }
    }
}

/// Makes the pool or checks that it matches, and gives its numbers.
fn join(service: &mut dyn Service, address: &Address, request: &Request) -> Result<RangeInclusive<u64>> {
    let pin = PinnedLayout::of(request.layout);
    let stored = if let Some(stored) = service.read(POOL_RECORD)? {
        stored
    } else {
        let machines = address.machines.clone().unwrap_or(0..=request.layout.machines() - 1);
        let new = PoolRecord { pin: pin.clone(), first_machine: *machines.start(), last_machine: *machines.end() };
        if service.write(&Write { name: POOL_RECORD, version: None, bytes: &record::encode(&new), marker: None })? {
            return Ok(machines);
        }
        service.read(POOL_RECORD)?.ok_or_else(|| unavailable("the pool is being deleted"))?
    };
    let pool: PoolRecord = record::decode(&stored.bytes).map_err(|error| error.within("record `pool`"))?;
    pool.pin.check(&pin)?;
    let (first, last) = (pool.first_machine, pool.last_machine);
    if address.machines.as_ref().is_some_and(|machines| *machines != (first..=last)) {
        let message = format!("it is pinned to machines={first}-{last}, which does not match the URL; leave that out");
        return Err(LeaseError::new(LeaseErrorKind::Mismatch, message));
    }
    Ok(first..=last)
}

/// Takes the lowest number that can be used at once, or else the one whose bound is lowest, if it can be waited for.
fn scan(service: &mut dyn Service, machines: RangeInclusive<u64>, ttl: Duration, request: &Request) -> Result<Scan> {
    let held = held(service)?;
    let mut any_held = !held.is_empty();
    let mut soonest: Option<FreeNumber> = None;
    for machine in machines.clone().filter(|machine| !held.contains(machine)) {
        let mut free = look_up(service, machine, request)?;
        let tick_over = free.floor_unix_ms.saturating_add_unsigned(request.layout.tick_ms());
        if request.behind(free.floor_unix_ms).is_zero() && request.behind(tick_over) <= NEGLIGIBLE {
            if try_claim(service, &mut free, ttl, request)? {
                return Ok(Scan::Claimed(free));
            }
            any_held = true;
        } else if soonest.as_ref().is_none_or(|soonest| free.floor_unix_ms < soonest.floor_unix_ms) {
            soonest = Some(free);
        }
        if request.time_left().is_zero() && soonest.is_some() {
            break;
        }
    }
    let behind = soonest.as_ref().map(|free| request.behind(free.floor_unix_ms));
    if let Some(mut free) = soonest.filter(|_| behind <= Some(request.time_left())) {
        if try_claim(service, &mut free, ttl, request)? {
            return Ok(Scan::Claimed(free));
        }
        return Ok(Scan::Nothing { machines, any_held: true, behind: None });
    }
    Ok(Scan::Nothing { machines, any_held, behind })
}

fn look_up(service: &mut dyn Service, machine: u64, request: &Request) -> Result<FreeNumber> {
    let (name, record) = (record_name(machine), Reservation::new(request.layout, machine)?);
    let Some(stored) = service.read(&name)? else {
        return Ok(FreeNumber { record, floor_unix_ms: request.layout.epoch_unix_ms() - 1, version: None });
    };
    let last = record.read_matching(&stored.bytes).map_err(|error| error.within(format_args!("record `{name}`")))?;
    Ok(FreeNumber { record, floor_unix_ms: last.bound_unix_ms, version: Some(stored.version) })
}

/// Claims a number, provided that its record has not changed since the floor was read from it.
fn try_claim(service: &mut dyn Service, free: &mut FreeNumber, ttl: Duration, request: &Request) -> Result<bool> {
    let machine = free.record.machine;
    free.record.bound_unix_ms = next_bound(request.clock, ttl, free.floor_unix_ms);
    let (name, bytes) = (record_name(machine), record::encode(&free.record));
    let write = Write { name: &name, version: free.version, bytes: &bytes, marker: Some((machine, MarkerOp::Create)) };
    // A failed write may still have made the marker, which would last as long as the session.
    service.write(&write).inspect_err(|_| service.abandon())
}

fn full(machines: &RangeInclusive<u64>, request: &Request) -> LeaseError {
    let message = format!(
        "the pool is full: machines {} to {} were all held for {:?}; stop a holder, or wait longer with ?timeout=",
        machines.start(),
        machines.end(),
        request.timeout
    );
    LeaseError::new(LeaseErrorKind::InUse, message)
}

fn clock_behind(behind: Duration) -> LeaseError {
    let message = format!(
        "the clock is {behind:?} or more behind the time reserved on every free number; correct this clock or the \
         last holder's, or wait longer with ?timeout="
    );
    LeaseError::new(LeaseErrorKind::ClockBehind, message)
}

/// Renews and releases a number that was claimed.
struct PoolMember {
    failover: Failover,
    record: Reservation,
    /// The pool's name, for error messages.
    pool: String,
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
