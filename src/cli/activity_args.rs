//! The flags that say what happens to rows once they are in, and those of a server's log.

use std::time::Duration;

use anyhow::ensure;

use crate::engine::Engine;
use crate::experiment::scenario::ActivitySection;
use crate::support::limits::{MAX_WAL_SIZE, PER_ROW, PERIOD, REDO_SIZE};
use crate::support::period::parse_period;
use crate::support::progress;
use crate::support::units::{parse_number, parse_server_size};
use crate::trial::Retention;

#[derive(clap::Args)]
#[command(next_help_heading = "Updates, reads and retention")]
pub(super) struct ActivityArgs {
    /// Updates for each row that is inserted, such as 3 or 0.2 [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = |text: &str| PER_ROW.parse(text, parse_number))]
    updates: Option<f64>,
    /// Reads for each row that is inserted [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = |text: &str| PER_ROW.parse(text, parse_number))]
    reads: Option<f64>,
    /// The mean age of the rows that are read and updated, such as 30min or 2d [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| PERIOD.parse(text, parse_period))]
    recent: Option<Duration>,
    /// For how long rows are kept, such as 90d, 18mo or 2y; --rows then counts all that were ever inserted [default:
    /// forever]
    #[arg(long, value_name = "TIME", value_parser = ActivitySection::parse_retain)]
    retain: Option<Duration>,
    /// How old rows go: delete or drop-partitions [default: delete]
    #[arg(long, value_name = "HOW")]
    retention: Option<Retention>,
}

impl ActivityArgs {
    /// `base`, with the flags that were given laid over it.
    pub(super) fn over(&self, base: ActivitySection) -> ActivitySection {
        let section = ActivitySection {
            updates: self.updates.or(base.updates),
            update_age: self.recent.or(base.update_age),
            reads: self.reads.or(base.reads),
            read_age: self.recent.or(base.read_age),
            retain: self.retain.or(base.retain),
            retention: self.retention.or(base.retention),
            ..base
        };
        if self.recent.is_some() && section.updates.or(section.reads).is_none() {
            progress::warn("--recent changes nothing without --updates or --reads");
        }
        section
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "The server's log")]
pub(super) struct LogArgs {
    /// The server's max_wal_size, in postgres, as in 16GB; --checkpoint overrides it [default: 1GB]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| MAX_WAL_SIZE.parse(text, parse_server_size))]
    #[expect(clippy::doc_markdown, reason = "the comment is the flag's help")]
    pub max_wal_size: Option<u64>,
    /// The size of the redo log, in mysql, as in 4G [default: 100M]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| REDO_SIZE.parse(text, parse_server_size))]
    pub redo_size: Option<u64>,
}

impl LogArgs {
    pub(super) fn check_redo(&self, engine: Engine) -> anyhow::Result<()> {
        let others = Engine::names(&Engine::matching(Engine::has_redo_log));
        ensure!(self.redo_size.is_none() || engine.has_redo_log(), "--redo-size needs --engine {others}");
        Ok(())
    }
}
