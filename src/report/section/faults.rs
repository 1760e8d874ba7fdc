//! What each scheme does when something goes wrong.

use super::Topic;
use crate::report::chart::{Axis, Lines, Series};
use crate::report::document::{Block, Figure, Finding};
use crate::report::figures;
use crate::report::query::Query;
use crate::report::table::{Cell, Table};
use crate::results::{Case, Measurement, Results};
use crate::support::wording::{Unit, list};

pub(super) const TOPIC: Topic = Topic { title: "Faults", findings, blocks };

const DUPLICATES: &str = "duplicates";
const ORDERING_ERROR: &str = "ordering_error";
/// How the reason starts where a fault cannot happen to a scheme.
const DOES_NOT_APPLY: &str = "does not apply";
const SKEW: &str = "skew";

const METRICS: [(&str, &str); 4] = [
    (DUPLICATES, "Duplicates: IDs that had been issued before"),
    ("refusals", "Refusals: calls that gave an error instead of an ID"),
    ("longest_stall", "Longest stall, in ms: from a request to its answer, queueing included"),
    (ORDERING_ERROR, "Ordering error, in ms: the most by which an ID was made later than one that sorts after it"),
];

/// Each fault's title, and its words in a sentence.
fn wording(fault: &str) -> (&str, &str) {
    match fault {
        "none" => ("No fault", "no fault"),
        "step-back" => ("Clock steps back", "a clock step back"),
        "burst" => ("Burst over the sequence", "a burst"),
        "drift" => ("Clock drifts", "drift"),
        "restart" => ("Restart after a burst", "a quick restart"),
        "restart-after-step-back" => ("Restart after a step back", "a restart with the clock stepped back"),
        "machine-twice" => ("Machine number used twice", "a machine number used twice"),
        "fork" => ("Fork", "a fork"),
        "epoch-end" => ("End of the epoch", "the end of the epoch"),
        "stale-replica" => ("Counter from a stale replica", "a restore from a stale replica"),
        _ => (fault, fault),
    }
}

fn table_query(results: &Results) -> Query<'_> {
    Query::experiment(results, "faults").filter(|measurement| measurement.label("fault") != Some(SKEW))
}

fn case<'a>(results: &'a Results, id: &str) -> Option<&'a Case> {
    results.cases.iter().find(|case| case.id == id)
}

fn conditions(results: &Results) -> String {
    case(results, "faults").map(|case| format!("{}.", case.description)).unwrap_or_default()
}

/// Schemes as they ship: Snowflake with its default policy.
fn findings(results: &Results) -> Vec<Finding> {
    let shipped = table_query(results).filter(|it| it.label("policy").is_none_or(|policy| policy == "wait"));
    let (mut claims, mut counts, mut clean) = (Vec::new(), Vec::new(), Vec::new());
    for (scheme, group) in shipped.metric(DUPLICATES).by("scheme") {
        let (title, mut readings) = (shipped.title("scheme", scheme), group.readings(DUPLICATES));
        let whole = group.measurements.iter().all(|it| it.value.is_some() || does_not_apply(it).is_some());
        readings.retain(|reading| reading.value > 0.0);
        let cause = |measurement: &Measurement| wording(measurement.label("fault").unwrap_or_default()).1.to_owned();
        if !readings.is_empty() {
            claims.push(format!("{title} after {}", list(readings.iter().map(|it| cause(it.measurement)))));
            counts.push(format!("{title} {}", list(readings.iter().map(|it| Unit::Number.full(it.value)))));
        } else if whole {
            clean.push(title);
        }
    }
    if claims.is_empty() {
        return Vec::new();
    }
    let mut evidence = format!("Duplicates, in that order: {}.", counts.join("; "));
    if !clean.is_empty() {
        evidence = format!("{evidence} {} repeated none under any fault.", list(clean));
    }
    let mut conditions = conditions(results);
    if shipped.measurements.iter().any(|it| it.label("policy").is_some()) {
        conditions += " Snowflake waits for its clock, and has no lease or state file.";
    }
    vec![Finding { claim: format!("Faults made IDs repeat: {}.", claims.join("; ")), evidence, conditions }]
}

fn blocks(results: &Results) -> Vec<Block> {
    let query = table_query(results);
    let mut blocks = Vec::new();
    if !query.is_empty() {
        blocks.push(Block::paragraph(format!(
            "Counted from the real generators, on a virtual clock. {} Lower is better, \
             though a refusal or a stall is often the price of no duplicates.",
            conditions(results)
        )));
        if query.measurements.iter().any(|it| it.label("policy").is_some()) {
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
    blocks.extend(skew(&Query::experiment(results, "faults").with("fault", SKEW)));
    blocks
}

fn descriptions(query: &Query) -> Table {
    let rows = query.by("fault").into_iter().filter_map(|(fault, _)| {
        Some([wording(fault).0.to_owned(), case(query.results, &format!("faults/{fault}"))?.description.clone()])
    });
    Table::of_text(["Fault", "What happens"], rows)
}

/// A row for each fault.
fn matrix(query: &Query, caption: &str) -> Table {
    let rows = query.by("fault").into_iter().map(|(fault, _)| (wording(fault).0.to_owned(), fault));
    Table { caption: caption.to_owned(), ..by_subject(query, ["Fault", "fault"], rows) }
}

/// A column for each scheme and policy, and a row for each title and value of `label`.
fn by_subject<'a>(query: &Query, [heading, label]: [&str; 2], rows: impl Iterator<Item = (String, &'a str)>) -> Table {
    let mut columns = Vec::new();
    for (scheme, group) in query.by("scheme") {
        let (title, policies) = (query.title("scheme", scheme), group.by("policy"));
        if policies.is_empty() {
            columns.push((title.to_owned(), group));
        }
        columns.extend(policies.into_iter().map(|(policy, it)| (format!("{title}, {}", policy.replace('-', " ")), it)));
    }
    let rows = rows.map(|(title, value)| {
        let cells = columns.iter().map(|(_, column)| column.with(label, value).measurements.first().copied().map(cell));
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
    let series = query.by("scheme").into_iter().map(|(scheme, group)| {
        let readings = group.readings(ORDERING_ERROR).into_iter();
        let point = |it: &Measurement| Some([skew_ms(it.label("skew_us")?)? * 1e3, it.value? * 1e3]);
        let points: Vec<_> = readings.filter_map(|reading| point(reading.measurement)).collect();
        let figure = points.last().map(|last| format!("{} ms", Unit::Number.short(last[1] / 1e3))).unwrap_or_default();
        let (label, style) = (query.title("scheme", scheme).to_owned(), figures::style(query, "scheme", scheme));
        Series { label, style, points, figure }
    });
    let series: Vec<_> = series.filter(|series| !series.points.is_empty()).collect();

    let mut frame = figures::frame("Ordering error", &query.filter(|it| does_not_apply(it).is_none()), "scheme");
    let unordered = query.filter(|it| does_not_apply(it).is_some()).by("scheme");
    if !unordered.is_empty() {
        let titles = unordered.iter().map(|(scheme, _)| query.title("scheme", scheme));
        frame.footnotes.push(format!("Not in time order at any skew: {}.", list(titles)));
    }
    let (x, y) = (Axis::log("Clock skew, µs", Unit::Number), Axis::log("Ordering error, µs", Unit::Number));
    let panel = (!series.is_empty()).then(|| Lines { frame, x, y, series, shade: None }.draw());

    let skews = query.by("skew_us").into_iter();
    let rows = skews.filter_map(|(label, _)| Some((Unit::Number.full(skew_ms(label)?), label)));
    let figure = Figure {
        name: "skew",
        title: "How far ID order strays from true order".to_owned(),
        caption: "The most by which an ID was made later than one that sorts after it; the legend has the figure at \
                  the greatest skew. Lower is better. IDs that are closer in time than this may sort either way."
            .to_owned(),
        conditions: query.conditions(),
        panels: panel.into_iter().collect(),
        table: Table {
            caption: "Ordering error, in ms".to_owned(),
            ..by_subject(query, ["Skew, ms", "skew_us"], rows)
        },
    };
    figure.into_block()
}
