//! Tells the watchers of lists when to look again. One task looks for all of a host's watchers.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::sync::watch;

use super::database::Database;
use super::hints::Watch;

/// The least time between two changes that are reported, however busy the database is.
const PAUSE: Duration = Duration::from_millis(250);

/// Differs after any commit, and after the lease of a running session has run out.
const STATE: &str = "
    SELECT pg_current_snapshot()::text || ' ' || count(*)
    FROM harness_sessions AS session WHERE is_active AND harness_is_held(session)";

#[derive(Clone, Default)]
pub(super) struct Changes(watch::Sender<()>);

impl Changes {
    /// It ends when the store is dropped.
    pub(super) fn subscribe(&self) -> BoxStream<'static, ()> {
        let changes = stream::unfold(self.0.subscribe(), |mut changes| async move {
            changes.changed().await.ok().map(|()| ((), changes))
        });
        changes.boxed()
    }

    /// While anybody watches, it looks at each hint, and each second without one.
    pub(super) async fn look_forever(self, database: Database, mut hints: Watch) {
        let mut seen: Option<String> = None;
        loop {
            hints.next().await;
            if self.0.is_closed() {
                continue;
            }
            let state = database.query(STATE, &[]).await.ok().map(|rows| rows[0].get(0));
            // After a failure, the watcher's own query is what reports it.
            if state.is_none() || state != seen {
                seen = state;
                self.0.send_replace(());
                tokio::time::sleep(PAUSE).await;
            }
        }
    }
}
