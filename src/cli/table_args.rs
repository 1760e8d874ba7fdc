//! The flags that describe a user's own table: its DDL, or a scenario that has it.

use std::path::{Path, PathBuf};

use crate::experiment::scenario::{Scenario, SchemaFlags};
use crate::trial::fleet::FleetSpec;

const HEADING: &str = "Your schema";

/// For a command that takes its scenario as an argument.
#[derive(clap::Args)]
pub(super) struct SchemaArgs {
    /// SQL that creates your tables, as from pg_dump --schema-only or mysqldump --no-data; it is read, and never run
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    #[expect(clippy::doc_markdown, reason = "the comment is the flag's help")]
    pub schema: Option<PathBuf>,
    /// The table whose key is in question; the tables that refer to it count too
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    pub table: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct TableArgs {
    #[command(flatten)]
    pub flags: SchemaArgs,
    /// A scenario file, or a built-in one such as shop; flags replace its values
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub scenario: Option<PathBuf>,
}

impl SchemaArgs {
    /// The scenario at `path`, with these flags laid over it. `None` where there is neither.
    ///
    /// With only a schema, the fleet is the one that the fleet's flags default to.
    pub(super) fn over(&self, path: Option<&Path>) -> anyhow::Result<Option<Scenario>> {
        let flags = SchemaFlags { file: self.schema.as_deref(), table: self.table.as_deref() };
        match path {
            Some(path) => Scenario::open_with(path, flags).map(Some),
            None if flags.file.is_none() && flags.table.is_none() => Ok(None),
            None => Scenario::of_schema(flags, FleetSpec::default()).map(Some),
        }
    }
}

impl TableArgs {
    /// `None` where none of the flags was used.
    pub(super) fn open(&self) -> anyhow::Result<Option<Scenario>> {
        self.flags.over(self.scenario.as_deref())
    }
}
