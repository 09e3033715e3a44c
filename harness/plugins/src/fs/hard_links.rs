//! Decides whether a change may reach a file's other names.

use std::collections::VecDeque;
use std::fs::Metadata;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::Path;

use crate::path::Resolved;
use crate::sandbox::FileGuard;

const MAX_ENTRIES: usize = 200_000;

/// Whether each name of `file` is in the workspace, and is one that the call may write.
///
/// Package managers and backups link to files that they keep elsewhere, and those must not change.
pub(super) fn are_all_writable(file: &Metadata, workspace: &Path, guard: &FileGuard) -> bool {
    let mut folders = VecDeque::from_iter(workspace.canonicalize());
    let (mut found, mut entries) = (0, 0..MAX_ENTRIES);
    while let Some(folder) = folders.pop_front() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if entries.next().is_none() {
                return false;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push_back(entry.path());
            } else if entry.ino() == file.ino()
                && entry.metadata().is_ok_and(|it| it.dev() == file.dev())
            {
                let name = Resolved { path: entry.path(), links: Vec::new() };
                if guard.check_write(&name).is_err() || guard.is_private(&name.path) {
                    return false;
                }
                found += 1;
                if found == file.nlink() {
                    return true;
                }
            }
        }
    }
    false
}
