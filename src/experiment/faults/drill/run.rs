//! Runs one kind of generator through one fault, and records every call.

use std::sync::Arc;
use std::time::Duration;

use super::{Call, DOWNTIME, DRIFT_ONE_IN, Drill, DrillError, TestedGenerator};
use crate::clock::{Clock, ManualClock, NANOS_PER_MS, nanos};
use crate::generator::{Entropy, HazardousPolicy, KeySource, OnRollback, SeededEntropy, Setup, SystemEntropy};
use crate::results::{ClockPolicy, Fault};
use crate::trial::fleet::{FleetError, FleetSpec, plan, random};

/// The writer that a fault strikes.
const VICTIM: usize = 0;

pub(super) struct Run<'a> {
    drill: &'a Drill<'a>,
    tested: TestedGenerator,
    fault: Fault,
    fault_at_ns: u64,
    /// Set to a writer's own time for each call, so that a wait delays no other.
    clock: Arc<ManualClock>,
    entropy: Arc<dyn Entropy + Send + Sync>,
    writers: Vec<Writer>,
    calls: Vec<Call>,
}

#[derive(Clone)]
struct Writer {
    keys: KeySource,
    /// What its clock reads at the start of the run, were it to run evenly.
    start_unix_ns: i64,
    drifts_from_ns: u64,
    /// Until then it is down, and its requests go unmade.
    up_at_ns: u64,
    /// Until then it is busy, and its requests queue.
    free_at_ns: u64,
}

impl Writer {
    fn call(&mut self, clock: &ManualClock, asked_at_ns: u64) -> Call {
        let now_ns = asked_at_ns.max(self.free_at_ns);
        let gained_ns = now_ns.saturating_sub(self.drifts_from_ns) / DRIFT_ONE_IN;
        let reading = self.start_unix_ns.saturating_add_unsigned(now_ns.saturating_add(gained_ns));
        clock.set_unix_ns(reading);
        let key = (self.keys)().ok().map(|key| key.position());
        self.free_at_ns = now_ns.saturating_add(clock.unix_ns().abs_diff(reading));
        Call { asked_at_ns, answered_at_ns: self.free_at_ns, key }
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(
        drill: &'a Drill,
        tested: TestedGenerator,
        fault: Fault,
        skew: Duration,
    ) -> Result<Self, DrillError> {
        let (spec, half) = (FleetSpec { skew, ..drill.spec }, drill.length() / 2);
        let layout = tested.scheme.uses_layout().then_some(drill.layout);
        let start_unix_ns = if fault == Fault::EpochEnd {
            let end = drill.layout.ends_unix_ms().checked_mul(NANOS_PER_MS);
            let start = end.and_then(|end| end.checked_sub(nanos(half)));
            start.ok_or(DrillError::NotAvailable("the epoch ends outside a clock's range, 1677 to 2262"))?
        } else {
            plan::start_unix_ns(layout, &spec, drill.requests.len() as u64)?
        };
        // How a generator's random bits fare in a fork can be seen only with the real ones.
        let entropy: Arc<dyn Entropy + Send + Sync> = match fault {
            Fault::Fork => Arc::new(SystemEntropy),
            _ => Arc::new(SeededEntropy::new(random::for_keys(spec.seed))),
        };
        let (clock, fault_at_ns) = (Arc::new(ManualClock::at_unix_ms(0)), nanos(half) as u64);
        let mut run = Self { drill, tested, fault, fault_at_ns, clock, entropy, writers: vec![], calls: vec![] };
        // Higher numbers get the faster clocks. In a fleet this small, any other order would flatter Snowflake, whose
        // IDs sort by machine within a tick.
        let mut offsets = random::clock_offsets(&spec);
        offsets.sort_unstable();
        for (machine, offset) in (0..).zip(offsets) {
            let start_unix_ns = start_unix_ns + nanos(offset);
            run.clock.set_unix_ns(start_unix_ns);
            let keys = match run.writers.first() {
                Some(first) if tested.scheme.assigned_by_database() => first.keys.clone(),
                _ => run.build(machine)?,
            };
            run.writers.push(Writer { keys, start_unix_ns, drifts_from_ns: u64::MAX, up_at_ns: 0, free_at_ns: 0 });
        }
        Ok(run)
    }

    pub(super) fn finish(mut self) -> Result<Vec<Call>, DrillError> {
        let requests = &self.drill.requests;
        let (before, after) = requests.split_at(requests.partition_point(|request| request.0 < self.fault_at_ns));
        self.serve(before);
        self.inject_fault(after)?;
        self.serve(after);
        Ok(self.calls)
    }

    fn build(&self, machine: u64) -> Result<KeySource, FleetError> {
        let setup = Setup { machine, ..Setup::new(self.clock.clone(), self.entropy.clone(), self.drill.layout) };
        Ok(match self.tested.policy {
            ClockPolicy::Wait => self.tested.scheme.build(setup),
            ClockPolicy::Refuse => self.tested.scheme.build(Setup { on_rollback: OnRollback::Refuse, ..setup }),
            ClockPolicy::Trust => HazardousPolicy::Trust.build(setup),
            ClockPolicy::RunAhead => HazardousPolicy::RunAhead.build(setup),
        }?)
    }

    fn serve(&mut self, requests: &[(u64, usize)]) {
        for &(at_ns, number) in requests {
            if let Some(writer) = self.writers.get_mut(number).filter(|writer| at_ns >= writer.up_at_ns) {
                self.calls.push(writer.call(&self.clock, at_ns));
            }
        }
    }

    fn inject_fault(&mut self, to_come: &[(u64, usize)]) -> Result<(), DrillError> {
        match self.fault {
            Fault::None | Fault::EpochEnd => {}
            Fault::StepBack => self.step_back(),
            Fault::Burst => self.burst(),
            Fault::Drift => self.writers[VICTIM].drifts_from_ns = self.fault_at_ns,
            Fault::Restart => {
                self.burst();
                self.writers[VICTIM] = self.successor(DOWNTIME)?;
            }
            Fault::RestartAfterStepBack => {
                self.step_back();
                self.writers[VICTIM] = self.successor(DOWNTIME)?;
            }
            Fault::MachineTwice => self.writers.push(self.successor(Duration::ZERO)?),
            Fault::Fork => self.fork(to_come)?,
            Fault::StaleReplica => self.promote_replica()?,
        }
        Ok(())
    }

    fn step_back(&mut self) {
        self.writers[VICTIM].start_unix_ns -= nanos(self.drill.step);
    }

    fn burst(&mut self) {
        self.serve(&vec![(self.fault_at_ns, VICTIM); self.drill.burst() as usize]);
    }

    /// A new generator with the victim's number and clock, which starts `pause` after the victim is next free.
    fn successor(&self, pause: Duration) -> Result<Writer, FleetError> {
        let victim = &self.writers[VICTIM];
        let up_at_ns = self.fault_at_ns.max(victim.free_at_ns).saturating_add(nanos(pause) as u64);
        self.clock.set_unix_ns(victim.start_unix_ns.saturating_add_unsigned(up_at_ns));
        Ok(Writer { keys: self.build(VICTIM as u64)?, up_at_ns, ..victim.clone() })
    }

    /// The replica is a second counter, which has been through all but the last `step` of the calls.
    fn promote_replica(&mut self) -> Result<(), FleetError> {
        let (replica, seen_until_ns) = (self.build(0)?, self.fault_at_ns - nanos(self.drill.step) as u64);
        for _ in self.calls.iter().filter(|call| call.answered_at_ns < seen_until_ns) {
            replica().map_err(|cause| FleetError::Writer { writer: 0, cause })?;
        }
        self.writers.iter_mut().for_each(|writer| writer.keys = replica.clone());
        Ok(())
    }

    /// The child takes the spare writer's requests, with its copy of the victim's generator.
    #[cfg(unix)]
    #[allow(unsafe_code)]
    fn fork(&mut self, to_come: &[(u64, usize)]) -> Result<(), DrillError> {
        let spare = self.writers.len();
        let requests: Vec<u64> = to_come.iter().filter(|request| request.1 == spare).map(|request| request.0).collect();
        let (victim, clock) = (&mut self.writers[VICTIM], &self.clock);
        // SAFETY: `Drill::check` admits only this crate's generators. They do not allocate, their locks are known to
        // this thread alone, and the first half of the run has done any lazy setting up of the system's entropy.
        let calls = unsafe { super::child::serve(&requests, |at_ns| victim.call(clock, at_ns)) }?;
        self.calls.extend(calls);
        Ok(())
    }

    #[cfg(not(unix))]
    #[allow(clippy::unused_self)]
    fn fork(&mut self, _: &[(u64, usize)]) -> Result<(), DrillError> {
        Err(DrillError::NotAvailable("this system has no fork"))
    }
}
