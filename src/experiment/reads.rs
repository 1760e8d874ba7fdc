//! Reading recent rows back: the last 50 in key order, and lookups by key.

use std::time::Instant;

use anyhow::{anyhow, ensure};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::Context;
use super::conditions::Conditions;
use super::samples::Samples;
use super::stream::Stream;
use crate::engine::{Counter, Figure, Loaded, Query, Walk};
use crate::results::{Better, Measurement, Metric, Place};

use crate::support::units::format_count;
use crate::support::{interrupt, progress};

const EXPERIMENT: &str = "reads";
const NEWEST_CORRECT: Metric = Metric::exact("newest_correct", "rows", Better::Higher);
const NEWEST_TIME: Metric = Metric::timed("newest_time", "ns", Better::Lower);
const LOOKUP_TIME: Metric = Metric::timed("lookup_time", "ns", Better::Lower);

const NEWEST: usize = 50;
const NEWEST_REPEATS: u32 = 100;
const LOOKUPS: usize = 2000;
/// One row in this many counts as recent. With ordered keys, those rows fit in the small cache.
const RECENT_ONE_IN: usize = 50;

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    let settings = &context.scenario.writes;
    let cases = settings.engines.len() * settings.timed_workloads().len();
    let bar = progress::bar(EXPERIMENT, Some(cases as u64));
    for &engine in &settings.engines {
        bar.set_message(engine.title());
        for &workload in settings.timed_workloads() {
            for conditions in Conditions::for_each_cache(context.servers, engine, workload) {
                measure(context, conditions)?;
            }
            bar.inc(1);
        }
        context.servers.stop_idle();
    }
    Ok(())
}

/// Reading changes no row, so each scheme keeps one store through all the rounds.
fn measure(context: &mut Context, conditions: Conditions) -> anyhow::Result<()> {
    let names = context.scheme_names();
    let mut readers = Vec::new();
    for scheme in 0..names.len() {
        let stream = context.stream(scheme, conditions.workload);
        let seed = context.scenario.seed;
        readers.push(
            stream.and_then(|stream| Reader::new(conditions.load(context, &stream, Walk::Never)?, &stream, seed)),
        );
        interrupt::check()?;
    }
    let mut rounds: Vec<Samples<Round>> = names.iter().map(|_| Samples::default()).collect();
    for _ in 0..context.scenario.reads.rounds {
        for scheme in context.next_round(names.len()) {
            rounds[scheme].take(|| {
                let reader = readers[scheme].as_mut().map_err(|error| anyhow!("{error:#}"))?;
                // The schemes share a server's cache, so the last one's turn has pushed this one's pages out.
                if conditions.engine.family().is_some() {
                    reader.look_up()?;
                }
                reader.round()
            });
            interrupt::check()?;
        }
    }

    let place = conditions.place(EXPERIMENT);
    let misses = Metric::exact_if(conditions.engine.is_repeatable(), "lookup_page_reads", "pages", Better::Lower);
    for ((name, reader), rounds) in names.iter().zip(&readers).zip(&rounds) {
        let place = place.at("scheme", name);
        for measurement in counts(&place, misses, reader) {
            context.record(measurement);
        }
        context.record(rounds.measurement(&place, NEWEST_TIME, |round| round.newest_ns));
        context.record(rounds.measurement(&place, LOOKUP_TIME, |round| round.lookup_ns));
    }
    let mut case = conditions.case(EXPERIMENT, context);
    let recent = format_count(recent_rows(context.scenario.table.rows as usize) as u64);
    case.description = format!("{}; lookups among the last {recent} rows", case.description);
    context.describe_case(case);
    Ok(())
}

fn counts(place: &Place, misses: Metric, reader: &anyhow::Result<Reader>) -> [Measurement; 2] {
    match reader {
        Ok(reader) => {
            let correct = place.figure(NEWEST_CORRECT, reader.newest_correct);
            let misses = place.figure(misses, reader.misses_per_lookup.clone());
            [correct, misses.flagged(reader.caveat.unwrap_or_default(), reader.caveat.is_some())]
        }
        Err(error) => [NEWEST_CORRECT, misses].map(|metric| place.failed(metric, error)),
    }
}

fn recent_rows(rows: usize) -> usize {
    rows.div_ceil(RECENT_ONE_IN)
}

struct Round {
    newest_ns: f64,
    lookup_ns: f64,
}

struct Reader {
    store: Loaded,
    recent: Vec<u128>,
    /// Every scheme looks up the same rows in the same order.
    choices: ChaCha8Rng,
    newest_rows: usize,
    newest_correct: Result<f64, &'static str>,
    misses_per_lookup: Figure<f64>,
    /// Set where the misses could include other work.
    caveat: Option<&'static str>,
}

impl Reader {
    fn new(mut store: Loaded, stream: &Stream, seed: u64) -> anyhow::Result<Self> {
        let rows = stream.keys.len();
        let mut by_age: Vec<usize> = (0..stream.made_at_ns.len()).collect();
        by_age.sort_by_key(|&row| stream.made_at_ns[row]);
        let newest: Vec<u128> = by_age.iter().rev().take(NEWEST).map(|&row| stream.keys[row]).collect();
        let mut newest_correct = 0;
        store.read(Query::Last(NEWEST as u32), |key| newest_correct += usize::from(newest.contains(&key)))?;

        let mut reader = Self {
            store,
            recent: stream.keys[rows - recent_rows(rows)..].to_vec(),
            choices: ChaCha8Rng::seed_from_u64(seed),
            newest_rows: rows.min(NEWEST),
            newest_correct: match newest.len() {
                0 => Err("a file does not say when its keys were made"),
                NEWEST => Ok(newest_correct as f64),
                _ => Err("the table has fewer than 50 rows"),
            },
            misses_per_lookup: Ok(0.0),
            caveat: None,
        };
        // The first pass replaces what the load's own check left in the cache.
        reader.look_up()?;
        let before = Counter::PAGE_READS.find(&reader.store.counts()?);
        reader.look_up()?;
        let counts = reader.store.counts()?;
        let after = Counter::PAGE_READS.find(&counts);
        let counted = counts.iter().find(|count| count.counter == Counter::PAGE_READS && count.value.is_ok());
        reader.caveat = counted.and_then(|count| count.scope.caveat());
        reader.misses_per_lookup = before.and_then(|before| Ok(after?.saturating_sub(before) as f64 / LOOKUPS as f64));
        Ok(reader)
    }

    /// Nanoseconds per lookup.
    fn look_up(&mut self) -> anyhow::Result<f64> {
        let keys: Vec<u128> = (0..LOOKUPS).filter_map(|_| self.recent.choose(&mut self.choices).copied()).collect();
        let mut found = 0;
        let started = Instant::now();
        self.store.read(Query::Keys(&keys), |_| found += 1)?;
        let elapsed = started.elapsed();
        ensure!(found == LOOKUPS, "{found} of {LOOKUPS} lookups found their row");
        Ok(elapsed.as_nanos() as f64 / LOOKUPS as f64)
    }

    fn round(&mut self) -> anyhow::Result<Round> {
        let lookup_ns = self.look_up()?;
        let mut found = 0;
        let started = Instant::now();
        for _ in 0..NEWEST_REPEATS {
            self.store.read(Query::Last(NEWEST as u32), |_| found += 1)?;
        }
        let newest_ns = started.elapsed().as_nanos() as f64 / f64::from(NEWEST_REPEATS);
        ensure!(found == self.newest_rows * NEWEST_REPEATS as usize, "a read of the last rows came back short");
        Ok(Round { newest_ns, lookup_ns })
    }
}
