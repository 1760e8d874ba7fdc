//! The flags that give a command its servers.

use std::collections::HashMap;
use std::env;

use anyhow::{Context, bail, ensure};

use crate::engine::Engine;
use crate::engine::sql::{Dialect, Permissions, Server, Servers, Target};
use crate::experiment::scenario::Scenario;

const START_VARIABLE: &str = "IDBENCH_START";

// clap prints a value that it cannot parse and any environment variable that it reads. A URL may hold a password, so
// URLs stay strings until they are opened, and their variables are read here.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Servers")]
pub(super) struct ServerArgs {
    #[command(flatten)]
    urls: UrlArgs,
    #[arg(long, value_name = "ENGINES", value_delimiter = ',', value_parser = parse_server, help = format!(
        "Also measure on throwaway servers, started from the installed binaries: {} [env: {START_VARIABLE}]", server_names()
    ))]
    start: Vec<Engine>,
    #[command(flatten)]
    allow: AllowArgs,
}

/// A flag for each engine that needs a server, such as `--postgres URL`.
#[derive(Default)]
struct UrlArgs(HashMap<Engine, String>);

impl clap::Args for UrlArgs {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(Engine::on_servers().map(|(engine, dialect)| {
            let (facts, remark) =
                (dialect.facts(), engine.facts().help_remark.map(|it| format!(" ({it})")).unwrap_or_default());
            let help = format!("Also measure on this {} server{remark} [env: {}]", facts.product, facts.url_variable);
            clap::Arg::new(engine.name()).long(engine.name()).value_name("URL").help(help)
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for UrlArgs {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        let url = |(engine, _): (Engine, _)| Some((engine, matches.get_one::<String>(engine.name())?.clone()));
        Ok(Self(Engine::on_servers().filter_map(url).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| self.0.extend(given.0))
    }
}

#[derive(Default, clap::Args)]
pub(super) struct AllowArgs {
    /// Force checkpoints on your PostgreSQL server, which affects all its users
    #[arg(long)]
    allow_checkpoints: bool,
    /// Install pgstattuple in the scratch schema of your PostgreSQL server, if it is missing
    #[arg(long)]
    allow_extension: bool,
}

impl AllowArgs {
    /// Logs in, so that a wrong URL stops the command before any work.
    fn connect(&self, dialect: Dialect, url: &str) -> anyhow::Result<Server> {
        let permissions = Permissions { checkpoints: self.allow_checkpoints, extension: self.allow_extension };
        Server::connect(Target::parse(dialect, url)?, permissions)
    }

    /// The server of one engine: at `url`, at the URL in the environment, or else a throwaway one.
    pub(super) fn servers_for(&self, engine: Engine, url: Option<&str>) -> anyhow::Result<Servers> {
        let mut servers = Servers::default();
        let Some(dialect) = engine.dialect() else {
            ensure!(url.is_none(), "--url needs an engine that has a server: {}", server_names());
            return Ok(servers);
        };
        match url.map_or_else(|| self.connect_from_environment(dialect), |url| self.connect(dialect, url).map(Some))? {
            Some(server) => servers.add(server),
            None => servers.add_throwaway(dialect)?,
        }
        Ok(servers)
    }

    /// The server that the dialect's variable names, if it is set.
    fn connect_from_environment(&self, dialect: Dialect) -> anyhow::Result<Option<Server>> {
        let name = dialect.facts().url_variable;
        let url = variable(name)?;
        url.map(|url| self.connect(dialect, &url).with_context(|| format!("{name} is set"))).transpose()
    }
}

fn variable(name: &str) -> anyhow::Result<Option<String>> {
    match env::var(name) {
        Err(env::VarError::NotUnicode(_)) => bail!("{name} is not UTF-8"),
        value => Ok(value.ok().filter(|value| !value.is_empty())),
    }
}

/// The names of all engines that need a server, joined by commas as `--start` takes them.
fn server_names() -> String {
    Engine::on_servers().map(|(engine, _)| engine.name()).collect::<Vec<_>>().join(",")
}

fn parse_server(name: &str) -> anyhow::Result<Engine> {
    let engine = name.trim().parse().ok().filter(|engine: &Engine| engine.is_server());
    engine.with_context(|| format!("use one or more of {}", server_names()))
}

fn started_by_environment() -> anyhow::Result<Vec<Engine>> {
    let names = variable(START_VARIABLE)?;
    let engines: anyhow::Result<_> = names.iter().flat_map(|names| names.split(',')).map(parse_server).collect();
    engines.with_context(|| format!("bad {START_VARIABLE}"))
}

impl ServerArgs {
    /// What the environment asks for, as `cargo bench` has no flags of ours.
    pub(super) fn from_environment() -> anyhow::Result<Self> {
        // `open` reads the variable again later. It is parsed here only so that a mistake in it is reported at once.
        started_by_environment().map(|_| Self::default())
    }

    /// Checks the servers that were asked for, and adds their engines to the scenario.
    ///
    /// Flags come first, then the environment. An engine that only the scenario names gets a throwaway server.
    pub(super) fn open(&self, scenario: &mut Scenario) -> anyhow::Result<Servers> {
        let mut servers = Servers::default();
        let by_environment = started_by_environment()?;
        for (engine, dialect) in Engine::on_servers() {
            let engines = &mut scenario.writes.engines;
            let start = self.start.contains(&engine);
            let server = match self.urls.0.get(&engine) {
                Some(url) => {
                    let product = dialect.facts().product;
                    ensure!(!start, "--{engine} and --start {engine} ask for two {product} servers; give one");
                    Some(self.allow.connect(dialect, url)?)
                }
                None if start => None,
                None => self.allow.connect_from_environment(dialect)?,
            };
            match server {
                Some(server) => servers.add(server),
                None if start || by_environment.contains(&engine) || engines.contains(&engine) => {
                    servers.add_throwaway(dialect)?;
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
        for (engine, dialect) in Engine::on_servers() {
            let (name, url_variable) = (engine.name(), dialect.facts().url_variable);
            let has_url = self.urls.0.contains_key(&engine) || matches!(variable(url_variable), Ok(Some(_)));
            if self.start.contains(&engine) || (by_environment.contains(&engine) && !has_url) {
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
