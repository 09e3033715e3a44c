//! Opening and replacing files without surprises from links, devices or other writers.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

const MAX_SMALL_FILE_BYTES: u64 = 1 << 20;

/// Changes whenever a file's content may have.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Version {
    identity: (u64, u64),
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl From<&Metadata> for Version {
    fn from(file: &Metadata) -> Self {
        Self {
            identity: (file.dev(), file.ino()),
            size: file.size(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }
}

/// Opens a regular file. A pipe or a device could block for ever, and `/proc` would show the
/// harness's own environment and memory.
pub(crate) fn open_regular(path: &Path) -> io::Result<(File, Metadata)> {
    let file =
        File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    if !metadata.is_file() || fs::metadata("/proc/self").is_ok_and(|it| it.dev() == metadata.dev())
    {
        return Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file"));
    }
    Ok((file, metadata))
}

/// The first MiB of a file of settings, or `None` if it cannot be read.
pub(crate) fn read_small_text(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    open_regular(path).ok()?.0.take(MAX_SMALL_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Puts `content` at a real path in one step, and gives the new version.
///
/// With `previous` the file is replaced and keeps its mode and owner. Without, it is created, and
/// `AlreadyExists` tells that someone else was first.
pub(super) fn publish(
    path: &Path,
    content: &[u8],
    previous: Option<&Metadata>,
) -> io::Result<Version> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(ErrorKind::IsADirectory.into());
    };
    let folder = make_folder(parent)?;
    let draft = format!(".harness-{}.tmp", uuid::Uuid::new_v4().simple());
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mode = Mode::from_raw_mode(if previous.is_some() { 0o600 } else { 0o666 });
    let mut file = File::from(rustix::fs::openat(&folder, &draft, flags, mode)?);
    let published = fill(&mut file, content, previous).and_then(|()| {
        let flags = match previous {
            Some(_) => rustix::fs::RenameFlags::empty(),
            None => rustix::fs::RenameFlags::NOREPLACE,
        };
        match rustix::fs::renameat_with(&folder, &draft, &folder, name, flags) {
            // Network file systems lack the flag. A hard link cannot clobber either.
            Err(Errno::INVAL) => {
                rustix::fs::linkat(&folder, &draft, &folder, name, AtFlags::empty())
            }
            renamed => renamed,
        }
        .map_err(io::Error::from)
    });
    let _ = rustix::fs::unlinkat(&folder, &draft, AtFlags::empty());
    published?;
    Ok(Version::from(&file.metadata()?))
}

fn fill(file: &mut File, content: &[u8], previous: Option<&Metadata>) -> io::Result<()> {
    file.write_all(content)?;
    if let Some(previous) = previous {
        // Only root may give a file away.
        let _ = std::os::unix::fs::fchown(&*file, Some(previous.uid()), Some(previous.gid()));
        file.set_permissions(previous.permissions())?;
    }
    file.sync_all()
}

/// Opens a folder, making what is missing. It follows no link, so a command that plants one after
/// the path was checked cannot send the write elsewhere.
fn make_folder(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    #[cfg(target_os = "linux")]
    let flags = flags | OFlags::PATH; // needs no right to list the folder
    let mut folder = rustix::fs::open("/", flags, Mode::empty())?;
    for name in path.iter().skip(1) {
        let open = || rustix::fs::openat(&folder, name, flags, Mode::empty());
        folder = match open() {
            Err(Errno::NOENT) => {
                match rustix::fs::mkdirat(&folder, name, Mode::from_raw_mode(0o777)) {
                    Ok(()) | Err(Errno::EXIST) => open()?,
                    Err(error) => return Err(error.into()),
                }
            }
            opened => opened?,
        };
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::path::Resolved;

    #[test]
    fn a_link_planted_after_the_check_is_not_followed() {
        let (inside, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let checked = Resolved::new(&inside.path().join("sub/file")).unwrap().path;
        std::os::unix::fs::symlink(outside.path(), inside.path().join("sub")).unwrap();
        assert!(publish(&checked, b"text", None).is_err());
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
    }

    #[test]
    fn creating_spares_a_file_that_appeared_meanwhile() {
        let folder = tempfile::tempdir().unwrap();
        let path = Resolved::new(&folder.path().join("file")).unwrap().path;
        fs::write(&path, "theirs").unwrap();
        assert_eq!(publish(&path, b"ours", None).err().unwrap().kind(), ErrorKind::AlreadyExists);
        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
