//! Works out what an undo or a redo has to do to the files, and whether it may.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};

use harness_kernel::log::data::{Direction, Restore};

use super::exclusions::is_in_git;
use super::files::{decode, encode, is_top, shown, split};
use super::history::History;
use super::node::Node;
use super::restore::{OWNER_ALL, Step, Steps};

/// What the log asks for. It has not been compared with the disk.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) steps: Steps,
    /// The files that somebody else changed between two of the turn's own changes.
    edited_between: BTreeSet<PathBuf>,
}

/// A plan that has been compared with the disk.
#[derive(Default)]
pub(super) struct Checked {
    /// The paths at which somebody's work would be lost. With any, no step may be taken.
    pub(super) conflicts: BTreeSet<String>,
    pub(super) steps: Steps,
    /// As in [`Restore`].
    pub(super) kept: Vec<String>,
    /// As in [`Restore`].
    pub(super) unlocked: BTreeMap<String, u32>,
}

impl Plan {
    pub(super) fn new(history: &History, turn: u64, direction: Direction) -> anyhow::Result<Self> {
        let mut plan = Self::default();
        for (path, stretches) in history.changes(|it| it == turn) {
            // A log can be imported or forged.
            let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
            anyhow::ensure!(
                is_plain && !is_top(&path) && !is_in_git(&path),
                "the log names {path:?}, which no checkpoint can hold"
            );
            let (Some(first), Some(last)) = (stretches.first(), stretches.last()) else { continue };
            let before = Node::from(first.before.clone());
            let after = Node::from(last.after.clone());
            if stretches.len() > 1 && !after.is_folder() {
                plan.edited_between.insert(path.clone());
            }
            let step = match direction {
                Direction::Undo => Step { from: after, to: before },
                Direction::Redo => Step { from: before, to: after },
            };
            plan.steps.insert(path, step);
        }
        Ok(plan)
    }

    pub(super) fn check(&self, root: &Path) -> io::Result<Checked> {
        let mut checked = Checked::default();
        for (path, step @ Step { to, .. }) in &self.steps {
            let now = Node::at(root, path)?;
            if needs_no_change(&now, step) {
                checked.kept.push(encode(path));
            } else if self.would_lose_work(path, &now, step) {
                checked.conflicts.insert(shown(path));
            } else {
                if !to.is_absent() && !will_have_folder(root, &checked.steps, path)? {
                    checked.conflicts.insert(shown(split(path).0));
                }
                if now.is_folder() && to.is_file_or_link() {
                    self.find_unplanned(root, path, &mut checked.conflicts)?;
                }
                checked.steps.insert(path.clone(), Step { from: now, to: to.clone() });
            }
        }
        checked.unlock_folders(root)?;
        Ok(checked)
    }

    /// The paths that would stop one of `plans`, were they carried out in order. It does not look
    /// into folders, so each plan must still be [checked](Self::check) when its time comes.
    pub(super) fn conflicts_in_order(plans: &[Self], root: &Path) -> io::Result<BTreeSet<String>> {
        let (mut conflicts, mut restored) = (BTreeSet::new(), BTreeMap::new());
        for plan in plans {
            for (path, step) in &plan.steps {
                let earlier = restored.insert(path, step.to.clone());
                let now = earlier.map_or_else(|| Node::at(root, path), Ok)?;
                if !needs_no_change(&now, step) && plan.would_lose_work(path, &now, step) {
                    conflicts.insert(shown(path));
                }
            }
        }
        Ok(conflicts)
    }

    fn would_lose_work(&self, path: &Path, now: &Node, Step { from, .. }: &Step) -> bool {
        let is_as_logged = now == from || (now.is_folder() && from.is_folder());
        !is_as_logged || self.edited_between.contains(path)
    }

    /// Finds what would be left in a folder, at any depth, after all the steps in it.
    fn find_unplanned(
        &self,
        root: &Path,
        folder: &Path,
        found: &mut BTreeSet<String>,
    ) -> io::Result<()> {
        for entry in root.join(folder).read_dir()? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if !self.steps.contains_key(&path) {
                found.insert(shown(&path));
            } else if entry.file_type()?.is_dir() {
                self.find_unplanned(root, &path, found)?;
            }
        }
        Ok(())
    }

    /// The steps that take back as much of it as was done. A file that is now neither as it was
    /// nor as it was to be is somebody's later work, and stays. So does the removal of its folder.
    pub(super) fn rollback(mut self, root: &Path, begun: &Restore) -> io::Result<Steps> {
        for path in &begun.kept {
            self.steps.remove(&decode(path));
        }
        for folder in folders_of(&self.steps) {
            if let Some(mode) = begun.unlocked.get(&encode(&folder)) {
                self.steps.insert(folder, Step::keep_folder(*mode));
            }
        }
        let mut back = Steps::new();
        for (path, Step { from, to }) in self.steps {
            let now = Node::at(root, &path)?;
            // A step on a folder is several system calls, and may have stopped between two.
            let is_midway = match now {
                Node::Absent => from.is_folder() != to.is_folder(),
                Node::Folder { .. } => from.is_folder() || to.is_folder(),
                _ => false,
            };
            if (now == from || now == to || is_midway)
                && (from.is_absent() || will_have_folder(root, &back, &path)?)
            {
                back.insert(path, Step { from: now, to: from });
            }
        }
        Ok(back)
    }
}

impl Checked {
    /// Adds a step for each read-only folder that has none, and in which something is to change.
    fn unlock_folders(&mut self, root: &Path) -> io::Result<()> {
        for folder in folders_of(&self.steps) {
            if !self.steps.contains_key(&folder)
                && let Node::Folder { mode } = Node::at(root, &folder)?
                && mode & OWNER_ALL != OWNER_ALL
            {
                self.unlocked.insert(encode(&folder), mode);
                self.steps.insert(folder, Step::keep_folder(mode));
            }
        }
        Ok(())
    }
}

fn needs_no_change(now: &Node, Step { from, to }: &Step) -> bool {
    // A mode that the user gave a folder is no conflict. It stays for as long as the folder.
    let has_users_mode = now.is_folder() && now != from;
    now == to || (has_users_mode && to.is_folder())
}

/// Whether the folder that holds `path` exists after `steps`.
fn will_have_folder(root: &Path, steps: &Steps, path: &Path) -> io::Result<bool> {
    let folder = split(path).0;
    Ok(match steps.get(folder) {
        Some(step) => step.to.is_folder(),
        None if is_top(folder) => root.is_dir(),
        None => Node::at(root, folder)?.is_folder(),
    })
}

/// The folders that hold the paths of `steps`, without the top of the workspace.
fn folders_of(steps: &Steps) -> BTreeSet<PathBuf> {
    let folders = steps.keys().map(|path| split(path).0);
    folders.filter(|folder| !is_top(folder)).map(Path::to_owned).collect()
}
