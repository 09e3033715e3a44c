//! Finds the folders that configured paths stand for, in a way that the agent cannot steer.

use std::path::{Path, PathBuf};

use crate::path::Resolved;

/// The real paths of `roots`, less those that a command could have steered.
pub(super) fn real(roots: &[PathBuf]) -> Vec<PathBuf> {
    let writable: Vec<_> =
        roots.iter().filter_map(|it| Some(Resolved::new(it).ok()?.path)).collect();
    real_unless_steered(roots, &writable)
}

/// The real paths of `paths`. One that is reached through a link in a writable folder is left out,
/// since a command could have pointed that link anywhere.
pub(super) fn real_unless_steered(paths: &[PathBuf], writable: &[PathBuf]) -> Vec<PathBuf> {
    let is_writable = |link: &PathBuf| writable.iter().any(|root| link.starts_with(root));
    let resolved = paths.iter().filter_map(|path| Resolved::new(path).ok());
    resolved.filter(|it| !it.links.iter().any(is_writable)).map(|it| it.path).collect()
}

/// Whether something that can write under the real `roots` can change what `path` holds.
pub(super) fn reach(roots: &[PathBuf], path: &Path) -> bool {
    Resolved::new(path).is_ok_and(|resolved| {
        resolved.steps().any(|step| roots.iter().any(|root| step.starts_with(root)))
    })
}
