//! What a workspace holds that needs guarding: repositories, and private `.env` files.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::WalkBuilder;

use super::git::Repository;
use crate::fs::disk::read_small_text;
use crate::secrets::{Redactor, dotenv};

const MAX_DEPTH: usize = 4;
const MAX_FOLDERS: usize = 5000;

/// What one session has found. It only grows, so that hiding a find does not undo it.
#[derive(Default)]
pub(super) struct Findings {
    is_searched: bool,
    repositories: BTreeSet<PathBuf>,
    pub(super) dotenv_files: BTreeSet<PathBuf>,
    /// The texts of those files that `redactor` has learned.
    learned: HashSet<String>,
    pub(super) redactor: Arc<Redactor>,
}

impl Findings {
    /// Searches the whole workspace the first time, and after that only its top folder.
    pub(super) fn refresh(&mut self, workspace: &Path, is_revealed: impl Fn(&Path) -> bool) {
        if !std::mem::replace(&mut self.is_searched, true) {
            let top = workspace.ancestors().find(|above| above.join(".git").exists());
            let above = workspace.ancestors().skip(1);
            for folder in above.take_while(|above| top.is_some_and(|top| above.starts_with(top))) {
                self.look_for_dotenv_files(folder);
            }
            for folder in folders_in(workspace) {
                self.look_for_dotenv_files(&folder);
                if folder.join(".git").exists() {
                    self.repositories.insert(folder);
                }
            }
        }
        self.look_for_dotenv_files(workspace);
        let files = self.dotenv_files.iter().filter(|file| !is_revealed(file));
        for text in files.filter_map(|file| read_small_text(file)) {
            if !self.learned.contains(&text) {
                Arc::make_mut(&mut self.redactor).learn(&text);
                self.learned.insert(text);
            }
        }
    }

    /// Those below the workspace, such as a user's projects in `~/code`.
    pub(super) fn inner_repositories(&self) -> impl Iterator<Item = Repository> {
        self.repositories.iter().filter_map(|top| Repository::around(top))
    }

    fn look_for_dotenv_files(&mut self, folder: &Path) {
        for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            if dotenv::is_private(&path) {
                self.dotenv_files.extend(path.canonicalize());
            }
        }
    }
}

/// Leaves out what Git ignores and what starts with a dot.
fn folders_in(workspace: &Path) -> impl Iterator<Item = PathBuf> {
    let mut walk = WalkBuilder::new(workspace);
    walk.require_git(false).max_depth(Some(MAX_DEPTH)).filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_dir()) && entry.file_name() != "node_modules"
    });
    walk.build().flatten().skip(1).take(MAX_FOLDERS).map(ignore::DirEntry::into_path)
}
