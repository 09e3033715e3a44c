//! Private files for output that is too long to show.

use std::collections::VecDeque;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use parking_lot::Mutex;
use rustix::fs::{AtFlags, Mode, OFlags};
use tempfile::TempDir;

const PREFIX: &str = "harness-output-";

/// How many files are kept; the oldest makes way for a new one.
const KEPT: usize = 32;

/// A folder in the temp directory, made on first use and removed on drop.
#[derive(Default)]
pub(super) struct Spills(Mutex<Option<Folder>>);

struct Folder {
    path: TempDir,
    /// Locked for as long as this process lives. Files are made through it, because a command can
    /// put a link at `path`.
    handle: File,
    names: VecDeque<String>,
    made: u64,
}

impl Spills {
    pub(super) fn create(&self) -> io::Result<(File, PathBuf)> {
        let mut slot = self.0.lock();
        // A command may have cleaned the temp directory.
        let folder = match slot.take().filter(|folder| folder.path.path().exists()) {
            Some(folder) => slot.insert(folder),
            None => slot.insert(Folder::create()?),
        };
        if folder.names.len() == KEPT
            && let Some(oldest) = folder.names.pop_front()
        {
            let _ = rustix::fs::unlinkat(&folder.handle, oldest, AtFlags::empty());
        }
        folder.made += 1;
        let name = format!("{}.log", folder.made);
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = rustix::fs::openat(&folder.handle, &name, flags, Mode::RUSR | Mode::WUSR)?;
        let path = folder.path.path().join(&name);
        folder.names.push_back(name);
        Ok((file.into(), path))
    }

    pub(super) fn remove(&self) {
        self.0.lock().take();
    }
}

impl Folder {
    fn create() -> io::Result<Self> {
        remove_abandoned();
        let private = Permissions::from_mode(0o700);
        let path = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir()?;
        let handle = open_folder(path.path())?;
        handle.lock()?;
        Ok(Self { path, handle, names: VecDeque::new(), made: 0 })
    }
}

/// Removes what a killed harness left. A folder is locked before it gets a file, so one that holds
/// files and no lock has no owner.
fn remove_abandoned() {
    let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let path = entry.path();
        let holds_files = fs::read_dir(&path).is_ok_and(|mut files| files.next().is_some());
        if holds_files && open_folder(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(path);
        }
    }
}

fn open_folder(path: &std::path::Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}
