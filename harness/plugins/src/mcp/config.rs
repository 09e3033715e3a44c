//! The settings of one server.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How to start an MCP server.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Server {
    /// Its tools are named `mcp__NAME__TOOL`.
    pub server_name: String,
    /// The program to run.
    pub command: PathBuf,
    /// Its arguments.
    #[serde(default)]
    pub args: Vec<String>,
    /// Variables to add. It inherits no secret unless it is named here.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Its working folder, if not the harness's.
    #[serde(default)]
    pub cwd: PathBuf,
    /// Only `stdio`.
    #[serde(default)]
    transport: Transport,
    /// How long the first model request waits for its tools.
    #[serde(default = "default_startup_ms")]
    startup_timeout_ms: u32,
    /// The time limit of one call.
    #[serde(default = "default_call_ms")]
    tool_call_timeout_ms: u32,
    /// Whether the boot waits for it, and fails if it does not start.
    #[serde(default)]
    pub(super) fail_on_startup_error: bool,
    /// How it is started again after it has ended.
    #[serde(default)]
    pub(super) reconnect: Reconnect,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Transport {
    #[default]
    Stdio,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Reconnect {
    /// Whether it is started again at all.
    enabled: bool,
    /// The wait before the first attempt. It doubles with each.
    initial_delay_ms: u32,
    /// The longest wait. A server that stays up this long has all its attempts again.
    max_delay_ms: u32,
    /// How many attempts are made in a row.
    max_attempts: u32,
}

fn default_startup_ms() -> u32 {
    10_000
}

fn default_call_ms() -> u32 {
    60_000
}

impl Server {
    /// A server with no arguments and the default limits.
    pub fn new(server_name: String, command: PathBuf) -> Self {
        Self {
            server_name,
            command,
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: PathBuf::new(),
            transport: Transport::Stdio,
            startup_timeout_ms: default_startup_ms(),
            tool_call_timeout_ms: default_call_ms(),
            fail_on_startup_error: false,
            reconnect: Reconnect::default(),
        }
    }

    pub(super) fn startup_limit(&self) -> Duration {
        Duration::from_millis(self.startup_timeout_ms.into())
    }

    pub(super) fn call_limit(&self) -> Duration {
        Duration::from_millis(self.tool_call_timeout_ms.into())
    }
}

impl Default for Reconnect {
    fn default() -> Self {
        Self { enabled: true, initial_delay_ms: 500, max_delay_ms: 30_000, max_attempts: 10 }
    }
}

impl Reconnect {
    /// The wait before each attempt.
    pub(super) fn delays(self) -> impl Iterator<Item = Duration> {
        (0..if self.enabled { self.max_attempts } else { 0 }).map(move |attempt| {
            let doubled = self.initial_delay_ms.saturating_mul(2u32.saturating_pow(attempt));
            Duration::from_millis(doubled.min(self.max_delay_ms).into())
        })
    }

    /// Whether a server that ran this long has recovered from its earlier crashes.
    pub(super) fn has_recovered(self, uptime: Duration) -> bool {
        uptime >= Duration::from_millis(self.max_delay_ms.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_their_limit() {
        let policy = Reconnect { max_attempts: 100, ..Reconnect::default() };
        let delays: Vec<_> = policy.delays().map(|delay| delay.as_millis()).collect();
        assert_eq!(delays[..7], [500, 1000, 2000, 4000, 8000, 16_000, 30_000]);
        assert_eq!(delays[7..], [30_000; 93]);
    }
}
