//! The commands that make and run each server.
//!
//! Like the embedded stores, they write to the operating system and never wait for the device.

use std::path::Path;

use super::binaries::Binaries;
use crate::engine::sql::{Family, Target};

/// Room for a fleet of live writers.
const CONNECTIONS: u32 = 300;
const LEAST_POSTGRES_CACHE: u64 = 1 << 20;
const LEAST_INNODB_CACHE: u64 = 6 << 20;

pub(super) struct Recipe {
    pub install: Vec<String>,
    pub serve: Vec<String>,
    /// The quickest stop that leaves no process or shared memory behind.
    pub stop_signal: &'static str,
    pub target: Target,
}

/// `options` is split at white space, which the folder's path does not have.
fn words(program: &Path, options: &str) -> Vec<String> {
    [program.to_string_lossy().into_owned()].into_iter().chain(options.split_whitespace().map(String::from)).collect()
}

impl Recipe {
    pub(super) fn new(binaries: &Binaries, home: &str, cache_bytes: u64) -> Self {
        match binaries {
            Binaries::Postgres { initdb, server } => Self::postgres(initdb, server, home, cache_bytes),
            Binaries::Mariadb { install, server } => {
                let own = "--debug-no-sync --innodb-log-file-size=96M";
                let options = "--auth-root-authentication-method=normal --skip-test-db --skip-name-resolve";
                let install = words(install, &format!("--no-defaults --datadir={home}/data {options} {own} {INNODB}"));
                Self::innodb(install, server, own, home, cache_bytes)
            }
            Binaries::Mysql { server } => {
                let install =
                    words(server, &format!("--no-defaults --datadir={home}/data --initialize-insecure {INNODB}"));
                let own = "--skip-log-bin --loose-mysqlx=OFF --performance-schema=OFF --secure-file-priv=NULL";
                Self::innodb(install, server, own, home, cache_bytes)
            }
        }
    }

    fn postgres(initdb: &Path, server: &Path, home: &str, cache_bytes: u64) -> Self {
        let install = format!("-D {home}/data --username=idbench --auth=trust --encoding=UTF8 --locale=C --no-sync");
        // Checkpoints come when they are asked for, so that full-page images follow from the rows alone.
        let serve = format!(
            "-D {home}/data -k {home} -p 5432 -c listen_addresses= -c shared_buffers={}kB -c max_connections={CONNECTIONS}
             -c fsync=off -c autovacuum=off -c checkpoint_timeout=1d -c max_wal_size=16GB
             -c checkpoint_flush_after=0 -c bgwriter_flush_after=0",
            cache_bytes.max(LEAST_POSTGRES_CACHE) >> 10
        );
        let (host, user, database) = (home.to_owned(), "idbench".to_owned(), Some("postgres".to_owned()));
        let target = Target { host, user, database, ..Target::new(Family::Postgres) };
        Self { install: words(initdb, &install), serve: words(server, &serve), stop_signal: "QUIT", target }
    }

    fn innodb(install: Vec<String>, server: &Path, own: &str, home: &str, cache_bytes: u64) -> Self {
        let serve = format!(
            "--no-defaults --datadir={home}/data --socket={home}/socket --pid-file={home}/pid --tmpdir={home}
             --skip-networking --max-connections={CONNECTIONS} --innodb-buffer-pool-size={}
             --loose-innodb-buffer-pool-chunk-size=1M --innodb-buffer-pool-load-at-startup=OFF {own} {INNODB}",
            cache_bytes.max(LEAST_INNODB_CACHE)
        );
        let target = Target { host: format!("{home}/socket"), user: "root".to_owned(), ..Target::new(Family::Mysql) };
        Self { install, serve: words(server, &serve), stop_signal: "KILL", target }
    }
}

const INNODB: &str = "--loose-innodb-flush-method=nosync --innodb-flush-log-at-trx-commit=2 --innodb-doublewrite=0 \
    --innodb-use-native-aio=0";
