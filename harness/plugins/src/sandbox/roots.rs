//! Finds the folders that configured paths stand for, in a way that the agent cannot steer.

use std::path::{Path, PathBuf};

use crate::path::Resolved;

/// The real paths of `roots`. One that is reached through a link in a writable folder is left out,
/// since a command could have pointed that link anywhere.
pub(super) fn real(roots: &[PathBuf]) -> Vec<PathBuf> {
    let resolved: Vec<_> = roots.iter().filter_map(|root| Resolved::new(root).ok()).collect();
    let is_writable = |link: &PathBuf| resolved.iter().any(|root| link.starts_with(&root.path));
    let trusted = resolved.iter().filter(|root| !root.links.iter().any(is_writable));
    trusted.map(|root| root.path.clone()).collect()
}

/// Whether something that can write under the real `roots` can change what `path` holds.
pub(super) fn reach(roots: &[PathBuf], path: &Path) -> bool {
    Resolved::new(path).is_ok_and(|resolved| {
        resolved.steps().any(|step| roots.iter().any(|root| step.starts_with(root)))
    })
}

/// Makes a path from the config absolute, with `~` for the home folder.
pub(super) fn expand(path: &Path) -> std::io::Result<PathBuf> {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => Ok(home.join(rest)),
        _ => std::path::absolute(path),
    }
}
