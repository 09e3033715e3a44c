//! Which files of a Git folder hold its refs and their logs.

use std::path::Path;

use crate::sandbox::rules::Rules;

/// Beside the objects, what only Git may remove.
const HISTORY: [&str; 8] =
    ["HEAD", "index", "lfs", "logs", "packed-refs", "refs", "reftable", "shallow"];

/// Who would remove or overwrite a file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Writer {
    Git,
    Other,
}

/// The Git folder that would lose a ref or its log if `path` were removed or overwritten.
pub(crate) fn history_in<'a>(
    rules: &Rules,
    path: &'a Path,
    writer: impl FnOnce() -> Writer,
) -> Option<&'a Path> {
    let (folder, inside) = rules.in_git_folder(path)?;
    let Some(first) = inside.iter().next() else { return Some(folder) };
    // Git's libraries, too, take a lock before they change a ref or its log.
    let lock =
        folder.join(inside.strip_prefix("logs").unwrap_or(inside)).with_added_extension("lock");
    let is_lost = HISTORY.iter().any(|name| first == *name)
        && path.extension().is_none_or(|ending| ending != "lock" && ending != "new")
        && path.exists()
        && !lock.exists()
        && writer() == Writer::Other;
    is_lost.then_some(folder)
}
