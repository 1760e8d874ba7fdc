//! Holds the page model to the real engines. Both are given one trial, and the error is the gap between their answers.

use super::Context;
use super::context::{KeyStream, inserts};
use super::load_case::LoadCase;
use crate::engine::Walk;
use crate::model;
use crate::results::{Experiment, Flag, Label, Measurement, MeasurementPath};
use crate::support::{interrupt, progress};
use crate::trial::{Figures, Metric, Observation, Observed, Unavailable};

/// Below this, one page more or less would pass for a large error.
const LEAST_COUNT: f64 = 50.0;
const COMPARED: [Metric; 5] =
    [Metric::LeafPages, Metric::PageReads, Metric::FullPageImages, Metric::LogBytes, Metric::BytesWritten];

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    let (settings, names) = (&context.scenario.writes, context.scheme_names());
    let engines = || settings.engines.iter().filter(|engine| engine.is_modelled());
    let streams = engines().count() * settings.workloads.len() * names.len();
    let bar = progress::bar(Experiment::Calibration.name(), Some(streams as u64));
    for &engine in engines() {
        bar.set_message(engine.title());
        for &workload in &settings.workloads {
            for (scheme, name) in names.iter().enumerate() {
                let stream = context.stream(scheme, workload);
                for case in LoadCase::for_each_cache(context.servers, engine, workload) {
                    let path = case.path(Experiment::Calibration).at_label(Label::Scheme, name);
                    let stream = stream.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"));
                    let compared = stream.and_then(|stream| compare(context, case, scheme, stream, &path));
                    interrupt::check()?;
                    let failure = |error| vec![path.at(Metric::LeafPages).failed(Metric::ModelError, error)];
                    context.record_all(compared.unwrap_or_else(failure));
                    context.describe_case(case.describe(Experiment::Calibration, context));
                }
                bar.inc(1);
            }
        }
        context.servers.stop_idle();
    }
    Ok(())
}

fn compare(
    context: &mut Context,
    case: LoadCase,
    scheme: usize,
    stream: &KeyStream,
    path: &MeasurementPath,
) -> anyhow::Result<Vec<Measurement>> {
    let real = match context.loads.get(&(case, scheme)) {
        Some(real) => real.total.clone(),
        None => case.load(context, stream, Walk::AtEnd)?.1.end().total.clone(),
    };
    let (engine, mut trial) = (case.engine, context.scenario.trial(stream.design.clone(), case.workload, case.cache));
    trial.settings.cache_bytes = case.actual_settings(context).cache_bytes;
    let prediction = model::simulate(engine.model()?, &trial, inserts(&stream.rows))?;
    let chose_checkpoints = engine.facts().has_checkpoints && !engine.forces_checkpoints(context.servers);
    let compared = COMPARED.into_iter().filter_map(|metric| {
        let repeats = metric == Metric::LeafPages || engine.facts().is_repeatable;
        let measured = comparable(&real, metric, chose_checkpoints);
        measurements(&path.at(metric), metric, measured, prediction.figure(metric), repeats)
    });
    Ok(compared.flatten().collect())
}

/// The real engine's figure, as the model would count it.
fn comparable(real: &Figures, metric: Metric, chose_checkpoints: bool) -> Observed<f64> {
    match metric {
        Metric::PageReads => Ok((real.value(metric)? - real.value(Metric::NewPageReads).unwrap_or(0.0)).max(0.0)),
        _ if chose_checkpoints && metric != Metric::LeafPages => {
            Err(Unavailable::because("the server chose its own checkpoints; pass --allow-checkpoints to compare this"))
        }
        _ => real.value(metric),
    }
}

/// `None` where the model has no such figure for this engine.
fn measurements(
    path: &MeasurementPath,
    metric: Metric,
    measured: Observed<f64>,
    model: &Observation,
    repeats: bool,
) -> Option<[Measurement; 3]> {
    let modelled = model.value().ok()?;
    let error = measured.clone().and_then(|measured| {
        let too_few = metric != Metric::LeafPages && modelled.max(measured) < LEAST_COUNT;
        if too_few && (modelled - measured).abs() >= 1.0 {
            return Err(Unavailable::because("both counts are too small for their ratio to mean anything"));
        }
        Ok((modelled - measured) / measured.max(1.0))
    });
    let in_unit = |measurement| Measurement { unit: metric.unit().to_owned(), ..measurement };
    Some([
        in_unit(path.figure(Metric::Measured, measured)).exact_if(repeats),
        in_unit(path.value(Metric::Modelled, modelled)).flagged(Flag::NotValidated, !model.is_validated()),
        path.figure(Metric::ModelError, error).exact_if(repeats),
    ])
}
