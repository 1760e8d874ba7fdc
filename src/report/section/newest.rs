//! The newest rows through the key, against an index on `created_at`.

use super::Topic;
use super::key_costs::{ALLOCATED, CORRECT, LEAVES, LOG, SECONDARY, TIME, USED, size_column, variant_panels};
use crate::report::document::{Block, Figure};
use crate::report::query::Query;
use crate::report::table::{Column, Table};
use crate::results::{Experiment, Label, Metric, NewestThrough, Results};

pub(super) const TOPIC: Topic = Topic { title: "Newest first on a server", findings: |_| Vec::new(), blocks };

pub(super) const WRITTEN: Column = Column::new(Metric::BytesPerRow, "Log and pages written per row");
pub(super) const MISSES: Column = Column::new(Metric::PageReadsPerRow, "Cache misses per row");

fn blocks(results: &Results) -> Vec<Block> {
    let all = Query::experiment(results, Experiment::Newest);
    let figure = |name, title: &str, caption: &str, charted, columns: &[Column]| {
        Figure {
            name,
            title: title.to_owned(),
            caption: caption.to_owned(),
            conditions: all.conditions(),
            panels: variant_panels(&all, Label::Through, charted, |route| {
                route.parse::<NewestThrough>().map_or(route, |route| route.title())
            }),
            table: Table::pivot(&all, &[Label::Engine, Label::Scheme, Label::Through], columns),
        }
        .into_block()
    };
    let size = figure(
        "newest-size",
        "What an index on created_at adds",
        "Shorter is better. Both tables have the column; the pale one has no index on it. A random key needs the index \
         to list its newest rows, so compare its dark bar with an ordered key's pale one.",
        size_column(&all),
        &[USED, SECONDARY, LEAVES, ALLOCATED],
    );
    let correct = figure(
        "newest-correct",
        "The newest 50 rows, by key or by created_at",
        "How many of the 50 rows that come first are really the newest. created_at is the true time, as if from one \
         clock, while each key has its writer's. The time of the read, with its pages cached, is in the exact figures.",
        CORRECT,
        &[CORRECT, TIME],
    );
    let written = figure(
        "newest-writes",
        "What that index adds to writes",
        "Shorter is better. Pages that are dirty at the end count as written, except in a PostgreSQL that may not be checkpointed.",
        WRITTEN,
        &[WRITTEN, LOG, MISSES],
    );
    [size, correct, Block::details("Write volume", Vec::from_iter(written))].into_iter().flatten().collect()
}
