//! An audit's charts.

use plotters::style::RGBColor;

use super::facts::{date_and_time, rate_unit, time_unit};
use crate::report::chart::{Axis, Bar, Bars, Columns, Frame, Scatter};
use crate::report::document::{Block, Figure, Panel};
use crate::report::palette::{Marker, Style};
use crate::report::table::Table;
use crate::results::audit::{Audit, Order, Sequence, Shards, Time};
use crate::support::units::format_count;
use crate::support::wording::Unit;

const BLUE: Style = Style { colour: RGBColor(0x00, 0x72, 0xb2), marker: Marker::Circle };
const ORANGE: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
const MOST_BARS: usize = 7;

pub(super) fn all(audit: &Audit) -> Vec<Block> {
    let figure = |name, title, caption, panels| Figure { panels, ..Figure::new(name, title, caption) };

    let caption = "IDs in order lie on a diagonal. Random ones fill the square, and so touch pages all over an index.";
    let panels = [audit.order.as_ref().map(order), audit.time.as_ref().and_then(rate), schemes(audit)];
    let arrival = figure("arrival", "Arrival", caption, panels.into_iter().flatten().collect());

    let panels = audit.shards.first().into_iter().flat_map(shards).collect();
    let shards = figure("shards", "Shards", "Shards are even when every bar is level with the line.", panels);

    let caption = "Who made the IDs, and how far they had to count within a tick.";
    let panels = machines(audit).into_iter().chain(audit.sequence.as_ref().map(sequence)).collect();
    let rows =
        audit.machine_shares.iter().map(|it| [it.machine.clone(), format_count(it.ids), Unit::Share.short(it.share)]);
    let table = Table { text_columns: 1, ..Table::of_text(["Machine", "IDs", "Share"], rows) };
    let generators = Figure { table, ..figure("generators", "Generators", caption, panels) };

    [arrival, shards, generators].into_iter().filter_map(Figure::into_block).collect()
}

fn shares(title: &str, shares: impl Iterator<Item = (String, f64)>) -> Panel {
    let bars = shares.map(|(label, share)| Bar { value: Ok(share), ..Bar::new(&label, BLUE) }).collect();
    Bars { frame: Frame::new(title, None), axis: Axis::linear("Share of IDs", Unit::Share), bars }.draw()
}

fn order(order: &Order) -> Panel {
    let (x, y) = (Axis::linear("Place in the file", Unit::Share), Axis::linear("Rank among the IDs", Unit::Share));
    let late = format!("{} are out of order, by too little to show here.", Unit::Share.short(order.late_share));
    let apart = order.ranks.iter().map(|[place, rank]| (place - rank).abs()).fold(0.0, f64::max);
    let frame = Frame::new("Order", (order.late_share > 0.0 && apart < 0.02).then_some(late));
    Scatter { frame, x, y, style: BLUE, points: &order.ranks }.draw()
}

fn rate(time: &Time) -> Option<Panel> {
    let mean = time.mean_per_second.filter(|_| time.counts.len() > 2)?;
    let period = time.period_ms as f64;
    let (unit, name) = time_unit(period * time.counts.len() as f64);
    let (seconds, per) = rate_unit(mean);
    // The last period is cut short, and would look like a fall.
    let heights = time.counts[..time.counts.len() - 1].iter().map(|&count| count as f64 * 1e3 / period * seconds);
    let mean_note = format!("The line is the mean, {} {per}.", Unit::Number.short(mean * seconds));
    let columns = Columns {
        frame: Frame::new("Rate", Some(mean_note)),
        x: Axis::linear(&format!("From {} UTC ({name})", date_and_time(&time.first)), Unit::Number),
        y: Axis::linear(&format!("IDs {per}"), Unit::Number),
        colour: BLUE.colour,
        start: 0.0,
        step: period / unit,
        heights: heights.collect(),
        reference: mean * seconds,
    };
    Some(columns.draw())
}

fn schemes(audit: &Audit) -> Option<Panel> {
    let all = audit.schemes.iter().map(|scheme| (scheme.name.to_owned(), scheme.share));
    (audit.schemes.len() > 1).then(|| shares("Schemes", all))
}

/// Two charts of the shards' shares on one scale: sharded by modulo, and by hash.
fn shards(shards: &Shards) -> [Panel; 2] {
    let fair = 1.0 / shards.count as f64;
    let ticks = (0..shards.count).step_by(shards.count.div_ceil(4) as usize).chain([shards.count - 1]);
    let ways = [
        ("id", ORANGE, &shards.modulo, shards.modulo_largest_share),
        ("hash(id)", BLUE.colour, &shards.hash, shards.hash_largest_share),
    ];
    ways.map(|(number, colour, counts, largest)| {
        let total = counts.iter().sum::<u64>() as f64;
        let [largest, even] = [largest, fair].map(|share| Unit::Share.short(share));
        let footnote = format!("The fullest has {largest}. The line is a fair {even}.");
        let columns = Columns {
            frame: Frame::new(&format!("Shards by {number} % {}", shards.count), Some(footnote)),
            x: Axis::linear("Shard", Unit::Number).with_ticks(ticks.clone().map(|at| (at as f64, at.to_string()))),
            y: Axis::linear("Share of IDs", Unit::Share)
                .including([shards.modulo_largest_share, shards.hash_largest_share]),
            colour,
            start: -0.5,
            step: 1.0,
            heights: counts.iter().map(|&count| count as f64 / total).collect(),
            reference: fair,
        };
        columns.draw()
    })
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
        let label = if from == to { from.to_string() } else { format!("{from} to {to}") };
        (label, counts.iter().sum::<u64>() as f64 / total)
    });
    shares(&format!("Sequence, of {} values", format_count(sequence.ceiling)), bars)
}
