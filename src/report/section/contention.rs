//! Many threads making IDs at once.

use super::Topic;
use super::generation::{CEILING, main_generators, without_floor};
use crate::report::chart::{Axis, Lines, Series};
use crate::report::document::{Block, Figure, Panel};
use crate::report::figures;
use crate::report::query::Query;
use crate::report::table::{Column, Table};
use crate::results::{Experiment, Label, Metric, Results};
use crate::support::wording::{Unit, counted};

pub(super) const TOPIC: Topic = Topic { title: "Contention", findings: |_| Vec::new(), blocks };

const THROUGHPUT: Column = Column::new(Metric::Throughput, "IDs per second");
const PERCENTILES: [Column; 6] = [
    Column::new(Metric::LatencyP50, "p50"),
    Column::new(Metric::LatencyP90, "p90"),
    Column::new(Metric::LatencyP99, "p99"),
    Column::new(Metric::LatencyP999, "p99.9"),
    Column::new(Metric::LatencyP9999, "p99.99"),
    Column::new(Metric::LatencyMax, "max"),
];

fn blocks(results: &Results) -> Vec<Block> {
    let query = Query::experiment(results, Experiment::Contention);
    let mut blocks = Vec::from_iter(scaling(&query));
    let mut folded = Vec::from_iter(variants(&query));
    for (index, (sharing, group)) in query.by(Label::Sharing).iter().enumerate() {
        if index == 0 { &mut blocks } else { &mut folded }.extend(latency(group, query.title(Label::Sharing, sharing)));
    }
    blocks.extend(Block::details("More charts: other generators and sharing modes", folded));
    blocks
}

fn thread_counts<'a>(query: &Query<'a>) -> Vec<(usize, Query<'a>)> {
    query.by(Label::Threads).into_iter().filter_map(|(threads, group)| Some((threads.parse().ok()?, group))).collect()
}

fn series(query: &Query, points: impl Fn(&Query) -> Vec<[f64; 2]>, unit: Unit) -> Vec<Series> {
    let series = query.by(Label::Generator).into_iter().map(|(name, group)| {
        let points = points(&group);
        let figure = points.last().map(|last| unit.short(last[1])).unwrap_or_default();
        let (label, style) =
            (query.title(Label::Generator, name).to_owned(), figures::style(query, Label::Generator, name));
        Series { label, style, points, figure }
    });
    series.collect()
}

/// `query`'s throughput, on an axis wide enough for `peers`.
fn scaling_panel(title: &str, query: &Query, peers: &Query) -> Panel {
    let counts: Vec<usize> = thread_counts(query).into_iter().map(|(threads, _)| threads).collect();
    let points = |group: &Query| {
        let counts = thread_counts(group).into_iter();
        counts.filter_map(|(threads, at)| Some([threads as f64, at.reading(THROUGHPUT.metric)?.value])).collect()
    };
    let cores = query.results.host.cores;
    // The shade starts between two ticks, so that no point sits on its edge.
    let beyond = counts.iter().find(|&&threads| threads > cores).map(|&first| (first as f64 * cores as f64).sqrt());
    let rates = peers.readings(THROUGHPUT.metric).into_iter().map(|reading| reading.value);
    Lines {
        frame: figures::frame(title, query, Label::Generator),
        x: Axis::log("Threads", Unit::Number).with_ticks(counts.iter().map(|&count| (count as f64, count.to_string()))),
        y: Axis::log(THROUGHPUT.title, THROUGHPUT.unit).including(rates),
        series: series(query, points, THROUGHPUT.unit),
        shade: beyond.map(|from| (from, "threads > cores")),
    }
    .draw()
}

fn scaling(query: &Query) -> Option<Block> {
    let shown = without_floor(&main_generators(query)).metric(THROUGHPUT.metric);
    let modes = shown.by(Label::Sharing).into_iter();
    let figure = Figure {
        name: "scaling",
        title: "Scaling with threads".to_owned(),
        caption: "All threads together; the legend has the figure at the most threads. Higher is better. A shared \
                  Snowflake is held at one ceiling, and at one for each thread when each has its own. In the shade, \
                  threads take turns on the cores."
            .to_owned(),
        conditions: query.conditions(),
        panels: modes
            .map(|(sharing, group)| scaling_panel(query.title(Label::Sharing, sharing), &group, &shown))
            .collect(),
        table: Table::pivot(query, &[Label::Sharing, Label::Generator, Label::Threads], &[THROUGHPUT, CEILING]),
    };
    figure.into_block()
}

/// A panel for each scheme that has several generators.
fn variants(query: &Query) -> Option<Block> {
    let rates = without_floor(query).metric(THROUGHPUT.metric);
    let mut panels = Vec::new();
    for (sharing, group) in rates.by(Label::Sharing) {
        for scheme in &query.results.schemes {
            let own = || query.results.generators.iter().filter(|it| it.scheme.as_ref() == Some(&scheme.name));
            let family =
                group.filter(|measurement| own().any(|it| measurement.label(Label::Generator) == Some(&it.name)));
            if family.by(Label::Generator).len() > 1 {
                panels.push(scaling_panel(&format!("{}, {sharing}", scheme.title), &family, &rates));
            }
        }
    }
    let figure = Figure {
        name: "scaling-variants",
        title: "Scaling: each scheme's generators".to_owned(),
        caption: "Other ways to make the same IDs, told apart by their markers. Higher is better. Their exact figures \
                  are under “Scaling with threads”."
            .to_owned(),
        conditions: query.conditions(),
        panels,
        table: Table::default(),
    };
    figure.into_block()
}

fn latency(query: &Query, sharing: &str) -> Option<Block> {
    let shown = main_generators(query).filter(|it| PERCENTILES.iter().any(|column| it.is(column.metric)));
    let cores = query.results.host.cores;
    let mut counts = thread_counts(&shown);
    // The fewest threads, the most that fit the cores, and the most of all.
    let all = || counts.iter().map(|(threads, _)| *threads);
    let telling = [all().min(), all().filter(|&threads| threads <= cores).max(), all().max()];
    counts.retain(|(threads, _)| telling.contains(&Some(*threads)));

    let positions = || (0..).map(f64::from).zip(PERCENTILES);
    let x = Axis::linear("Percentile", Unit::Number).with_ticks(positions().map(|(x, it)| (x, it.title.to_owned())));
    let y = Axis::log("Service time of one call", Unit::Nanoseconds)
        .including(counts.iter().flat_map(|(_, group)| &group.measurements).filter_map(|it| it.value));
    let points = |group: &Query| positions().filter_map(|(x, it)| Some([x, group.reading(it.metric)?.value])).collect();
    let panels = counts.iter().map(|(threads, group)| {
        let crowded = if *threads > cores { format!(", on {}", counted(cores, "core")) } else { String::new() };
        let frame = figures::frame(&(counted(*threads, "thread") + &crowded), group, Label::Generator);
        let mut series = series(group, points, Unit::Nanoseconds);
        for (series, (_, own)) in series.iter_mut().zip(group.by(Label::Generator)) {
            let p99 = own.reading(Metric::LatencyP99).map(|p99| format!("p99 {}", Unit::Nanoseconds.short(p99.value)));
            series.figure = p99.unwrap_or_default();
        }
        Lines { frame, x: x.clone(), y: y.clone(), series, shade: None }.draw()
    });
    let figure = Figure {
        name: "latency",
        title: format!("Latency percentiles: {}", sharing.to_lowercase()),
        caption:
            "Service time: each thread calls again as soon as it is answered, so time spent queueing is not counted. \
                  Lower is better. The empty call shows what the timer and the scheduler cost alone; only the distance \
                  above it belongs to a generator."
                .to_owned(),
        conditions: query.conditions(),
        panels: panels.collect(),
        table: Table::pivot(query, &[Label::Threads, Label::Generator], &PERCENTILES),
    };
    figure.into_block()
}
