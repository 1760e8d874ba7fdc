//! A server that has answered, and what may be done on it.

use std::sync::Arc;

use anyhow::{Context, ensure};

use super::connection::Lost;
use super::throwaway::Throwaway;
use super::{Connection, Family, Target};

/// What may be done beyond the scratch space. A throwaway server allows everything.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Permissions {
    pub checkpoints: bool,
    pub extension: bool,
}

/// Cheap to clone. A throwaway server stops when the last clone goes.
#[derive(Clone)]
pub(crate) struct Server(Arc<Shared>);

struct Shared {
    target: Target,
    permissions: Permissions,
    facts: Facts,
    lost: Lost,
    /// Kept apart, so that a server which was given up on still gets one chance to be cleaned up.
    lost_to_removals: Lost,
    throwaway: Option<Throwaway>,
}

struct Facts {
    version: String,
    major: u32,
    cache_bytes: u64,
    page_bytes: u64,
    durability: String,
}

impl Server {
    /// Logs in to the user's server.
    pub(crate) fn connect(target: Target, permissions: Permissions) -> anyhow::Result<Self> {
        Self::new(target, permissions, None)
    }

    /// Starts a throwaway server with a cache as near this size as it allows.
    pub(crate) fn start(family: Family, cache_bytes: u64) -> anyhow::Result<Self> {
        let (throwaway, target) = Throwaway::start(family, cache_bytes)
            .with_context(|| format!("cannot start a throwaway {family} server"))?;
        Self::new(target, Permissions { checkpoints: true, extension: true }, Some(throwaway))
    }

    fn new(target: Target, permissions: Permissions, throwaway: Option<Throwaway>) -> anyhow::Result<Self> {
        let lost = Lost::default();
        let mut connection = Connection::open(&target, "idbench", lost.clone())
            .with_context(|| format!("cannot connect to {target}"))?;
        let facts = Facts::read(&mut connection).with_context(|| format!("cannot read the settings of {target}"))?;
        if target.family == Family::Postgres && permissions.checkpoints && throwaway.is_none() {
            let [allowed] = connection.row(
                "SELECT count(*) FROM pg_roles
                 WHERE (rolname = current_user AND rolsuper)
                    OR (rolname IN ('pg_checkpoint', 'rds_superuser') AND pg_has_role(oid, 'USAGE'))",
            )?;
            ensure!(
                allowed != "0",
                "this user may not force checkpoints; leave out --allow-checkpoints, or GRANT pg_checkpoint \
                 (before PostgreSQL 15 it takes a superuser)"
            );
        }
        Ok(Self(Arc::new(Shared { target, permissions, facts, lost, lost_to_removals: Lost::default(), throwaway })))
    }

    pub(crate) fn family(&self) -> Family {
        self.0.target.family
    }

    pub(crate) fn is_throwaway(&self) -> bool {
        self.0.throwaway.is_some()
    }

    pub(crate) fn permissions(&self) -> Permissions {
        self.0.permissions
    }

    /// Such as `PostgreSQL 15.4` or `MariaDB 10.11.6`.
    pub(crate) fn version(&self) -> &str {
        &self.0.facts.version
    }

    pub(crate) fn major_version(&self) -> u32 {
        self.0.facts.major
    }

    pub(crate) fn is_mariadb(&self) -> bool {
        self.version().starts_with("MariaDB")
    }

    /// `shared_buffers` or the InnoDB buffer pool, as the server reports it.
    pub(crate) fn cache_bytes(&self) -> u64 {
        self.0.facts.cache_bytes
    }

    pub(crate) fn page_bytes(&self) -> u64 {
        self.0.facts.page_bytes
    }

    /// A sentence on what a commit waits for.
    pub(crate) fn durability(&self) -> &str {
        &self.0.facts.durability
    }

    pub(super) fn target(&self) -> &Target {
        &self.0.target
    }

    pub(super) fn lost_to_removals(&self) -> Lost {
        self.0.lost_to_removals.clone()
    }

    pub(super) fn open(&self, application: &str) -> anyhow::Result<Connection> {
        Connection::open(&self.0.target, application, self.0.lost.clone())
            .with_context(|| format!("cannot connect to {}", self.family()))
    }
}

impl Facts {
    fn read(connection: &mut Connection) -> anyhow::Result<Self> {
        let (product, version, cache, page, durability);
        match connection.family() {
            Family::Postgres => {
                let (fsync, commit, images, compression);
                [version, cache, page, fsync, commit, images, compression] = connection.row(
                    "SELECT current_setting('server_version'), pg_size_bytes(current_setting('shared_buffers')),
                            current_setting('block_size'), current_setting('fsync'), current_setting('synchronous_commit'),
                            current_setting('full_page_writes'), current_setting('wal_compression')",
                )?;
                product = "PostgreSQL";
                durability = format!(
                    "Commits run with fsync {fsync}, synchronous_commit {commit}, full_page_writes {images} and \
                     wal_compression {compression}."
                );
            }
            Family::Mysql => {
                let (flush, doublewrite, binary_log);
                [version, cache, page, flush, doublewrite, binary_log] = connection.row(
                    "SELECT version(), @@innodb_buffer_pool_size, @@innodb_page_size, @@innodb_flush_log_at_trx_commit,
                            @@innodb_doublewrite, @@log_bin",
                )?;
                product = if version.contains("MariaDB") { "MariaDB" } else { "MySQL" };
                durability = format!(
                    "Commits run with innodb_flush_log_at_trx_commit {flush}, innodb_doublewrite {doublewrite} and \
                     log_bin {binary_log}."
                );
            }
        }
        let number = version.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
        Ok(Self {
            version: format!("{product} {number}"),
            major: number.split('.').next().unwrap_or_default().parse().context("its version is not a number")?,
            cache_bytes: cache.parse()?,
            page_bytes: page.parse()?,
            durability,
        })
    }
}
