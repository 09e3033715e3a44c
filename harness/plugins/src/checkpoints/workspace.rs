//! One working folder, as all the sessions of this process see it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use anyhow::bail;
use harness_kernel::agent::Agent;
use harness_kernel::log::{BlobId, SessionId};
use parking_lot::Mutex;

use super::Config;
use super::cache::Cache;
use super::exclusions::Exclusions;
use super::scan::{Change, Scan, TooManyFiles};
use super::tree::Tree;
use super::watch::{CallKey, Found, Reach, Watch, Watches};
use crate::path::real_or_given;
use crate::sandbox::known_secrets;
use crate::secrets::Redactor;

#[derive(Default)]
pub(super) struct Workspaces(Mutex<HashMap<PathBuf, Weak<Workspace>>>);

impl Workspaces {
    pub(super) fn get(&self, folder: &Path, config: Config) -> Arc<Workspace> {
        let (root, mut open) = (real_or_given(folder), self.0.lock());
        open.retain(|_, workspace| workspace.strong_count() > 0);
        let workspace = open.get(&root).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (disk, watches, secrets) = Default::default();
            Arc::new(Workspace { root: root.clone(), config, disk, watches, secrets })
        });
        open.insert(root, Arc::downgrade(&workspace));
        workspace
    }
}

/// Its methods wait for the disk, and for each other.
pub(super) struct Workspace {
    pub(super) root: PathBuf,
    config: Config,
    /// Locked before `watches`.
    disk: Mutex<Disk>,
    watches: Mutex<Watches>,
    /// A file with one of these is not copied.
    secrets: Mutex<Arc<Redactor>>,
}

#[derive(Default)]
struct Disk {
    tree: Tree,
    cache: Option<Cache>,
    /// Those that the cache has been told of.
    sessions: HashSet<SessionId>,
    /// Why the whole workspace is not scanned again.
    too_large: Option<String>,
}

impl Workspace {
    /// Brings up to date the secrets that later scans look for, and gives them.
    pub(super) async fn learn_secrets(&self, agent: &Agent) -> Arc<Redactor> {
        let secrets = known_secrets(agent).await;
        self.secrets.lock().clone_from(&secrets);
        secrets
    }

    /// Takes in what others have changed, and starts to watch for `agent`.
    pub(super) fn watch(
        &self,
        agent: &Agent,
        call: CallKey,
        reach: Reach,
    ) -> anyhow::Result<Arc<Watch>> {
        let mut disk = self.disk.lock();
        // A cache that was damaged or removed is made anew.
        self.scan(&mut disk, agent, &reach).or_else(|_| self.scan(&mut disk, agent, &reach))?;
        Ok(self.watches.lock().open(agent, call, reach))
    }

    /// Opens the copy or makes it, so that the first call need not wait for all of that.
    pub(super) fn prepare(&self, agent: &Agent) {
        let mut disk = self.disk.lock();
        // A call that needs the copy meets any failure again, and reports it.
        let is_open = self.scan(&mut disk, agent, &Reach::Paths(Vec::new())).is_ok();
        if is_open && disk.tree.folders.is_empty() {
            self.scan(&mut disk, agent, &Reach::All).ok();
        }
    }

    /// Looks at what is within `reach`, and gives all that `agent` has changed.
    pub(super) fn collect(&self, agent: &Agent, reach: &Reach) -> Found {
        // A failure is among what is found.
        self.scan(&mut self.disk.lock(), agent, reach).ok();
        self.watches.lock().take(agent.id())
    }

    /// Why `path` is in no checkpoint, if it or a folder above it is left out.
    pub(super) fn why_left_out(&self, path: &Path) -> Option<&'static str> {
        let disk = self.disk.lock();
        path.ancestors().find_map(|step| disk.tree.get(step)?.state.as_ref().err().copied())
    }

    pub(super) fn contents(&self, blob: &BlobId) -> anyhow::Result<Vec<u8>> {
        let mut disk = self.disk.lock();
        let Some(cache) = &disk.cache else { bail!("the copy of the workspace was lost") };
        cache.get(blob).inspect_err(|error| {
            Cache::remove(&self.root);
            self.start_over(&mut disk, error);
        })
    }

    fn scan(&self, disk: &mut Disk, agent: &Agent, reach: &Reach) -> anyhow::Result<()> {
        if matches!(reach, Reach::All) {
            self.check_size(disk)?;
        }
        let changes = self.scan_disk(disk, agent, reach).inspect_err(|error| {
            if error.is::<TooManyFiles>() {
                disk.too_large = Some(error.to_string());
            } else if Cache::is_damage(error) {
                Cache::remove(&self.root);
            }
            self.start_over(disk, error);
        })?;
        self.watches.lock().assign(&self.root, changes);
        Ok(())
    }

    fn check_size(&self, disk: &Disk) -> anyhow::Result<()> {
        if std::env::home_dir().is_some_and(|home| real_or_given(&home).starts_with(&self.root)) {
            bail!("the working folder holds the whole home folder");
        }
        disk.too_large.clone().map_or(Ok(()), |why| Err(anyhow::Error::msg(why)))
    }

    fn scan_disk(
        &self,
        disk: &mut Disk,
        agent: &Agent,
        reach: &Reach,
    ) -> anyhow::Result<Vec<Change>> {
        let exclusions = Exclusions::new(agent, &self.root);
        if exclusions.is_store() {
            bail!("the working folder is where the harness keeps its own data");
        }
        let cache = match &mut disk.cache {
            Some(cache) => cache,
            none => {
                let (cache, saved) = Cache::open(&self.root)?;
                disk.tree = saved;
                none.insert(cache)
            }
        };
        if disk.sessions.insert(agent.id().clone()) {
            cache.add_session(agent.id())?;
        }
        let secrets = self.secrets.lock().clone();
        let scan =
            Scan::new(&self.root, &self.config, (&mut disk.tree, cache), exclusions, &secrets);
        match reach {
            Reach::All => scan.all(),
            Reach::Paths(paths) => scan.only(paths),
        }
    }

    /// To an empty tree every file is new, and an undo would remove it. So all watches end.
    fn start_over(&self, disk: &mut Disk, cause: &anyhow::Error) {
        *disk = Disk { too_large: disk.too_large.take(), ..Disk::default() };
        self.watches.lock().fail(&format!("{cause:#}"));
    }
}
