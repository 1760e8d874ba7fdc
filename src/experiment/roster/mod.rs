//! The generators that are timed, and the ways in which threads can use each.

mod entries;

use std::time::Duration;

use super::Context;
use super::samples::not_available;
use super::timing::{Ceiling, TimedGenerator, WorkerFactory, factory, worker};
use crate::id::Layout;
use crate::results::{GeneratorInfo, Sharing};
use crate::support::units::{format_count, format_duration};

/// A flat-out sample lasts three ticks at least, and there are hundreds of samples.
const LONGEST_TICK: Duration = Duration::from_millis(100);

type Start = Box<dyn Fn() -> anyhow::Result<Box<dyn WorkerFactory>>>;

pub(super) struct Contender {
    pub info: GeneratorInfo,
    pub ceiling: Option<Ceiling>,
    /// How many of these generators may run at once.
    most_generators: u64,
    starts: Vec<(Sharing, Start)>,
}

/// The generators of the scenario's schemes, then an empty call as a baseline. It describes them in the results.
pub(super) fn contenders(context: &mut Context) -> Vec<Contender> {
    let (schemes, layout) = (context.scheme_names(), context.scenario.layout());
    let mut contenders = entries::all(layout);
    for &scheme in &context.scenario.schemes {
        if contenders.iter().all(|contender| contender.info.name != scheme.name()) {
            contenders.push(entries::through_registry(scheme, layout));
        }
    }
    contenders.push(entries::baseline());
    contenders.retain(|contender| contender.info.scheme.as_ref().is_none_or(|scheme| schemes.contains(scheme)));
    for contender in &contenders {
        context.describe_generator(contender.info.clone());
    }
    contenders
}

impl Contender {
    /// `name` is the scheme's for its main generator.
    fn new(scheme: Option<&str>, name: &str, title: &str, random_source: &str, sharing: &str) -> Self {
        let info = GeneratorInfo {
            name: name.to_owned(),
            title: title.to_owned(),
            scheme: scheme.map(str::to_owned),
            random_source: random_source.to_owned(),
            sharing: sharing.to_owned(),
        };
        Self { info, ceiling: None, most_generators: u64::MAX, starts: Vec::new() }
    }

    /// Times it in each of `modes`. `build` makes a generator from a machine number, and `call` takes an ID from one.
    fn timed_as<G: Sync + 'static, E: Into<anyhow::Error>>(
        mut self,
        modes: &[Sharing],
        build: impl Fn(u64) -> anyhow::Result<G> + Clone + Sync + 'static,
        call: impl Fn(&G) -> Result<u128, E> + Copy + Sync + 'static,
    ) -> Self {
        for &sharing in modes {
            let build = build.clone();
            let start = move || {
                Ok(match sharing {
                    Sharing::Shared => factory(build(0)?, move |generator, _| Ok(worker(move || call(generator)))),
                    Sharing::PerThread => factory(build.clone(), move |build, thread| {
                        let generator = build(thread as u64)?;
                        Ok(worker(move || call(&generator)))
                    }),
                })
            };
            self.starts.push((sharing, Box::new(start)));
        }
        self
    }

    fn bounded_by(self, layout: &Layout) -> Self {
        let ceiling = Ceiling { ids_per_tick: 1 << layout.sequence_bits(), tick: layout.tick() };
        Self { ceiling: Some(ceiling), most_generators: layout.machines(), ..self }
    }

    pub(super) fn timed_generator(&self, sharing: Sharing) -> Option<TimedGenerator<'_>> {
        let (_, start) = self.starts.iter().find(|(mode, _)| *mode == sharing)?;
        Some(TimedGenerator { start, ceiling: self.ceiling, unique: self.info.scheme.is_some() })
    }

    /// Whether this many generators can be timed running flat out.
    pub(super) fn check_flat_out(&self, generators: u64) -> anyhow::Result<()> {
        if generators > self.most_generators {
            let machines = format_count(self.most_generators);
            return Err(not_available(format!("the layout has {machines} machine numbers")));
        }
        if let Some(tick) = self.ceiling.map(|ceiling| ceiling.tick).filter(|&tick| tick > LONGEST_TICK) {
            let tick = format_duration(tick);
            return Err(not_available(format!("a tick of {tick} is too long to wait for; see the ceiling")));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generator::Scheme;

    #[test]
    fn every_scheme_has_a_main_generator() {
        let contenders = entries::all(&Layout::default());
        // A scheme with no entry is timed through the registry.
        for scheme in Scheme::ALL.iter().filter(|scheme| scheme.name() != "stand-in") {
            let main = contenders.iter().find(|contender| contender.info.name == scheme.name());
            assert_eq!(main.and_then(|main| main.info.scheme.as_deref()), Some(scheme.name()));
        }
    }

    #[test]
    fn every_generator_passes_its_own_check_on_several_threads() {
        for contender in entries::all(&Layout::default()) {
            for generator in Sharing::ALL.iter().filter_map(|&sharing| contender.timed_generator(sharing)) {
                let times = crate::experiment::timing::service_times(generator, 3, Duration::from_millis(1)).unwrap();
                assert!(!times.is_empty(), "{}", contender.info.name);
            }
        }
    }
}
