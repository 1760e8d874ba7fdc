//! What each scheme does when something goes wrong.

use crate::report::chart::{Axis, Lines};
use crate::report::document::{Block, Figure, Finding};
use crate::report::figures;
use crate::report::query::Query;
use crate::report::table::{Cell, Table};
use crate::results::{
    ClockPolicy, Experiment, Fault, Label, Measurement, MeasurementPath, Metric, Results, SKEW_SWEEP,
};
use crate::support::wording::{Unit, list};

/// How the reason starts where a fault cannot happen to a scheme.
const DOES_NOT_APPLY: &str = "does not apply";

const METRICS: [(Metric, &str); 4] = [
    (Metric::Duplicates, "Duplicates: IDs that had been issued before"),
    (Metric::Refusals, "Refusals: calls that gave an error instead of an ID"),
    (Metric::LongestStall, "Longest stall, in ms: from a request to its answer, queueing included"),
    (
        Metric::OrderingError,
        "Ordering error, in ms: the most by which an ID was made later than one that sorts after it",
    ),
];

/// A fault that this release does not know keeps its name.
fn title(fault: &str) -> &str {
    fault.parse::<Fault>().map_or(fault, |fault| fault.title())
}

/// The fault of `measurement`, to follow "after" in a sentence.
fn cause(measurement: &Measurement) -> &str {
    match measurement.labelled() {
        Some(Fault::None) => "no fault",
        Some(Fault::StepBack) => "a clock step back",
        Some(Fault::Burst) => "a burst",
        Some(Fault::Drift) => "drift",
        Some(Fault::Restart) => "a quick restart",
        Some(Fault::RestartAfterStepBack) => "a restart with the clock stepped back",
        Some(Fault::MachineTwice) => "a machine number used twice",
        Some(Fault::Fork) => "a fork",
        Some(Fault::EpochEnd) => "the end of the epoch",
        Some(Fault::StaleReplica) => "a restore from a stale replica",
        None => measurement.label(Label::Fault).unwrap_or_default(),
    }
}

fn table_query(results: &Results) -> Query<'_> {
    Query::experiment(results, Experiment::Faults)
        .filter(|measurement| measurement.label(Label::Fault) != Some(SKEW_SWEEP))
}

fn conditions(results: &Results) -> String {
    let case = results.case(&MeasurementPath::new(Experiment::Faults));
    case.map(|case| format!("{}.", case.description)).unwrap_or_default()
}

/// Which faults made IDs repeat. Snowflake is judged under its default clock policy alone.
pub(super) fn finding(results: &Results) -> Option<Finding> {
    let shipped = table_query(results)
        .filter(|it| it.label(Label::Policy).is_none_or(|policy| policy == ClockPolicy::Wait.name()));
    let (mut claims, mut counts, mut clean) = (Vec::new(), Vec::new(), Vec::new());
    for (scheme, group) in shipped.metric(Metric::Duplicates).by(Label::Scheme) {
        let (title, mut readings) = (shipped.title(Label::Scheme, scheme), group.readings(Metric::Duplicates));
        let whole = group.measurements.iter().all(|it| it.value.is_some() || does_not_apply(it).is_some());
        readings.retain(|reading| reading.value > 0.0);

        if !readings.is_empty() {
            claims.push(format!("{title} after {}", list(readings.iter().map(|it| cause(it.measurement)))));
            counts.push(format!("{title} {}", list(readings.iter().map(|it| Unit::Number.full(it.value)))));
        } else if whole {
            clean.push(title);
        }
    }
    if claims.is_empty() {
        return None;
    }
    let mut evidence = format!("Duplicates, in that order: {}.", counts.join("; "));
    if !clean.is_empty() {
        evidence = format!("{evidence} {} repeated none under any fault.", list(clean));
    }
    let mut conditions = conditions(results);
    if shipped.measurements.iter().any(|it| it.label(Label::Policy).is_some()) {
        conditions += " Snowflake waits for its clock, and has no lease or state file.";
    }
    Some(Finding { claim: format!("Faults made IDs repeat: {}.", claims.join("; ")), evidence, conditions })
}

pub(super) fn blocks(results: &Results) -> Vec<Block> {
    let query = table_query(results);
    let mut blocks = Vec::new();
    if !query.is_empty() {
        blocks.push(Block::paragraph(format!(
            "Counted from the real generators, on a virtual clock. {} Lower is better, \
             though a refusal or a stall is often the price of no duplicates.",
            conditions(results)
        )));
        if query.measurements.iter().any(|it| it.label(Label::Policy).is_some()) {
            blocks.push(Block::paragraph(
                "Snowflake has a column for each clock policy. When the clock is behind, “wait” waits up to a second \
                 and “refuse” fails at once. “Trust” stamps whatever the clock says, and “run ahead” counts on into \
                 the future; other generators do these, and idbench's do not offer them. None has a lease or a state \
                 file here. Either prevents the duplicates of a restart, and a lease those of a number used twice.",
            ));
        }
        blocks.extend(METRICS.map(|(metric, caption)| Block::Table(matrix(&query.metric(metric), caption))));
        blocks.extend(Block::details("What each fault is", vec![Block::Table(descriptions(&query))]));
    }
    blocks.extend(skew(&Query::experiment(results, Experiment::Faults).with_label(Label::Fault, SKEW_SWEEP)));
    blocks
}

fn descriptions(query: &Query) -> Table {
    let rows = query.by(Label::Fault).into_iter().filter_map(|(fault, _)| {
        let case = query.results.case(&MeasurementPath::new(Experiment::Faults).at_label(Label::Fault, fault))?;
        Some([title(fault).to_owned(), case.description.clone()])
    });
    Table::of_text(["Fault", "What happens"], rows)
}

/// A row for each fault.
fn matrix(query: &Query, caption: &str) -> Table {
    let rows = query.by(Label::Fault).into_iter().map(|(fault, _)| (title(fault).to_owned(), fault));
    by_scheme_and_policy(query, "Fault", Label::Fault, rows.collect()).captioned(caption)
}

/// A column for each scheme and policy, and a row for each title and value of `label`.
fn by_scheme_and_policy(query: &Query, heading: &str, label: Label, rows: Vec<(String, &str)>) -> Table {
    let mut columns = Vec::new();
    for (scheme, group) in query.by(Label::Scheme) {
        let (title, policies) = (query.title(Label::Scheme, scheme), group.by(Label::Policy));
        if policies.is_empty() {
            columns.push((title.to_owned(), group));
        }
        columns.extend(policies.into_iter().map(|(policy, it)| (format!("{title}, {}", policy.replace('-', " ")), it)));
    }
    let rows = rows.into_iter().map(|(title, value)| {
        let cells =
            columns.iter().map(|(_, column)| column.with_label(label, value).measurements.first().copied().map(cell));
        [Cell::text(title)].into_iter().chain(cells.map(|cell| cell.unwrap_or(Cell::text("–")))).collect()
    });
    let header = [heading.to_owned()].into_iter().chain(columns.iter().map(|(title, _)| title.clone())).collect();
    Table { caption: String::new(), header, text_columns: 1, rows: rows.collect() }
}

fn does_not_apply(measurement: &Measurement) -> Option<&str> {
    measurement.reason.as_deref()?.strip_prefix(DOES_NOT_APPLY)?.strip_prefix(": ")
}

fn cell(measurement: &Measurement) -> Cell {
    let cell = Cell::measurement(measurement, Unit::Number);
    match does_not_apply(measurement) {
        Some(reason) => Cell { text: DOES_NOT_APPLY.to_owned(), notes: vec![reason.to_owned()], ..cell },
        None => cell,
    }
}

fn skew(query: &Query) -> Option<Block> {
    let skew_ms = |label: &str| label.parse::<f64>().ok().map(|micros| micros / 1e3);
    let series = query.by(Label::Scheme).into_iter().map(|(scheme, group)| {
        let readings = group.readings(Metric::OrderingError).into_iter();
        let point = |it: &Measurement| Some([skew_ms(it.label(Label::SkewMicros)?)? * 1e3, it.value? * 1e3]);
        let points: Vec<_> = readings.filter_map(|reading| point(reading.measurement)).collect();
        let figure = points.last().map(|last| format!("{} ms", Unit::Number.short(last[1] / 1e3))).unwrap_or_default();
        figures::series(query, Label::Scheme, scheme, points, figure)
    });
    let series: Vec<_> = series.filter(|series| !series.points.is_empty()).collect();

    let mut frame = figures::frame("Ordering error", &query.filter(|it| does_not_apply(it).is_none()), Label::Scheme);
    let unordered = query.filter(|it| does_not_apply(it).is_some()).by(Label::Scheme);
    if !unordered.is_empty() {
        let titles = unordered.iter().map(|(scheme, _)| query.title(Label::Scheme, scheme));
        frame.footnotes.push(format!("Not in time order at any skew: {}.", list(titles)));
    }
    let (x, y) = (Axis::log("Clock skew, µs", Unit::Number), Axis::log("Ordering error, µs", Unit::Number));
    let panel = (!series.is_empty()).then(|| Lines { frame, x, y, series, shade: None }.draw());

    let skews = query.by(Label::SkewMicros).into_iter();
    let rows = skews.filter_map(|(label, _)| Some((Unit::Number.full(skew_ms(label)?), label)));
    let table =
        by_scheme_and_policy(query, "Skew, ms", Label::SkewMicros, rows.collect()).captioned("Ordering error, in ms");
    let caption = "The most by which an ID was made later than one that sorts after it; the legend has the figure at \
        the greatest skew. Lower is better. IDs that are closer in time than this may sort either way.";
    Figure::new("skew", "How far ID order strays from true order", caption).showing(query, Vec::from_iter(panel), table)
}
