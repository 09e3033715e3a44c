//! The process ids of a namespace. Where the kernel lacks a setting, the sandbox does without.

use std::fs;

use crate::sandbox::Limits;

const PID_MAX: &str = "/proc/sys/kernel/pid_max";

/// Root is exempt from the limit on a user's processes, and not from that on ids. Before Linux 6.14
/// that is the whole machine's, and must be left alone.
pub(super) fn can_limit_root() -> bool {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let version: Vec<u32> = release.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    rustix::process::getuid().is_root() && version[..] >= [6, 14][..]
}

pub(super) fn limit(limits: Limits) {
    /// The kernel hands out the lowest ids only once.
    const RESERVED_IDS: u64 = 300;
    let _ = fs::write(PID_MAX, limits.processes.saturating_add(RESERVED_IDS).to_string());
}

/// Commands print their ids and leave them in files. Outside, a small id always names some other
/// process, which a script would take for a running server, or kill.
pub(super) fn start_high() {
    let most = fs::read_to_string(PID_MAX).ok().and_then(|most| most.trim().parse::<u32>().ok());
    if let Some(most) = most {
        let _ = fs::write("/proc/sys/kernel/ns_last_pid", (most / 8 * 7).to_string());
    }
}
