//! Servers that last for one command: a temporary folder, a private socket, no TCP and none of the machine's settings.

mod home;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, bail, ensure};

use self::home::Home;
use super::connection::Lost;
use super::dialect::DialectFacts;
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

/// The commands that make and run a throwaway server, and where its programs are found.
///
/// Like the embedded stores, these servers write to the operating system and never wait for the device.
pub(crate) struct Recipe {
    pub install: Vec<String>,
    pub serve: Vec<String>,
    /// The quickest stop that leaves no process or shared memory behind.
    pub stop_signal: &'static str,
    pub target: Target,
}

impl Recipe {
    /// Room for a fleet of live writers.
    pub(crate) const CONNECTIONS: u32 = 300;

    /// Looks only in the folder that the dialect's variable names or, without it, on `PATH` and then where packages go.
    pub(crate) fn find(dialect: Dialect, home: &str, cache_bytes: u64) -> anyhow::Result<Self> {
        let DialectFacts { product, programs_variable: variable, programs, package, .. } = dialect.facts();
        ensure!(cfg!(unix), "throwaway servers need a Unix system; give the URL of a running {product} server");
        let (place, folders) = if let Some(chosen) = env::var_os(variable).filter(|folder| !folder.is_empty()) {
            (format!("in the folder that {variable} names"), vec![PathBuf::from(chosen)])
        } else {
            let path = env::var_os("PATH").unwrap_or_default();
            let on_path = env::split_paths(&path).filter(|folder| folder.is_absolute());
            ("installed".to_owned(), on_path.chain(dialect.usual_folders()).collect())
        };
        let mut folders = folders.iter().filter_map(|folder| std::path::absolute(folder).ok());
        folders.find_map(|folder| dialect.recipe(&folder, home, cache_bytes)).with_context(|| {
            format!(
                "no {product} server is {place}. Install one (on Debian: apt install {package}), set {variable} to the \
                 folder with {programs}, or give the URL of a running server"
            )
        })
    }

    /// The command for the program `name` in `folder`, if it is there. `options` are split at white space, which the
    /// path of a server's home never has.
    pub(crate) fn command(folder: &Path, name: &str, options: &str) -> Option<Vec<String>> {
        let program = Some(folder.join(name)).filter(|path| path.is_file())?.to_string_lossy().into_owned();
        Some([program].into_iter().chain(options.split_whitespace().map(String::from)).collect())
    }
}
