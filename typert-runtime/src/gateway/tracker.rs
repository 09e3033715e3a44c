//! Counts what is under way, and waits for it to end.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use tokio::sync::Notify;

/// tokio-util's `TaskTracker` does this too, but its feature would slow an author's build.
#[derive(Default)]
pub(super) struct Tracker(Arc<Count>);

#[derive(Default)]
struct Count {
    under_way: AtomicUsize,
    /// Notifying takes a lock, so calls skip it until a shutdown waits.
    is_awaited: AtomicBool,
    idle: Notify,
}

/// One thing under way, until it is dropped.
pub(crate) struct Tracked(Arc<Count>);

impl Tracker {
    pub(super) fn track(&self) -> Tracked {
        self.0.under_way.fetch_add(1, SeqCst);
        Tracked(Arc::clone(&self.0))
    }

    pub(super) fn len(&self) -> usize {
        self.0.under_way.load(SeqCst)
    }

    /// Waits until nothing is under way.
    pub(super) async fn wait(&self) {
        self.0.is_awaited.store(true, SeqCst);
        loop {
            let idle = self.0.idle.notified();
            if self.len() == 0 {
                return;
            }
            idle.await;
        }
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        if self.0.under_way.fetch_sub(1, SeqCst) == 1 && self.0.is_awaited.load(SeqCst) {
            self.0.idle.notify_waiters();
        }
    }
}
