//! Each tree's size under each design, with those that the key changes most in front.

use super::costs;
use crate::report::chart::{Axis, Bar, Bars, Frame};
use crate::report::document::{Block, Figure, Panel};
use crate::report::table::{Cell, Table};
use crate::results::Results;
use crate::results::advice::{Advice, TreeCost};
use crate::support::wording::{Unit, counted, shorten};

/// A tree whose sizes are all within this share of each other is not changed by the key.
const SAME_SHARE: f64 = 0.02;
const MOST_DRAWN: usize = 8;
/// The other changed trees share a row, and a table that is folded away has every tree.
const MOST_LISTED: usize = 12;
const TITLE_CHARACTERS: usize = 42;

/// A design that has a column in the table.
struct Design<'a> {
    name: &'a str,
    label: String,
    is_out: bool,
    trees: &'a [TreeCost],
}

/// One tree, or the sum of several, with its bytes under each design that has it.
struct Row {
    title: String,
    detail: String,
    is_index: bool,
    bytes: Vec<Option<f64>>,
}

impl Row {
    fn of_tree(tree: &TreeCost, designs: &[Design]) -> Self {
        let bytes = |design: &Design| design.trees.iter().find(|it| is_same(it, tree)).map(|it| it.bytes as f64);
        let (title, detail) = match tree.columns.as_slice() {
            [] => (format!("{} rows", tree.table), "heap".to_owned()),
            columns if tree.kind == "primary" => {
                (format!("{} ({})", tree.table, columns.join(", ")), "primary key".into())
            }
            columns => (format!("{} ({})", tree.table, columns.join(", ")), tree.name.clone()),
        };
        Self { title, detail, is_index: !tree.columns.is_empty(), bytes: designs.iter().map(bytes).collect() }
    }

    fn sum(title: String, rows: &[Self]) -> Option<Self> {
        let total = |design: usize| Some(rows.iter().filter_map(|row| row.bytes[design]).sum());
        Some(Self {
            title,
            detail: String::new(),
            is_index: false,
            bytes: (0..rows.first()?.bytes.len()).map(total).collect(),
        })
    }

    /// The least and the most. A tree that a design lacks takes nothing.
    fn range(&self) -> [f64; 2] {
        let sizes = self.bytes.iter().map(|bytes| bytes.unwrap_or(0.0));
        [sizes.clone().fold(f64::INFINITY, f64::min), sizes.fold(0.0, f64::max)]
    }

    fn spread(&self) -> f64 {
        self.range()[1] - self.range()[0]
    }

    fn is_changed(&self) -> bool {
        self.spread() > SAME_SHARE * self.range()[0]
    }

    fn cells(&self) -> Vec<Cell> {
        let size = |bytes: &Option<f64>| {
            let Some(bytes) = *bytes else { return Cell::text("–") };
            let change = self.bytes[0].map(|first| bytes / first - 1.0).filter(|it| it.abs() > SAME_SHARE);
            let detail =
                change.filter(|it| it.is_finite()).map(|it| format!("({:+.0}%)", it * 100.0).replace('-', "−"));
            Cell { detail: detail.unwrap_or_default(), ..Cell::text(Unit::Bytes.short(bytes)) }
        };
        let detail = if self.detail.is_empty() { String::new() } else { format!("({})", self.detail) };
        [Cell { detail, ..Cell::text(&self.title) }].into_iter().chain(self.bytes.iter().map(size)).collect()
    }
}

fn is_same(tree: &TreeCost, other: &TreeCost) -> bool {
    (&tree.table, &tree.name, &tree.kind) == (&other.table, &other.name, &other.kind)
}

fn designs(advice: &Advice) -> Vec<Design<'_>> {
    let options = costs::compared(advice).map(|(option, label)| Design {
        name: &option.scheme,
        label,
        is_out: option.rank.is_none(),
        trees: &option.trees,
    });
    let today = advice.from.iter().filter(|from| advice.options.iter().all(|option| option.scheme != from.scheme));
    let today = today.map(|it| Design {
        name: &it.scheme,
        label: format!("{} (today)", it.title),
        is_out: true,
        trees: &it.trees,
    });
    options.chain(today).filter(|design| !design.trees.is_empty()).collect()
}

pub(super) fn blocks(results: &Results, advice: &Advice) -> Vec<Block> {
    let designs = designs(advice);
    let mut trees: Vec<&TreeCost> = Vec::new();
    for tree in designs.iter().flat_map(|design| design.trees) {
        trees.extend(trees.iter().all(|known| !is_same(known, tree)).then_some(tree));
    }
    let rows = || trees.iter().map(|tree| Row::of_tree(tree, &designs));
    let all: Vec<Row> = rows().collect();
    let Some(total) = Row::sum("All".to_owned(), &all) else { return Vec::new() };
    let (mut changed, same): (Vec<Row>, Vec<Row>) = rows().partition(Row::is_changed);
    changed.sort_by(|a, b| b.spread().total_cmp(&a.spread()));

    let is_drawn = |row: &&Row| row.is_index && row.bytes.iter().all(Option::is_some);
    let panels: Vec<Panel> =
        changed.iter().filter(is_drawn).take(MOST_DRAWN).map(|row| panel(results, row, &designs)).collect();
    let reading = " The indexes that it changes by the most bytes are drawn, each on its own scale. A pale bar is a \
                   design that does not compete.";
    let caption = format!(
        "The key changes the size of {} of the {}, which are the indexes and any heaps.{}",
        changed.len(),
        counted(all.len(), "tree"),
        if panels.is_empty() { "" } else { reading }
    );
    let mut blocks = match (Figure { panels, ..Figure::new("trees", "What the key changes", &caption) }).into_block() {
        Some(figure) => vec![figure],
        None => vec![Block::Heading("What the key changes".to_owned()), Block::Paragraph(caption)],
    };

    let (listed, others) = changed.split_at(changed.len().min(MOST_LISTED));
    let sums = [
        Row::sum(format!("{} that it changes less", counted(others.len(), "tree")), others),
        Row::sum(format!("{} that it does not change", counted(same.len(), "tree")), &same),
        Some(total),
    ];
    let caption = format!("The trees that change most. Percentages are against {}.", designs[0].label);
    blocks.push(Block::Table(table(&designs, listed.iter().chain(sums.iter().flatten())).captioned(&caption)));
    blocks
        .push(Block::Details("Every tree, table by table".to_owned(), vec![Block::Table(table(&designs, all.iter()))]));
    blocks
}

fn table<'a>(designs: &[Design], rows: impl Iterator<Item = &'a Row>) -> Table {
    let header: Vec<&str> = ["Tree"].into_iter().chain(designs.iter().map(|design| design.label.as_str())).collect();
    Table::new(&header, 1, rows.map(Row::cells).collect())
}

fn panel(results: &Results, row: &Row, designs: &[Design]) -> Panel {
    let bars = designs.iter().zip(&row.bytes).map(|(design, bytes)| Bar {
        value: bytes.ok_or("none"),
        pale: design.is_out,
        ..Bar::new(&design.label, costs::style(results, design.name))
    });
    // A title that is cut short is given again in full.
    let footnote = Some(row.title.clone()).filter(|title| *title != shorten(title, TITLE_CHARACTERS));
    let axis = Axis::linear(&row.detail, Unit::Bytes);
    Bars { frame: Frame::new(&row.title, footnote), axis, bars: bars.collect() }.draw()
}
