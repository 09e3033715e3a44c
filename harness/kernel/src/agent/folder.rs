//! A session's working folder, which follows its project when that is moved.

use std::path::{Path, PathBuf};

use super::Agent;
use crate::data::{Body, Moved};
use crate::log::Log;
use crate::{Header, Presentation, ToolError, ToolKind};

/// Logs a move to `named` if the session's folder is gone, and puts the folder in force in
/// `header`. Gives the folders that it had before.
pub(super) fn follow(header: &mut Header, log: &Log, named: Option<&Path>) -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(header.cwd.take());
    folders.extend(log.state(|state| state.moves.clone()));
    if let Some(named) = named.filter(|named| named.is_dir())
        && let Ok(cwd) = std::path::absolute(named)
        && let Ok(data) = serde_json::to_value(Moved { cwd: cwd.clone() })
        && folders.last().is_some_and(|last| !last.is_dir())
    {
        log.append(Body::Unknown { name: Moved::EVENT.into(), data });
        folders.push(cwd);
    }
    header.cwd = folders.pop();
    folders
}

impl Agent {
    /// Refuses a call that would make a folder again which the project has left.
    pub(super) fn check_folder(&self, call: &Presentation) -> Result<(), ToolError> {
        let (cwd, gone) = (self.cwd(), |cause| Err(ToolError::new("FOLDER_GONE", cause)));
        if !matches!(call.kind, ToolKind::Edit | ToolKind::Execute) {
            return Ok(());
        }
        if !cwd.is_dir() {
            let (cwd, id) = (cwd.display(), self.id());
            return gone(format!(
                "the working folder {cwd} is gone. If the project has moved, the user can go on \
                 there with `harness run --session {id} --cwd NEW_FOLDER`"
            ));
        }
        let is_named = |old: &&PathBuf| call.locations.iter().any(|it| it.path.starts_with(old));
        match self.0.former_folders.iter().filter(is_named).find(|old| !old.is_dir()) {
            Some(old) => {
                gone(format!("the project has moved from {} to {}", old.display(), cwd.display()))
            }
            None => Ok(()),
        }
    }

    /// Explains the old paths in the history.
    pub(crate) fn news_of_move(&self) -> String {
        self.0.former_folders.last().map_or_else(String::new, |old| {
            format!("The project has moved from {} to {}.", old.display(), self.cwd().display())
        })
    }
}
