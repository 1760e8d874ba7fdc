//! Runs a server's programs so that none outlives idbench, however either of them ends.

use std::io::Write;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, Signal, System};

use super::home::Home;
use crate::support::interrupt::CleanUp;

/// Runs a program until a line comes on standard input. If that closes instead, idbench was killed outright, and
/// the folders have to go as well. Arguments: the signal, two folders, then the command.
///
/// A paused program acts on its signal only once it is continued. If idbench dies meanwhile, the kernel hangs up on
/// the whole process group. A folder that this account cannot remove keeps its lock file, for a later run to find.
const GUARDIAN: &str = r#"
signal=$1 folder=$2 front=$3; shift 3
exec 3<&0
"$@" </dev/null 3<&- &
program=$!
trap '' HUP
{ read -r _ <&3; orphaned=$?; trap '' TERM; kill -s CONT "$program"; kill -s "$signal" "$program"; exit "$orphaned"; } &
watcher=$!
wait "$program"; status=$?
kill "$watcher" 2>/dev/null; wait "$watcher" 2>/dev/null
[ $? = 1 ] && sleep 1 && for doomed in "$folder" "$front"; do
    if [ -w "$doomed/.." ]; then rm -rf -- "$doomed"; else rm -rf -- "${doomed:?}"/*; fi
done
exit "$status"
"#;

/// For a program that is slow to stop: how long to wait, and the signal that all its processes then get.
const ESCALATION: [(Duration, Signal); 2] =
    [(Duration::from_millis(300), Signal::Continue), (Duration::from_secs(3), Signal::Kill)];

/// A program under [`GUARDIAN`]. It is stopped when dropped.
pub(super) struct Guarded {
    guardian: Arc<Mutex<Child>>,
    _stop: CleanUp,
}

impl Guarded {
    pub(super) fn spawn(home: &Home, words: &[String], signal: &str) -> anyhow::Result<Self> {
        let log = home.new_log()?;
        let mut command = home.command("/bin/sh");
        command.args(["-c", GUARDIAN, "idbench-guardian", signal]).args(home.folders()).args(words);
        command.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log);
        let guardian = Arc::new(Mutex::new(command.spawn().context("cannot run /bin/sh")?));
        let doomed = guardian.clone();
        let stop = CleanUp::new(move || stop(&mut doomed.lock().unwrap_or_else(PoisonError::into_inner)));
        Ok(Self { guardian, _stop: stop })
    }

    /// Whether it succeeded, once it has ended.
    pub(super) fn exited(&self) -> Option<bool> {
        let mut guardian = self.guardian.lock().unwrap_or_else(PoisonError::into_inner);
        guardian.try_wait().map_or(Some(false), |status| status.map(|status| status.success()))
    }
}

fn stop(guardian: &mut Child) {
    if let Some(mut orders) = guardian.stdin.take() {
        let _ = orders.write_all(b"stop\n");
    }
    for (patience, signal) in ESCALATION {
        let started = Instant::now();
        while matches!(guardian.try_wait(), Ok(None)) && started.elapsed() < patience {
            thread::sleep(Duration::from_millis(2));
        }
        if matches!(guardian.try_wait(), Ok(None)) {
            signal_family(guardian, signal);
        }
    }
    let _ = guardian.wait();
}

/// Signals a running child and all its descendants. PostgreSQL's processes each leave their process group.
fn signal_family(child: &Child, signal: Signal) {
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, ProcessRefreshKind::nothing().without_tasks());
    let mut family: Vec<_> = system.process(Pid::from_u32(child.id())).into_iter().collect();
    while let Some(parent) = family.pop() {
        parent.kill_with(signal);
        family.extend(system.processes().values().filter(|process| process.parent() == Some(parent.pid())));
    }
}
