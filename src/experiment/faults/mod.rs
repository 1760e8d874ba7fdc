//! The fault table: what each scheme and clock policy does when something goes wrong, and as skew grows.

mod drill;

use std::time::Duration;

use self::drill::{Drill, DrillError, Tally, TestedGenerator};
use super::Context;
use crate::results::{Case, ClockPolicy, Experiment, Fault, Label, Measurement, MeasurementPath, SKEW_SWEEP, Setting};
use crate::support::units::{format_count, format_duration};
use crate::support::wording::counted;
use crate::support::{interrupt, progress};
use crate::trial::Metric;
use crate::trial::fleet::FleetError;

const SKEWS_US: [u64; 8] = [0, 100, 300, 1000, 3000, 10_000, 30_000, 100_000];
const UNORDERED: DrillError = DrillError::DoesNotApply("with no fault, the keys are not in time order over this run");

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    let scenario = context.scenario;
    let drill = Drill::new(scenario.layout(), scenario.faults.step, scenario.seed)?;
    let experiment = MeasurementPath::new(Experiment::Faults);
    let bar = progress::bar("faults", Some(scenario.schemes.len() as u64));
    for &scheme in &scenario.schemes {
        bar.set_message(scheme.title());
        let usual = TestedGenerator { scheme, policy: ClockPolicy::Wait };
        // For keys in no order, the error would only tell the length of the run.
        let faultless = drill.run(usual, Fault::None, Duration::ZERO);
        let ordered = !faultless.is_ok_and(|faultless| faultless.ordering_error > drill.length() / 2);

        for &policy in if scheme.uses_layout() { ClockPolicy::ALL } else { &[ClockPolicy::Wait] } {
            for &fault in Fault::ALL {
                interrupt::check()?;
                let path = experiment.at(fault).at(scheme);
                let path = if scheme.uses_layout() { path.at(policy) } else { path };
                let outcome = drill.run(TestedGenerator { scheme, policy }, fault, Duration::ZERO);
                context.record_all(cell(&path, outcome.as_ref(), ordered));
            }
        }
        for skew_us in SKEWS_US {
            interrupt::check()?;
            let path = experiment.at_label(Label::Fault, SKEW_SWEEP).at(scheme).at_label(Label::SkewMicros, skew_us);
            let outcome =
                if ordered { drill.run(usual, Fault::None, Duration::from_micros(skew_us)) } else { Err(UNORDERED) };
            let error = outcome.as_ref().map(|tally| millis(tally.ordering_error, 3));
            context.record(measure(&path, Metric::OrderingError, error));
        }
        bar.inc(1);
    }
    describe(context, &experiment, &drill);
    Ok(())
}

/// Times are to 0.1 ms. Finer digits of the fork's would depend on its random bits, which no seed repeats.
fn cell(path: &MeasurementPath, outcome: Result<&Tally, &DrillError>, ordered: bool) -> [Measurement; 4] {
    let error = outcome.and_then(|it| if ordered { Ok(millis(it.ordering_error, 1)) } else { Err(&UNORDERED) });
    [
        measure(path, Metric::Duplicates, outcome.map(|it| it.duplicates as f64)),
        measure(path, Metric::Refusals, outcome.map(|it| it.refusals as f64)),
        measure(path, Metric::LongestStall, outcome.map(|it| millis(it.longest_stall, 1))),
        measure(path, Metric::OrderingError, error),
    ]
}

fn measure(path: &MeasurementPath, metric: Metric, value: Result<f64, &DrillError>) -> Measurement {
    match value {
        Ok(value) => path.value(metric, value),
        Err(DrillError::Fleet(FleetError::OutlivesLayout { .. })) => {
            path.not_available(metric, "the layout's time field runs out within a drill")
        }
        Err(reason @ (DrillError::DoesNotApply(_) | DrillError::EpochIsFarOff(_) | DrillError::NotAvailable(_))) => {
            path.not_available(metric, reason)
        }
        Err(cause) => path.failed(metric, cause),
    }
}

fn millis(time: Duration, decimals: u32) -> f64 {
    (time.as_nanos() as f64 / f64::from(10_u32.pow(6 - decimals))).round() / f64::from(10_u32.pow(decimals))
}

fn describe(context: &mut Context, experiment: &MeasurementPath, drill: &Drill) {
    let (step, length) = (context.scenario.faults.step, drill.length());
    let (writers, rate) = (counted(drill.spec.writers as usize, "writer"), format_count(drill.rate_per_writer()));
    let fleet = format!("{writers} at {rate} IDs/s each for {}", format_duration(length));
    let settings = [
        (Setting::Writers, drill.spec.writers as f64),
        (Setting::RatePerWriter, drill.rate_per_writer() as f64),
        (Setting::LengthMs, millis(length, 3)),
        (Setting::StepMs, millis(step, 3)),
        (Setting::BurstCalls, drill.burst() as f64),
    ];
    let mut describe = |path: &MeasurementPath, clauses: &[String]| {
        let case = Case::new(path, clauses.to_vec());
        context.describe_case(settings.iter().fold(case, |case, &(setting, value)| case.with(setting, value)));
    };
    describe(experiment, &[format!("{fleet}, on clocks that agree"), "the fault strikes half-way".to_owned()]);
    let sweep = experiment.at_label(Label::Fault, SKEW_SWEEP);
    describe(&sweep, &[format!("{fleet}, on clocks spread evenly over the skew")]);

    let (step, downtime) = (format_duration(step), format_duration(drill::DOWNTIME));
    for &fault in Fault::ALL {
        let description = match fault {
            Fault::None => "Nothing goes wrong".to_owned(),
            Fault::StepBack => format!("One writer's clock steps back {step}"),
            Fault::Burst => format!("One writer is asked for {} IDs at once", format_count(drill.burst())),
            Fault::Drift => format!("One writer's clock starts to run {}% fast", 100 / drill::DRIFT_ONE_IN),
            Fault::Restart => format!("One writer serves the burst, stops, and is back {downtime} later with no state"),
            Fault::RestartAfterStepBack => {
                format!("One writer stops, and is back {downtime} later with no state and its clock {step} behind")
            }
            Fault::MachineTwice => "Another writer starts with a machine number that is in use".to_owned(),
            Fault::Fork => "One writer's process forks, and parent and child both use its generator".to_owned(),
            Fault::EpochEnd => "Every clock passes the end of the time field".to_owned(),
            Fault::StaleReplica => format!("The counter is restored from a replica that is {step} behind"),
        };
        describe(&experiment.at(fault), &[description]);
    }
}
