//! The fleet flags that several verbs share.

use std::time::Duration;

use crate::support::limits::{LAG, RATE, WRITERS};
use crate::support::units::{parse_count, parse_duration};
use crate::trial::fleet::FleetSpec;

#[derive(clap::Args)]
#[command(next_help_heading = "Fleet")]
pub(super) struct FleetArgs {
    /// Writers, each with its own generator and clock [default: 1]
    #[arg(long, value_name = "N", value_parser = |text: &str| WRITERS.parse(text, parse_count))]
    writers: Option<u64>,
    /// Rows a second from the whole fleet [default: 30k]
    #[arg(long, value_name = "ROWS_PER_SECOND", value_parser = |text: &str| RATE.parse(text, parse_count))]
    rate: Option<u64>,
    /// Spread from the slowest clock to the fastest, such as 2ms [default: 0]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| LAG.parse(text, parse_duration))]
    skew: Option<Duration>,
    /// Mean time from making an ID to inserting it; none for keys that the database assigns [default: 0]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| LAG.parse(text, parse_duration))]
    delay: Option<Duration>,
    /// The same seed gives the same keys on any machine [default: 1]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    seed: Option<u64>,
}

impl FleetArgs {
    pub(super) fn spec(&self) -> FleetSpec {
        self.over(FleetSpec::default())
    }

    /// `base`, with the flags that were given laid over it.
    pub(super) fn over(&self, base: FleetSpec) -> FleetSpec {
        FleetSpec {
            writers: self.writers.unwrap_or(base.writers),
            rate: self.rate.unwrap_or(base.rate),
            skew: self.skew.unwrap_or(base.skew),
            delay: self.delay.unwrap_or(base.delay),
            seed: self.seed.unwrap_or(base.seed),
        }
    }
}
