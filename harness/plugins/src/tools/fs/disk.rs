//! Opens files without surprises from devices, and tells their versions apart.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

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
