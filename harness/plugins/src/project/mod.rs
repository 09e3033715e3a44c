//! Reads the files by which a project or a user sets an agent up, such as skills and hooks.

mod files;
mod front_matter;
mod homes;
mod markdown;
mod walk;

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cordis::Context;
use harness_kernel::agent::Agent;
use parking_lot::Mutex;

pub(crate) use self::files::{CODEX_SKILL_SETTINGS, Text};
use self::homes::SETUP_FOLDERS;
pub(crate) use self::homes::user_folder;
pub(crate) use self::markdown::Markdown;
pub(crate) use self::walk::Found;
use crate::path::real_or_given;
use crate::sandbox::{FileGuard, hidden_by_name, hidden_from, repository_top};

/// The line, counted from 1, in which the byte at `offset` stands.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
}

/// Whose a file is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// It came with the project, so it may be a stranger's.
    Project,
    /// It is in the home folder or the data folder.
    User,
}

/// The repository around a working folder, or else that folder. Every method may block. It
/// remembers which folders exist, so make a new one to see changes.
pub(crate) struct Project {
    /// Its real path.
    pub(crate) root: PathBuf,
    /// The real path of the working folder.
    pub(crate) cwd: PathBuf,
    agent: Option<Agent>,
    homes: OnceLock<Vec<PathBuf>>,
    setups: OnceLock<Vec<PathBuf>>,
    /// Most steps find no file, and so need no guard.
    guard: OnceLock<FileGuard>,
    quick_guard: OnceLock<FileGuard>,
}

impl Project {
    /// For files that no model will read.
    pub(crate) fn at(cwd: &Path) -> Self {
        let cwd = real_or_given(cwd);
        let root = repository_top(&cwd).unwrap_or(&cwd).to_owned();
        let (homes, setups, guard, quick_guard) = Default::default();
        Self { root, cwd, agent: None, homes, setups, guard, quick_guard }
    }

    /// An agent's project, less what the sandbox hides when it confines that agent.
    pub(crate) fn of(agent: &Agent) -> Self {
        Self { agent: Some(agent.clone()), ..Self::at(agent.cwd()) }
    }

    /// The folders called `name`, such as `skills`, that exist in a set-up: from the working folder
    /// up to the root, and then the user's. An earlier one wins.
    pub(crate) fn folders(&self, name: &str) -> Vec<(Origin, PathBuf)> {
        let project = self.setups().iter().map(|folder| (Origin::Project, folder));
        let all = project.chain(self.homes().iter().map(|folder| (Origin::User, folder)));
        let all = all.map(|(origin, folder)| (origin, folder.join(name)));
        all.filter(|(_, folder)| folder.is_dir()).collect()
    }

    /// The real paths of the user's set-up folders, from the data folder to `~/.codex`.
    pub(crate) fn homes(&self) -> &[PathBuf] {
        self.homes.get_or_init(homes::existing)
    }

    fn setups(&self) -> &[PathBuf] {
        self.setups.get_or_init(|| {
            let above = self.cwd.ancestors().take_while(|folder| folder.starts_with(&self.root));
            let all = above.flat_map(|folder| SETUP_FOLDERS.map(|(name, _)| folder.join(name)));
            // The working folder may be the home folder.
            all.filter(|it| it.is_dir() && !self.homes().contains(&real_or_given(it))).collect()
        })
    }

    fn holds(&self, real: &Path) -> bool {
        real.strip_prefix(&self.root).is_ok_and(|inside| !inside.starts_with(".git"))
    }

    /// What the sandbox hides. These files reach the model unasked, so full access does not lift it.
    fn guard(&self) -> &FileGuard {
        self.guard.get_or_init(|| self.agent.as_ref().map(hidden_from).unwrap_or_default())
    }

    /// Enough for Markdown, which is all that most steps read.
    fn quick_guard(&self) -> &FileGuard {
        self.quick_guard.get_or_init(|| self.agent.as_ref().map(hidden_by_name).unwrap_or_default())
    }
}

#[derive(Default)]
struct Warned(Mutex<HashSet<String>>);

/// Files are read again and again, and what is wrong with one is said once in a process.
pub(crate) fn warn_once(ctx: &Context, warning: impl Display) {
    let warning = warning.to_string();
    if ctx.tree_state::<Warned>().0.lock().insert(warning.clone()) {
        // It may quote a stranger's file or its name, which must not steer a terminal.
        tracing::warn!("{}", warning.replace(|it: char| it.is_control() && it != '\n', "\u{fffd}"));
    }
}
