//! An audit's charts.

use plotters::style::RGBColor;

use super::facts::time_unit;
use crate::report::chart::{Axis, Bar, Bars, Frame, Lines, Scatter, Series};
use crate::report::document::{Block, Figure, Panel};
use crate::report::palette::{Marker, Style};
use crate::report::table::Table;
use crate::report::wording::Unit;
use crate::results::audit::{Audit, Order, Sequence, Shards, Time};
use crate::units::format_count;

const BLUE: Style = Style { colour: RGBColor(0x00, 0x72, 0xb2), marker: Marker::Circle };
const ORANGE: Style = Style { colour: RGBColor(0xd5, 0x5e, 0x00), marker: Marker::Square };
const MOST_BARS: usize = 7;

pub(super) fn all(audit: &Audit) -> Vec<Block> {
    let figure = |name, title: &str, caption: &str, panels: [Option<Panel>; 3], table| {
        let (title, caption, panels) = (title.to_owned(), caption.to_owned(), panels.into_iter().flatten().collect());
        Figure { name, title, caption, conditions: String::new(), panels, table }.into_block()
    };
    let machine_rows =
        audit.machine_shares.iter().map(|it| [it.machine.clone(), format_count(it.ids), Unit::Share.short(it.share)]);
    let figures = [
        figure(
            "arrival",
            "Arrival",
            "IDs in order lie on a diagonal. Random ones fill the square, and so touch pages all over an index.",
            [audit.order.as_ref().map(order), audit.time.as_ref().and_then(rate), schemes(audit)],
            Table::default(),
        ),
        figure(
            "spread",
            "Spread",
            "Shards are even when their line is level.",
            [audit.shards.first().map(shards), machines(audit), audit.sequence.as_ref().map(sequence)],
            Table { text_columns: 1, ..Table::of_text(["Machine", "IDs", "Share"], machine_rows) },
        ),
    ];
    figures.into_iter().flatten().collect()
}

fn frame(title: &str) -> Frame {
    Frame { title: title.to_owned(), footnotes: Vec::new() }
}

fn shares(title: &str, shares: impl Iterator<Item = (String, f64)>) -> Panel {
    let bars = shares.map(|(label, share)| Bar { value: Ok(share), ..Bar::new(&label, BLUE) }).collect();
    Bars { frame: frame(title), axis: Axis::linear("Share of IDs", Unit::Share), bars }.draw()
}

fn order(order: &Order) -> Panel {
    let (x, y) = (Axis::linear("Place in the file", Unit::Share), Axis::linear("Rank among the IDs", Unit::Share));
    Scatter { frame: frame("Order"), x, y, style: BLUE, points: &order.ranks }.draw()
}

fn rate(time: &Time) -> Option<Panel> {
    let mean = time.mean_per_second.filter(|_| time.counts.len() > 2)?;
    let period = time.period_ms as f64;
    let (unit, name) = time_unit(period * time.counts.len() as f64);
    // The last period is cut short, and would look like a fall.
    let whole = time.counts[..time.counts.len() - 1].iter().enumerate();
    let points = whole.map(|(at, &count)| [(at as f64 + 0.5) * period / unit, count as f64 * 1e3 / period]).collect();
    let series = vec![Series {
        label: "Rate".to_owned(),
        style: BLUE,
        points,
        figure: format!("mean {}", Unit::Number.short(mean)),
    }];
    let x = Axis::linear(&format!("Time from the first ID ({name})"), Unit::Number);
    Some(Lines { frame: frame("Rate"), x, y: Axis::linear("IDs a second", Unit::Number), series, shade: None }.draw())
}

fn schemes(audit: &Audit) -> Option<Panel> {
    let all = audit.schemes.iter().map(|scheme| (scheme.name.to_owned(), scheme.share));
    (audit.schemes.len() > 1).then(|| shares("Schemes", all))
}

fn shards(shards: &Shards) -> Panel {
    let series = |label: String, style, counts: &[u64], largest: f64| {
        let total = counts.iter().sum::<u64>() as f64;
        let points = counts.iter().enumerate().map(|(shard, &count)| [shard as f64, count as f64 / total]).collect();
        Series { label, style, points, figure: format!("up to {}", Unit::Share.short(largest)) }
    };
    let series = vec![
        series(format!("id % {}", shards.count), ORANGE, &shards.modulo, shards.modulo_largest_share),
        series(format!("hash(id) % {}", shards.count), BLUE, &shards.hash, shards.hash_largest_share),
    ];
    let (x, y) = (Axis::linear("Shard", Unit::Number), Axis::linear("Share of IDs", Unit::Share));
    Lines { frame: frame("Shards"), x, y, series, shade: None }.draw()
}

fn machines(audit: &Audit) -> Option<Panel> {
    let count = audit.machines?;
    let title = if count > MOST_BARS as u64 {
        format!("The busiest {MOST_BARS} of {} machines", format_count(count))
    } else {
        "Machines".to_owned()
    };
    let busiest = audit.machine_shares.iter().take(MOST_BARS);
    Some(shares(&title, busiest.map(|it| (format!("Machine {}", it.machine), it.share))))
}

fn sequence(sequence: &Sequence) -> Panel {
    let total = sequence.counts.iter().sum::<u64>() as f64;
    let used = &sequence.counts[..=sequence.counts.iter().rposition(|&count| count > 0).unwrap_or(0)];
    let merged = used.len().div_ceil(MOST_BARS);
    let lowest = |bucket: usize| (1u128 << bucket.min(used.len())) / 2;
    let bars = used.chunks(merged).enumerate().map(|(at, counts)| {
        let (from, to) = (lowest(at * merged), lowest((at + 1) * merged) - 1);
        (
            if from == to { from.to_string() } else { format!("{from} to {to}") },
            counts.iter().sum::<u64>() as f64 / total,
        )
    });
    shares(&format!("Sequence, of {} values", format_count(sequence.ceiling)), bars)
}
