//! Waits for InnoDB's purge, which removes deleted records and old versions in the background.

use std::cell::Cell;
use std::thread;
use std::time::{Duration, Instant};

use super::is_mariadb;
use super::probes::status;
use crate::engine::sql::probes::{count, unless_refused};
use crate::engine::sql::{Connection, Server};
use crate::support::{interrupt, progress};
use crate::trial::Observed;

const POLL: Duration = Duration::from_millis(2);
/// Purge is taken to be held up, as by another client's open transaction, if its backlog has not shrunk for this long.
const STALL: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Purge {
    /// It is waited for no more, so that a load pays for one stall at most.
    is_given_up: Cell<bool>,
}

impl Purge {
    pub(super) fn wait(&self, connection: &mut Connection, server: &Server) -> anyhow::Result<()> {
        let (started, mut least, mut shrunk) = (Instant::now(), u64::MAX, Instant::now());
        if is_mariadb(server) && server.is_throwaway() && !self.is_given_up.get() {
            // MariaDB starts purge once a second. This starts it now and waits, and sets nothing.
            let wake = "SET STATEMENT max_statement_time = 10 FOR SET GLOBAL innodb_max_purge_lag_wait = 0";
            unless_refused(connection.execute(wake), "").map(drop)?;
        }
        while !self.is_given_up.get() {
            match backlog(connection, server)? {
                Ok(0) => break,
                Ok(left) if left < least && started.elapsed() < LONGEST_WAIT => {
                    (least, shrunk) = (left, Instant::now());
                }
                Ok(_) if shrunk.elapsed() < STALL => {}
                Ok(left) => self.give_up(&format!("it stays {left} transactions behind")),
                Err(reason) => self.give_up(&format!("its backlog is not available: {reason}")),
            }
            interrupt::check()?;
            thread::sleep(POLL);
        }
        Ok(())
    }

    fn give_up(&self, cause: &str) {
        self.is_given_up.set(true);
        progress::warn(format_args!(
            "the load no longer waits for InnoDB's purge, since {cause}; sizes may include dead rows"
        ));
    }
}

/// The length of the history list: the whole server's transactions whose undo records are still kept.
fn backlog(connection: &mut Connection, server: &Server) -> anyhow::Result<Observed<u64>> {
    if is_mariadb(server) {
        return status(connection, "Innodb_history_list_length");
    }
    let length = "SELECT count FROM information_schema.innodb_metrics WHERE name = 'trx_rseg_history_len'";
    count(connection, length, "needs GRANT PROCESS ON *.*")
}
