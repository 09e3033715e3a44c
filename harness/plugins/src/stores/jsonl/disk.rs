//! Private files and folders, and locks on them.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::ops::Deref;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// An open file or folder that is locked with `flock` until this is dropped.
pub(super) struct Locked(File);

impl Locked {
    /// `None` if another has a lock on it.
    pub(super) fn try_exclusive(file: File) -> io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(super) fn exclusive(path: &Path) -> io::Result<Self> {
        File::open(path).and_then(|file| file.lock().map(|()| Self(file)))
    }

    pub(super) fn shared(path: &Path) -> io::Result<Self> {
        File::open(path).and_then(|file| file.lock_shared().map(|()| Self(file)))
    }

    /// The last holder of the lock may have moved the file after we opened it.
    pub(super) fn is_at(&self, path: &Path) -> bool {
        matches!((self.metadata(), path.metadata()), (Ok(a), Ok(b)) if a.ino() == b.ino())
    }
}

impl Deref for Locked {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        drop(self.0.unlock());
    }
}

/// Options for a file that only the store makes, so it is never a link or a pipe.
pub(super) fn own_file() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

/// Makes a folder, unless it exists. Its parent must.
pub(super) fn create_folder(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        created => created,
    }
}

/// Makes a folder and those above it. Gives the folders that have a new entry from that.
pub(super) fn create_folders(path: &Path) -> io::Result<Vec<PathBuf>> {
    let missing = path.ancestors().take_while(|folder| !folder.exists());
    let changed = missing.filter_map(Path::parent).map(Path::to_owned).collect();
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    Ok(changed)
}

/// Makes a file's contents durable, or a folder's entries.
pub(super) fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// What is in a folder; nothing, if there is no such folder.
pub(super) fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match folder.read_dir().and_then(|all| all.map(|entry| Ok(entry?.path())).collect()) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        entries => entries,
    }
}
