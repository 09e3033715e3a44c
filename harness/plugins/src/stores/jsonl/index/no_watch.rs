//! Stands in for inotify on other systems. Their notifications can come after the question whose
//! answer should include them, so no folder is watched, and every log is looked at.

use std::path::{Path, PathBuf};

pub(super) struct Watches;

impl Watches {
    pub(super) fn new() -> Self {
        Self
    }

    pub(super) fn has_room(&self) -> bool {
        false
    }

    pub(super) fn add(&mut self, _root: &Path, _folder: &Path) -> bool {
        false
    }

    pub(super) fn drain(&mut self, _changed: &mut impl Extend<PathBuf>) {}
}
