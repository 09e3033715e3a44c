//! Where a session's folder is built before it is published, and taken apart after it is deleted.
//!
//! Each user of the staging area holds a shared lock on it. So whoever gets the exclusive lock
//! knows that all it holds was left by processes that died.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{fs, fs::File};

use super::disk::{self, Locked};
use super::{blobs, layout};

/// A name in the staging area. What has that name is removed when this is dropped.
pub(super) struct Staged {
    root: PathBuf,
    pub(super) folder: PathBuf,
    _in_use: Locked,
}

impl Staged {
    /// The root must exist. The folder is not made.
    pub(super) fn new(root: &Path) -> io::Result<Self> {
        sweep(root);
        let area = layout::staging_area(root);
        disk::create_folders(&area)?;
        let folder = area.join(uuid::Uuid::new_v4().to_string());
        Ok(Self { root: root.to_owned(), folder, _in_use: Locked::shared(&area)? })
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let pool = layout::blob_pool(&self.root);
        let own = disk::entries(&blobs::folder_in(&self.folder)).map(|blobs| {
            blobs.iter().filter_map(|blob| Some(pool.join(blob.file_name()?))).collect()
        });
        remove(&self.folder, || own);
    }
}

/// Removes what dead processes left, unless a live one is using the staging area.
pub(super) fn sweep(root: &Path) {
    let area = layout::staging_area(root);
    if let Ok(Some(_alone)) = File::open(&area).and_then(Locked::try_exclusive) {
        for folder in disk::entries(&area).unwrap_or_default() {
            // Which blobs it had is unknown, if its removal had begun.
            remove(&folder, || disk::entries(&layout::blob_pool(root)));
        }
    }
}

/// The folder itself goes last, so that after a crash a sweep finishes the work.
fn remove(folder: &Path, pooled: impl FnOnce() -> io::Result<Vec<PathBuf>>) {
    let remove_all = |folder: &Path| match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    };
    let removed = remove_all(&blobs::folder_in(folder))
        .and_then(|()| pooled()?.iter().try_for_each(|blob| blobs::remove_if_unused(blob)))
        .and_then(|()| remove_all(folder));
    if let Err(error) = removed {
        tracing::warn!("cannot remove {} yet: {error}", folder.display());
    }
}
