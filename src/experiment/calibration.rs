//! Holds the page model to the real engines, on the same keys.

use super::Context;
use super::conditions::Conditions;
use super::stream::Stream;
use crate::engine::{Counter, Point, Walk};
use crate::model::{self, Prediction, Quantity, Table};
use crate::results::{Better, Measurement, Metric, NOT_VALIDATED, Place, Source};
use crate::support::{interrupt, progress};

const EXPERIMENT: &str = "calibration";
/// Below this, one page more or less would pass for a large error.
const LEAST_COUNT: f64 = 50.0;

/// Each figure that is compared, with the engine's counter for it. Leaves come from the tree.
const FIGURES: [(Quantity, Option<Counter>); 5] = [
    (Quantity::LeafPages, None),
    (Quantity::PageReads, Some(Counter::PAGE_READS)),
    (Quantity::FullPageImages, Some(Counter::FULL_PAGE_IMAGES)),
    (Quantity::LogBytes, Some(Counter::LOG_BYTES)),
    (Quantity::BytesWritten, Some(Counter::BYTES_WRITTEN)),
];

/// What a real load gave. Each figure is there, or has a reason why not.
struct Real {
    figures: [Result<f64, String>; FIGURES.len()],
    index_bytes: Result<f64, String>,
}

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    let (settings, names) = (&context.scenario.writes, context.scheme_names());
    let streams = settings.engines.len() * settings.workloads.len() * names.len();
    let bar = progress::bar(EXPERIMENT, Some(streams as u64));
    for &engine in &settings.engines {
        bar.set_message(engine.title());
        for &workload in &settings.workloads {
            for (scheme, name) in names.iter().enumerate() {
                let stream = context.stream(scheme, workload);
                for conditions in Conditions::for_each_cache(context.servers, engine, workload) {
                    let place = conditions.place(EXPERIMENT).at("scheme", name);
                    let stream = stream.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"));
                    let compared = stream.and_then(|stream| compare(context, conditions, name, stream, &place));
                    interrupt::check()?;
                    let failure =
                        |error| vec![place.at("figure", Quantity::LeafPages.name()).failed(error_metric(true), error)];
                    for measurement in compared.unwrap_or_else(failure) {
                        context.record(measurement);
                    }
                    context.describe_case(conditions.case(EXPERIMENT, context));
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
    conditions: Conditions,
    scheme: &str,
    stream: &Stream,
    place: &Place,
) -> anyhow::Result<Vec<Measurement>> {
    let rows = stream.keys.len() as f64;
    let real = match Real::recorded(context, &conditions.place("writes").at("scheme", scheme), rows) {
        Some(real) => real,
        None => Real::at(conditions.load(context, stream, Walk::AtEnd)?.outcome.end()),
    };
    let (engine, settings) = (conditions.engine, &context.scenario.table);
    let table = Table {
        payload_bytes: settings.payload,
        cache_bytes: conditions.cache_bytes(context),
        batch_rows: settings.batch,
        checkpoint_rows: settings.checkpoint_rows(),
        ..Table::new(engine.name().parse()?, stream.width)
    };
    let prediction = model::simulate(&table, stream.keys.iter().copied().map(anyhow::Ok))?;
    let own_checkpoints = table.engine.has_checkpoints() && !engine.forces_checkpoints(context.servers);

    let mut found = Vec::new();
    for ((quantity, _), mut measured) in FIGURES.into_iter().zip(real.figures) {
        if quantity == Quantity::PageReads && counts_new_pages_as_reads(context, conditions) {
            let new_pages = real.index_bytes.clone().map(|bytes| bytes / 8192.0 - 1.0);
            measured = measured.and_then(|reads| Ok((reads - new_pages?).max(0.0)));
        } else if own_checkpoints && !matches!(quantity, Quantity::LeafPages | Quantity::PageReads) {
            measured = Err("the server chose its own checkpoints; pass --allow-checkpoints to compare this".to_owned());
        }
        let repeats = quantity == Quantity::LeafPages || engine.is_repeatable();
        found.extend(measurements(place, &prediction, quantity, measured, repeats));
    }
    Ok(found)
}

/// PostgreSQL did until version 16.
fn counts_new_pages_as_reads(context: &Context, conditions: Conditions) -> bool {
    let info = context.results().engines.iter().find(|info| info.name == conditions.engine.name());
    let major = |version: &str| version.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
    info.is_some_and(|info| info.name == "postgres" && major(&info.version).is_some_and(|major| major < 16))
}

fn error_metric(repeats: bool) -> Metric {
    Metric::exact_if(repeats, "error", "share", Better::Neither).with_source(Source::Calculated)
}

/// Nothing where the model has no such figure for this engine.
fn measurements(
    place: &Place,
    prediction: &Prediction,
    quantity: Quantity,
    measured: Result<f64, String>,
    repeats: bool,
) -> Vec<Measurement> {
    let Some(modelled) = prediction.value(quantity) else { return Vec::new() };
    let place = place.at("figure", quantity.name());
    let error = measured.clone().and_then(|measured| {
        let too_few = quantity != Quantity::LeafPages && modelled.max(measured) < LEAST_COUNT;
        if too_few && (modelled - measured).abs() >= 1.0 {
            return Err("both counts are too small for their ratio to mean anything".to_owned());
        }
        Ok((modelled - measured) / measured.max(1.0))
    });
    let modelled_metric = Metric::exact("modelled", quantity.unit(), Better::Neither).with_source(Source::Modelled);
    vec![
        place.figure(Metric::exact_if(repeats, "measured", quantity.unit(), Better::Neither), measured),
        place.value(modelled_metric, modelled).flagged(NOT_VALIDATED, !prediction.figure(quantity).validated),
        place.figure(error_metric(repeats), error),
    ]
}

impl Real {
    /// From the writes experiment, if it has loaded these keys under these conditions.
    fn recorded(context: &Context, place: &Place, rows: f64) -> Option<Self> {
        let find = |metric: &str| {
            let id = format!("{}/{metric}", place.path());
            let found = context.results().measurements.iter().find(|measurement| measurement.id == id)?;
            Some(found.value.ok_or_else(|| found.reason.clone().unwrap_or_default()))
        };
        let leaves = find(Quantity::LeafPages.name())?;
        let or_absent = |figure: Option<_>| figure.unwrap_or_else(|| Err("the engine does not count this".to_owned()));
        let total = |counter: Counter| or_absent(find(counter.per_row)).map(|per_row: f64| (per_row * rows).round());
        let figures = FIGURES.map(|(_, counter)| counter.map_or_else(|| leaves.clone(), total));
        Some(Self { figures, index_bytes: or_absent(find(Quantity::IndexBytes.name())) })
    }

    fn at(end: &Point) -> Self {
        let plain =
            |figure: crate::engine::Figure<u64>| figure.map(|count| count as f64).map_err(|why| why.to_string());
        let leaves = || end.shape().map(crate::engine::Shape::leaf_pages);
        let figures =
            FIGURES.map(|(_, counter)| plain(counter.map_or_else(leaves, |counter| counter.find(&end.counts))));
        Self { figures, index_bytes: plain(end.index_bytes()) }
    }
}
