//! Counts what is under way, and waits for it to end.

use tokio::sync::watch;

/// A channel that never sends. Its receivers are what it counts.
#[derive(Default)]
pub(super) struct Tracker(watch::Sender<()>);

/// One thing under way, until it is dropped.
pub(crate) type Tracked = watch::Receiver<()>;

impl Tracker {
    pub(super) fn track(&self) -> Tracked {
        self.0.subscribe()
    }

    pub(super) fn len(&self) -> usize {
        self.0.receiver_count()
    }

    /// Waits until nothing is under way.
    pub(super) async fn wait(&self) {
        self.0.closed().await;
    }
}
