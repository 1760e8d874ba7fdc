//! Waits for InnoDB's purge, which removes deleted records and old versions in the background.

use std::cell::Cell;
use std::thread;
use std::time::{Duration, Instant};

use super::is_mariadb;
use super::probes::status;
use crate::engine::sql::probes::unless_refused;
use crate::engine::sql::{Connection, Server};
use crate::support::{interrupt, progress};
use crate::trial::{Observed, Unavailable};

const POLL: Duration = Duration::from_millis(2);
/// MySQL's idle purge looks for new work every 10 ms.
const IDLE: Duration = Duration::from_millis(100);
/// Purge is taken to be held up, as by another client's open transaction, if its backlog has not shrunk for this long.
const STALL: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Purge {
    /// It is waited for no more, so that a load pays for one stall at most.
    is_given_up: Cell<bool>,
}

struct Backlog {
    /// Of the whole server. In MySQL it is an upper bound.
    transactions: u64,
    /// Whether purge says that it has nothing to do, where it says.
    is_idle: Option<bool>,
}

impl Purge {
    pub(super) fn wait(&self, connection: &mut Connection, server: &Server) -> anyhow::Result<()> {
        if is_mariadb(server) && server.is_throwaway() && !self.is_given_up.get() {
            // MariaDB starts purge once a second. This starts it now and waits, and sets nothing.
            let wake = "SET STATEMENT max_statement_time = 10 FOR SET GLOBAL innodb_max_purge_lag_wait = 0";
            unless_refused(connection.execute(wake), "").map(drop)?;
        }
        let (started, mut least, mut shrunk) = (Instant::now(), u64::MAX, Instant::now());
        while !self.is_given_up.get() {
            match if is_mariadb(server) { history(connection)? } else { position(connection)? } {
                Ok(Backlog { transactions: 0, is_idle: None | Some(true) }) => break,
                Ok(Backlog { transactions, .. }) if transactions < least && started.elapsed() < LONGEST_WAIT => {
                    (least, shrunk) = (transactions, Instant::now());
                }
                Ok(Backlog { is_idle: Some(true), .. }) if shrunk.elapsed() >= IDLE => break,
                Ok(_) if shrunk.elapsed() < STALL => {}
                Ok(Backlog { transactions, .. }) => {
                    self.give_up(&format!("it stays {transactions} transactions behind"));
                }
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

/// The history list has the transactions whose undo records are still kept.
fn history(connection: &mut Connection) -> anyhow::Result<Observed<Backlog>> {
    Ok(status(connection, "Innodb_history_list_length")?.map(|transactions| Backlog { transactions, is_idle: None }))
}

/// MySQL shortens its history list only after 128 rounds of purge, so this asks how far purge has come. It stays
/// behind the newest transactions if those only inserted rows.
fn position(connection: &mut Connection) -> anyhow::Result<Observed<Backlog>> {
    let report = unless_refused(connection.rows("SHOW ENGINE INNODB STATUS"), "needs GRANT PROCESS ON *.*")?;
    Ok(report.and_then(|rows| {
        let text = rows.concat().concat();
        let after = |start| text.lines().find_map(|line| line.strip_prefix(start));
        let number = |line: &str| line.split_whitespace().next()?.parse::<u64>().ok();
        let backlog = after("Trx id counter").zip(after("Purge done for trx's n:o <")).and_then(|(next, purge)| {
            let transactions = number(next)?.saturating_sub(number(purge)?);
            Some(Backlog { transactions, is_idle: Some(purge.contains("idle")) })
        });
        backlog.ok_or(Unavailable::because("the server does not report its purge"))
    }))
}
