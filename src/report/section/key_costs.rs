//! What a key costs in wide rows, in other indexes, and in each storage form.

use crate::generator::Scheme;
use crate::report::document::{Block, Figure, Finding, Panel};
use crate::report::figures::{self, engine_panels};
use crate::report::query::Query;
use crate::report::table::{Column, Table};
use crate::report::verdict::{counts_differ, gap};
use crate::results::{Experiment, KeyCostTable, Label, Measurement, Metric, Results};
use crate::support::wording::relative;
use crate::trial::KeyEncoding;

pub(super) const USED: Column = Column::new(Metric::UsedBytesPerRow, "Bytes a row, with indexes");
pub(super) const SECONDARY: Column = Column::new(Metric::SecondaryBytesPerRow, "In secondary indexes");
pub(super) const LEAVES: Column = Column::new(Metric::LeafPages, "Primary key's leaves");
pub(super) const ALLOCATED: Column = Column::new(Metric::AllocatedBytes, "Allocated");
pub(super) const LOG: Column = Column::new(Metric::LogBytesPerRow, "WAL or redo per row");
pub(super) const CORRECT: Column = Column::new(Metric::NewestShare, "Truly among the newest");
pub(super) const TIME: Column = Column::new(Metric::NewestTime, "Time per read");
const SIZES: [Column; 5] = [USED, SECONDARY, LEAVES, ALLOCATED, LOG];

/// Each scheme in the first form that it was stored in, which is the engine's usual one.
fn in_usual_forms<'a>(all: &Query<'a>) -> Query<'a> {
    all.filter(|measurement| {
        let is_alike = |other: &Measurement| {
            [Label::Engine, Label::Table, Label::Scheme].iter().all(|&it| measurement.label(it) == other.label(it))
        };
        let first = all.measurements.iter().find(|other| is_alike(other));
        first.is_some_and(|first| first.label(Label::Form) == measurement.label(Label::Form))
    })
}

/// The UUIDs in the table where every form was tried.
fn in_every_form<'a>(all: &Query<'a>) -> Query<'a> {
    all.with(KeyCostTable::OwnerId)
        .filter(|it| it.labelled::<Scheme>().is_some_and(|scheme| scheme.facts().uuid_version.is_some()))
}

/// The size to chart: bytes in use, or bytes allocated if some server would not let its pages be counted.
pub(super) fn size_column(query: &Query) -> Column {
    if query.by(Label::Engine).iter().all(|(_, group)| group.reading(USED.metric).is_some()) { USED } else { ALLOCATED }
}

/// A panel for each engine, with a bar for each scheme and each value of `label`.
pub(super) fn variant_panels(query: &Query, label: Label, column: Column, words: fn(&str) -> &str) -> Vec<Panel> {
    figures::bar_panels(&query.metric(column.metric), Label::Scheme, column, &|engine| {
        let schemes = engine.by(Label::Scheme).into_iter();
        let variants = schemes.flat_map(|(_, scheme)| scheme.by(label).into_iter().enumerate());
        variants
            .map(|(at, (name, it))| figures::variant_bar(engine, words(name), it.measurements[0], at == 0))
            .collect()
    })
}

pub(super) fn blocks(results: &Results) -> Vec<Block> {
    let all = Query::experiment(results, Experiment::KeyCosts);
    let (usual, forms) = (in_usual_forms(&all), in_every_form(&all));
    let size = |table: KeyCostTable| {
        let case = usual.with(table);
        let table_of_sizes = Table::pivot(&case, &[Label::Engine, Label::Scheme], &SIZES);
        let caption = "Shorter is better. Bytes a row are PostgreSQL's heap and every index's leaves. InnoDB repeats \
            the primary key in each secondary index and keeps whole rows in the key's tree; PostgreSQL does neither.";
        let figure = Figure::new("key-cost", &format!("Size with {}", table.title()), caption);
        figure.showing(&case, engine_panels(&case, size_column(&case)), table_of_sizes)
    };
    let (shown, folded): (Vec<_>, Vec<_>) =
        KeyCostTable::ALL.iter().partition(|&&table| table == KeyCostTable::TwoIndexes);
    let mut blocks: Vec<Block> = shown.into_iter().filter_map(size).collect();
    blocks.extend(Block::details("Sizes with other rows and indexes", folded.into_iter().filter_map(size).collect()));

    let owners = usual.filter(|it| it.is(CORRECT.metric) || it.is(TIME.metric));
    let panels = variant_panels(&owners, Label::Table, CORRECT, |table| {
        if table == KeyCostTable::OwnerId.name() { "by id" } else { "by created_at" }
    });
    let table = Table::pivot(&owners, &[Label::Engine, Label::Scheme, Label::Table], &[CORRECT, TIME]);
    let caption = "How many of the rows that an index gives first are really that owner's newest. At 100%, (owner, \
        id) can stand in for (owner, created_at). The time that the read takes is in the exact figures.";
    blocks.extend(Figure::new("owner-newest", "One owner's newest 20 rows", caption).showing(&owners, panels, table));

    let panels = variant_panels(&forms, Label::Form, size_column(&forms), |form| form);
    let columns = [&SIZES[..], &[CORRECT, TIME]].concat();
    let table = Table::pivot(&forms, &[Label::Engine, Label::Scheme, Label::Form], &columns);
    let caption = "Shorter is better. The table has an index on (owner, id). Text is 36 characters. Swapped is \
        MySQL's UUID_TO_BIN(id, 1), which is meant for UUIDv1: in a UUIDv7 it puts other bits ahead of the time.";
    blocks.extend(Figure::new("storage-form", "How a UUID is stored", caption).showing(&forms, panels, table));
    blocks
}

pub(super) fn finding(results: &Results) -> Option<Finding> {
    let v7 = in_every_form(&Query::experiment(results, Experiment::KeyCosts)).with(Scheme::UUID_V7);
    let pairs = v7.by(Label::Engine).into_iter().filter_map(|(_, group)| {
        let (usual, text) = (group.reading(USED.metric)?, group.with(KeyEncoding::Text).reading(USED.metric)?);
        (text.value > usual.value && counts_differ(usual, text)).then_some((usual, text, group))
    });
    let (usual, text, group) = pairs.max_by(|a, b| gap(a.0, a.1).total_cmp(&gap(b.0, b.1)))?;
    let claim = format!(
        "In {}, a table with an index on (owner, id) took {} space when its UUIDv7 was text and not 16 bytes.",
        group.title_of(Label::Engine, text.measurement),
        relative(text.value, usual.value, ["more", "less", "as much"])
    );
    let mut evidence =
        format!("That is {} a row against {}.", USED.unit.short(text.value), USED.unit.short(usual.value));
    // Only an engine that has the swapped form has the pair.
    let swapping = v7.by(Label::Engine).into_iter().find(|(_, group)| !group.with(KeyEncoding::Swapped).is_empty());
    let correct =
        [KeyEncoding::Swapped, KeyEncoding::Binary].map(|form| swapping.as_ref()?.1.with(form).reading(CORRECT.metric));
    if let [Some(swapped), Some(binary)] = correct
        && swapped.value < binary.value
    {
        let [swapped, binary] = [swapped, binary].map(|it| CORRECT.unit.short(it.value));
        evidence = format!(
            "{evidence} With MySQL's swapped bytes, sorting by it found {swapped} of an owner's newest rows, against \
             {binary} without."
        );
    }
    Some(Finding { claim, evidence, conditions: group.conditions() })
}
