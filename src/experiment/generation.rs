//! What one ID costs on one thread, and how many a second that thread sustains.

use std::time::Duration;

use super::samples::{Samples, not_available};
use super::{Context, roster, timing};
use crate::results::{Case, Experiment, Label, MeasurementPath, Metric, Setting, Sharing};
use crate::support::units::format_duration;
use crate::support::{interrupt, progress};

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    let (rounds, sample_time) = (context.scenario.generation.rounds, context.scenario.generation.sample_time);
    let contenders = roster::contenders(context);
    let mut samples: Vec<[Samples<f64>; 2]> = contenders.iter().map(|_| Default::default()).collect();

    let bar = progress::bar("generation", Some(rounds * contenders.len() as u64));
    for turn in context.turns(rounds, contenders.len()) {
        interrupt::check()?;
        let contender = &contenders[turn];
        bar.set_message(contender.info.title.clone());
        let Some(generator) = Sharing::ALL.iter().find_map(|&sharing| contender.timed_generator(sharing)) else {
            continue;
        };
        let [cpu_time, rate] = &mut samples[turn];
        cpu_time.take(|| {
            timing::cpu_time(generator, sample_time)?
                .ok_or_else(|| not_available("the sequence is too short for a burst that can be timed"))
        });
        rate.take(|| {
            contender.check_flat_out(1)?;
            timing::throughput(generator, 1, sample_time)
        });
        bar.inc(1);
    }

    let experiment = MeasurementPath::new(Experiment::Generation);
    for (contender, [cpu_time, rate]) in contenders.iter().zip(&samples) {
        let path = experiment.at_label(Label::Generator, &contender.info.name);
        context.record(cpu_time.measurement(&path, Metric::CpuTime, |&nanos| nanos));
        context.record(rate.measurement(&path, Metric::SustainedRate, |&rate| rate));
        if let Some(ceiling) = contender.ceiling {
            context.record(path.value(Metric::Ceiling, ceiling.ids_per_second()));
        }
    }
    context.describe_case(timed_case(&experiment, "One thread".to_owned(), rounds, sample_time));
    Ok(())
}

/// The conditions of timing generators. `callers` says which threads called them.
pub(super) fn timed_case(path: &MeasurementPath, callers: String, rounds: u64, sample_time: Duration) -> Case {
    let method = format!("median of {rounds} shuffled rounds of {} each", format_duration(sample_time));
    let case = Case::new(path, [callers, method]).with(Setting::Rounds, rounds as f64);
    case.with(Setting::SampleMs, sample_time.as_secs_f64() * 1e3)
}
