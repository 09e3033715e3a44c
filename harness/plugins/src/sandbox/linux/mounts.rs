//! Builds one command's view of the files from its [`Rules`].

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::path::Path;

use anyhow::Context;
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use rustix::mount::{
    MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount_change, move_mount, open_tree,
};
use rustix::thread::UnshareFlags;

use super::dev::{SHARED_MEMORY, Store};
use super::sys;
use crate::sandbox::rules::{Access, Rules};

/// Proof that this process has mounts of its own to change.
pub(super) struct View(());

impl View {
    /// The process has one thread.
    pub(super) fn new() -> io::Result<Self> {
        sys::unshare(UnshareFlags::NEWNS)?;
        mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        Ok(Self(()))
    }

    pub(super) fn build(self, rules: &Rules, store: &Store) -> anyhow::Result<()> {
        let failed = |path: &Path| format!("cannot mount {}", path.display());
        let needed = rules.iter().filter(|(path, access)| needs_mount(rules, path, access));
        let needed: Vec<_> = needed.chain([(SHARED_MEMORY.as_ref(), &Access::Writable)]).collect();

        // A copy of a mount keeps the flags that it was made with.
        let mut layers = Vec::new();
        for writable in [true, false] {
            if !writable {
                sys::make_all_mounts_read_only()?;
            }
            for (path, access) in needed.iter().filter(|it| it.1.commands_can_write() == writable) {
                let layer = layer_for(rules, path, access, store).with_context(|| failed(path))?;
                layers.extend(layer.map(|layer| (*path, layer)));
            }
        }
        pin(rules, store).context("cannot fix protected folders in place")?;
        layers.sort_by_key(|(path, _)| *path);
        layers
            .into_iter()
            .try_for_each(|(path, layer)| attach(layer, path).with_context(|| failed(path)))
    }
}

/// Each mount is a border that files cannot be renamed across, so there are no more than needed.
fn needs_mount(rules: &Rules, path: &Path, access: &Access) -> bool {
    let above = path.parent().map_or(&Access::Readable, |parent| rules.access(parent));
    match access {
        Access::Writable | Access::Cache => !above.commands_can_write(),
        Access::Readable | Access::Protected | Access::Frozen | Access::AppendOnly => {
            above.commands_can_write() || above.is_hidden()
        }
        Access::Hidden | Access::Scrubbed(_) => !above.is_hidden() && path != SHARED_MEMORY,
    }
}

/// What to mount at `path`, unless there is nothing there.
fn layer_for(
    rules: &Rules,
    path: &Path,
    access: &Access,
    store: &Store,
) -> io::Result<Option<OwnedFd>> {
    let Some(kind) = kind_of(path)? else { return Ok(None) };
    if kind.is_symlink() {
        // A rule's path was a real one, so this link has been planted since.
        return Err(rustix::io::Errno::LOOP.into());
    }
    if path.parent().is_some_and(|parent| rules.access(parent).is_hidden()) {
        store.stand_in(path, kind.is_dir())?;
    }
    let source = match access {
        Access::Hidden if kind.is_dir() => store.stand_in(path, true)?,
        Access::Hidden => store.file(None)?,
        Access::Scrubbed(text) => store.file(Some(text))?,
        _ => path.into(),
    };
    copy_of(&source).map(Some)
}

/// Keeps the folders above a path with a rule from being renamed, which would take that path out
/// from under its rule. The kernel renames nothing that has a mount on it, even if that mount is
/// covered, as these will be by the writable folder's own.
fn pin(rules: &Rules, store: &Store) -> io::Result<()> {
    let steps: BTreeSet<_> =
        rules.fixed_paths().flat_map(Path::ancestors).map(Path::as_os_str).collect();
    let is_movable = |step: &&Path| {
        step.parent().is_some_and(|parent| rules.access(parent).commands_can_write())
    };
    // All are made before any is attached, since one may cover the store.
    let mut pins = Vec::new();
    for step in steps.into_iter().rev().map(Path::new).filter(is_movable) {
        let Some(kind) = kind_of(step)? else { continue };
        // What is not writable gets a mount in any case.
        if kind.is_symlink() || rules.access(step).commands_can_write() {
            let pin =
                if kind.is_dir() { store.stand_in("/".as_ref(), true) } else { store.file(None) };
            pins.push((copy_of(&pin?)?, step));
        }
    }
    pins.into_iter().try_for_each(|(pin, step)| attach(pin, step))
}

/// `None` if there is nothing that the user could reach.
fn kind_of(path: &Path) -> io::Result<Option<FileType>> {
    use ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    match open_exactly(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => {
            Ok(None)
        }
        opened => Ok(Some(FileType::from_raw_mode(fstat(opened?)?.st_mode))),
    }
}

/// Follows no link, since a running command could have planted one.
pub(super) fn open_exactly(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

/// A mount of what is at `path` now, that is not yet attached anywhere.
pub(super) fn copy_of(path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_EMPTY_PATH
        | OpenTreeFlags::AT_RECURSIVE;
    Ok(open_tree(open_exactly(path)?, "", flags)?)
}

pub(super) fn attach(mount: OwnedFd, path: &Path) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    move_mount(&mount, "", open_exactly(path)?, "", flags)?;
    if path == "/" {
        // A process's root stays below whatever is mounted on it.
        rustix::process::fchdir(&mount)?;
        rustix::process::chroot(".")?;
    }
    Ok(())
}
