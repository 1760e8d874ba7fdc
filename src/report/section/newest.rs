//! The newest rows through the key, against an index on `created_at`.

use super::key_costs::{ALLOCATED, CORRECT, LEAVES, LOG, SECONDARY, TIME, USED, size_column, variant_panels};
use crate::report::document::{Block, Figure};
use crate::report::query::Query;
use crate::report::table::{Column, Table};
use crate::results::{Experiment, Label, Metric, NewestThrough, Results};

pub(super) const WRITTEN: Column = Column::new(Metric::BytesPerRow, "Log and pages written per row");
pub(super) const MISSES: Column = Column::new(Metric::PageReadsPerRow, "Cache misses per row");

pub(super) fn blocks(results: &Results) -> Vec<Block> {
    let all = Query::experiment(results, Experiment::Newest);
    let show = |figure: Figure, charted, columns: &[Column]| {
        let panels = variant_panels(&all, Label::Through, charted, |route| {
            route.parse::<NewestThrough>().map_or(route, |route| route.title())
        });
        figure.showing(&all, panels, Table::pivot(&all, &[Label::Engine, Label::Scheme, Label::Through], columns))
    };

    let caption = "Shorter is better. Both tables have the column; the pale one has no index on it. A random key \
        needs the index to list its newest rows, so compare its dark bar with an ordered key's pale one.";
    let figure = Figure::new("newest-size", "What an index on created_at adds", caption);
    let size = show(figure, size_column(&all), &[USED, SECONDARY, LEAVES, ALLOCATED]);

    let caption = "How many of the 50 rows that come first are really the newest. created_at is the true time, as if \
        from one clock, while each key has its writer's. The time of the read, with its pages cached, is in the exact \
        figures.";
    let figure = Figure::new("newest-correct", "The newest 50 rows, by key or by created_at", caption);
    let correct = show(figure, CORRECT, &[CORRECT, TIME]);

    let caption = "Shorter is better. Pages that are dirty at the end count as written, except in a PostgreSQL that \
        may not be checkpointed.";
    let figure = Figure::new("newest-writes", "What that index adds to writes", caption);
    let written = show(figure, WRITTEN, &[WRITTEN, LOG, MISSES]);

    [size, correct, Block::details("Write volume", Vec::from_iter(written))].into_iter().flatten().collect()
}
