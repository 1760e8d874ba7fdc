//! Real connections with real generators on the real clock, beside a replay of the simulated fleet.

mod contender;
mod crowd;
mod function;

use std::time::Duration;

use anyhow::Context as _;

use self::contender::{Contender, Source};
use self::crowd::{Pace, Round};
use super::Context;
use super::rig::{self, Design, Form, LEAF_FILL, LEAF_PAGES, Rig};
use super::samples::Samples;
use crate::engine::sql::{Connection, Family};
use crate::experiment::scenario::{Cache, Scenario};
use crate::results::{Better, Case, Kind, Measurement, Metric, OVERSUBSCRIBED, Place};
use crate::support::interrupt;
use crate::support::stats;
use crate::support::units::format_count;
use crate::trial::fleet::{Fleet, FleetSpec};

const RATE: Metric = Metric::timed("insert_rate", "rows/s", Better::Higher);
const QUANTILES: [(Metric, f64); 2] = [
    (Metric::timed("latency_p50", "ns", Better::Lower), 0.5),
    (Metric::timed("latency_p99", "ns", Better::Lower), 0.99),
];
const DELAY: Metric = Metric::timed("key_to_commit", "ns", Better::Lower);
/// The live table's shape and the replays'. None is exact: all follow from the rate that was achieved.
const SHAPES: [Metric; 5] = [
    Metric { kind: Kind::Timed, ..LEAF_PAGES },
    Metric { kind: Kind::Timed, ..LEAF_FILL },
    Metric { name: "replay_leaf_pages", kind: Kind::Timed, ..LEAF_PAGES },
    Metric { name: "replay_leaf_fill", kind: Kind::Timed, ..LEAF_FILL },
    Metric { name: "delayed_replay_leaf_pages", kind: Kind::Timed, ..LEAF_PAGES },
];
/// A paced run that falls below this share of its rate was not paced.
const KEPT_UP: f64 = 0.8;

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    rig::on_each_server(context, "live", Cache::Large, measure)
}

fn measure(context: &mut Context, rig: &mut Rig, place: &Place) -> anyhow::Result<()> {
    let Scenario { fleet, live, seed, .. } = context.scenario;
    let (writers, rate) = (fleet.writers.min(live.max_writers), fleet.rate.min(live.max_rate));
    let fleet = FleetSpec { writers, rate, seed: *seed, ..FleetSpec::default() };
    if let Some(reason) = lack_of_room(rig, writers)? {
        context.record(place.not_available(RATE, reason));
        return Ok(());
    }
    let connections: anyhow::Result<Vec<_>> = (0..writers).map(|_| rig.scratch.connect()).collect();
    let mut connections = connections.context("cannot connect every writer (max_writers in [live] sets how many)")?;
    for is_paced in [true, false] {
        race(context, rig, &mut connections, Heat { fleet, is_paced }, place)?;
    }
    drop(connections);
    if rig.family() == Family::Postgres { function::bursts(context, rig, place) } else { Ok(()) }
}

/// On the user's server, the writers may take half of the connections that are free.
fn lack_of_room(rig: &mut Rig, writers: u64) -> anyhow::Result<Option<String>> {
    if rig.server().is_throwaway() {
        return Ok(None);
    }
    let [most, used] = match rig.family() {
        Family::Postgres => {
            rig.connection.row("SELECT current_setting('max_connections'), sum(numbackends) FROM pg_stat_database")?
        }
        Family::Mysql => {
            let [most] = rig.connection.row("SELECT @@max_connections")?;
            let [_, used] = rig.connection.row("SHOW GLOBAL STATUS LIKE 'Threads_connected'")?;
            [most, used]
        }
    };
    let free = most.parse::<u64>()?.saturating_sub(used.parse()?);
    Ok((writers > free / 2).then(|| {
        format!("{writers} writers would take over half of the server's {free} free connections; lower max_writers in [live]")
    }))
}

#[derive(Clone, Copy)]
struct Heat {
    fleet: FleetSpec,
    is_paced: bool,
}

impl Heat {
    fn name(self) -> &'static str {
        if self.is_paced { "paced" } else { "flat-out" }
    }

    fn rows(self, scenario: &Scenario) -> u64 {
        if self.is_paced { scenario.live.paced_rows } else { scenario.live.flat_out_rows }
    }

    /// Paced rows are due when the simulated fleet would make them, at the same times for every contender.
    fn pace(self, scenario: &Scenario, round: u64) -> anyhow::Result<Pace> {
        if !self.is_paced {
            return Ok(Pace::FlatOut(self.rows(scenario)));
        }
        let fleet = FleetSpec { seed: self.fleet.seed.wrapping_add(round), ..self.fleet };
        let mut times = vec![Vec::new(); fleet.writers as usize];
        for arrival in Fleet::new("auto-increment".parse()?, scenario.layout(), &fleet, self.rows(scenario))? {
            let arrival = arrival?;
            times[arrival.writer as usize].push(Duration::from_nanos(arrival.made_at_ns));
        }
        Ok(Pace::Schedule(times))
    }

    fn case(self, scenario: &Scenario, rig: &Rig, place: &Place) -> Case {
        let (FleetSpec { writers, rate, .. }, rows, rounds) = (self.fleet, self.rows(scenario), scenario.live.rounds);
        let design = Design::new(Form::Integer, scenario.table.payload);
        let speed = if self.is_paced { format!("at {} rows/s", format_count(rate)) } else { "flat out".to_owned() };
        let description = format!(
            "{rounds} × {} rows into one table, {speed}; connections: {writers}; {}; one row a commit. {}",
            format_count(rows),
            design.describe(),
            rig::durability(rig.server())
        );
        let settings =
            [("writers", writers), ("rows", rows), ("rounds", rounds), ("payload_bytes", design.payload_bytes())];
        let settings = settings.into_iter().chain(self.is_paced.then_some(("rate_per_second", rate)));
        let settings = settings.map(|(name, value)| (name.to_owned(), value as f64)).collect();
        Case { id: place.path().to_owned(), description, settings }
    }
}

/// Each contender keeps its table through the rounds, so that there are enough leaves to compare.
fn race(
    context: &mut Context,
    rig: &mut Rig,
    connections: &mut [Connection],
    heat: Heat,
    place: &Place,
) -> anyhow::Result<()> {
    let (scenario, place) = (context.scenario, place.at("pace", heat.name()));
    context.describe_case(heat.case(scenario, rig, &place));
    let sources = Source::all(scenario, rig.family());
    let mut entries: Vec<(Option<Contender>, Samples<Round>)> = sources.iter().map(|_| Default::default()).collect();
    for round in 0..scenario.live.rounds {
        let timetable = heat.pace(scenario, round)?;
        for turn in context.next_round(sources.len()) {
            let (slot, rounds) = &mut entries[turn];
            rounds.take(|| {
                let contender = match slot {
                    Some(contender) => contender,
                    None => slot.insert(Contender::new(rig, scenario, sources[turn], heat.fleet.writers, heat.name())?),
                };
                crowd::round(connections, &contender.generators, &mut contender.specimen, &rig.pool, &timetable)
            });
            interrupt::check()?;
            rig.bar.inc(heat.rows(scenario));
        }
    }
    let is_crowded = connections.len() > context.results().host.cores;
    for (source, (contender, mut rounds)) in sources.iter().zip(entries) {
        let place = place.at("scheme", source.name());
        let median = |figure: fn(&Round) -> f64| stats::median(&rounds.all().iter().map(figure).collect::<Vec<_>>());
        let (rate, delay) =
            (median(Round::rate), Duration::from_nanos(median(Round::delay_ns).unwrap_or_default() as u64));
        let mut shapes = Vec::new();
        if let (Some(mut contender), Some(rate)) = (contender, rate) {
            match rig.check(&mut contender.specimen) {
                Ok(()) => {
                    let fleet = FleetSpec { rate: (rate.round() as u64).max(1), delay, ..heat.fleet };
                    let compared = compare(rig, scenario, &contender, fleet, &place);
                    shapes = compared.unwrap_or_else(|error| SHAPES.map(|it| place.failed(it, &error)).into());
                }
                // Timings of inserts that did not all arrive are worth nothing.
                Err(error) => rounds.take(|| Err(error)),
            }
            if heat.is_paced && rate < KEPT_UP * heat.fleet.rate as f64 {
                context.warn(format_args!(
                    "{} fell behind the paced writers, so their latency is mostly queueing. Lower max_rate in [live].",
                    rig.server().version()
                ));
            }
        }
        interrupt::check()?;
        let rate = if heat.is_paced { Metric { better: Better::Neither, ..RATE } } else { RATE };
        let latencies = QUANTILES.map(|(metric, quantile)| {
            rounds.measurement(&place, metric, |round| round.latencies.value_at_quantile(quantile) as f64)
        });
        let means = [rounds.measurement(&place, rate, Round::rate), rounds.measurement(&place, DELAY, Round::delay_ns)];
        for timing in means.into_iter().chain(latencies) {
            let applies = is_crowded && timing.value.is_some();
            context.record(timing.flagged(OVERSUBSCRIBED, applies));
        }
        for shape in shapes {
            context.record(shape);
        }
    }
    Ok(())
}

/// The live table's leaves, and those of a replay of `fleet` without its delay and with it.
fn compare(
    rig: &mut Rig,
    scenario: &Scenario,
    contender: &Contender,
    fleet: FleetSpec,
    place: &Place,
) -> anyhow::Result<Vec<Measurement>> {
    let (leaves, fill) = rig.leaves(&contender.specimen)?;
    let replay = contender.replay(rig, scenario, FleetSpec { delay: Duration::ZERO, ..fleet })?;
    let (replay_leaves, replay_fill) = rig.leaves(&replay)?;
    let delayed = contender.replay(rig, scenario, fleet)?;
    let (delayed_leaves, _) = rig.leaves(&delayed)?;
    let figures = SHAPES.into_iter().zip([leaves, fill, replay_leaves, replay_fill, delayed_leaves]);
    Ok(figures.map(|(metric, figure)| place.figure(metric, figure)).collect())
}
