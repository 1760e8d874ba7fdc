//! Servers that last for one command: a temporary folder, a private socket, no TCP and none of the machine's settings.

mod home;
mod recipe;

use std::io::Write;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};

use self::home::Home;
pub(crate) use self::recipe::Recipe;
use super::connection::Lost;
use super::{Connection, Dialect, Target};
use crate::support::interrupt::{self, CleanUp};

const START_TIMEOUT: Duration = Duration::from_secs(120);

/// Runs a program until a line comes on standard input. If that closes instead, idbench was killed outright, and
/// the folders have to go as well. Arguments: the signal, two folders, then the command.
const GUARDIAN: &str = r#"
signal=$1 folder=$2 front=$3; shift 3
exec 3<&0
"$@" </dev/null 3<&- &
program=$!
{ read -r _ <&3; orphaned=$?; trap '' TERM; kill -s "$signal" "$program"; exit "$orphaned"; } &
watcher=$!
wait "$program"; status=$?
kill "$watcher" 2>/dev/null; wait "$watcher" 2>/dev/null
[ $? = 1 ] && { sleep 1; rm -rf -- "$folder" "$front"; }
exit "$status"
"#;

pub(super) struct Throwaway {
    // The server stops before its folder goes.
    _server: Guarded,
    _home: Home,
}

impl Throwaway {
    pub(super) fn start(dialect: Dialect, cache_bytes: u64) -> anyhow::Result<(Self, Target)> {
        let home = Home::new()?;
        let Recipe { install, serve, stop_signal, mut target } = Recipe::find(dialect, home.path(), cache_bytes)?;

        // Left to finish even on Ctrl-C: a stopped installer leaves children that go on writing.
        let installer = Guarded::spawn(&home, &install, "CONT")?;
        let succeeded = poll(|| installer.exited())?;
        ensure!(succeeded, "{} failed:\n{}", install[0], home.log_tail());

        let server = Guarded::spawn(&home, &serve, stop_signal)?;
        let answered = poll(|| match Connection::open(&target, "idbench", Lost::default()) {
            Ok(_) => Some(true),
            Err(_) => server.exited().map(|_| false),
        })?;
        ensure!(answered, "{} stopped:\n{}", serve[0], home.log_tail());
        // Its death closes the socket at once, so a long silence can only be a long statement.
        target.socket_timeout = Duration::from_secs(3600);
        target.connect_timeout = Duration::from_secs(60);
        Ok((Self { _server: server, _home: home }, target))
    }
}

fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> anyhow::Result<T> {
    let started = Instant::now();
    while started.elapsed() < START_TIMEOUT {
        interrupt::check()?;
        if let Some(outcome) = attempt() {
            return Ok(outcome);
        }
        thread::sleep(Duration::from_millis(20));
    }
    bail!("it was not ready within {} seconds", START_TIMEOUT.as_secs())
}

/// A program under [`GUARDIAN`]. It is stopped when dropped.
struct Guarded {
    guardian: Arc<Mutex<Child>>,
    _stop: CleanUp,
}

impl Guarded {
    fn spawn(home: &Home, words: &[String], signal: &str) -> anyhow::Result<Self> {
        let log = home.new_log()?;
        let mut command = home.command("/bin/sh");
        command.args(["-c", GUARDIAN, "idbench-guardian", signal]).args(home.folders()).args(words);
        command.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log);
        let guardian = Arc::new(Mutex::new(command.spawn().context("cannot run /bin/sh")?));
        let doomed = guardian.clone();
        let stop = CleanUp::new(move || {
            let mut guardian = doomed.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(mut orders) = guardian.stdin.take() {
                let _ = orders.write_all(b"stop\n");
            }
            let _ = guardian.wait();
        });
        Ok(Self { guardian, _stop: stop })
    }

    /// Whether it succeeded, once it has ended.
    fn exited(&self) -> Option<bool> {
        let mut guardian = self.guardian.lock().unwrap_or_else(PoisonError::into_inner);
        guardian.try_wait().map_or(Some(false), |status| status.map(|status| status.success()))
    }
}
