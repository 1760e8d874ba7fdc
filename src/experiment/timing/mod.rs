//! The stopwatch: times any source of IDs, and checks what it made. It knows no scheme.

mod burst;
mod latency;
mod threads;
mod throughput;
mod worker;

pub(crate) use burst::cpu_time;
pub(crate) use latency::service_times;
pub(crate) use throughput::throughput;
pub(crate) use worker::{Ceiling, TimedGenerator, Worker, WorkerFactory, factory, worker};
