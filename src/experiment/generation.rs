//! What one ID costs on one thread, and how many a second that thread sustains.

use super::Context;
use super::roster::{self, CEILING, Sharing};
use super::samples::{Samples, not_available};
use crate::experiment::timing;
use crate::results::{Better, Case, Metric, Place};
use crate::support::units::format_duration;
use crate::support::{interrupt, progress};

const CPU_TIME: Metric = Metric::timed("cpu_time", "ns", Better::Lower);
const SUSTAINED_RATE: Metric = Metric::timed("sustained_rate", "IDs/s", Better::Higher);

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    let (rounds, sample_time) = (context.scenario.generation.rounds, context.scenario.generation.sample_time);
    let contenders = roster::enter(context);
    let mut samples: Vec<[Samples<f64>; 2]> = contenders.iter().map(|_| Default::default()).collect();

    let bar = progress::bar("generation", Some(rounds * contenders.len() as u64));
    for _ in 0..rounds {
        for turn in context.next_round(contenders.len()) {
            interrupt::check()?;
            let contender = &contenders[turn];
            bar.set_message(contender.info.title.clone());
            let Some(subject) = Sharing::ALL.into_iter().find_map(|sharing| contender.subject(sharing)) else {
                continue;
            };
            let [cpu_time, rate] = &mut samples[turn];
            cpu_time.take(|| {
                timing::cpu_time(subject, sample_time)?
                    .ok_or_else(|| not_available("the sequence is too short for a burst that can be timed"))
            });
            rate.take(|| {
                contender.check_flat_out(1)?;
                timing::throughput(subject, 1, sample_time)
            });
            bar.inc(1);
        }
    }

    let experiment = Place::new("generation");
    for (contender, [cpu_time, rate]) in contenders.iter().zip(&samples) {
        let place = experiment.at("generator", &contender.info.name);
        context.record(cpu_time.measurement(&place, CPU_TIME, |&nanos| nanos));
        context.record(rate.measurement(&place, SUSTAINED_RATE, |&rate| rate));
        if let Some(ceiling) = contender.ceiling {
            context.record(place.value(CEILING, ceiling.ids_per_second()));
        }
    }
    context.describe_case(Case {
        id: experiment.path().to_owned(),
        description: format!("One thread; median of {rounds} shuffled rounds of {} each", format_duration(sample_time)),
        settings: [("rounds".into(), rounds as f64), ("sample_ms".into(), sample_time.as_secs_f64() * 1e3)].into(),
    });
    Ok(())
}
