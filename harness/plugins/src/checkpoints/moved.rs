//! Notices a file that only seems new, as after `mv ignored.db backup.db`. Undo would delete it
//! and could not put it back where it was, so the only copy would be gone.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use super::exclusions::MOVED_IN;
use super::scan::Change;
use super::stamp::tick;
use super::tree::blob_of;

/// Leaves out the new files that are older than the last scan, unless that scan had them elsewhere.
pub(super) fn leave_out_moved_in(root: &Path, last_scan: SystemTime, changes: &mut [Change]) {
    let earlier: HashSet<_> =
        changes.iter().filter_map(|it| blob_of(&it.before)).cloned().collect();
    // If nothing that is left out has gone, a file that was moved and edited was a covered one.
    let has_uncovered_gone =
        changes.iter().any(|it| matches!((&it.before, &it.after), (Some(Err(_)), None)));
    for Change { path, before, after } in changes {
        if before.is_none()
            && blob_of(after).is_some_and(|blob| !earlier.contains(blob))
            && let Ok(file) = root.join(path).symlink_metadata()
            // An archive and `cp -p` keep the time of the last write, but not that of creation.
            && let (Ok(created), Ok(modified)) = (file.created(), file.modified())
            && let since = last_scan - tick(file.ctime_nsec() == 0)
            && created < since
            && (modified < since || has_uncovered_gone)
            && file.nlink() == 1
        {
            *before = Some(Err(MOVED_IN));
        }
    }
}
