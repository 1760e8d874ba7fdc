//! The samples that were loaded, beside the model.

use crate::report::document::Block;
use crate::report::table::{Cell, Table};
use crate::results::advice::{Check, Sample, Verification};
use crate::support::units::format_count;
use crate::support::wording::{Unit, capitalised};

const METHOD: &str = "The model was given the same rows and settings. Rates are those at the end of the \
    load. Each design's projected costs were multiplied by its ratios before the ranking, and their bounds still take \
    in the uncorrected figures.";

pub(super) fn blocks(verification: &Verification) -> Vec<Block> {
    vec![
        Block::Paragraph(format!("{} {METHOD}", verification.summary)),
        Block::Table(table(verification)),
        Block::List(verification.notes.clone()),
    ]
}

/// For a terminal, which shows no notes below a table.
pub(super) fn summary(verification: &Verification) -> Vec<Block> {
    let caption = format!("{} The costs above are corrected by these ratios.", verification.summary);
    let table = table(verification).captioned(&caption);
    let reasons = table.notes().iter().map(|reason| format!("Not applied: {reason}")).collect();
    vec![Block::Table(table), Block::List(reasons)]
}

fn table(verification: &Verification) -> Table {
    let rows = verification.samples.iter().flat_map(|sample| {
        sample.checks.iter().enumerate().map(move |(number, check)| {
            let unit = Unit::named(&check.unit);
            let design = if number == 0 { design(sample) } else { Cell::default() };
            let [measured, modelled] = [check.measured, check.modelled].map(|value| Cell::text(unit.short(value)));
            vec![design, Cell::text(&check.title), measured, modelled, ratio(check)]
        })
    });
    Table::new(&["Design", "In the sample", "Measured", "Modelled", "Ratio"], 2, rows.collect())
}

fn design(sample: &Sample) -> Cell {
    let detail = sample.checkpoint_rows.map(|rows| format!("(a checkpoint every {} rows)", format_count(rows)));
    Cell { detail: detail.unwrap_or_default(), ..Cell::text(&sample.title) }
}

fn ratio(check: &Check) -> Cell {
    let notes = check.reason.iter().map(|reason| format!("{}.", capitalised(reason))).collect();
    let text = match check.ratio {
        Some(ratio) if check.applied => format!("{ratio:.2}"),
        _ => "not applied".to_owned(),
    };
    Cell { notes, ..Cell::text(text) }
}
