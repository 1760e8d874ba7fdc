//! One load's page and byte counts, as measurements.

use crate::engine::{Counter, Engine, Extent, Figure, Outcome, Point};
use crate::results::{Better, Measurement, Metric, Place};

type OfPoint = fn(&Point) -> Figure<f64>;
type OfExtent = fn(&Extent) -> Figure<f64>;

const SHAPES: [(Metric, OfPoint); 4] = [
    (Metric::exact("leaf_pages", "pages", Better::Lower), |point| Ok(point.shape()?.leaf_pages() as f64)),
    (Metric::exact("leaf_splits", "splits", Better::Lower), |point| Ok(point.shape()?.leaf_splits() as f64)),
    (Metric::exact("leaf_fill", "share", Better::Higher), |point| Ok(point.shape()?.leaf_fill())),
    (Metric::exact("index_bytes", "bytes", Better::Lower), |point| Ok(point.index_bytes()? as f64)),
];
/// On servers only.
const EXTENTS: [(Metric, OfExtent); 2] = [
    (Metric::exact("fragmentation", "share", Better::Lower), |extent| extent.fragmentation.clone()),
    (Metric::exact("table_bytes", "bytes", Better::Lower), |extent| Ok(extent.table_bytes as f64)),
];
/// Where the key has an index beside the table, the figures above cover both trees, and these the index alone.
const KEY_INDEX_PAGES: Metric = Metric::exact("key_index_leaf_pages", "pages", Better::Lower);
const KEY_INDEX_FILL: Metric = Metric::exact("key_index_leaf_fill", "share", Better::Higher);

/// `walked` is the same load with its tree walked at every point.
pub(super) fn measurements(
    place: &Place,
    engine: Engine,
    outcome: &anyhow::Result<Outcome>,
    walked: Option<&Outcome>,
) -> Vec<Measurement> {
    let metric = |name, unit| Metric::exact_if(engine.is_repeatable(), name, unit, Better::Lower);
    let disk = metric("disk_bytes", "bytes");
    let outcome = match outcome {
        Ok(outcome) => outcome,
        Err(error) => {
            let written = metric(Counter::BYTES_WRITTEN.per_row, Counter::BYTES_WRITTEN.unit);
            return SHAPES
                .iter()
                .map(|&(metric, _)| metric)
                .chain([disk, written])
                .map(|lost| place.failed(lost, error))
                .collect();
        }
    };
    let end = outcome.end();
    let mut found = Vec::new();
    let same_tree = walked.filter(|walked| walked.end().shape == end.shape).map_or(&[][..], Outcome::points);
    found.extend(
        SHAPES.map(|(metric, of)| place.figure(metric, of(end)).with_curve(curve(same_tree, |point| of(point).ok()))),
    );
    if let Some(extent) = &end.extent {
        found.extend(EXTENTS.map(|(metric, of)| {
            place.figure(metric, of(extent)).with_curve(curve(same_tree, |point| of(point.extent.as_ref()?).ok()))
        }));
    }
    if let Some(index) = end.shape().iter().flat_map(|shape| &shape.trees).find(|tree| tree.name == "key_index") {
        found.push(place.value(KEY_INDEX_PAGES, index.leaf_pages as f64));
        found.push(place.value(KEY_INDEX_FILL, index.leaf_fill()));
    }
    let size = |point: &Point| point.disk_bytes.clone().map(|bytes| bytes as f64);
    found.push(place.figure(disk, size(end)).with_curve(curve(outcome.points(), |point| size(point).ok())));
    for count in &end.counts {
        let counter = count.counter;
        let per_row = count.value.clone().map(|total| total as f64 / end.rows as f64);
        let mut before = 0;
        let stretches = curve(outcome.points(), |point| {
            let total = counter.find(&point.counts).ok()?;
            Some((total - std::mem::replace(&mut before, total)) as f64 / point.stretch.rows as f64)
        });
        let measurement = place.figure(metric(counter.per_row, counter.unit), per_row).with_curve(stretches);
        found.push(
            count
                .scope
                .caveat()
                .into_iter()
                .fold(measurement, |found, caveat| found.flagged(caveat, count.value.is_ok())),
        );
    }
    found
}

fn curve(points: &[Point], mut figure: impl FnMut(&Point) -> Option<f64>) -> Vec<[f64; 2]> {
    points.iter().filter_map(|point| Some([point.rows as f64, figure(point)?])).collect()
}
