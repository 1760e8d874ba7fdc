//! Changing a table from UUIDv4 to UUIDv7.

use super::key_costs::{CORRECT, LOG};
use super::newest::{MISSES, WRITTEN};
use crate::generator::Scheme;
use crate::report::chart::Bar;
use crate::report::document::{Block, Figure, Finding};
use crate::report::figures;
use crate::report::query::Query;
use crate::report::table::{Column, Table};
use crate::report::verdict::{counts_differ, gap};
use crate::results::{Experiment, Label, Metric, MigrationPath, Results};
use crate::support::wording::relative;

const ADDED: Column = Column::new(Metric::LeafPagesAdded, "Leaves added");
const FILL: Column = Column::new(Metric::LeafFill, "Fill of the whole tree");
const ABOVE: Column = Column::new(Metric::OldKeysAbove, "Old keys above the new");

pub(super) fn blocks(results: &Results) -> Vec<Block> {
    let all = Query::experiment(results, Experiment::Migration);
    let caption = "Shorter is better. The old rows keep their keys, and only the new rows' work is counted.";
    let writes = Figure::new("migration-writes", "What the new rows write", caption);
    let caption = "Shorter is better. New UUIDv7s land together, but among the lowest of the random keys and not at \
        the right edge. They miss any split rule that is kept for that edge, and the highest keys stay old rows.";
    let leaves = Figure::new("migration-leaves", "What the new rows add to the tree", caption);
    let writes = comparing_paths(writes, &all, &[WRITTEN, LOG, MISSES]);
    writes.into_iter().chain(comparing_paths(leaves, &all, &[ADDED, FILL, ABOVE, CORRECT])).collect()
}

/// Completes `figure` with a chart of the first column for each engine, and a table of all the columns.
fn comparing_paths(figure: Figure, all: &Query, columns: &[Column]) -> Option<Block> {
    let panels = figures::bar_panels(&all.metric(columns[0].metric), Label::Path, columns[0], &|engine| {
        let bars = MigrationPath::ALL.iter().filter_map(|&path| {
            let scheme = if path == MigrationPath::Stay { Scheme::UUID_V4 } else { Scheme::UUID_V7 };
            let style = figures::style(engine, Label::Scheme, scheme.name());
            let bar = figures::bar(path.title(), style, engine.with(path).get(columns[0].metric)?);
            Some(Bar { pale: path == MigrationPath::Fresh, ..bar })
        });
        bars.collect()
    });
    figure.showing(all, panels, Table::pivot(all, &[Label::Engine, Label::Path], columns))
}

pub(super) fn finding(results: &Results) -> Option<Finding> {
    let changes =
        Query::experiment(results, Experiment::Migration).by(Label::Engine).into_iter().filter_map(|(_, group)| {
            let [stay, switch] =
                [MigrationPath::Stay, MigrationPath::Switch].map(|path| group.with(path).reading(WRITTEN.metric));
            stay.zip(switch).filter(|&(stay, switch)| counts_differ(stay, switch)).map(|pair| (pair, group))
        });
    let ((stay, switch), group) = changes.max_by(|(a, _), (b, _)| gap(a.0, a.1).total_cmp(&gap(b.0, b.1)))?;
    let claim = format!(
        "Switching a UUIDv4 table to UUIDv7 took the bytes written per new row from {} to {} in {}.",
        WRITTEN.unit.short(stay.value),
        WRITTEN.unit.short(switch.value),
        group.title_of(Label::Engine, stay.measurement)
    );
    let mut evidence = Vec::new();
    if let [Some(switch), Some(fresh)] =
        [MigrationPath::Switch, MigrationPath::Fresh].map(|path| group.with(path).reading(ADDED.metric))
        && counts_differ(switch, fresh)
    {
        let change = relative(switch.value, fresh.value, ["more", "fewer", "as many"]);
        evidence.push(format!("Compared with an empty table, the new rows took {change} leaves."));
    }
    evidence.extend(group.with(MigrationPath::Switch).reading(CORRECT.metric).map(|correct| {
        format!("Sorting by the key then found {} of the newest 50 rows.", CORRECT.unit.short(correct.value))
    }));
    Some(Finding { claim, evidence: evidence.join(" "), conditions: group.conditions() })
}
