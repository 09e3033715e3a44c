//! What may be done with each path. Commands and file tools are held to the same [`Rules`].

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::path::Resolved;

/// The access to a path, and to all below it that has no rule of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Access {
    Hidden,
    /// A file of settings. Commands see this text in its place.
    Scrubbed(String),
    Readable,
    /// Readable, though it is in a writable folder: it could run code outside the sandbox.
    Protected,
    /// Git's index, while a file that it tracks is hidden.
    Frozen,
    /// Git's objects. Commands can add to them, and change none.
    AppendOnly,
    /// Commands write to the sandbox's own layer over it. File tools only read it.
    Cache,
    Writable,
}

impl Access {
    pub(crate) fn is_hidden(&self) -> bool {
        matches!(self, Self::Hidden | Self::Scrubbed(_))
    }

    pub(crate) fn commands_can_write(&self) -> bool {
        matches!(self, Self::Cache | Self::Writable)
    }
}

/// All paths in here are real ones, with no link on the way. A path with no rule is readable.
/// They are kept as `OsString`s, which serde carries even if they are not UTF-8.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Rules {
    #[serde(with = "pairs")]
    by_path: BTreeMap<OsString, Access>,
    /// Links that lead to a path with a rule. Replacing one would get around that rule.
    links: BTreeSet<OsString>,
    /// Writable home folders, in which no name that starts with a dot may be made.
    homes: Vec<OsString>,
    /// The Git folders whose history is kept.
    git_folders: BTreeSet<OsString>,
}

impl Rules {
    /// The nearest rule decides.
    pub(crate) fn access(&self, path: &Path) -> &Access {
        self.rule_for(path).map_or(&Access::Readable, |(_, access)| access)
    }

    pub(super) fn rule_for<'a>(&self, path: &'a Path) -> Option<(&'a Path, &Access)> {
        path.ancestors().find_map(|step| {
            let implied = self.is_dotfile(step).then_some(&Access::Protected);
            Some((step, self.by_path.get(step.as_os_str()).or(implied)?))
        })
    }

    fn is_dotfile(&self, path: &Path) -> bool {
        self.homes.iter().any(|home| path.parent() == Some(Path::new(home)))
            && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    }

    /// Each folder comes before all that is in it.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&Path, &Access)> {
        self.by_path.iter().map(|(path, access)| (Path::new(path), access))
    }

    /// The paths that must stay where they are. So must the folders above them.
    pub(super) fn fixed_paths(&self) -> impl Iterator<Item = &Path> {
        self.by_path.keys().chain(&self.links).map(Path::new)
    }

    /// The Git folder that holds `path`, and the path from there.
    pub(super) fn in_git_folder<'a>(&self, path: &'a Path) -> Option<(&'a Path, &'a Path)> {
        let folder = path.ancestors().find(|step| self.git_folders.contains(step.as_os_str()))?;
        Some((folder, path.strip_prefix(folder).ok()?))
    }

    pub(super) fn git_folders(&self) -> impl Iterator<Item = &Path> {
        self.git_folders.iter().map(Path::new)
    }

    pub(super) fn keep_history(&mut self, git_folder: &Path) {
        self.git_folders.insert(git_folder.into());
        let objects = git_folder.join("objects");
        if objects.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            self.set(objects, Access::AppendOnly);
        }
    }

    pub(super) fn set(&mut self, real: impl Into<PathBuf>, access: Access) {
        self.by_path.insert(real.into().into(), access);
    }

    /// Hides what `path` leads to. A missing path needs a rule only where it could be made.
    pub(super) fn hide(&mut self, path: &Path) {
        let exists = path.symlink_metadata().is_ok();
        if (exists || self.access(path).commands_can_write())
            && let Some(real) = self.follow(path)
        {
            self.set(real, Access::Hidden);
        }
    }

    /// Hides a store of secrets, and the files that it only has links to. An agent's own folder
    /// links to Markdown as well, which is instructions that the user shares between agents.
    pub(super) fn hide_store(&mut self, store: &Path) {
        self.hide(store);
        let is_an_agents = [".codex", ".dsh"].iter().any(|name| store.ends_with(name));
        for entry in store.read_dir().into_iter().flatten().flatten() {
            let (is_link, path) = (entry.file_type().is_ok_and(|it| it.is_symlink()), entry.path());
            let is_instructions = is_an_agents && path.extension().is_some_and(|it| it == "md");
            if is_link && !is_instructions && path.is_file() {
                self.hide(&path);
            }
        }
    }

    /// Makes what `path` leads to read-only, if it is writable and was not made so by name.
    pub(super) fn protect(&mut self, path: &Path) {
        let Some(real) = self.follow(path) else { return };
        let is_writable = self.is_dotfile(&real) || self.access(&real).commands_can_write();
        if is_writable && !self.by_path.contains_key(real.as_os_str()) {
            self.set(real, Access::Protected);
        }
    }

    /// Protects the startup files and settings of a home folder that is writable.
    pub(super) fn protect_home(&mut self, home: &Path) {
        // Some containers have the temp folder for a home, and temp files often start with a dot.
        if *self.access(home) != Access::Writable || home == "/tmp" || home == std::env::temp_dir()
        {
            return;
        }
        self.homes.push(home.into());
        for entry in home.read_dir().into_iter().flatten().flatten() {
            if self.is_dotfile(&entry.path()) {
                self.protect(&entry.path());
            }
        }
        // The usual startup files put it first on `PATH`.
        self.protect(&home.join("bin"));
    }

    /// Shows commands `text` in place of the file that `path` leads to.
    pub(super) fn replace(&mut self, path: &Path, text: String) {
        if let Some(real) = self.follow(path).filter(|real| !self.access(real).is_hidden()) {
            self.set(real, Access::Scrubbed(text));
        }
    }

    /// Makes a hidden path readable. What is hidden below it by a rule of its own stays so.
    pub(super) fn reveal(&mut self, real: &Path) {
        if self.access(real).is_hidden() {
            self.set(real, Access::Readable);
        }
    }

    /// The real path, with the links on the way fixed in place.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let Resolved { path, links } = Resolved::new(path).ok()?;
        self.links.extend(links.into_iter().map(PathBuf::into_os_string));
        // It is how people turn off a history or their hooks, and every program needs it.
        Some(path).filter(|path| path != "/dev/null")
    }
}

/// JSON has only text for the keys of a map.
mod pairs {
    use serde::{Deserializer, Serializer};

    use super::{Access, BTreeMap, Deserialize, OsString};

    type Map = BTreeMap<OsString, Access>;

    pub(super) fn serialize<S: Serializer>(map: &Map, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map, D::Error> {
        Ok(Vec::deserialize(deserializer)?.into_iter().collect())
    }
}
