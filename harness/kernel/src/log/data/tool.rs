//! Tool calls, their results and their approvals.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Block, Message, Source};
use crate::tool::{ApprovalOutcome, Diff, PermissionMode, Presentation};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCalled {
    pub turn: u64,
    pub step: u64,
    pub call_id: String,
    pub name: String,
    pub arguments: String,
    /// How to show the call. Absent in DSH's logs, and if the tool or its arguments are bad.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub presentation: Option<Box<Presentation>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub turn: u64,
    pub step: u64,
    pub message: Arc<Message>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<ToolFailure>,
    /// What the call changed, for a person to see.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<Diff>,
}

impl ToolResult {
    /// The call that it answers.
    pub fn call_id(&self) -> &str {
        match &self.message.source {
            Source::Tool { call_id } => call_id,
            _ => "",
        }
    }

    /// Whether the model is told that the call failed.
    pub fn is_error(&self) -> bool {
        matches!(self.message.content.first(), Some(Block::ToolResult { is_error: true, .. }))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolFailure {
    pub name: String,
    pub code: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalAsked {
    pub id: String,
    pub tool_name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// What a yes for the session would allow from then on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Box<CommandGrant>>,
    /// An earlier yes covers it, so no person is asked and no face shows it as a question.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub remembered: bool,
}

/// The commands that one yes covers. A later command is covered if every field is the same.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CommandGrant {
    /// In words for a person, such as `cargo test`.
    pub kind: String,
    /// The real path of the folder that they run in.
    pub folder: String,
    /// The session's mode. After a change to `read-only`, say, a person expects to be asked again.
    pub mode: PermissionMode,
    /// What they get beyond that: the name of a wider mode, or `unconfined`.
    pub rights: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ApprovalDecided {
    pub id: String,
    /// Every yes is logged as `allowed-once`, the only one that DSH knows.
    pub outcome: ApprovalOutcome,
    /// How long a yes lasts, if longer than the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<ApprovalScope>,
}

impl ApprovalDecided {
    pub(crate) fn new(id: String, answer: ApprovalOutcome) -> Self {
        let scope = match answer {
            ApprovalOutcome::AllowedForSession => Some(ApprovalScope::Session),
            ApprovalOutcome::AllowedAlways => Some(ApprovalScope::Always),
            _ => None,
        };
        Self { id, outcome: scope.map_or(answer, |_| ApprovalOutcome::AllowedOnce), scope }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalScope {
    Session,
    Always,
}
