//! The config of the `sandbox-policy` row.

use std::num::NonZeroU64;
use std::path::PathBuf;

use harness_kernel::tool::PermissionMode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The mode of a session that has not chosen one.
    pub(super) mode: PermissionMode,
    /// More folders that `workspace-write` allows.
    pub(super) writable_roots: Vec<PathBuf>,
    /// More paths to hide. A relative one starts at the workspace.
    pub(super) hide: Vec<PathBuf>,
    /// Hidden paths, and private `.env` files, that the agent may read after all.
    pub(super) reveal: Vec<PathBuf>,
    /// More variables to keep from commands.
    pub(super) hide_env: Vec<String>,
    /// Variables that commands get though they look like secrets.
    pub(super) reveal_env: Vec<String>,
    /// What commands may reach unasked: `HOST`, `HOST:PORT`, `*.DOMAIN` or `*`.
    pub(super) allow_hosts: Vec<String>,
    /// Ports of the agent's servers that keep their number on this machine's loopback.
    pub(super) forward_ports: Vec<u16>,
    /// `false` cuts commands off from every socket, in every mode.
    pub(super) network: bool,
    /// The most processes and threads in a session's sandbox.
    pub(super) max_processes: NonZeroU64,
    /// The most memory of one process, in MiB: by default half of the machine's, and 0 for any.
    pub(super) max_memory_mb: Option<u64>,
    /// A log that the agent could have written can claim a workspace in here, or in the folder
    /// that its session is opened with.
    pub(super) workspace_root: PathBuf,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            mode: PermissionMode::ReadOnly,
            writable_roots: Vec::new(),
            hide: Vec::new(),
            reveal: Vec::new(),
            hide_env: Vec::new(),
            reveal_env: Vec::new(),
            allow_hosts: Vec::new(),
            forward_ports: Vec::new(),
            network: true,
            max_processes: positive!(4096),
            max_memory_mb: None,
            workspace_root: ".".into(),
        }
    }
}

/// What the kernel holds commands to.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub(super) processes: u64,
    pub(super) memory_bytes: u64,
}

impl Limits {
    pub(super) fn describe(self) -> String {
        let processes = format!("{} processes and threads", self.processes);
        match self.memory_bytes {
            u64::MAX => format!("{processes} (maxProcesses)"),
            bytes => {
                format!("{processes} (maxProcesses), {} MiB a process (maxMemoryMb)", bytes >> 20)
            }
        }
    }
}

impl Config {
    pub(super) fn limits(&self) -> Limits {
        let memory_bytes = match self.max_memory_mb {
            Some(0) => u64::MAX,
            Some(mebibytes) => mebibytes.saturating_mul(1 << 20),
            None => total_memory() / 2,
        };
        Limits { processes: self.max_processes.get(), memory_bytes }
    }
}

fn total_memory() -> u64 {
    cfg_select! {
        target_os = "linux" => {
            let system = rustix::system::sysinfo();
            system.totalram as u64 * u64::from(system.mem_unit)
        }
        _ => u64::MAX,
    }
}
