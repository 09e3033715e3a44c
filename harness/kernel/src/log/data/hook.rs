//! Runs of the user's hooks.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookInvoked {
    pub turn: u64,
    /// Such as `PreToolUse`.
    pub point: String,
    /// `claude-code` or `codex`.
    pub dialect: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matcher: Option<String>,
    pub handler_id: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookResult {
    pub turn: u64,
    pub point: String,
    pub handler_id: String,
    /// Such as `deny` or `block`; `pass` if it made none.
    pub decision: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr_summary: Option<String>,
    pub duration_ms: f64,
    /// What a face shows of it, such as why a prompt was blocked. Most runs have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}
