//! What a turn changed in the workspace, and how it is taken back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Todo;
use crate::log::{BlobId, Entry};
use crate::model::Failure;

/// Changes that the agent made in `turn`, since that turn's last checkpoint.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    pub turn: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FileChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    /// From the working folder. `%`, and bytes that are not UTF-8, are percent-encoded.
    pub path: String,
    /// Absent if it was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<FileState>,
    /// Absent if it was removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<FileState>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum FileState {
    File {
        blob: BlobId,
        mode: u32,
    },
    Folder {
        mode: u32,
    },
    /// The target is encoded as a path is.
    Link {
        target: String,
    },
}

impl FileState {
    /// The contents, if it is a file.
    pub fn blob(&self) -> Option<&BlobId> {
        match self {
            Self::File { blob, .. } => Some(blob),
            Self::Folder { .. } | Self::Link { .. } => None,
        }
    }
}

/// A change that undo cannot take back.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LeftOut {
    /// A path, or what else changed.
    pub what: String,
    /// For a person, such as `ignored`.
    pub why: String,
}

/// The files of `turn` are about to be restored, or that was given up and rolled back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Restore {
    pub turn: u64,
    pub direction: Direction,
    /// The paths that need no change, and that a rollback must therefore leave alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
    /// The read-only folders that are made writable meanwhile, with the mode to put back.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unlocked: BTreeMap<String, u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Undo,
    Redo,
}

/// `turn` was undone or redone, so the conversation is again as it once was.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rewind {
    pub turn: u64,
    /// How many messages stay at the start of the history.
    pub keep: usize,
    /// The messages that follow those from now on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restored: Vec<Entry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub todos: Vec<Todo>,
    /// The turns that had then failed since one last completed. One that a content filter refused
    /// may be in the history again, and must be taken out again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_turns: Vec<(u64, Failure)>,
    /// How much of the window the history then filled.
    pub context_tokens: u64,
}
