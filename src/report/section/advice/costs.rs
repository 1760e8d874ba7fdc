//! Each option's costs, as tables and charts.

use crate::report::chart::{Axis, Bar, Bars, Frame};
use crate::report::document::{Block, Figure, Panel};
use crate::report::palette;
use crate::report::table::{Cell, Table};
use crate::results::advice::{Advice, Choice, Cost};
use crate::results::{Metric, Results};
use crate::support::wording::{Unit, list};
use crate::trial::Validation;

const UNVALIDATED: &str = "The model has not been validated against the real engine for this figure.";

fn cost<'a>(option: &'a Choice, metric: &str) -> Option<&'a Cost> {
    option.costs.iter().find(|cost| cost.metric == metric)
}

/// One cost of each kind, to name the rows or columns by.
fn kinds(advice: &Advice) -> &[Cost] {
    advice.options.iter().map(|option| option.costs.as_slice()).max_by_key(|costs| costs.len()).unwrap_or_default()
}

fn cell(option: &Choice, metric: &str) -> Cell {
    let Some(cost) = cost(option, metric) else {
        return Cell { notes: vec!["This fleet cannot run the scheme.".to_owned()], ..Cell::text("not available") };
    };
    let (unit, measurement_id) = (Unit::named(&cost.unit), Some(cost.id.clone()));
    let Some(value) = cost.value else {
        return Cell { notes: cost.reason.iter().cloned().collect(), measurement_id, ..Cell::text("none") };
    };
    let bounds = cost.bounds.map(|ends| ends.map(|end| unit.short(end))).filter(|[low, high]| low != high);
    let bounds = bounds.map(|[low, high]| format!(", {low} to {high}")).unwrap_or_default();
    Cell {
        detail: format!("({}{bounds})", cost.source.name()),
        notes: match cost.validation() {
            Validation::None => vec![UNVALIDATED.to_owned()],
            other => other.caveat().map(str::to_owned).into_iter().collect(),
        },
        measurement_id,
        ..Cell::text(unit.short(value))
    }
}

/// A row for each option, with the costs that the rule compares. A terminal shows no details or notes, so with
/// `inline` the text of a cell has them.
pub(super) fn ranking(advice: &Advice, inline: bool) -> Table {
    let ranked: Vec<&Cost> = kinds(advice).iter().filter(|cost| cost.ranked).collect();
    let rows = advice.options.iter().map(|option| {
        let rank = option.rank.map_or_else(|| "out".to_owned(), |rank| rank.to_string());
        let cells = ranked.iter().map(|kind| {
            let mut cell = cell(option, &kind.metric);
            if let Some(cost) = cost(option, &kind.metric).filter(|cost| inline && cost.value.is_some()) {
                cell.text = format!("{} {}{}", cell.text, cost.source.name(), cost.validation().mark());
            }
            cell
        });
        [Cell::text(rank), Cell::text(&option.title)].into_iter().chain(cells).collect()
    });
    let header = ["Rank", "Scheme"].into_iter().chain(ranked.iter().map(|cost| cost.title.as_str()));
    Table::new(&header.collect::<Vec<_>>(), 2, rows.collect()).captioned(&advice.conditions)
}

/// A row for each cost, and a column for each option.
pub(super) fn all(advice: &Advice) -> Table {
    let rows = kinds(advice).iter().map(|kind| {
        let cells = advice.options.iter().map(|option| cell(option, &kind.metric));
        [Cell::text(&kind.title)].into_iter().chain(cells).collect()
    });
    let header = ["Cost"].into_iter().chain(advice.options.iter().map(|option| option.title.as_str()));
    Table::new(&header.collect::<Vec<_>>(), 1, rows.collect()).captioned(
        "Rates are those of the last inserts, at the \
        full size.",
    )
}

pub(super) fn figure(results: &Results, advice: &Advice) -> Option<Block> {
    let drawn = kinds(advice).iter().filter(|cost| cost.ranked || cost.metric == Metric::LeafFill.name());
    let panels = drawn.map(|kind| panel(results, advice, kind)).collect();
    let caption = "Shorter is better, except for fill. Whiskers are the projection's bounds; the model's own error \
        comes on top. A pale bar is a scheme that is ruled out.";
    let figure = Figure::new("costs", "Costs at the full size", caption);
    Figure { conditions: advice.conditions.clone(), panels, ..figure }.into_block()
}

fn panel(results: &Results, advice: &Advice, kind: &Cost) -> Panel {
    let bars = advice.options.iter().map(|option| {
        let (cost, out) = (cost(option, &kind.metric), option.rank.is_none());
        let label = if out { format!("{} (ruled out)", option.title) } else { option.title.clone() };
        Bar {
            value: cost.and_then(|cost| cost.value).ok_or("not available"),
            interval: cost.and_then(|cost| cost.bounds),
            pale: out,
            ..Bar::new(&label, palette::scheme(results, &option.scheme))
        }
    });
    let costs = advice.options.iter().filter_map(|option| cost(option, &kind.metric));
    let mut sources: Vec<&str> = costs.clone().map(|cost| cost.source.name()).collect();
    sources.sort_unstable();
    sources.dedup();
    let unvalidated = costs.clone().map(Cost::validation).max().and_then(Validation::caveat).map(str::to_owned);
    let unit = Unit::named(&kind.unit);
    let axis =
        Axis::linear(&format!("Figures are {}", list(sources)), unit).including((unit == Unit::Share).then_some(1.0));
    Bars { frame: Frame::new(&kind.title, unvalidated), axis, bars: bars.collect() }.draw()
}
