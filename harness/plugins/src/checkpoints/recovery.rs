//! Rolls back an undo or a redo that was cut short.
//!
//! Nobody was told that it had succeeded, so they may well run it again. Were it finished instead,
//! that would take back a second turn.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use cordis::Context;
use futures_util::FutureExt;
use harness_kernel::agent::{Agent, Closing, Delete, Opened, PreStep};
use harness_kernel::hosting::Agents;
use harness_kernel::log::data::Restore;
use harness_kernel::log::{Body, SessionId, StoreError};
use tokio::sync::{Mutex, OnceCell};

use super::cache;
use super::history::History;
use super::plan::Plan;
use super::restore::{self, blobs_of};
use crate::disk::on_disk;
use crate::path::real_or_given;

/// Held for an agent while its files are restored.
pub(super) type OneAtATime = Mutex<()>;

/// A locked file in the data folder, which names a session whose files are being restored. One
/// that is left behind tells the next start which log to look at. A log alone starts no rollback,
/// or opening a forged one would write files.
pub(super) struct Marker {
    path: PathBuf,
    _lock: File,
}

impl Marker {
    fn folder() -> anyhow::Result<PathBuf> {
        Ok(cache::folder()?.join("restoring"))
    }

    pub(super) async fn create(id: &SessionId) -> anyhow::Result<Self> {
        let (folder, id) = (Self::folder()?, id.clone());
        on_disk(move || {
            let path = folder.join(id.escaped());
            let mut file = cache::open_private(&path)?;
            file.lock()?;
            file.write_all(id.as_str().as_bytes())?;
            file.sync_all()?;
            File::open(folder)?.sync_all()?;
            Ok(Self { path, _lock: file })
        })
        .await
    }

    /// Waits for whoever holds the session's marker, and takes it unless they removed it.
    async fn take(id: &SessionId) -> Option<Self> {
        let path = Self::folder().ok()?.join(id.escaped());
        on_disk(move || {
            let file = File::open(&path).ok()?;
            file.lock().ok()?;
            (file.metadata().ok()?.nlink() > 0).then_some(Self { path, _lock: file })
        })
        .await
    }

    pub(super) fn remove(self) {
        fs::remove_file(&self.path).ok();
    }

    /// The sessions of those that no process holds.
    fn left_behind() -> Vec<SessionId> {
        let entries = Self::folder().into_iter().flat_map(fs::read_dir).flatten().flatten();
        let files = entries.filter_map(|entry| File::open(entry.path()).ok());
        let free = files.filter(|file| file.try_lock().is_ok());
        free.filter_map(|file| std::io::read_to_string(file).ok()?.parse().ok()).collect()
    }
}

/// Rolls back, once, what processes that have died left half done.
#[derive(Clone)]
struct AtStart(Arc<Agents>, Arc<OnceCell<()>>);

impl AtStart {
    async fn run(self) {
        let all = || async {
            for id in Marker::left_behind() {
                roll_back(&self.0, &id).await.unwrap_or_else(|error| warn(&id, &error));
            }
        };
        self.1.get_or_init(all).await;
    }
}

pub(super) fn register(ctx: &Context) -> anyhow::Result<()> {
    // It needs the store, which may mount later. No turn, delete or exit goes ahead of it.
    let at_start = AtStart(ctx.require()?, Arc::default());
    let (plugin, done) = (ctx.clone(), at_start.clone().run());
    ctx.spawn(async move {
        plugin.ready().await;
        done.await;
    });
    ctx.on_shutdown(at_start.clone().run());
    let first = at_start.clone();
    ctx.wrap(move |step: PreStep, next| first.clone().run().then(|()| next.run(step)));
    ctx.wrap(move |delete: Delete, next| at_start.clone().run().then(|()| next.run(delete)));

    // The undo may have died since this process started.
    ctx.on(|Opened { agent }| {
        if agent.view(|view| view.restoring().is_some())
            && let Ok(alone) = agent.local::<OneAtATime>().try_lock_owned()
            && let Ok(pause) = agent.pause()
        {
            let agent = agent.clone();
            tokio::spawn(async move {
                abandon(&agent).await.unwrap_or_else(|error| warn(agent.id(), &error));
                drop((pause, alone));
            });
        }
    });
    ctx.wrap(|closing: Closing, next| async move {
        drop(closing.agent.local::<OneAtATime>().lock().await);
        next.run(closing).await;
    });
    Ok(())
}

fn warn(id: &SessionId, error: &anyhow::Error) {
    tracing::warn!("an undo or redo in session `{id}` is half done: {error:#}");
}

/// Rolls back the restore that a paused agent's log ends in, if it does, and logs that.
pub(super) async fn abandon(agent: &Agent) -> anyhow::Result<()> {
    let Some(restore) = agent.view(|view| view.restoring().cloned()) else { return Ok(()) };
    roll_back(agent.agents(), agent.id()).await?;
    let (kept, unlocked) = Default::default();
    agent.append(Body::RestoreAbandoned(Restore { kept, unlocked, ..restore }));
    Ok(())
}

/// It needs no agent, and takes no lock on the session.
async fn roll_back(agents: &Agents, id: &SessionId) -> anyhow::Result<()> {
    let (Some(marker), store) = (Marker::take(id).await, agents.store()) else { return Ok(()) };
    let view = match store.view(id).await {
        // It is in another store, which a later start may have.
        Err(StoreError::NotFound(_)) => return Ok(()),
        view => view?,
    };
    if let Some(begun) = view.restoring().cloned()
        && let Some(cwd) = view.cwd(&store.header(id).await?).cloned()
    {
        let plan = Plan::new(&History::read(&*store, id).await?, begun.turn, begun.direction)?;
        let contents = blobs_of(store, id);
        on_disk(move || {
            let root = real_or_given(&cwd);
            plan.steps.keys().for_each(|path| restore::remove_temporary(&root, path));
            restore::apply(&root, &plan.rollback(&root, &begun)?, &contents)
        })
        .await?;
        tracing::warn!("an undo or redo in session `{id}` did not finish, and was rolled back");
    }
    marker.remove();
    Ok(())
}
