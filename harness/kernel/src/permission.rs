//! What an agent may write, and who may allow more.

use std::path::PathBuf;
use std::{fmt, str::FromStr};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Presentation, SessionId};

/// Where an agent may write. A greater mode allows more.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum PermissionMode {
    /// Nowhere.
    ReadOnly,
    /// In the working folder and the temp folders.
    WorkspaceWrite,
    /// Anywhere.
    DangerFullAccess,
}

impl PermissionMode {
    /// Every mode, the narrowest first.
    pub const ALL: [Self; 3] = [Self::ReadOnly, Self::WorkspaceWrite, Self::DangerFullAccess];

    /// Its name in configs and logs.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::WorkspaceWrite => "workspace-write",
            Self::DangerFullAccess => "danger-full-access",
        }
    }
}

impl fmt::Display for PermissionMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A text that names no [`PermissionMode`].
#[derive(Debug, thiserror::Error)]
#[error("unknown permission mode `{0}`; use read-only, workspace-write or danger-full-access")]
pub struct UnknownMode(String);

impl FromStr for PermissionMode {
    type Err = UnknownMode;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|mode| mode.as_str() == name);
        found.ok_or_else(|| UnknownMode(name.to_owned()))
    }
}

/// What the config allows. With none registered, nothing is confined.
#[derive(Debug, Clone)]
pub struct Permissions {
    /// The mode of a session that has not chosen one, unless it last ran in a narrower mode.
    pub mode: PermissionMode,
    /// What `workspace-write` allows beside the working folder. A log that is stored under one
    /// of these could have been forged, so it cannot widen `mode`.
    pub writable_roots: Vec<PathBuf>,
}

/// Answers requests for approval. A face registers one.
#[async_trait]
pub trait Approver: Send + Sync + 'static {
    /// Asks a person. The future is dropped if the turn is cancelled, or if the command that
    /// wanted a host has ended; the question should then be withdrawn.
    async fn decide(&self, request: ApprovalRequest) -> ApprovalOutcome;
}

/// A tool call that waits for a person.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRequest {
    /// The `id` of its `approval/asked` event.
    pub id: String,
    /// The session that asks.
    pub session_id: SessionId,
    /// The call that waits.
    pub call_id: String,
    /// The tool that is called.
    pub tool_name: String,
    /// The call's arguments, as the model wrote them.
    pub arguments: String,
    /// How to show the call; the title names the command or file.
    pub presentation: Presentation,
    /// What is asked for, and why.
    pub reason: String,
    /// The `HOST:PORT` that the running command wants to reach. Only such a request can be
    /// allowed for more than one call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

/// The answer to an [`ApprovalRequest`]. The first three allow what was asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalOutcome {
    /// Yes, for this call.
    AllowedOnce,
    /// Yes, and the host stays allowed in this session.
    AllowedForSession,
    /// Yes, and the host stays allowed in every session.
    AllowedAlways,
    /// No.
    Rejected,
    /// The turn was cancelled first, or the question was withdrawn.
    Cancelled,
    /// Nobody could be asked.
    Unavailable,
}
