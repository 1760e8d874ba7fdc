//! The answer of `idbench tune`.

use serde::Serialize;

use crate::advice::layouts::{self, Found, LayoutCost, Search, day, span};
use crate::report::document::Block;
use crate::report::render;
use crate::report::table::Table;
use crate::support::units::{format_count, format_duration, format_size};
use crate::support::wording::{Unit, counted};
use crate::trial::{Source, Trial, Validation};

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    best: LayoutJson<'a>,
    conflict: Option<&'a String>,
    engine: &'a str,
    rows: u64,
    default_is_best: bool,
    default: Option<LayoutJson<'a>>,
    front: Vec<LayoutJson<'a>>,
}

/// Where no layout meets the constraints, `layout`, `tick` and `epoch` are null and the costs are left out.
#[derive(Default, Serialize)]
struct LayoutJson<'a> {
    layout: Option<String>,
    tick: Option<String>,
    epoch: Option<String>,
    #[serde(flatten)]
    cost: Option<CostJson<'a>>,
}

#[derive(Serialize)]
struct CostJson<'a> {
    disorder_ms: Option<f64>,
    leaf_pages: u64,
    leaf_pages_bounds: [u64; 2],
    leaf_fill: f64,
    source: Source,
    validated: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    validated_when_smaller: bool,
    notes: &'a [String],
    breaks: Option<&'a str>,
}

fn describe(candidate: &LayoutCost) -> LayoutJson<'_> {
    let LayoutCost { layout, leaves, .. } = candidate;
    LayoutJson {
        layout: Some(layout.to_string()),
        tick: Some(format_duration(layout.tick())),
        epoch: Some(layouts::epoch_text(layout)),
        cost: Some(CostJson {
            disorder_ms: candidate.disorder.map(|disorder| disorder.as_nanos() as f64 / 1e6),
            leaf_pages: leaves.value as u64,
            leaf_pages_bounds: [leaves.low as u64, leaves.high as u64],
            leaf_fill: candidate.fill,
            source: candidate.source,
            validated: candidate.validation == Validation::Full,
            validated_when_smaller: candidate.validation == Validation::WhenSmaller,
            notes: &candidate.notes,
            breaks: candidate.broken,
        }),
    }
}

pub(crate) fn json(search: &Search, found: &Found) -> serde_json::Result<String> {
    serde_json::to_string(&Json {
        best: found.best.as_ref().map(describe).unwrap_or_default(),
        conflict: found.best.as_ref().err(),
        engine: search.engine.name(),
        rows: search.trial.rows,
        default_is_best: found.best.as_ref().is_ok_and(|best| has_same_layout(best, found.default.as_ref())),
        default: found.default.as_ref().map(describe),
        front: found.front.iter().map(describe).collect(),
    })
}

fn has_same_layout(candidate: &LayoutCost, other: Option<&LayoutCost>) -> bool {
    other.is_some_and(|other| other.layout == candidate.layout)
}

fn verdict(best: &LayoutCost, default: Option<&LayoutCost>) -> String {
    let strays = format!("Key order strays from time order by at most {}.", span(best.disorder));
    match default {
        _ if has_same_layout(best, default) => {
            format!("The default layout is already best: none that is allowed has clearly fewer leaves. {strays}")
        }
        Some(LayoutCost { broken: None, leaves, .. }) => format!(
            "The best layout has {} fewer leaves than the default, which needs {:.2} times as many ({}). {strays}",
            Unit::Share.short(1.0 - best.leaves.value / leaves.value),
            leaves.value / best.leaves.value,
            best.source.name()
        ),
        _ => format!("The default layout does not meet the constraints. This is the best that does. {strays}"),
    }
}

fn front(found: &Found) -> Table {
    let rows = found.front.iter().map(|candidate| {
        let marks = [(found.best.as_ref().ok(), "best"), (found.default.as_ref(), "default")];
        let marks = marks.into_iter().filter(|(other, _)| has_same_layout(candidate, *other)).map(|(_, mark)| mark);
        let leaves = candidate.leaves;
        let spread = (leaves.high - leaves.value).max(leaves.value - leaves.low) / leaves.value;
        [
            marks.chain(candidate.broken).collect::<Vec<_>>().join(", ").replace('-', " "),
            candidate.layout.to_string(),
            format_duration(candidate.layout.tick()),
            span(candidate.disorder),
            format!("{} ±{:.0}%", Unit::Number.short(leaves.value), (spread * 100.0).ceil()),
            format!("{:.0}%", candidate.fill * 100.0),
        ]
    });
    Table { text_columns: 2, ..Table::of_text(["", "Layout", "Tick", "Disorder", "Leaves", "Fill"], rows) }
}

pub(crate) fn text(search: &Search, found: &Found, best: &LayoutCost) -> String {
    let Search { engine, trial: Trial { schema, fleet, rows, .. }, constraints: wanted, .. } = search;
    let mut blocks = vec![
        Block::Paragraph(format!(
            "{}: {} rows with {} of payload, from {} at {} rows/s, skew {}, delay {}.",
            engine.title(),
            format_count(*rows),
            format_size(schema.payload_bytes()),
            counted(fleet.writers as usize, "writer"),
            format_count(fleet.rate),
            format_duration(fleet.skew),
            format_duration(fleet.delay),
        )),
        Block::Paragraph(format!(
            "Wanted: {} bits at most, {} machines, {} IDs/s from each, until {}, disorder up to {}.",
            wanted.bits,
            format_count(wanted.machines),
            format_count(wanted.ids_per_second.ceil() as u64),
            day(wanted.until_unix_ms),
            span(Some(wanted.max_disorder)),
        )),
    ];
    let caption = format!(
        "Of {} layouts, those that trade more disorder for fewer leaves. Leaves and fill are {}; disorder is calculated.",
        found.tried,
        best.source.name()
    );
    blocks.push(Block::Table(Table { caption, ..front(found) }));
    blocks.extend(best.validation.caveat().map(Block::paragraph));
    blocks.extend(best.notes.iter().map(Block::paragraph));
    blocks.extend(engine.delay_warning(fleet).map(Block::paragraph));
    let layout = &best.layout;
    blocks.push(Block::Paragraph(format!(
        "{} It has {} machine numbers, each good for {} IDs/s, and lasts until {}.",
        verdict(best, found.default.as_ref()),
        format_count(layout.machines()),
        format_count(layout.ids_per_second() as u64),
        day(layout.ends_unix_ms()),
    )));
    format!("{}\n{}\n", render::terminal(&blocks), layouts::flags(layout))
}
