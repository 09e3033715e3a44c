//! Writes files back into a workspace.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, ensure};
use harness_kernel::log::data::FileState;
use harness_kernel::log::{BlobId, SessionId, Store};
use rustix::fs::{
    AtFlags, FileType, Gid, Mode, OFlags, Uid, fchmod, fchown, mkdirat, openat, renameat,
    symlinkat, unlinkat,
};
use rustix::io::Errno;

use super::files::{self, Place, decode};

/// A file is written under this name, and then renamed. A rollback removes one that was left.
const TEMPORARY: &str = ".harness-restore";
/// What a folder allows while its entries are changed.
pub(super) const OWNER_ALL: u32 = 0o700;

/// `None` is no file.
pub(super) struct Step {
    pub(super) from: Option<FileState>,
    pub(super) to: Option<FileState>,
}

impl Step {
    pub(super) fn keep_folder(mode: u32) -> Self {
        Self { from: Some(FileState::Folder { mode }), to: Some(FileState::Folder { mode }) }
    }
}

type Contents<'a> = dyn Fn(&BlobId) -> anyhow::Result<Vec<u8>> + 'a;

/// What is at `path` now, or `None` if that is something that no checkpoint could hold.
pub(super) fn current(root: &Path, path: &Path) -> io::Result<Option<Option<FileState>>> {
    let read = || {
        let place = Place::of(root, path)?;
        let stat = files::stat(&place.folder, place.name)?;
        let mode = files::mode(&stat);
        Ok(match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => Some(FileState::Folder { mode }),
            FileType::Symlink => {
                Some(FileState::Link { target: files::link_target(&place.folder, place.name)? })
            }
            FileType::RegularFile => {
                let blob = BlobId::of(&place.read(BlobId::MAX_BYTES as u64)?);
                blob.ok().map(|blob| FileState::File { blob, mode })
            }
            _ => None,
        })
    };
    match read() {
        Ok(state) => Ok(state.map(Some)),
        Err(error) if files::is_absent(&error) => Ok(Some(None)),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        Err(error) => Err(error),
    }
}

/// Takes the steps, which are in the order of their paths. No file is ever half written.
pub(super) fn apply(
    root: &Path,
    steps: &[(PathBuf, Step)],
    contents: &Contents,
) -> anyhow::Result<()> {
    let each = |order: &mut dyn Iterator<Item = &(PathBuf, Step)>,
                act: &dyn Fn(&Path, &Step) -> anyhow::Result<()>| {
        for (path, step) in order {
            act(path, step).with_context(|| format!("cannot restore {path:?}"))?;
        }
        anyhow::Ok(())
    };
    each(&mut steps.iter(), &|path, step| match step.from {
        Some(FileState::Folder { mode }) => set_mode(root, path, mode | OWNER_ALL),
        _ => Ok(()),
    })?;
    each(&mut steps.iter().rev(), &|path, step| remove(root, path, step))?;
    each(&mut steps.iter(), &|path, step| make(root, path, step, contents))?;
    each(&mut steps.iter().rev(), &|path, step| match step.to {
        Some(FileState::Folder { mode }) => set_mode(root, path, mode),
        _ => Ok(()),
    })
}

/// Removes what a write that was cut short has left beside `path`.
pub(super) fn remove_temporary(root: &Path, path: &Path) {
    if let Ok(place) = Place::of(root, path) {
        unlinkat(place.folder, TEMPORARY, AtFlags::empty()).ok();
    }
}

fn set_mode(root: &Path, path: &Path, mode: u32) -> anyhow::Result<()> {
    Ok(fchmod(Place::of(root, path)?.open()?, Mode::from_raw_mode(mode as _))?)
}

/// The plan was checked a moment ago, but somebody may have saved the file since.
fn ensure_unchanged(root: &Path, path: &Path, expected: &Option<FileState>) -> anyhow::Result<()> {
    ensure!(current(root, path)?.as_ref() == Some(expected), "it has just been changed");
    Ok(())
}

/// Removes what is to go, or cannot be replaced by a rename.
fn remove(root: &Path, path: &Path, Step { from, to }: &Step) -> anyhow::Result<()> {
    match (from, to) {
        (None, _) | (Some(FileState::Folder { .. }), Some(FileState::Folder { .. })) => Ok(()),
        (Some(FileState::Folder { mode }), _) => {
            let place = Place::of(root, path)?;
            match unlinkat(place.folder, place.name, AtFlags::REMOVEDIR) {
                // It holds the user's files, or ignored ones.
                Err(Errno::NOTEMPTY | Errno::EXIST) if to.is_none() => set_mode(root, path, *mode),
                removed => Ok(removed?),
            }
        }
        (Some(_), None | Some(FileState::Folder { .. })) => {
            ensure_unchanged(root, path, from)?;
            let place = Place::of(root, path)?;
            Ok(unlinkat(place.folder, place.name, AtFlags::empty())?)
        }
        (Some(_), Some(_)) => Ok(()),
    }
}

fn make(root: &Path, path: &Path, step: &Step, contents: &Contents) -> anyhow::Result<()> {
    let Some(to) = step.to.as_ref().filter(|_| step.from != step.to) else { return Ok(()) };
    let (place, was_folder) =
        (Place::of(root, path)?, matches!(step.from, Some(FileState::Folder { .. })));
    match to {
        FileState::Folder { .. } if was_folder => return Ok(()),
        FileState::Folder { .. } => return Ok(mkdirat(place.folder, place.name, Mode::RWXU)?),
        FileState::File { blob, mode }
            if step.from.as_ref().and_then(FileState::blob) == Some(blob) =>
        {
            return set_mode(root, path, *mode);
        }
        FileState::File { blob, mode } => write_temporary(&place, &contents(blob)?, *mode)?,
        FileState::Link { target } => symlinkat(decode(target), &place.folder, TEMPORARY)?,
    }
    ensure_unchanged(root, path, if was_folder { &None } else { &step.from })?;
    Ok(renameat(&place.folder, TEMPORARY, &place.folder, place.name)?)
}

fn write_temporary(place: &Place, bytes: &[u8], mode: u32) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(openat(&place.folder, TEMPORARY, flags, Mode::RUSR | Mode::WUSR)?);
    file.write_all(bytes)?;
    // Only root may give a file away, and only root would otherwise take it from its owner.
    if let Ok(old) = files::stat(&place.folder, place.name) {
        fchown(&file, Some(Uid::from_raw(old.st_uid)), Some(Gid::from_raw(old.st_gid))).ok();
    }
    fchmod(&file, Mode::from_raw_mode(mode as _))?;
    file.sync_data()
}

/// Reads a session's blobs for [`apply`], which runs on a thread that may wait.
pub(super) fn blobs_of(
    store: Arc<dyn Store>,
    id: &SessionId,
) -> impl Fn(&BlobId) -> anyhow::Result<Vec<u8>> + use<> {
    let (runtime, id) = (tokio::runtime::Handle::current(), id.clone());
    move |blob| runtime.block_on(store.blob(&id, blob))?.context("the session lacks its contents")
}
