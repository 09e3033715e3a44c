//! Blobs as files: `blobs/<hash>` in the folder of each session that has them.
//!
//! Those files are hard links to one in the root's pool, so the bytes are stored once and the file
//! system counts their users. The pool serves only to find a copy; nothing is lost with it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use harness_kernel::log::{BlobId, StoreError};

use super::staging::Staged;
use super::{disk, failed, layout};

pub(super) fn folder_in(session: &Path) -> PathBuf {
    session.join("blobs")
}

/// `None` if the file is not named by a hash.
pub(super) fn id_of(file: &Path) -> Option<BlobId> {
    file.file_name()?.to_str()?.parse().ok()
}

pub(super) fn list(session: &Path) -> Result<Vec<BlobId>, StoreError> {
    let folder = folder_in(session);
    let files = disk::entries(&folder).map_err(failed("list", &folder))?;
    let mut ids: Vec<_> = files.iter().filter_map(|file| id_of(file)).collect();
    ids.sort();
    Ok(ids)
}

pub(super) fn get(session: &Path, id: &BlobId) -> Result<Option<Vec<u8>>, StoreError> {
    let path = folder_in(session).join(id.as_str());
    match read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => id.verify(bytes.map_err(failed("read", &path))?, path.display()).map(Some),
    }
}

/// Durably adds a blob to a stored session, in place of a damaged copy.
pub(super) fn put(root: &Path, session: &Path, bytes: &[u8]) -> Result<BlobId, StoreError> {
    let (id, folder) = (BlobId::of(bytes)?, folder_in(session));
    let put = || {
        disk::refuse_unless_folder(&folder)?;
        let staged = Staged::new(root)?;
        let file = stage(root, &staged.folder, &id, bytes)?;
        // Not the folders above it, which would bring back a session that was just deleted.
        disk::create_folder(&folder)?;
        fs::rename(file, folder.join(id.as_str()))?;
        disk::sync(&folder)?;
        disk::sync(session)
    };
    put().map_err(failed("store a blob in", &folder))?;
    Ok(id)
}

/// Puts a blob in a staged folder, and gives its file. Its contents are durable, but not its name.
pub(super) fn stage(root: &Path, staged: &Path, id: &BlobId, bytes: &[u8]) -> io::Result<PathBuf> {
    let (folder, pool) = (folder_in(staged), layout::blob_pool(root)?);
    let (path, pooled) = (folder.join(id.as_str()), pool.join(id.as_str()));
    disk::create_folders(&folder)?;
    if path.exists() {
        return Ok(path);
    }
    if read(&pooled).is_ok_and(|copy| copy == bytes) && fs::hard_link(&pooled, &path).is_ok() {
        return Ok(path);
    }
    write(&path, bytes)?;
    // Without hard links, each session has its own copy.
    drop(fs::remove_file(&pooled));
    drop(disk::create_folder(&pool).and_then(|()| fs::hard_link(&path, &pooled)));
    Ok(path)
}

/// Gives a staged folder all the blobs of a stored session.
pub(super) fn share(session: &Path, staged: &Path) -> Result<(), StoreError> {
    let (source, target) = (folder_in(session), folder_in(staged));
    for id in list(session)? {
        let (from, to) = (source.join(id.as_str()), target.join(id.as_str()));
        disk::create_folder(&target)
            .and_then(|()| fs::hard_link(&from, &to).or_else(|_| write(&to, &read(&from)?)))
            .map_err(failed("copy", &from))?;
    }
    Ok(())
}

/// Removes a file of the pool if no session links to it.
pub(super) fn remove_if_unused(pooled: &Path) -> io::Result<()> {
    let removed = pooled
        .symlink_metadata()
        .and_then(|file| if file.nlink() == 1 { fs::remove_file(pooled) } else { Ok(()) });
    removed.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// A file that is too large is cut just past the limit, and so matches no hash.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes): (File, _) = (disk::own_file().read(true).open(path)?, Vec::new());
    file.take(BlobId::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = disk::own_file().write(true).create_new(true).open(path)?;
    file.write_all(bytes)?;
    file.sync_data()
}
