//! Lets commands commit, and keeps them from making Git run code or lose history.

mod history;
mod ignored;

use std::io::Read;
use std::path::{Path, PathBuf};

pub(super) use self::history::{Writer, history_in};
use super::home::{real_home, scrub_settings};
use super::roots::expand;
use super::rules::{Access, Rules};
use crate::tools::fs::disk::{open_regular, read_small_text};

/// Each can name a program for Git to run, or another folder to take the config from.
const PROTECTED: [&str; 4] = ["commondir", "config", "config.worktree", "gitdir"];

/// How deep submodules' folders are followed.
const MAX_DEPTH: usize = 6;
/// How many configs are read, since they can include each other.
const MAX_CONFIGS: usize = 32;
const MAX_INDEX_BYTES: u64 = 256 << 20;

pub(super) struct Repository {
    /// The folder that holds `.git`.
    top: PathBuf,
    /// Holds the objects and the config. A linked worktree shares it with the main one.
    common: PathBuf,
    /// The list of the files that this worktree tracks.
    index: PathBuf,
}

impl Repository {
    /// The repository that the real path `folder` is in.
    pub(super) fn around(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|above| above.join(".git").symlink_metadata().is_ok())?;
        // One that tracks the dotfiles is not that of each project in the home folder.
        if top != folder && real_home().is_some_and(|home| home == top) {
            return None;
        }
        let dot_git = top.join(".git");
        if dot_git.symlink_metadata().ok()?.is_dir() {
            return Some(Self { top: top.into(), index: dot_git.join("index"), common: dot_git });
        }
        // Anyone can write a `.git` file, so it counts only if the folder that it names agrees.
        let named = read_small_text(&dot_git)?;
        let named = top.join(named.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
        let points_back = read_small_text(&named.join("gitdir"))
            .and_then(|back| named.join(back.trim()).canonicalize().ok())
            .is_some_and(|back| back == dot_git);
        let index = named.join("index");
        let common = if points_back && named.parent()?.ends_with("worktrees") {
            named.parent()?.parent()?.to_owned()
        } else {
            let outer = Self::around(top.parent()?)?;
            let inside = named.strip_prefix(&outer.common).ok()?;
            inside.iter().any(|part| part == "modules").then_some(named)?
        };
        common.join("objects").is_dir().then(|| Self { top: top.into(), common, index })
    }

    /// Makes commits possible from a subfolder or a worktree, whose Git folder is elsewhere.
    pub(super) fn allow_commits(&self, rules: &mut Rules, workspace: &Path) {
        if *rules.access(&self.common) == Access::Readable {
            rules.set(&self.common, Access::Writable);
        }
        if workspace != self.top {
            // The user's Git would take a new one for this folder's repository.
            rules.protect(&workspace.join(".git"));
        }
    }

    pub(super) fn protect(&self, rules: &mut Rules) {
        let dot_git = self.top.join(".git");
        if dot_git != self.common {
            rules.protect(&dot_git);
        }
        protect_folder(rules, &self.common, 0);
        self.protect_what_configs_name(rules);
    }

    pub(super) fn top(&self) -> &Path {
        &self.top
    }

    /// Git would take a hidden file for a changed or a deleted one, and commit that.
    pub(super) fn freeze_if_a_tracked_file_is_hidden(&self, rules: &mut Rules) {
        let hidden = rules.iter().filter(|(_, access)| access.is_hidden());
        let inside = hidden
            .filter_map(|(path, _)| Some((path.strip_prefix(&self.top).ok()?, path.is_dir())));
        let inside: Vec<_> = inside.filter(|(path, _)| !path.starts_with(".git")).collect();
        if inside.is_empty() || *rules.access(&self.index) != Access::Writable {
            return;
        }
        let mut index = Vec::new();
        let _ = open_regular(&self.index)
            .and_then(|(file, _)| file.take(MAX_INDEX_BYTES).read_to_end(&mut index));
        if inside.iter().any(|(path, is_folder)| lists(&index, path, *is_folder)) {
            rules.set(&self.index, Access::Frozen);
        }
    }

    /// A config can take its hooks, and more config, from files in the workspace.
    fn protect_what_configs_name(&self, rules: &mut Rules) {
        let own = ["~/.gitconfig", "~/.config/git/config"].map(Path::new).map(expand);
        let mut configs: Vec<_> = own.into_iter().flatten().collect();
        configs.push(self.common.join("config"));
        for _ in 0..MAX_CONFIGS {
            let Some(config) = configs.pop() else { break };
            let text = read_small_text(&config).unwrap_or_default();
            for (section, key, value) in settings(&text) {
                let from = |base: &Path| match value.starts_with('~') {
                    true => expand(value.as_ref()).ok(),
                    false => Some(base.join(value)),
                };
                if key == "hookspath" {
                    from(&self.top).iter().for_each(|hooks| protect_hooks(rules, hooks));
                } else if section.starts_with("include") && key == "path" {
                    configs.extend(config.parent().and_then(from).inspect(|it| rules.protect(it)));
                }
            }
        }
    }
}

/// Whether an index has this file, or one in this folder. Each name there follows its length.
fn lists(index: &[u8], path: &Path, is_folder: bool) -> bool {
    let name = [path.as_os_str().as_encoded_bytes(), if is_folder { b"/" } else { b"\0" }].concat();
    memchr::memmem::find_iter(index, &name).any(|start| {
        let length = index[..start].last_chunk().map(|flags| u16::from_be_bytes(*flags) & 0xfff);
        length.map(usize::from) == memchr::memchr(0, &index[start..])
    })
}

/// Protects a folder of hooks, and the scripts that they are links to.
fn protect_hooks(rules: &mut Rules, folder: &Path) {
    rules.protect(folder);
    for hook in folder.read_dir().into_iter().flatten().flatten() {
        if hook.file_type().is_ok_and(|kind| kind.is_symlink()) {
            rules.protect(&hook.path());
        }
    }
    // Husky's hooks are in `_`, and run the scripts of the same names beside it.
    if let Some(scripts) = folder.parent().filter(|_| folder.ends_with("_")) {
        rules.protect(scripts);
    }
}

/// Each setting of a Git config, with its section and key in lower case.
fn settings(config: &str) -> impl Iterator<Item = (String, String, &str)> {
    let mut section = String::new();
    config.lines().filter_map(move |line| {
        let mut line = line.trim();
        if let Some((name, rest)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            (section, line) = (name.to_ascii_lowercase(), rest);
        }
        let (key, value) = line.split_once('=')?;
        let value = value.split(['#', ';']).next()?.trim().trim_matches('"');
        Some((section.clone(), key.trim().to_ascii_lowercase(), value))
    })
}

/// Protects a Git folder, and those of its worktrees and submodules.
fn protect_folder(rules: &mut Rules, folder: &Path, depth: usize) {
    let is_git_folder = depth == 0 || folder.join("HEAD").exists();
    if is_git_folder {
        scrub_settings(rules, &folder.join("config"));
    }
    if *rules.access(folder) != Access::Writable || depth == MAX_DEPTH {
        return;
    }
    // A submodule's name can have slashes, so its Git folder may be further down.
    let mut parents = vec![folder.to_owned()];
    if is_git_folder {
        rules.keep_history(folder);
        PROTECTED.iter().for_each(|name| rules.protect(&folder.join(name)));
        if folder.join("objects").is_dir() {
            // Only what exists can be mounted read-only.
            let _ = std::fs::create_dir(folder.join("hooks"));
            protect_hooks(rules, &folder.join("hooks"));
        }
        parents = vec![folder.join("modules"), folder.join("worktrees")];
    }
    for entry in parents.iter().flat_map(|parent| parent.read_dir()).flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            protect_folder(rules, &entry.path(), depth + 1);
        }
    }
}
