//! What loading each scheme's keys costs in each engine. Counts are taken once; timings in rounds.

mod counts;
mod timings;

use indicatif::ProgressBar;

use super::Context;
use super::conditions::Conditions;
use super::samples::Samples;
use crate::engine::{Engine, Outcome, Walk};
use crate::experiment::scenario::{Cache, Workload};
use crate::support::units::format_size;
use crate::support::{interrupt, progress};

const EXPERIMENT: &str = "writes";

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    let settings = &context.scenario.writes;
    let passes = settings.workloads.len() as u64 + settings.timed_workloads().len() as u64 * settings.rounds;
    let caches = |&engine| Conditions::for_each_cache(context.servers, engine, Workload::Fleet).len();
    let loads = (settings.engines.iter().map(caches).sum::<usize>() * context.scheme_names().len()) as u64 * passes;
    let bar = progress::bar(EXPERIMENT, Some(loads));
    for &engine in &settings.engines {
        bar.set_message(engine.title());
        for &workload in &settings.workloads {
            count(context, engine, workload, &bar)?;
        }
        for &workload in settings.timed_workloads() {
            for conditions in Conditions::for_each_cache(context.servers, engine, workload) {
                time(context, conditions, &bar)?;
            }
        }
        context.servers.stop_idle();
    }
    Ok(())
}

/// The store is removed before this returns, so that it weighs on no later load.
fn load(context: &mut Context, conditions: Conditions, scheme: usize, walk: Walk) -> anyhow::Result<Outcome> {
    let stream = context.stream(scheme, conditions.workload)?;
    Ok(conditions.load(context, &stream, walk)?.outcome)
}

fn count(context: &mut Context, engine: Engine, workload: Workload, bar: &ProgressBar) -> anyhow::Result<()> {
    let cases = Conditions::for_each_cache(context.servers, engine, workload);
    for (scheme, name) in context.scheme_names().iter().enumerate() {
        // Walking the tree at every point would flush a small cache, so the curves of its shape come from the largest.
        let walked = load(context, cases[0], scheme, Walk::AtEveryPoint);
        interrupt::check()?;
        for &conditions in &cases {
            let undisturbed =
                (conditions.cache != Some(Cache::Large)).then(|| load(context, conditions, scheme, Walk::AtEnd));
            interrupt::check()?;
            let outcome = undisturbed.as_ref().unwrap_or(&walked);
            let place = conditions.place(EXPERIMENT).at("scheme", name);
            for measurement in counts::measurements(&place, engine, outcome, walked.as_ref().ok()) {
                context.record(measurement);
            }
            context.describe_case(conditions.case(EXPERIMENT, context));
            if let Ok(outcome) = outcome {
                check_cache_side(context, conditions, outcome);
            }
            bar.inc(1);
        }
    }
    Ok(())
}

fn check_cache_side(context: &mut Context, conditions: Conditions, outcome: &Outcome) {
    let (Some(cache), Ok(index_bytes)) = (conditions.cache, outcome.end().index_bytes()) else { return };
    let cache_bytes = conditions.cache_bytes(context);
    match (cache, index_bytes <= cache_bytes) {
        (Cache::Small, true) if cache_bytes > context.scenario.table.cache_bytes(cache) => context.warn(format_args!(
            "{} takes no cache under {}, and that holds a whole index. Raise rows to see it short of cache.",
            conditions.engine.title(),
            format_size(cache_bytes)
        )),
        (Cache::Small, true) => context.warn("The small cache holds a whole index. Raise rows, or lower small_cache."),
        (Cache::Large, false) => context.warn("The large cache is smaller than an index. Raise large_cache."),
        _ => {}
    }
}

fn time(context: &mut Context, conditions: Conditions, bar: &ProgressBar) -> anyhow::Result<()> {
    let names = context.scheme_names();
    let mut rounds: Vec<Samples<Outcome>> = names.iter().map(|_| Samples::default()).collect();
    for _ in 0..context.scenario.writes.rounds {
        for scheme in context.next_round(names.len()) {
            rounds[scheme].take(|| load(context, conditions, scheme, Walk::Never));
            interrupt::check()?;
            bar.inc(1);
        }
    }
    for (name, rounds) in names.iter().zip(&rounds) {
        for measurement in timings::measurements(&conditions.place(EXPERIMENT).at("scheme", name), rounds) {
            context.record(measurement);
        }
    }
    Ok(())
}
