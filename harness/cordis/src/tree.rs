//! The running tree.

use std::sync::Arc;

use crate::context::ShutdownTask;
use crate::effects::Effects;
use crate::mounts::Mounts;
use crate::{Context, Error};

/// A tree of plugins.
#[derive(Clone, Debug)]
pub struct Tree {
    root: Context,
}

impl Default for Tree {
    fn default() -> Self {
        Self::new()
    }
}

impl Tree {
    /// An empty tree.
    pub fn new() -> Self {
        let mounts = Arc::<Mounts>::default();
        let registry = Arc::clone(&mounts.registry);
        let realms = Arc::default();
        Self { root: Context { mounts, registry, effects: Effects::new(), mount: None, realms } }
    }

    /// The host program's context.
    pub fn context(&self) -> Context {
        self.root.clone()
    }

    /// Mounts all that can be mounted, and fails if a plugin is left failed or pending.
    pub async fn start(&self) -> Result<(), Error> {
        let mounts = &self.root.mounts;
        let _turn = mounts.turn.lock().await;
        mounts.settle().await;
        Error::unless_empty(mounts.problems())?;
        mounts.ready.cancel();
        Ok(())
    }

    /// Runs the shutdown tasks, then unmounts every plugin, last started first.
    pub async fn shutdown(&self) {
        let mounts = &self.root.mounts;
        let _turn = mounts.turn.lock().await;
        for task in self.root.contributions::<ShutdownTask>().iter().rev() {
            let Some(task) = task.0.lock().take() else { continue };
            task.await;
        }
        mounts.retire_all();
        mounts.settle().await;
        Arc::clone(&self.root.effects).dispose().await;
    }
}
