//! What machine this is, and whether anything else is using it.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, Disks, MemoryRefreshKind, RefreshKind, System};

/// The machine that a run was made on, as the results store it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Host {
    pub os: String,
    pub arch: String,
    pub cpu: String,
    pub cores: usize,
    pub memory_bytes: u64,
    /// The type of the file system that held the stores.
    pub scratch_file_system: Option<String>,
}

/// The cores that this process may use, after affinity and container limits.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub(crate) fn describe() -> Host {
    let wanted =
        RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()).with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted);
    Host {
        os: System::long_os_version().unwrap_or_else(|| std::env::consts::OS.to_owned()),
        arch: std::env::consts::ARCH.to_owned(),
        cpu: system.cpus().first().map_or("unknown CPU", |cpu| cpu.brand().trim()).to_owned(),
        cores: cores(),
        memory_bytes: system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory),
        scratch_file_system: scratch_file_system(),
    }
}

fn scratch_file_system() -> Option<String> {
    let scratch = std::env::temp_dir().canonicalize().ok()?;
    // `sysinfo` leaves out memory-backed mounts, which are the ones that matter most here.
    let mounts: Vec<(std::path::PathBuf, String)> = match std::fs::read_to_string("/proc/self/mounts") {
        Ok(table) => table
            .lines()
            .filter_map(|line| {
                let mut columns = line.split(' ').skip(1);
                Some((columns.next()?.replace("\\040", " ").into(), columns.next()?.to_owned()))
            })
            .collect(),
        Err(_) => Disks::new_with_refreshed_list()
            .iter()
            .map(|disk| (disk.mount_point().to_owned(), disk.file_system().to_string_lossy().into_owned()))
            .collect(),
    };
    let holding = mounts.into_iter().filter(|(mount, _)| scratch.starts_with(mount));
    holding.max_by_key(|(mount, _)| mount.as_os_str().len()).map(|(_, kind)| kind)
}

/// The commit checked out in the current folder, if it is a git work tree.
pub(crate) fn git_commit() -> Option<String> {
    let output = Command::new("git").args(["rev-parse", "--verify", "HEAD"]).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Measures the CPU time that other processes use. Linux only.
pub(crate) struct OtherWork {
    started: Instant,
    seconds: Option<f64>,
}

impl OtherWork {
    pub(crate) fn watch() -> Self {
        Self { started: Instant::now(), seconds: others_cpu_seconds() }
    }

    /// The mean number of cores that others kept busy, once enough clock ticks have passed to tell.
    pub(crate) fn cores_used(&self) -> Option<f64> {
        let elapsed = self.started.elapsed();
        let used = others_cpu_seconds()? - self.seconds?;
        (elapsed >= Duration::from_millis(500)).then(|| used.max(0.0) / elapsed.as_secs_f64())
    }
}

/// The machine's busy time less this process's and its finished children's. See `proc_stat(5)` and `proc_pid_stat(5)`.
fn others_cpu_seconds() -> Option<f64> {
    /// `USER_HZ`, on every architecture that Rust targets.
    const TICKS_PER_SECOND: f64 = 100.0;
    let numbers = |text: &str| text.split_whitespace().map(|field| field.parse().unwrap_or(0.0)).collect::<Vec<f64>>();

    let machine = numbers(std::fs::read_to_string("/proc/stat").ok()?.lines().next()?);
    // User, nice, system and steal. Interrupt time is left out: our own I/O causes most of it.
    let busy = machine.get(1..4)?.iter().sum::<f64>() + machine.get(8)?;
    // The command name may hold spaces, so fields are counted from its closing bracket.
    let process = numbers(std::fs::read_to_string("/proc/self/stat").ok()?.rsplit_once(')')?.1);
    let own: f64 = process.get(11..15)?.iter().sum();
    Some((busy - own) / TICKS_PER_SECOND)
}
