//! What a diff, an undo and a redo tell a person.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

/// The most paths that one message lists.
const LISTED: usize = 20;

/// What the agent changed in the workspace.
#[typert::wire]
#[derive(Debug, Clone, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    /// By path. A file that somebody else changed in between comes once for each stretch.
    pub files: Vec<FileDiff>,
    /// What changed too, and is in no checkpoint.
    pub left_out: Vec<Omission>,
}

/// The change to one file or link.
#[typert::wire]
#[derive(Debug, Clone, PartialEq)]
pub struct FileDiff {
    /// From the working folder.
    pub path: String,
    /// What became of it.
    pub status: FileStatus,
    /// A unified diff in Git's form.
    pub patch: String,
}

/// What became of a file.
#[typert::wire]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum FileStatus {
    /// It is new.
    Added,
    /// Its contents, mode or kind changed.
    Modified,
    /// It is gone.
    Removed,
}

/// A change that undo cannot take back.
#[typert::wire]
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Omission {
    /// A path, or what else changed.
    pub what: String,
    /// Such as `ignored`.
    pub why: String,
}

/// A turn that was undone or redone.
#[typert::wire]
#[derive(Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Restored {
    /// Its number.
    pub turn: u64,
    /// What a person wrote in it, to edit and send again. A goal's round has none.
    pub prompt: Option<String>,
    /// The files that were restored, from the working folder.
    pub files: Vec<String>,
    /// What the turn changed too, and stays as it is.
    pub left_out: Vec<Omission>,
}

/// Why an undo or a redo changed nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    /// No turn is left.
    #[error("there is no turn to undo")]
    NothingToUndo,
    /// No turn was undone, or a prompt has come since.
    #[error("there is no turn to redo; a new prompt ends what can be redone")]
    NothingToRedo,
    /// The agent is in a turn, or runs another command.
    #[error("{0}")]
    Busy(String),
    /// These files are no longer as the turn, or its undo, left them.
    #[error("nothing was changed, since that would overwrite later changes to:{}", list(.0))]
    Conflict(Vec<String>),
}

impl Changes {
    /// All the diffs, as one patch.
    pub fn patch(&self) -> String {
        self.files.iter().map(|file| &*file.patch).collect()
    }

    /// What to say beside the patch. It may be empty.
    pub fn notes(&self) -> String {
        let mut lines = Vec::from_iter(self.files.is_empty().then(|| "No changes.".to_owned()));
        if !self.left_out.is_empty() {
            lines.push(format!("Not in the diff:{}", list(&self.left_out)));
        }
        lines.join("\n")
    }
}

impl Restored {
    /// What to say of it, where `verb` is `Undid` or `Redid`.
    pub fn describe(&self, verb: &str) -> String {
        let mut text = match &*self.files {
            [] => format!("{verb} turn {}. No file was restored.", self.turn),
            files => format!("{verb} turn {}, with its changes to:{}", self.turn, list(files)),
        };
        if !self.left_out.is_empty() {
            text += &format!("\nNot restored:{}", list(&self.left_out));
        }
        text
    }
}

impl Display for Omission {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.what, self.why)
    }
}

/// Each on a line of its own, whatever a name holds.
fn list(items: &[impl Display]) -> String {
    let more = items.len().checked_sub(LISTED + 1).map(|more| format!("and {} more", more + 1));
    let lines = items.iter().take(LISTED).map(ToString::to_string).chain(more);
    lines.map(|line| format!("\n  {}", line.replace(char::is_control, "\u{fffd}"))).collect()
}
