//! A declared schema: its tables, what is assumed of them, and what is left out.

use crate::report::document::{Block, Tone};
use crate::report::table::{Cell, Table};
use crate::results::advice::SchemaSummary;
use crate::support::units::format_count;
use crate::support::wording::{Unit, counted, list};

/// A list of more lines than these is folded away, a table at a time.
const MOST_SHOWN: usize = 30;

pub(super) fn tables(schema: &SchemaSummary) -> Block {
    let rows = schema.tables.iter().map(|table| {
        let key_columns = if table.key_columns.is_empty() { "–".to_owned() } else { table.key_columns.join(", ") };
        let words = [table.name.clone(), key_columns, Unit::Number.short(table.rows_per_parent)];
        let counts = [table.rows, table.columns, table.indexes].map(format_count);
        words.into_iter().chain(counts).map(Cell::text).collect()
    });
    let each = format!("Rows for each of {}", schema.tables.first().map_or("", |table| &table.name));
    let header = ["Table", "Columns of the key's type", &each, "Rows at the full size", "Columns", "Indexes"];
    Block::Table(Table::new(&header, 2, rows.collect()))
}

/// What the answer rests on. `place` is a sentence on where that is listed, and `scenario` is the file to edit.
pub(super) fn reliance(schema: &SchemaSummary, place: &str, scenario: Option<&str>) -> String {
    let assumed = (!schema.assumptions.is_empty()).then(|| counted(schema.assumptions.len(), "assumption"));
    let stated = (!schema.stated.is_empty()).then(|| "the values that the scenario states".to_owned());
    let grounds = list(["the schema".to_owned()].into_iter().chain(assumed).chain(stated));
    let left_out = match schema.left_out.len() {
        0 => String::new(),
        parts => format!(" It leaves out {} of the schema.", counted(parts, "part")),
    };
    let remedy = scenario.map_or_else(
        || "The advise command writes them out as a scenario to edit.".to_owned(),
        |file| format!("To correct them, edit {file} and give that file to idbench advise."),
    );
    format!("The answer rests on {grounds}.{left_out} {place} {remedy}")
}

pub(super) fn alert(schema: &SchemaSummary) -> Block {
    Block::Note(Tone::Remark, reliance(schema, "They are listed under More Information.", schema.scenario.as_deref()))
}

pub(super) fn remarks(schema: &SchemaSummary) -> Vec<Block> {
    let mut blocks = vec![Block::Heading("What is left out".to_owned())];
    blocks.push(if schema.left_out.is_empty() {
        Block::paragraph("Nothing: every column and index of these tables is costed.")
    } else {
        Block::List(schema.left_out.clone())
    });
    for (heading, lines) in [("What is assumed", &schema.assumptions), ("What the scenario states", &schema.stated)] {
        if !lines.is_empty() {
            blocks.push(Block::Heading(heading.to_owned()));
            blocks.extend(by_table(schema, lines));
        }
    }
    blocks
}

/// A long list keeps the chosen table's lines in view, and folds each child's away. A line starts with its table's name.
fn by_table(schema: &SchemaSummary, lines: &[String]) -> Vec<Block> {
    let is_about = |line: &str, name: &str| line.strip_prefix(name).is_some_and(|rest| rest.starts_with(['.', ':']));
    let children = schema.tables.iter().skip(1).filter(|_| lines.len() > MOST_SHOWN);
    let (mut shown, mut folded) = (lines.to_vec(), Vec::new());
    for child in children {
        let own: Vec<String> = shown.extract_if(.., |line| is_about(line, &child.name)).collect();
        let summary = format!("{} ({})", child.name, own.len());
        folded.extend((!own.is_empty()).then(|| Block::Details(summary, vec![Block::List(own)])));
    }
    (!shown.is_empty()).then_some(Block::List(shown)).into_iter().chain(folded).collect()
}
