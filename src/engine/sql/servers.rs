//! The servers that a run may use.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use anyhow::{anyhow, bail};

use super::dialect::DialectFacts;
use super::throwaway::Recipe;
use super::{Dialect, Server};
use crate::support::interrupt;

type Started = Result<Server, String>;

/// Empty by default: nothing is started or connected to unless it was asked for.
#[derive(Default)]
pub(crate) struct Servers {
    /// By the dialect's name. `None` stands for throwaway servers.
    sources: BTreeMap<&'static str, Option<Server>>,
    /// Throwaway servers, by dialect and cache size. A failure to start is kept too, so that it is not tried again.
    started: Mutex<BTreeMap<(&'static str, u64), Started>>,
}

impl Servers {
    pub(crate) fn add(&mut self, server: Server) {
        self.sources.insert(server.dialect().facts().name, Some(server));
    }

    /// Checks that the binaries are there. Servers start when they are first needed.
    pub(crate) fn add_throwaway(&mut self, dialect: Dialect) -> anyhow::Result<()> {
        Recipe::find(dialect, "", 0)?;
        self.sources.insert(dialect.facts().name, None);
        Ok(())
    }

    /// The user's own server, whose cache is not ours to set.
    pub(crate) fn users(&self, dialect: Dialect) -> Option<&Server> {
        self.sources.get(dialect.facts().name)?.as_ref()
    }

    /// The user's server as it is, or a throwaway one with about this cache. Its facts have the real size.
    pub(crate) fn get(&self, dialect: Dialect, cache_bytes: u64) -> anyhow::Result<Server> {
        let DialectFacts { name, product, .. } = *dialect.facts();
        match self.sources.get(name) {
            None => bail!("no {product} server was asked for; add --{name} URL or --start {name}"),
            Some(Some(server)) => Ok(server.clone()),
            Some(None) => {
                let mut started = self.started.lock().unwrap_or_else(PoisonError::into_inner);
                let start = || Server::start(dialect, cache_bytes).map_err(|error| format!("{error:#}"));
                let server = started.entry((name, cache_bytes)).or_insert_with(start).clone();
                interrupt::check()?;
                server.map_err(|reason| anyhow!(reason))
            }
        }
    }

    /// Stops the throwaway servers that nobody holds, so that they take no memory or CPU from later work.
    pub(crate) fn stop_idle(&self) {
        self.started.lock().unwrap_or_else(PoisonError::into_inner).retain(|_, server| server.is_err());
    }
}
