//! The flags that give a command its servers.

use std::env;

use anyhow::{Context, bail, ensure};

use crate::engine::Engine;
use crate::engine::sql::{Family, Permissions, Server, Servers, Target};
use crate::experiment::scenario::Scenario;

const START_VARIABLE: &str = "IDBENCH_START";

// URLs stay strings until they are opened, and their variables are not clap's, because clap prints both.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Servers")]
pub(super) struct ServerArgs {
    /// Also measure on this PostgreSQL server [env: IDBENCH_POSTGRES_URL]
    #[arg(long, value_name = "URL")]
    #[allow(clippy::doc_markdown)]
    postgres: Option<String>,
    /// Also measure on this MySQL or MariaDB server [env: IDBENCH_MYSQL_URL]
    #[arg(long, value_name = "URL")]
    #[allow(clippy::doc_markdown)]
    mysql: Option<String>,
    /// Also measure on throwaway servers, started from the installed binaries: postgres, mysql or postgres,mysql
    /// [env: IDBENCH_START]
    #[arg(long, value_name = "ENGINES", value_delimiter = ',', value_parser = parse_family)]
    #[allow(clippy::doc_markdown)]
    start: Vec<Family>,
    #[command(flatten)]
    allow: AllowArgs,
}

#[derive(Default, clap::Args)]
pub(super) struct AllowArgs {
    /// Force checkpoints on your PostgreSQL server, which affects all its users
    #[arg(long)]
    pub allow_checkpoints: bool,
    /// Install pgstattuple in the scratch schema of your PostgreSQL server, if it is missing
    #[arg(long)]
    allow_extension: bool,
}

impl AllowArgs {
    /// Logs in, so that a wrong URL stops the command before any work.
    pub(super) fn connect(&self, family: Family, url: &str) -> anyhow::Result<Server> {
        let permissions = Permissions { checkpoints: self.allow_checkpoints, extension: self.allow_extension };
        Server::connect(Target::parse(family, url)?, permissions)
    }

    /// The server that the family's variable names, if it is set.
    pub(super) fn connect_from_environment(&self, family: Family) -> anyhow::Result<Option<Server>> {
        let name = family.url_variable();
        let url = variable(name)?;
        url.map(|url| self.connect(family, &url).with_context(|| format!("{name} is set"))).transpose()
    }
}

fn variable(name: &str) -> anyhow::Result<Option<String>> {
    match env::var(name) {
        Err(env::VarError::NotUnicode(_)) => bail!("{name} is not UTF-8"),
        value => Ok(value.ok().filter(|value| !value.is_empty())),
    }
}

fn parse_family(name: &str) -> anyhow::Result<Family> {
    let family = name.trim().parse::<Engine>().ok().and_then(Engine::family);
    family.context("use postgres, mysql or postgres,mysql")
}

fn started_by_environment() -> anyhow::Result<Vec<Family>> {
    let names = variable(START_VARIABLE)?;
    let families: anyhow::Result<_> = names.iter().flat_map(|names| names.split(',')).map(parse_family).collect();
    families.with_context(|| format!("bad {START_VARIABLE}"))
}

impl ServerArgs {
    /// What the environment asks for, as `cargo bench` has no flags of ours.
    pub(super) fn from_environment() -> anyhow::Result<Self> {
        // `open` reads it, after the flags. A slip in it should show at once all the same.
        started_by_environment().map(|_| Self::default())
    }

    fn url(&self, family: Family) -> Option<&str> {
        family.pick(&self.postgres, &self.mysql).as_deref()
    }

    /// Checks the servers that were asked for, and adds their engines to the scenario.
    ///
    /// Flags come first, then the environment. An engine that only the scenario names gets a throwaway server.
    pub(super) fn open(&self, scenario: &mut Scenario) -> anyhow::Result<Servers> {
        let mut servers = Servers::default();
        let by_environment = started_by_environment()?;
        for family in Family::ALL {
            let (engine, engines) = (Engine::on(family), &mut scenario.writes.engines);
            let start = self.start.contains(&family);
            let server = match self.url(family) {
                Some(url) => {
                    ensure!(!start, "--{engine} and --start {engine} ask for two {family} servers; give one");
                    Some(self.allow.connect(family, url)?)
                }
                None if start => None,
                None => self.allow.connect_from_environment(family)?,
            };
            match server {
                Some(server) => servers.add(server),
                None if start || by_environment.contains(&family) || engines.contains(&engine) => {
                    servers.add_throwaway(family)?;
                }
                None => continue,
            }
            if !engines.contains(&engine) {
                engines.push(engine);
            }
        }
        Ok(servers)
    }

    /// These flags as the command that repeats a run spells them, without any secret.
    pub(super) fn repeat_flags(&self) -> Vec<String> {
        let by_environment = started_by_environment().unwrap_or_default();
        let mut flags = Vec::new();
        for family in Family::ALL {
            let (name, url_variable) = (family.name(), family.url_variable());
            let has_url = self.url(family).is_some() || matches!(variable(url_variable), Ok(Some(_)));
            if self.start.contains(&family) || (by_environment.contains(&family) && !has_url) {
                flags.push(format!("--start {name}"));
            } else if has_url {
                flags.push(format!("--{name} \"${url_variable}\""));
            }
        }
        flags.extend(self.allow.allow_checkpoints.then(|| "--allow-checkpoints".to_owned()));
        flags.extend(self.allow.allow_extension.then(|| "--allow-extension".to_owned()));
        flags
    }
}
