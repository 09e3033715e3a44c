//! How the history is shortened.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Block, Usage};

/// The start or end of a compaction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Compaction {
    pub compaction_id: String,
    pub turn: Option<u64>,
    /// At the end, why the history was left as it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactionSummary {
    pub compaction_id: String,
    pub summary: Vec<Block>,
    pub shadowed_range: SeqRange,
    pub shadowed_seqs: Vec<u64>,
    pub shadowed_token_count: u64,
    pub provider: String,
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

/// A run of history, by the `seq` of its first and last message.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SeqRange {
    pub start: u64,
    pub end: u64,
}

/// Messages of the history got shorter content.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pruned {
    /// The new content, by the `seq` of the message. Each block keeps its place and its call's id.
    pub messages: BTreeMap<u64, Vec<Block>>,
}
