//! What would flip the answer: one input at a time is changed, and the schemes are ranked again.

use std::time::Duration;

use super::brief::Brief;
use super::costs::Assessor;
use super::layouts::{self, Constraints, Search};
use super::projection::Effort;
use super::rank::{self, Entrant};
use super::{is_server, screen};
use crate::experiment::scenario::decision::Need;
use crate::generator::Scheme;
use crate::id::Layout;
use crate::model::{Engine, Table};
use crate::results::advice::Change;
use crate::support::limits;
use crate::support::parallel;
use crate::support::units::{format_count, format_duration, format_size};
use crate::trial::fleet::FleetError;

/// Beyond the skew.
const TUNED_DISORDER: Duration = Duration::from_secs(60);

struct Variant {
    words: String,
    flags: Option<String>,
    brief: Brief,
}

struct Variants<'a> {
    base: &'a Brief,
    list: Vec<Variant>,
}

impl Variants<'_> {
    fn add(&mut self, words: String, flags: Option<String>, change: impl FnOnce(&mut Brief)) {
        let mut brief = self.base.clone();
        change(&mut brief);
        if brief != *self.base && self.list.iter().all(|variant| variant.brief != brief) {
            self.list.push(Variant { words, flags, brief });
        }
    }

    fn requirements(&mut self) {
        for &need in Need::ALL {
            if self.base.decision.require.contains(&need) {
                self.add(format!("{need} is not required"), None, |it| {
                    it.decision.require.retain(|&kept| kept != need);
                });
            } else {
                self.add(format!("{need} is required"), Some(format!("--require {need}")), |it| {
                    it.decision.require.push(need);
                });
            }
        }
    }

    fn workload(&mut self) {
        let base = self.base;
        let (rows, cache) = (base.decision.rows, base.table().cache_bytes);
        for rows in
            [rows * 10, rows / 10, rows / 1000].into_iter().filter(|&rows| limits::PLANNED_ROWS.check(rows).is_ok())
        {
            self.add(format!("the table has {} rows", format_count(rows)), Some(format!("--rows {rows}")), |it| {
                it.decision.rows = rows;
            });
        }
        for cache in [cache * 8, cache / 8].into_iter().filter(|&cache| limits::CACHE.check(cache).is_ok()) {
            self.add(format!("the cache is {}", format_size(cache)), Some(format!("--cache {cache}")), |it| {
                it.decision.cache = cache;
            });
        }
        for payload in [0, 1000] {
            let words = format!("a row has {} beside its key", format_size(payload));
            self.add(words, Some(format!("--payload {payload}")), |it| it.payload = payload);
        }
        self.add("there is one writer".to_owned(), Some("--writers 1".to_owned()), |it| it.fleet.writers = 1);
        let skew = (base.fleet.skew * 10).max(Duration::from_millis(10));
        if base.fleet.writers > 1 && limits::LAG.check(skew).is_ok() {
            let text = format_duration(skew);
            self.add(format!("clocks are {text} apart"), Some(format!("--skew {text}")), |it| it.fleet.skew = skew);
        }
        if let Ok(peak) = limits::RATE.check(base.peak_rate() * 10) {
            let words = format!("the peak rate is {} rows/s", format_count(peak));
            self.add(words, Some(format!("--peak-rate {peak}")), |it| it.decision.peak_rate = peak);
        }
        for &engine in Engine::ALL.iter().filter(|&&engine| is_server(engine)) {
            self.add(format!("the engine is {}", engine.title()), Some(format!("--engine {engine}")), |it| {
                it.decision.engine = engine;
            });
        }
        for margin in [0, 25] {
            let words = format!("the margin for a tie is {margin}%");
            self.add(words, Some(format!("--margin {margin}")), |it| it.decision.margin = margin);
        }
    }

    /// Where Snowflake loses, and a layout could change that.
    fn layouts(&mut self) -> anyhow::Result<()> {
        let base = self.base;
        let Some(constraints) = constraints(base) else { return Ok(()) };
        let Some(plain) = constraints.plain_layout() else { return Ok(()) };
        let fits = |layout: &Layout| {
            screen::unmet(layouts::snowflake(), &Brief { layout: layout.clone(), ..base.clone() }).is_empty()
        };
        if !fits(&plain) {
            return Ok(());
        }
        if !fits(&base.layout) {
            let words = format!(
                "Snowflake has a {}-bit layout with {} machine numbers",
                plain.bits(),
                format_count(plain.machines())
            );
            self.add(words, Some(layouts::flags(&plain)), |it| it.layout = plain);
        }
        let effort = Effort { rows: base.decision.sample / 5, ..base.effort() };
        let table = Table { indexes: 0, ..base.table() };
        let found = Search { table, fleet: base.fleet, rows: base.decision.rows, constraints, effort }.run()?;
        if let Ok(best) = found.best {
            let strays = layouts::span(best.disorder);
            let words = format!(
                "Snowflake has a {}-bit layout from tune, with key order up to {strays} from time order",
                best.layout.bits()
            );
            self.add(words, Some(layouts::flags(&best.layout)), |it| it.layout = best.layout);
        }
        Ok(())
    }
}

/// With spare machine numbers if they fit, and otherwise with none.
fn constraints(brief: &Brief) -> Option<Constraints> {
    let writers = brief.fleet.writers;
    let with = |machines| Constraints {
        bits: if brief.decision.require.contains(&Need::JsSafe) { 53 } else { 63 },
        machines,
        ids_per_second: brief.peak_rate() as f64 / writers as f64,
        epoch_unix_ms: Layout::default().epoch_unix_ms(),
        until_unix_ms: brief.until_unix_ms(),
        max_disorder: brief.fleet.skew + TUNED_DISORDER,
    };
    [layouts::usual_machines(writers), writers].map(with).into_iter().find(|it| it.plain_layout().is_some())
}

fn winner(brief: &Brief, assessor: &Assessor) -> anyhow::Result<Option<Scheme>> {
    let eligible: Vec<Scheme> =
        brief.schemes.iter().copied().filter(|&it| screen::unmet(it, brief).is_empty()).collect();
    if eligible.len() < 2 {
        return Ok(eligible.first().copied());
    }
    let entrants = eligible
        .into_iter()
        .map(|scheme| Ok(Entrant { scheme, costs: assessor.costs(scheme, brief, brief.effort())? }));
    let mut entrants: Vec<Entrant> = entrants.collect::<anyhow::Result<_>>()?;
    rank::look_closer(&mut entrants, brief, assessor, false)?;
    Ok(rank::contest(&entrants.iter().collect::<Vec<_>>(), brief).map(|(winner, _)| winner))
}

pub(super) fn try_all(base: &Brief, answer: Option<Scheme>, assessor: &Assessor) -> anyhow::Result<Vec<Change>> {
    let mut variants = Variants { base, list: Vec::new() };
    variants.requirements();
    if base.schemes.contains(&layouts::snowflake()) && answer != Some(layouts::snowflake()) {
        variants.layouts().or_else(skip_impossible)?;
    }
    variants.workload();
    let changes = parallel::map(&variants.list, |Variant { words, flags, brief }| {
        let change = |winner: Option<Scheme>| Change {
            input: words.clone(),
            flags: flags.clone(),
            recommended: winner.map(|scheme| scheme.name().to_owned()),
            flips: winner != answer,
        };
        winner(brief, assessor).map(|winner| Some(change(winner))).or_else(skip_impossible)
    })?;
    Ok(changes.into_iter().flatten().collect())
}

/// A change that gives a fleet which cannot run is left out of the list of those tried.
fn skip_impossible<T: Default>(error: anyhow::Error) -> anyhow::Result<T> {
    if error.is::<FleetError>() { Ok(T::default()) } else { Err(error) }
}
