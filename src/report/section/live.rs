//! Real connections beside the simulation, and Instagram's function at its ceiling.

use crate::generator::{KeyOrder, Scheme};
use crate::report::document::{Block, Figure, Finding, Tone};
use crate::report::figures;
use crate::report::query::{Query, Reading, absence};
use crate::report::table::{Column, Table};
use crate::report::verdict::{counts_differ, gap};
use crate::results::{Experiment, Label, Metric, Pace, Results};
use crate::support::wording::relative;

const RATE: Column = Column::new(Metric::InsertRate, "Rows per second");
const P50: Column = Column::new(Metric::LatencyP50, "Median latency");
const P99: Column = Column::new(Metric::LatencyP99, "99th percentile");
const SERVICE_P50: Column = Column { title: "Median service time", ..P50 };
const LEAVES: Column = Column::new(Metric::LeafPages, "Leaves, live");
const REPLAY_LEAVES: Column = Column::new(Metric::ReplayLeafPages, "Leaves, replay");
const DELAYED_LEAVES: Column = Column::new(Metric::DelayedReplayLeafPages, "Leaves, replay with delay");
const DELAY: Column = Column::new(Metric::KeyToCommit, "Mean from key to commit");
const FILL: Column = Column::new(Metric::LeafFill, "Fill, live");
const REPLAY_FILL: Column = Column::new(Metric::ReplayLeafFill, "Fill, replay");
const BURST: [Column; 3] = [
    Column::new(Metric::BusiestTick, "Calls in the busiest tick"),
    Column::new(Metric::RepeatedShare, "Repeated IDs"),
    Column::new(Metric::StepsBackShare, "Below the ID before"),
];
/// With fewer leaves, a single page is over a twentieth of the count.
const FEWEST_LEAVES: f64 = 20.0;

pub(super) fn blocks(results: &Results) -> Vec<Block> {
    let all = Query::experiment(results, Experiment::Live);
    let (flat_out, paced, burst) = (all.with(Pace::FlatOut), all.with(Pace::Paced), all.with(Pace::Burst));
    let skipped = all.filter(|measurement| measurement.label(Label::Pace).is_none());
    let notes = skipped.measurements.iter().map(|measurement| {
        let (status, reason) = absence(measurement);
        Block::Note(Tone::Warning, format!("{}, {status}: {reason}.", all.title_of(Label::Engine, measurement)))
    });
    let mut blocks: Vec<Block> = notes.collect();
    let caption = "Longer is better; whiskers are intervals. Each connection has its own generator and commits a row \
        at a time. The database assigns auto-increment and Instagram's keys, and returns them in the insert's own \
        round trip.";
    blocks
        .extend(Figure::new("live-rate", "Flat out", caption).comparing_schemes(&flat_out, &[RATE, SERVICE_P50, P99]));
    let caption = "Shorter is better. Latency runs from the moment when a row was due, so it includes any queue, and \
        the time that its writer takes to wake.";
    blocks
        .extend(Figure::new("live-latency", "At a steady rate", caption).comparing_schemes(&paced, &[P50, P99, RATE]));
    blocks.extend(agreement(&all).map(Block::Paragraph));
    blocks.extend(leaves("flat out", &flat_out));
    blocks.extend(Block::details("Live and replayed leaves at a steady rate", Vec::from_iter(leaves("paced", &paced))));
    if !burst.is_empty() {
        blocks.push(Block::Heading("Instagram's function past 1,024 IDs in a tick".to_owned()));
        blocks.push(Block::paragraph(
            "The function never waits. Its counter goes round every 1,024 calls, so an ID can be below the one before \
             it, and call 1,025 of a tick repeats the first, which a primary key refuses. The longer tick shows that \
             on a server too slow to reach the limit in a millisecond.",
        ));
        let table = Table::pivot(&burst, &[Label::Engine, Label::Tick], &BURST);
        blocks.push(Block::Table(Table { caption: burst.conditions(), ..table }));
    }
    blocks
}

fn leaves(pace: &str, case: &Query) -> Option<Block> {
    let panels = figures::bar_panels(case, Label::Scheme, Column { title: "Leaf pages", ..LEAVES }, &|engine| {
        let mut bars = Vec::new();
        for (_, pair) in engine.by(Label::Scheme) {
            bars.extend(pair.get(REPLAY_LEAVES.metric).map(|it| figures::variant_bar(engine, "replay", it, true)));
            bars.extend(pair.get(LEAVES.metric).map(|it| figures::variant_bar(engine, "live", it, false)));
        }
        bars
    });
    let columns = [LEAVES, REPLAY_LEAVES, DELAYED_LEAVES, DELAY, FILL, REPLAY_FILL];
    let table = Table::pivot(case, &[Label::Engine, Label::Scheme], &columns);
    let caption = "The pale bar is a replay of as many rows from the simulated fleet, at the rate that was achieved, \
        with no skew or delay. Live rows also overtake each other between getting a key and reaching the page, and \
        random keys differ by chance. The exact figures add a replay whose delay is the time from key to commit.";
    Figure::new("live-leaves", &format!("How far the simulation holds: {pace}"), caption).showing(case, panels, table)
}

/// The live and replayed leaves that agree least.
fn widest_gap<'a>(all: &Query<'a>) -> Option<(Reading<'a>, Reading<'a>)> {
    let pairs = all.readings(LEAVES.metric).into_iter().filter_map(|live| {
        let replay = same_case(all, live).reading(REPLAY_LEAVES.metric)?;
        (replay.value >= FEWEST_LEAVES).then_some((live, replay))
    });
    pairs.max_by(|a, b| gap(a.0, a.1).total_cmp(&gap(b.0, b.1)))
}

fn same_case<'a>(all: &Query<'a>, reading: Reading) -> Query<'a> {
    all.filter(|other| other.labels == reading.measurement.labels)
}

fn comparison(all: &Query, live: Reading, replay: Reading) -> String {
    let [scheme, engine] = [Label::Scheme, Label::Engine].map(|label| all.title_of(label, live.measurement));
    let change = relative(live.value, replay.value, ["more", "fewer", "as many"]);
    format!(
        "{scheme} from live writers took {change} leaves in {engine}, compared with a replay without skew or delay."
    )
}

fn agreement(all: &Query) -> Option<String> {
    let (live, replay) = widest_gap(all)?;
    let gap = if gap(live, replay) > 1.0 { comparison(all, live, replay) } else { "none.".to_owned() };
    Some(format!("The widest gap among tables of {FEWEST_LEAVES} leaves or more: {gap}"))
}

/// Reports a clear gap between live and replayed leaves. Random keys are left out, since they differ by chance.
pub(super) fn finding(results: &Results) -> Option<Finding> {
    let all = Query::experiment(results, Experiment::Live)
        .filter(|it| it.labelled::<Scheme>().is_none_or(|scheme| scheme.facts().order != KeyOrder::Random));
    let (live, replay) = widest_gap(&all).filter(|&(live, replay)| counts_differ(live, replay))?;
    let case = same_case(&all, live);
    let (delay, delayed) = (case.reading(DELAY.metric)?, case.reading(DELAYED_LEAVES.metric)?);
    let [live_leaves, plain, delayed] = [live, replay, delayed].map(|it| LEAVES.unit.full(it.value));
    let evidence = format!(
        "That is {live_leaves} against {plain}. A key took {} to reach its commit, and a replay with that delay gave {delayed}.",
        DELAY.unit.short(delay.value)
    );
    Some(Finding { claim: comparison(&all, live, replay), evidence, conditions: case.conditions() })
}
