//! Lets commands commit, and keeps them from making Git run code or lose history.

use std::path::{Path, PathBuf};

use super::home::scrub_settings;
use super::roots::expand;
use super::rules::{Access, Rules};
use crate::fs::disk::read_small_text;

/// Each can name a program for Git to run, or another folder to take the config from.
const PROTECTED: [&str; 5] = ["commondir", "config", "config.worktree", "gitdir", "hooks"];

/// Beside the objects, what only Git may remove.
const HISTORY: [&str; 8] =
    ["HEAD", "index", "lfs", "logs", "packed-refs", "refs", "reftable", "shallow"];

/// How deep submodules' folders are followed.
const MAX_DEPTH: usize = 6;
/// How many configs are read, since they can include each other.
const MAX_CONFIGS: usize = 32;

pub(super) struct Repository {
    /// The folder that holds `.git`.
    top: PathBuf,
    /// Holds the objects and the config. A linked worktree shares it with the main one.
    common: PathBuf,
}

impl Repository {
    /// The repository that the real path `folder` is in.
    pub(super) fn around(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|above| above.join(".git").symlink_metadata().is_ok())?;
        let dot_git = top.join(".git");
        if dot_git.symlink_metadata().ok()?.is_dir() {
            return Some(Self { top: top.into(), common: dot_git });
        }
        // Anyone can write a `.git` file, so it counts only if the folder that it names agrees.
        let named = read_small_text(&dot_git)?;
        let named = top.join(named.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
        let points_back = read_small_text(&named.join("gitdir"))
            .and_then(|back| named.join(back.trim()).canonicalize().ok())
            .is_some_and(|back| back == dot_git);
        let common = if points_back && named.parent()?.ends_with("worktrees") {
            named.parent()?.parent()?.to_owned()
        } else {
            let outer = Self::around(top.parent()?)?;
            let inside = named.strip_prefix(&outer.common).ok()?;
            inside.iter().any(|part| part == "modules").then_some(named)?
        };
        common.join("objects").is_dir().then(|| Self { top: top.into(), common })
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
                    from(&self.top).iter().for_each(|hooks| rules.protect(hooks));
                } else if section.starts_with("include") && key == "path" {
                    configs.extend(config.parent().and_then(from).inspect(|it| rules.protect(it)));
                }
            }
        }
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
    let mut lists = vec![folder.to_owned()];
    if is_git_folder {
        rules.keep_history(folder);
        PROTECTED.iter().for_each(|name| rules.protect(&folder.join(name)));
        lists = vec![folder.join("modules"), folder.join("worktrees")];
    }
    for entry in lists.iter().flat_map(|list| list.read_dir()).flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            protect_folder(rules, &entry.path(), depth + 1);
        }
    }
}

/// Who would remove or overwrite a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Writer {
    Git,
    Other,
}

/// The Git folder that would lose a ref or its log if `path` were removed or overwritten.
pub(super) fn history_in<'a>(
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
