//! The flags that describe a 64-bit layout, shared by several verbs.

use std::time::Duration;

use crate::id::Layout;
use crate::support::units::parse_duration;

#[derive(clap::Args)]
pub(super) struct LayoutArgs {
    /// A preset (twitter, discord, instagram, sonyflake-v1, sonyflake-v2, tsid; mastodon and baidu to decode), or
    /// fields from the high bit, such as the default time:41,machine:10,sequence:12
    #[arg(long, value_name = "NAME|SPEC", help_heading = HEADING)]
    layout: Option<String>,
    /// When the time field starts: a date (UTC), an RFC 3339 time or Unix milliseconds [default: the preset's, or
    /// 2024-01-01]
    #[arg(long, value_name = "DATE|UNIX_MS", allow_negative_numbers = true, help_heading = HEADING)]
    pub epoch: Option<String>,
    /// The unit of the time field, in whole milliseconds, such as 10ms or 1s [default: the preset's, or 1ms]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = HEADING)]
    tick: Option<Duration>,
}

const HEADING: &str = "Layout of 64-bit IDs";

impl LayoutArgs {
    pub(super) fn layout(&self) -> anyhow::Result<Layout> {
        Ok(Layout::resolve(self.layout.as_deref(), self.epoch.as_deref(), self.tick)?)
    }

    /// `base`, with the flags that were given laid over it. `--layout` brings an epoch and a tick of its own.
    pub(super) fn over(&self, base: &Layout) -> anyhow::Result<Layout> {
        let given = self.layout()?;
        if self.layout.is_some() {
            return Ok(given);
        }
        let epoch_unix_ms = if self.epoch.is_some() { &given } else { base }.epoch_unix_ms();
        Ok(base.clone().with_epoch_unix_ms(epoch_unix_ms)?.with_tick(self.tick.unwrap_or(base.tick()))?)
    }

    /// Whether any of the flags was used.
    pub(super) fn given(&self) -> bool {
        self.layout.is_some() || self.epoch.is_some() || self.tick.is_some()
    }
}
