//! The event that links a call to its subagent's session, and says how that is doing.

use harness_kernel::agent::Agent;
use harness_kernel::log::Body;
use serde::{Deserialize, Serialize};
use serde_json::json;

const EVENT: &str = "subagent/status";

/// The data of `subagent/status`, which a parent logs when a subagent starts and when it ends.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SubagentChange {
    /// The call that started it.
    pub call_id: String,
    /// The subagent's own session.
    pub session_id: String,
    /// How it is doing from here on.
    pub status: SubagentStatus,
}

/// How a subagent is doing.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SubagentStatus {
    /// It is at work, unless its process has died.
    Running,
    /// It gave its answer.
    Completed,
    /// An error or a limit ended it.
    Failed,
    /// It was cancelled, or its job was killed.
    Stopped,
}

impl SubagentChange {
    /// Gives `None` for any other event.
    pub fn read(body: &Body) -> Option<Self> {
        match body {
            Body::Unknown { name, data } if name == EVENT => Self::deserialize(data).ok(),
            _ => None,
        }
    }

    pub(super) fn log(self, parent: &Agent) {
        parent.append(Body::Unknown { name: EVENT.into(), data: json!(self) });
    }
}
