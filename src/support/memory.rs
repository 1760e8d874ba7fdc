//! How much memory this process may use. Only Linux has a fixed answer, since other systems grow their swap as needed.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::ensure;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use super::progress;
use super::units::format_size;

/// With spare capacity in its vectors, work often takes this many times the least that it needs.
pub(crate) const OVERHEAD: u64 = 3;
/// Memory has run out when a sixteenth of a limit is left, or this much if that is less.
const RESERVE_BYTES: u64 = 128 << 20;

struct Limit {
    bytes: u64,
    used: u64,
    /// Who sets it, as the words before its size.
    source: &'static str,
}

impl Limit {
    fn left(&self) -> u64 {
        self.bytes.saturating_sub(self.used)
    }
}

/// The bytes that this process could take now.
pub(crate) fn free() -> Option<u64> {
    limits().iter().map(Limit::left).min()
}

/// Refuses `work` that needs at least `least_bytes` if it could not have them even on an idle machine. It warns if
/// what is free now may be too little.
pub(crate) fn ensure_room(work: &str, least_bytes: u64, remedy: &str) -> anyhow::Result<()> {
    let least = format_size(least_bytes);
    if let Some(Limit { bytes, source, .. }) = limits().iter().min_by_key(|limit| limit.bytes) {
        let most = format_size(*bytes);
        ensure!(least_bytes <= *bytes, "{work} needs at least {least} of memory, and {source} {most}; {remedy}");
    }
    if let Some(left) = free().filter(|&left| least_bytes.saturating_mul(OVERHEAD) > left) {
        progress::warn(format_args!(
            "{work} needs at least {least} of memory, and {} is free; it can take several times that, so it may not fit",
            format_size(left)
        ));
    }
    Ok(())
}

/// Fails shortly before an allocation would abort the process, or the kernel would kill it.
pub(crate) fn ensure_some_left() -> anyhow::Result<()> {
    for limit in limits() {
        ensure!(
            limit.left() > RESERVE_BYTES.min(limit.bytes / 16),
            "{} {} of memory, and {} is in use",
            limit.source,
            format_size(limit.bytes),
            format_size(limit.used)
        );
    }
    Ok(())
}

/// Swap counts as memory. See `proc_pid_status(5)` and `proc_pid_limits(5)`.
fn limits() -> Vec<Limit> {
    static GROUP: LazyLock<Option<u64>> = LazyLock::new(|| {
        let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
        control_group_limit(Path::new("/sys/fs/cgroup"), &groups, machine().total_swap())
    });
    static ULIMITS: LazyLock<String> = LazyLock::new(|| fs::read_to_string("/proc/self/limits").unwrap_or_default());

    let Ok(status) = fs::read_to_string("/proc/self/status") else { return Vec::new() };
    let used = |name| number_after(&status, name).unwrap_or(0) << 10;
    let machine = machine();
    let (total, free) =
        (machine.total_memory() + machine.total_swap(), machine.available_memory() + machine.free_swap());
    let limits = [
        (Some(total).filter(|&total| total > 0), total.saturating_sub(free), "this machine has"),
        (*GROUP, used("RssAnon:") + used("VmSwap:"), "its container or control group allows"),
        (number_after(&ULIMITS, "Max address space"), used("VmSize:"), "`ulimit -v` allows"),
        (number_after(&ULIMITS, "Max data size"), used("VmData:"), "`ulimit -d` allows"),
    ];
    limits.into_iter().filter_map(|(bytes, used, source)| Some(Limit { bytes: bytes?, used, source })).collect()
}

fn machine() -> System {
    System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()))
}

fn number_after(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

/// The tightest limit on the process's control group or on any above it, with the swap that it may use besides.
///
/// `sysinfo` reads only the topmost group, which misses the limit of a systemd unit or a batch job.
fn control_group_limit(root: &Path, groups: &str, swap_bytes: u64) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let tightest = |file: &str| {
            let files = Path::new(group.trim_start_matches('/'))
                .ancestors()
                .map(|group| root.join(controllers).join(group).join(file));
            files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse::<u64>().ok()).min()
        };
        match controllers {
            // Version 2 names no controller.
            "" => {
                let swap_bytes = swap_bytes.min(tightest("memory.swap.max").unwrap_or(u64::MAX));
                Some(tightest("memory.max")?.saturating_add(swap_bytes))
            }
            "memory" => {
                let with_swap = tightest("memory.memsw.limit_in_bytes").unwrap_or(u64::MAX);
                Some(tightest("memory.limit_in_bytes")?.saturating_add(swap_bytes).min(with_swap))
            }
            _ => None,
        }
    };
    groups.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_control_group_above_the_process_sets_its_limit() {
        let root = tempfile::tempdir().unwrap();
        for (file, value) in [
            ("jobs/memory.max", "4000\n"),
            ("jobs/mine/memory.max", "max\n"),
            ("jobs/mine/memory.swap.max", "30\n"),
            ("jobs/other/memory.max", "10\n"),
            ("free/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "2000\n"),
        ] {
            crate::support::files::replace(&root.path().join(file), value).unwrap();
        }
        let limit = |groups| control_group_limit(root.path(), groups, 500);
        assert_eq!(limit("0::/jobs/mine\n"), Some(4030));
        assert_eq!(limit("0::/free\n"), None);
        // A version 1 container sees its own group at the top, under the name that the host has for it.
        assert_eq!(limit("5:cpu:/jobs/other\n4:memory:/docker/1f\n0::/\n"), Some(2500));
    }
}
