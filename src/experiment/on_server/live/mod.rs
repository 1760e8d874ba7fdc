//! Real connections with real generators on the real clock, beside a replay of the simulated fleet.

mod contender;
mod function;
mod round;

use std::time::Duration;

use anyhow::Context as _;

use self::contender::{Contender, KeyOrigin};
use self::round::{Pacing, Round};
use super::ServerFixture;
use crate::engine::sql::Connection;
use crate::experiment::Context;
use crate::experiment::load_case::describe_row;
use crate::experiment::samples::Samples;
use crate::experiment::scenario::Scenario;
use crate::generator::Scheme;
use crate::results::{Better, Case, Flag, Label, Measurement, MeasurementPath, Pace, Setting};
use crate::support::units::format_count;
use crate::support::{interrupt, stats};
use crate::trial::Metric;
use crate::trial::fleet::{Fleet, FleetSpec};

const QUANTILES: [(Metric, f64); 2] = [(Metric::LatencyP50, 0.5), (Metric::LatencyP99, 0.99)];
/// The leaves of the live table and of its replays. They vary between runs, since they follow the rate achieved.
const SHAPES: [Metric; 5] = [
    Metric::LeafPages,
    Metric::LeafFill,
    Metric::ReplayLeafPages,
    Metric::ReplayLeafFill,
    Metric::DelayedReplayLeafPages,
];
/// Paced writers that achieve less than this share of their rate have fallen behind, and get a warning.
const KEPT_UP: f64 = 0.8;

pub(crate) fn measure(context: &mut Context, server: &ServerFixture, path: &MeasurementPath) -> anyhow::Result<()> {
    let Scenario { fleet, live, seed, .. } = context.scenario;
    let (writers, rate) = (fleet.writers.min(live.max_writers), fleet.rate.min(live.max_rate));
    let fleet = FleetSpec { writers, rate, seed: *seed, ..FleetSpec::default() };
    if let Some(reason) = lack_of_room(server, writers)? {
        context.record(path.not_available(Metric::InsertRate, reason));
        return Ok(());
    }
    let connections: anyhow::Result<Vec<_>> = (0..writers).map(|_| server.session.scratch.connect()).collect();
    let mut connections = connections.context("cannot connect every writer (max_writers in [live] sets how many)")?;
    for is_paced in [true, false] {
        run_phase(context, server, &mut connections, Phase { fleet, is_paced }, path)?;
    }
    drop(connections);
    if server.dialect.facts().runs_plpgsql { function::bursts(context, server, path) } else { Ok(()) }
}

/// On the user's server, the writers may take half of the connections that are free.
fn lack_of_room(server: &ServerFixture, writers: u64) -> anyhow::Result<Option<String>> {
    if server.session.server().is_throwaway() {
        return Ok(None);
    }
    let [most, used] = server.dialect.connection_counts(&mut server.session.connection())?;
    let free = most.parse::<u64>()?.saturating_sub(used.parse()?);
    Ok((writers > free / 2).then(|| {
        format!("{writers} writers would take over half of the server's {free} free connections; lower max_writers in [live]")
    }))
}

/// The rounds at one pace.
#[derive(Clone, Copy)]
struct Phase {
    fleet: FleetSpec,
    is_paced: bool,
}

impl Phase {
    fn pace(self) -> Pace {
        if self.is_paced { Pace::Paced } else { Pace::FlatOut }
    }

    fn rows(self, scenario: &Scenario) -> u64 {
        if self.is_paced { scenario.live.paced_rows } else { scenario.live.flat_out_rows }
    }

    /// Paced rows are due when the simulated fleet would make them, at the same times for every contender.
    fn pacing(self, scenario: &Scenario, round: u64) -> anyhow::Result<Pacing> {
        if !self.is_paced {
            return Ok(Pacing::FlatOut(self.rows(scenario)));
        }
        let fleet = FleetSpec { seed: self.fleet.seed.wrapping_add(round), ..self.fleet };
        let mut times = vec![Vec::new(); fleet.writers as usize];
        for arrival in Fleet::new(Scheme::AUTO_INCREMENT, scenario.layout(), &fleet, self.rows(scenario))? {
            let arrival = arrival?;
            times[arrival.writer as usize].push(Duration::from_nanos(arrival.made_at_ns));
        }
        Ok(Pacing::Schedule(times))
    }

    fn case(self, server: &ServerFixture, path: &MeasurementPath) -> Case {
        let scenario = server.scenario;
        let (FleetSpec { writers, rate, .. }, rows, rounds) = (self.fleet, self.rows(scenario), scenario.live.rounds);
        let trial = server.trial(Scheme::AUTO_INCREMENT);
        let speed = if self.is_paced { format!("at {} rows/s", format_count(rate)) } else { "flat out".to_owned() };
        let clauses = [
            format!("{rounds} × {} rows into one table, {speed}", format_count(rows)),
            format!("connections: {writers}"),
            describe_row(&trial.schema),
            format!("one row a commit. {}", server.session.server().durability("")),
        ];
        let case = Case::new(path, clauses).with_values_of(&trial, &[Setting::PayloadBytes]);
        let settings = [(Setting::Writers, writers), (Setting::Rows, rows), (Setting::Rounds, rounds)];
        let settings = settings.into_iter().chain(self.is_paced.then_some((Setting::Rate, rate)));
        settings.fold(case, |case, (setting, value)| case.with(setting, value as f64))
    }
}

/// Each contender keeps its table through the rounds, so that there are enough leaves to compare.
fn run_phase(
    context: &mut Context,
    server: &ServerFixture,
    connections: &mut [Connection],
    phase: Phase,
    path: &MeasurementPath,
) -> anyhow::Result<()> {
    let (scenario, path) = (context.scenario, path.at(phase.pace()));
    context.describe_case(phase.case(server, &path));
    let origins = KeyOrigin::all(server);
    let mut entries: Vec<(Option<Contender>, Samples<Round>)> = origins.iter().map(|_| Default::default()).collect();
    for round in 0..scenario.live.rounds {
        let timetable = phase.pacing(scenario, round)?;
        for turn in context.turns(1, origins.len()) {
            let (slot, rounds) = &mut entries[turn];
            rounds.take(|| {
                let contender = match slot {
                    Some(contender) => contender,
                    None => slot.insert(Contender::new(server, origins[turn], phase)?),
                };
                round::run(connections, &contender.generators, &mut contender.table, &timetable)
            });
            interrupt::check()?;
            server.bar.inc(phase.rows(scenario));
        }
    }
    let is_oversubscribed = connections.len() > context.results.host.cores;
    for (origin, (contender, mut rounds)) in origins.iter().zip(entries) {
        let path = path.at_label(Label::Scheme, origin.name());
        let median = |figure: fn(&Round) -> f64| stats::median(&rounds.all().iter().map(figure).collect::<Vec<_>>());
        let delay = Duration::from_nanos(median(Round::delay_ns).unwrap_or_default() as u64);
        let mut shapes = Vec::new();
        if let (Some(mut contender), Some(rate)) = (contender, median(Round::rate)) {
            match contender.table.verify() {
                Ok(()) => {
                    let fleet = FleetSpec { rate: (rate.round() as u64).max(1), delay, ..phase.fleet };
                    let compared = compare(server, &mut contender, fleet, &path);
                    shapes = compared.unwrap_or_else(|error| SHAPES.map(|it| path.failed(it, &error)).into());
                }
                // Timings of inserts that did not all arrive are worth nothing.
                Err(error) => rounds.take(|| Err(error)),
            }
            if phase.is_paced && rate < KEPT_UP * phase.fleet.rate as f64 {
                context.warn(format_args!(
                    "{} fell behind the paced writers, so their latency is mostly queueing. Lower max_rate in [live].",
                    server.session.server().title()
                ));
            }
        }
        interrupt::check()?;

        let latencies = QUANTILES.map(|(metric, quantile)| {
            rounds.measurement(&path, metric, |round| round.latencies.value_at_quantile(quantile) as f64)
        });
        let mut rate = rounds.measurement(&path, Metric::InsertRate, Round::rate);
        if phase.is_paced {
            rate.better = Better::Neither;
        }
        let means = [rate, rounds.measurement(&path, Metric::KeyToCommit, Round::delay_ns)];
        for timing in means.into_iter().chain(latencies) {
            let applies = is_oversubscribed && timing.value.is_some();
            context.record(timing.flagged(Flag::Oversubscribed, applies));
        }
        context.record_all(shapes.into_iter().map(|shape| shape.exact_if(false)));
    }
    Ok(())
}

/// The live table's leaves, and those of a replay of `fleet` without its delay and with it.
fn compare(
    server: &ServerFixture,
    contender: &mut Contender,
    fleet: FleetSpec,
    path: &MeasurementPath,
) -> anyhow::Result<Vec<Measurement>> {
    let live = contender.table.walk()?.total;
    let replay = contender.replay(server, FleetSpec { delay: Duration::ZERO, ..fleet })?.total;
    let delayed = contender.replay(server, fleet)?.total;
    let (leaves, fill) = (Metric::LeafPages, Metric::LeafFill);
    let figures = [live.get(leaves), live.get(fill), replay.get(leaves), replay.get(fill), delayed.get(leaves)];
    Ok(SHAPES.into_iter().zip(figures).map(|(metric, figure)| path.observed(metric, figure)).collect())
}
