//! Private files and folders, and locks on them.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::ops::Deref;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long a lock is waited for. Its holder may be a process that is stopped.
const LOCK_WAIT: Duration = Duration::from_secs(10);
const LOCK_POLL: Duration = Duration::from_millis(1);

/// An open file that is locked with `flock` until this is dropped.
///
/// NFS does not share a lock on a folder, and gives an exclusive one only on a file that is open
/// for writing.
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
        Self::wait_for(path, File::try_lock)
    }

    pub(super) fn shared(path: &Path) -> io::Result<Self> {
        Self::wait_for(path, File::try_lock_shared)
    }

    fn wait_for(path: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> io::Result<Self> {
        let (file, began) = (lock_file(path)?, Instant::now());
        while began.elapsed() < LOCK_WAIT {
            match lock(&file) {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_POLL),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        let cause = format!("another process has held {} for {LOCK_WAIT:?}", path.display());
        Err(io::Error::new(ErrorKind::TimedOut, cause))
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

/// Opens an empty file that serves only to be locked, and makes it if need be.
pub(super) fn lock_file(path: &Path) -> io::Result<File> {
    own_file().read(true).write(true).create(true).open(path)
}

/// Refuses a link, through which a write or a removal could reach any file, and names its target.
pub(super) fn refuse_link(path: &Path) -> io::Result<()> {
    let Ok(target) = path.read_link() else { return Ok(()) };
    Err(io::Error::other(format!("{} is a link to {}", path.display(), target.display())))
}

/// Refuses all but a real folder, or nothing.
pub(super) fn refuse_unless_folder(path: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
        refuse_link(path)?;
        return Err(io::Error::other(format!("{} is not a folder", path.display())));
    }
    Ok(())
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

/// Makes a file that does not exist yet. It is not synced.
pub(super) fn write_new(path: &Path, bytes: &[u8]) -> io::Result<File> {
    let mut file = own_file().write(true).create_new(true).open(path)?;
    file.write_all(bytes).map(|()| file)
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
