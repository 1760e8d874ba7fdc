//! From measurements to the series and bars of a chart.

use super::chart::{Axis, Bar, Bars, Frame, Lines, Series};
use super::document::Panel;
use super::palette::{self, Style};
use super::query::{Query, absence};
use super::table::Column;
use crate::results::{Label, Measurement, Metric, Workload};
use crate::support::wording::{Unit, list};

const WIDEST_LINEAR_SPREAD: f64 = 15.0;

/// The style of one value of the `scheme` or `generator` label.
pub(crate) fn style(query: &Query, label: Label, value: &str) -> Style {
    if label == Label::Generator {
        palette::generator(query.results, value)
    } else {
        palette::scheme(query.results, value)
    }
}

/// A bar for each value of `label`.
pub(crate) fn bars(query: &Query, label: Label, metric: Metric) -> Vec<Bar> {
    let groups = query.by(label).into_iter();
    groups
        .filter_map(|(name, group)| Some(bar(query.title(label, name), style(query, label, name), group.get(metric)?)))
        .collect()
}

pub(crate) fn bar(label: &str, style: Style, measurement: &Measurement) -> Bar {
    Bar {
        value: measurement.value.ok_or(absence(measurement).0),
        interval: measurement.interval.map(|interval| [interval.low, interval.high]),
        ..Bar::new(label, style)
    }
}

/// A frame whose footnotes say why any of these measurements is missing from the chart.
pub(crate) fn frame(title: &str, query: &Query, label: Label) -> Frame {
    let mut causes: Vec<(_, Vec<&str>)> = Vec::new();
    for &measurement in query.measurements.iter().filter(|measurement| measurement.value.is_none()) {
        let (cause, name) = (absence(measurement), query.title_of(label, measurement));
        match causes.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, names)) if names.contains(&name) => {}
            Some((_, names)) => names.push(name),
            None => causes.push((cause, vec![name])),
        }
    }
    let nothing_else = causes.len() == 1 && query.measurements.iter().all(|measurement| measurement.value.is_none());
    let footnotes = causes.iter().map(|((status, reason), names)| {
        format!("{} {status}: {reason}", if nothing_else { "All".to_owned() } else { list(names) })
    });
    Frame { title: title.to_owned(), footnotes: footnotes.collect() }
}

/// A panel for each engine, with a line for each scheme over rows inserted, or a bar where there are no curves.
///
/// Each has its own axis, since schemes are ranked within an engine and engines are not ranked.
pub(crate) fn engine_panels(query: &Query, column: Column) -> Vec<Panel> {
    let panel = |(engine, query): (&str, Query)| {
        let frame = frame(query.title(Label::Engine, engine), &query, Label::Scheme);
        let mut axis = Axis::linear(column.title, column.unit);
        if column.unit == Unit::Share {
            axis = axis.including([1.0]);
        }
        let readings = query.readings(column.metric);
        if readings.is_empty() || readings.iter().any(|reading| reading.measurement.curve.len() < 2) {
            return Bars { frame, axis, bars: bars(&query, Label::Scheme, column.metric) }.draw();
        }
        // One scheme far above the rest would flatten them all against the axis.
        let heights = || readings.iter().flat_map(|reading| &reading.measurement.curve).map(|point| point[1]);
        let values = || readings.iter().map(|reading| reading.value);
        let spread = values().fold(0.0, f64::max) / values().fold(f64::INFINITY, f64::min);
        if spread > WIDEST_LINEAR_SPREAD && column.unit != Unit::Share && heights().all(|height| height > 0.0) {
            axis = Axis::log(column.title, column.unit);
        }
        let series = query.by(Label::Scheme).into_iter().filter_map(|(scheme, group)| {
            let reading = group.reading(column.metric)?;
            Some(Series {
                label: query.title(Label::Scheme, scheme).to_owned(),
                style: style(&query, Label::Scheme, scheme),
                points: reading.measurement.curve.clone(),
                figure: column.unit.short(reading.value),
            })
        });
        let x = Axis::linear("Rows inserted", Unit::Number);
        Lines { frame, x, y: axis, series: series.collect(), shade: None }.draw()
    };
    query.metric(column.metric).by(Label::Engine).into_iter().map(panel).collect()
}

/// Each workload and cache, with its title. The fleet on a small cache leads, since it separates schemes most.
pub(crate) fn cases<'a>(query: &Query<'a>) -> Vec<(String, Query<'a>)> {
    let mut workloads = query.by(Label::Workload);
    workloads.sort_by_key(|(workload, _)| *workload != Workload::Fleet.name());
    let mut cases = Vec::new();
    for (workload, group) in workloads {
        for (cache, case) in group.by(Label::Cache) {
            cases.push((
                format!("{}, {}", query.title(Label::Workload, workload), query.title(Label::Cache, cache)),
                case,
            ));
        }
    }
    cases
}
