//! Measurements that no section shows, such as those of an experiment newer than this report.

use std::collections::{BTreeMap, HashSet};

use crate::report::document::{Block, Section};
use crate::report::table::{Cell, Table};
use crate::results::Results;
use crate::support::wording::{Unit, counted};

pub(super) fn blocks(results: &Results, sections: &[Section]) -> Vec<Block> {
    let tables = sections.iter().flat_map(|section| &section.blocks).flat_map(Block::tables);
    let cells = tables.flat_map(|table| table.rows.iter().flatten());
    let shown: HashSet<&str> = cells.filter_map(|cell| cell.measurement_id.as_deref()).collect();

    let mut experiments: BTreeMap<&str, Vec<Vec<Cell>>> = BTreeMap::new();
    for measurement in results.measurements.iter().filter(|measurement| !shown.contains(measurement.id.as_str())) {
        let (id, unit) = (Cell::text(&measurement.id), Cell::text(&measurement.unit));
        let row = vec![id, unit, Cell::measurement(measurement, Unit::Number)];
        experiments.entry(&measurement.experiment).or_default().push(row);
    }
    let folded = experiments.into_iter().map(|(experiment, rows)| {
        let summary = format!("{experiment}: {}", counted(rows.len(), "measurement"));
        let table = Table::new(&["Measurement", "Unit", "Value"], 2, rows);
        Block::Details(summary, vec![Block::Table(table)])
    });
    folded.collect()
}
