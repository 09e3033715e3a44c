//! A glob that the names of files are matched against.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use harness_kernel::ToolError;

use crate::fs::io_failure;
use crate::path::named_from;

pub(super) struct NamePattern {
    /// Where the glob starts, if it says so itself: with `/`, `..` or the home folder.
    folder: Option<PathBuf>,
    glob: GlobSet,
}

impl NamePattern {
    pub(super) fn new(pattern: &str, cwd: &Path) -> Result<Self, ToolError> {
        if pattern.is_empty() || pattern.starts_with('!') {
            return Err(ToolError::invalid_args("a glob cannot be empty or start with `!`"));
        }
        let literal = pattern.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
        let (start, rest) = pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
        let start = Path::new(start);
        let named = named_from(cwd, start).map_err(|error| io_failure(start, &error))?;
        let leaves = start.is_absolute()
            || start.starts_with(Component::ParentDir)
            || named != cwd.join(start);
        let anchored = if leaves {
            rest.into()
        } else if pattern.contains('/') {
            pattern.trim_start_matches("./").into()
        } else {
            format!("**/{pattern}")
        };
        let glob = GlobBuilder::new(&anchored).literal_separator(true).build();
        let glob = glob.and_then(|glob| GlobSet::new([glob]));
        let glob = glob.map_err(|error| ToolError::invalid_args(error.to_string()))?;
        Ok(Self { folder: leaves.then_some(named), glob })
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// A glob with no folder of its own can start at either of `starts`, or at `/`.
    pub(super) fn matches(&self, file: &Path, starts: [&Path; 2]) -> bool {
        let matches_from = |start| file.strip_prefix(start).is_ok_and(|it| self.glob.is_match(it));
        match self.folder() {
            Some(folder) => matches_from(folder),
            None => starts.into_iter().any(matches_from) || self.glob.is_match(file),
        }
    }
}
