//! The servers that a run may use.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use anyhow::{anyhow, bail};

use super::{Family, Server, throwaway};
use crate::support::interrupt;

/// Empty by default: nothing is started or connected to unless it was asked for.
#[derive(Default)]
pub(crate) struct Servers {
    /// `None` stands for throwaway servers.
    sources: BTreeMap<Family, Option<Server>>,
    /// By the cache that was asked for. A failure is kept too, so that it is met only once.
    started: Mutex<BTreeMap<(Family, u64), Result<Server, String>>>,
}

impl Servers {
    pub(crate) fn add(&mut self, server: Server) {
        self.sources.insert(server.family(), Some(server));
    }

    /// Checks that the binaries are there. Servers start when they are first needed.
    pub(crate) fn add_throwaway(&mut self, family: Family) -> anyhow::Result<()> {
        throwaway::check_installed(family)?;
        self.sources.insert(family, None);
        Ok(())
    }

    /// The user's own server, whose cache is not ours to set.
    pub(crate) fn users(&self, family: Family) -> Option<&Server> {
        self.sources.get(&family)?.as_ref()
    }

    /// The user's server as it is, or a throwaway one with about this cache. [`Server::cache_bytes`] has the truth.
    pub(crate) fn get(&self, family: Family, cache_bytes: u64) -> anyhow::Result<Server> {
        match self.sources.get(&family) {
            None => bail!("no {family} server was asked for; add --{0} URL or --start {0}", family.name()),
            Some(Some(server)) => Ok(server.clone()),
            Some(None) => {
                let mut started = self.started.lock().unwrap_or_else(PoisonError::into_inner);
                let start = || Server::start(family, cache_bytes).map_err(|error| format!("{error:#}"));
                let server = started.entry((family, cache_bytes)).or_insert_with(start).clone();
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
