//! Works out what an undo or a redo has to do to the files, and whether it may.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};

use harness_kernel::log::data::{Direction, FileState, Restore};

use super::exclusions::is_in_git;
use super::files::{decode, encode, shown, split};
use super::history::History;
use super::restore::{OWNER_ALL, Step, current};

/// By path, so each folder comes before what is in it.
pub(super) struct Plan {
    steps: BTreeMap<PathBuf, Step>,
    /// The paths that somebody else changed between two of the turn's own changes.
    interrupted: BTreeSet<PathBuf>,
}

fn is_folder(state: &Option<FileState>) -> bool {
    matches!(state, Some(FileState::Folder { .. }))
}

impl Plan {
    pub(super) fn new(history: &History, turn: u64, direction: Direction) -> anyhow::Result<Self> {
        let mut plan = Self { steps: BTreeMap::new(), interrupted: BTreeSet::new() };
        for (path, stretches) in history.changes(|it| it == turn) {
            // A log can be imported or forged.
            let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
            anyhow::ensure!(
                is_plain && path.parent().is_some() && !is_in_git(&path),
                "the log names {path:?}, which no checkpoint can hold"
            );
            let (Some(first), Some(last)) = (stretches.first(), stretches.last()) else { continue };
            let (before, after) = (first.before.clone(), last.after.clone());
            if stretches.len() > 1 && !is_folder(&after) {
                plan.interrupted.insert(path.clone());
            }
            let step = match direction {
                Direction::Undo => Step { from: after, to: before },
                Direction::Redo => Step { from: before, to: after },
            };
            plan.steps.insert(path, step);
        }
        Ok(plan)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.steps.keys().map(PathBuf::as_path)
    }

    /// The steps to take, and the logged paths that need none. The error names the files in which
    /// somebody's work would be lost.
    pub(super) fn check(self, root: &Path) -> io::Result<Result<Checked, Vec<String>>> {
        let (mut checked, mut conflicts) = (Checked::default(), BTreeSet::new());
        for (path, Step { from, to }) in &self.steps {
            let Some(now) = current(root, path)? else {
                conflicts.insert(shown(path));
                continue;
            };
            if now == *to || (now != *from && is_folder(&now) && is_folder(to)) {
                checked.kept.push(encode(path));
            } else if (now == *from || (is_folder(&now) && is_folder(from)))
                && !self.interrupted.contains(path)
            {
                conflicts.extend(self.obstacles(root, path, &now, to)?);
                checked.steps.push((path.clone(), Step { from: now, to: to.clone() }));
            } else {
                conflicts.insert(shown(path));
            }
        }
        checked.unlock_folders(root)?;
        Ok(if conflicts.is_empty() { Ok(checked) } else { Err(Vec::from_iter(conflicts)) })
    }

    /// What keeps `path` from becoming `to`: its folder is gone, or it is one that will not be empty.
    fn obstacles(
        &self,
        root: &Path,
        path: &Path,
        now: &Option<FileState>,
        to: &Option<FileState>,
    ) -> io::Result<Vec<String>> {
        let parent = split(path).0;
        let has_folder = match self.steps.get(parent) {
            _ if to.is_none() || parent.parent().is_none() => true,
            Some(step) => is_folder(&step.to),
            None => current(root, parent)?.is_some_and(|state| is_folder(&state)),
        };
        let mut obstacles = Vec::from_iter((!has_folder).then(|| shown(parent)));
        if is_folder(now) && to.is_some() && !is_folder(to) {
            self.add_strangers(root, path, &mut obstacles)?;
        }
        Ok(obstacles)
    }

    fn add_strangers(&self, root: &Path, folder: &Path, found: &mut Vec<String>) -> io::Result<()> {
        for entry in root.join(folder).read_dir()? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if !self.steps.contains_key(&path) {
                found.push(shown(&path));
            } else if entry.file_type()?.is_dir() {
                self.add_strangers(root, &path, found)?;
            }
        }
        Ok(())
    }

    /// The steps that take back as much of it as was done. A file that is now neither as it was
    /// nor as it was to be is somebody's later work, and stays.
    pub(super) fn rollback(
        mut self,
        root: &Path,
        begun: &Restore,
    ) -> io::Result<Vec<(PathBuf, Step)>> {
        for path in &begun.kept {
            self.steps.remove(&decode(path));
        }
        for folder in folders_of(self.steps.keys()) {
            if let Some(mode) = begun.unlocked.get(&encode(&folder)) {
                self.steps.insert(folder, Step::keep_folder(*mode));
            }
        }
        let mut steps = Vec::new();
        for (path, Step { from, to }) in self.steps {
            let Some(now) = current(root, &path)? else { continue };
            // A folder is made, opened and removed in several moves, and may be between two.
            let is_midway =
                (is_folder(&from) || is_folder(&to)) && (now.is_none() || is_folder(&now));
            if now == from || now == to || is_midway {
                steps.push((path, Step { from: now, to: from }));
            }
        }
        Ok(steps)
    }
}

#[derive(Default)]
pub(super) struct Checked {
    pub(super) steps: Vec<(PathBuf, Step)>,
    pub(super) kept: Vec<String>,
    pub(super) unlocked: BTreeMap<String, u32>,
}

impl Checked {
    /// Adds a step for each read-only folder that has none, and in which something is to change.
    /// It leaves the folder as it is, but writable while the others are taken.
    fn unlock_folders(&mut self, root: &Path) -> io::Result<()> {
        let paths = BTreeSet::from_iter(self.steps.iter().map(|(path, _)| path.clone()));
        for folder in folders_of(&paths).difference(&paths) {
            if let Some(Some(FileState::Folder { mode })) = current(root, folder)?
                && mode & OWNER_ALL != OWNER_ALL
            {
                self.unlocked.insert(encode(folder), mode);
                self.steps.push((folder.clone(), Step::keep_folder(mode)));
            }
        }
        self.steps.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(())
    }
}

/// The folders that hold these paths, without the top of the workspace.
fn folders_of<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> BTreeSet<PathBuf> {
    let folders = paths.into_iter().map(|path| split(path).0);
    folders.filter(|folder| folder.parent().is_some()).map(Path::to_owned).collect()
}
