//! Which scheme the scenario's `[decision]` should use. The run's own loads count as evidence.

use super::Context;
use crate::advice::{self, Brief};
use crate::results::{Better, Metric, Place, Source};
use crate::support::interrupt;

const RANKING: Metric = Metric::exact("ranking", "schemes", Better::Neither).with_source(Source::Calculated);

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    let advised = Brief::new(context.scenario).and_then(|brief| advice::advise(&brief, Some(context.results())));
    interrupt::check()?;
    match advised {
        Ok((advice, measurements)) => {
            context.advise(advice);
            for measurement in measurements {
                context.record(measurement);
            }
        }
        Err(error) => context.record(Place::new("advice").failed(RANKING, error)),
    }
    Ok(())
}
