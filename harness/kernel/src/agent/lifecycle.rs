//! How long an agent stays open, and how it closes.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{Agent, Closing, Options};
use crate::log::data::Queue;
use crate::log::{EndReason, StoreError};

/// How long an idle agent stays that does not fit `maxIdleBytes`: enough for a command on its way.
const BRIEF_IDLE: Duration = Duration::from_millis(100);

/// Keeps an agent from being released as idle.
#[must_use]
pub struct Work(watch::Sender<usize>);

impl Drop for Work {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

impl Agent {
    /// Keeps it live for as long as the guard is held.
    pub fn work(&self) -> Work {
        self.0.work.send_modify(|count| *count += 1);
        Work(self.0.work.clone())
    }

    /// Runs `task` to its end, which the agent waits for before it closes.
    pub(crate) fn spawn_work<T: Send + 'static>(
        &self,
        task: BoxFuture<'static, T>,
    ) -> JoinHandle<T> {
        let work = self.work();
        self.0.tasks.spawn(task.inspect(move |_| drop(work)))
    }

    /// Aborts its turn, drops its queued input, and gives its session up.
    pub async fn close(&self) {
        self.begin_closing();
        self.closed().await;
    }

    pub(crate) fn begin_closing(&self) {
        self.0.closing.cancel();
    }

    /// A token that is cancelled when it begins to close.
    pub fn closing(&self) -> CancellationToken {
        self.0.closing.child_token()
    }

    pub(crate) async fn closed(&self) {
        self.0.closed.cancelled().await;
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.0.closing.is_cancelled()
    }

    /// Waits for a reason to close, and closes.
    pub(crate) async fn run_until_closed(self) {
        let agents = self.agents();
        let idle_limit = Duration::from_millis(agents.settings().idle_release_ms);
        let drops_input = tokio::select! {
            () = self.0.closing.cancelled() => true,
            // After an edit of the config, the next kernel finds the queues in the log.
            () = agents.stopped() => agents.is_exiting(),
            () = self.0.log.closed() => false,
            () = self.unused_for(idle_limit) => false,
            () = self.drained() => false,
        };
        self.begin_closing();
        let reason = match self.0.log.error() {
            Some(lost @ StoreError::Lost(_)) => EndReason::Error { error: lost.into() },
            _ => EndReason::aborted("disposed"),
        };
        let draining = self.is_draining();
        self.abort(reason, drops_input && !draining);
        self.idle().await;
        self.0.tasks.close();
        self.0.tasks.wait().await;
        self.context().call(Closing { agent: self.clone() }, |_| async {}).await;
        self.0.scope.dispose().await;
        self.0.log.close().await;
        if draining {
            self.hand_over().await;
        }
        self.release_waiters();
        // Locals may hold this agent.
        let locals = std::mem::take(&mut *self.0.locals.lock());
        drop(locals);
        agents.forget(self.id());
        self.0.closed.cancel();
    }

    /// What to open its session with again, if it has left input in the log.
    pub(crate) fn options_to_resume(&self) -> Option<Options> {
        let waiting = [Queue::NextTurn, Queue::NextStep].map(|queue| self.queued(queue).len());
        (waiting != [0, 0]).then(|| self.0.options.lock().clone())
    }

    /// Resolves when it has had no work for `limit`, or has none and another process wants it.
    async fn unused_for(&self, limit: Duration) {
        let mut work = self.0.work.subscribe();
        loop {
            drop(work.wait_for(|count| *count == 0).await);
            let share = self.is_hosted().then(|| self.agents().reserve_idle(self));
            let limit = if matches!(share, Some(None)) { limit.min(BRIEF_IDLE) } else { limit };
            tokio::select! {
                _ = work.changed() => continue,
                () = tokio::time::sleep(limit) => {}
                () = self.wanted_elsewhere() => {}
            }
            // Events that the store has refused so far would be lost.
            if self.0.log.flush().await.is_ok() && *work.borrow() == 0 {
                return;
            }
        }
    }

    /// A server can open a session again at any time. A face with one peer keeps its sessions.
    async fn wanted_elsewhere(&self) {
        if !self.is_hosted() {
            return std::future::pending().await;
        }
        self.agents().store().release_requested(self.id()).await;
    }
}
