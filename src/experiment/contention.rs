//! Throughput and latency as threads are added, with one shared generator and with one each.

use hdrhistogram::Histogram;

use super::Context;
use super::generation::timed_case;
use super::roster::{self, Contender};
use super::samples::Samples;
use super::timing::{self, TimedGenerator};
use crate::results::{Experiment, Flag, Label, Measurement, MeasurementPath, Metric, Setting, Sharing};
use crate::support::units::format_count;
use crate::support::wording::counted;
use crate::support::{host, interrupt, progress};

const PERCENTILES: [(Metric, f64); 5] = [
    (Metric::LatencyP50, 0.5),
    (Metric::LatencyP90, 0.9),
    (Metric::LatencyP99, 0.99),
    (Metric::LatencyP999, 0.999),
    (Metric::LatencyP9999, 0.9999),
];

/// One round's histogram, reduced to what is reported.
struct Latencies {
    calls: u64,
    percentiles: [f64; PERCENTILES.len()],
    max: f64,
}

impl From<Histogram<u64>> for Latencies {
    fn from(histogram: Histogram<u64>) -> Self {
        let percentiles = PERCENTILES.map(|(_, quantile)| histogram.value_at_quantile(quantile) as f64);
        Self { calls: histogram.len(), percentiles, max: histogram.max() as f64 }
    }
}

/// A generator at one thread count and sharing mode.
struct Cell<'a> {
    contender: &'a Contender,
    generator: TimedGenerator<'a>,
    sharing: Sharing,
    threads: usize,
    throughput: Samples<f64>,
    latencies: Samples<Latencies>,
}

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    let settings = &context.scenario.contention;
    let (rounds, sample_time) = (settings.rounds, settings.sample_time);
    let cores = host::cores();
    let thread_counts = match settings.threads.as_slice() {
        [] => thread_counts(cores),
        counts => counts.iter().map(|&count| count as usize).collect(),
    };
    let contenders = roster::contenders(context);
    let mut cells = Vec::new();
    for &sharing in Sharing::ALL {
        for &threads in &thread_counts {
            cells.extend(contenders.iter().filter_map(|contender| {
                let generator = contender.timed_generator(sharing)?;
                let (throughput, latencies) = (Samples::default(), Samples::default());
                Some(Cell { contender, generator, sharing, threads, throughput, latencies })
            }));
        }
    }

    let bar = progress::bar("contention", Some(rounds * cells.len() as u64));
    for turn in context.turns(rounds, cells.len()) {
        interrupt::check()?;
        let cell = &mut cells[turn];
        let Cell { contender, generator, threads, .. } = *cell;
        let generators = cell.generators();
        bar.set_message(contender.info.title.clone());
        cell.throughput.take(|| {
            contender.check_flat_out(generators)?;
            timing::throughput(generator, threads, sample_time)
        });
        cell.latencies.take(|| {
            contender.check_flat_out(generators)?;
            timing::service_times(generator, threads, sample_time).map(Latencies::from)
        });
        bar.inc(1);
    }

    let experiment = MeasurementPath::new(Experiment::Contention);
    for cell in &cells {
        for measurement in cell.measurements(&experiment) {
            context.record(measurement.flagged(Flag::Oversubscribed, cell.threads > cores));
        }
    }
    let case =
        timed_case(&experiment, format!("Threads calling flat out on {}", counted(cores, "core")), rounds, sample_time);
    context.describe_case(case.with(Setting::Cores, cores as f64));
    Ok(())
}

/// Powers of two, and the core count with its double and quadruple.
fn thread_counts(cores: usize) -> Vec<usize> {
    let powers = (0..usize::BITS).map(|power| 1 << power).take_while(|&count| count < cores);
    powers.chain([cores, 2 * cores, 4 * cores]).collect()
}

impl Cell<'_> {
    fn generators(&self) -> u64 {
        match self.sharing {
            Sharing::Shared => 1,
            Sharing::PerThread => self.threads as u64,
        }
    }

    fn measurements(&self, experiment: &MeasurementPath) -> Vec<Measurement> {
        let path = experiment.at(self.sharing).at_label(Label::Threads, self.threads);
        let path = path.at_label(Label::Generator, &self.contender.info.name);
        let mut measurements = vec![self.throughput.measurement(&path, Metric::Throughput, |&rate| rate)];
        if let Some(ceiling) = self.contender.ceiling {
            measurements.push(path.value(Metric::Ceiling, ceiling.ids_per_second() * self.generators() as f64));
        }

        let fewest_calls = self.latencies.all().iter().map(|round| round.calls).min();
        for (index, (metric, quantile)) in PERCENTILES.into_iter().enumerate() {
            measurements.push(match fewest_calls {
                // With no call beyond it, a percentile is the maximum under another name.
                Some(calls) if (calls as f64) * (1.0 - quantile) < 1.0 => path.not_available(
                    metric,
                    format!("a round made only {} calls; raise sample_time under [contention]", format_count(calls)),
                ),
                _ => self.latencies.measurement(&path, metric, |round| round.percentiles[index]),
            });
        }
        let mut max = self.latencies.measurement(&path, Metric::LatencyMax, |round| round.max);
        // The slowest call of any round, and so not a median with an interval.
        (max.value, max.interval) = (max.samples.iter().copied().reduce(f64::max), None);
        measurements.push(max);
        measurements
    }
}

#[cfg(test)]
mod tests {
    use super::thread_counts;

    #[test]
    fn threads_run_from_one_to_four_times_the_cores() {
        assert_eq!(thread_counts(1), [1, 2, 4]);
        assert_eq!(thread_counts(2), [1, 2, 4, 8]);
        assert_eq!(thread_counts(6), [1, 2, 4, 6, 12, 24]);
    }
}
