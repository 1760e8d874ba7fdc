//! How near the page model comes to the real engines.

use crate::report::document::Block;
use crate::report::query::Query;
use crate::report::table::{Cell, Column, Table};
use crate::results::{Experiment, Label, Metric, Results};
use crate::support::wording::{Unit, counted, signed_percent};

/// The metrics on which the model is compared with the engines. Each is a value of the `figure` label.
const FIGURES: [(Metric, &str); 5] = [
    (Metric::LeafPages, "Leaf pages"),
    (Metric::PageReads, "Cache misses"),
    (Metric::FullPageImages, "Full-page images"),
    (Metric::LogBytes, "Log bytes"),
    (Metric::BytesWritten, "Bytes written"),
];
const COLUMNS: [Column; 3] = [
    Column::new(Metric::Measured, "Real engine"),
    Column::new(Metric::Modelled, "Model"),
    Column::new(Metric::ModelError, "Error"),
];

pub(super) fn blocks(results: &Results) -> Vec<Block> {
    let query = Query::experiment(results, Experiment::Calibration);
    if query.is_empty() {
        return Vec::new();
    }
    let mut blocks = vec![
        Block::paragraph(
            "Predictions come from a model of each engine's pages and cache. Here the model was given the same keys as \
             the real engine. An error is the model's figure less the real one, as a share of the real one. It says \
             how far to trust a modelled figure; a projected figure has bounds of its own as well.",
        ),
        Block::Table(largest_errors(&query)),
    ];
    for (figure, title) in FIGURES {
        let loads = query.with(figure);
        if !loads.is_empty() {
            let table = Table::pivot(&loads, &[Label::Engine, Label::Workload, Label::Cache, Label::Scheme], &COLUMNS);
            let table = Block::Table(table.captioned(&loads.conditions()));
            blocks.push(Block::Details(format!("Every load: {title}"), vec![table]));
        }
    }
    blocks
}

fn largest_errors(query: &Query) -> Table {
    let figures: Vec<_> = FIGURES.into_iter().filter(|(figure, _)| !query.with(*figure).is_empty()).collect();
    let row = |(engine, loads): (&str, Query)| {
        let errors = figures.iter().map(|(figure, _)| largest_error(&loads.with(*figure)));
        [Cell::text(query.title(Label::Engine, engine))].into_iter().chain(errors).collect()
    };
    let header: Vec<&str> = ["Engine"].into_iter().chain(figures.iter().map(|&(_, title)| title)).collect();
    let rows = query.by(Label::Engine).into_iter().map(row).collect();
    Table::new(&header, 1, rows).captioned("The model's largest error in each engine")
}

fn largest_error(loads: &Query) -> Cell {
    let errors = loads.readings(Metric::ModelError);
    let Some(largest) = errors.iter().map(|reading| reading.value).max_by(|a, b| a.abs().total_cmp(&b.abs())) else {
        let absent = loads.get(Metric::ModelError);
        return absent.map_or(Cell::text("–"), |absent| Cell::measurement(absent, Unit::Share));
    };
    let text = if largest == 0.0 { "exact".to_owned() } else { signed_percent(largest, 2) };
    let flags = loads.readings(Metric::Modelled).into_iter().flat_map(|modelled| &modelled.measurement.flags);
    let notes = flags.take(1).map(|_| "Includes loads for which the model is not validated.".to_owned()).collect();
    Cell { detail: format!("({})", counted(errors.len(), "load")), notes, ..Cell::text(text) }
}
