//! Tells the watchers of lists when to look again. One task looks for all of a host's watchers.

use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::sync::watch;

use super::database::Database;
use super::hints::Watch;
use super::listing::NEWEST;

/// The least time between two changes that are reported, however busy the database is.
const PAUSE: Duration = Duration::from_millis(250);
/// How long a change may go unreported that has no hint and is not among the newest sessions,
/// such as a row that was deleted by hand.
const RECHECK: Duration = Duration::from_secs(10);
/// How many of the newest sessions are compared. One that is written becomes the newest.
const COMPARED: i64 = 16;

#[derive(PartialEq)]
struct State {
    /// Differs after one of the newest sessions is written, or any starts or stops running.
    sessions: String,
    /// Differs after any commit on the server, even the renewal of a lease.
    commits: String,
}

impl State {
    async fn read(database: &Database) -> Option<Self> {
        let sql = format!(
            "SELECT concat(
                ARRAY(SELECT (key, next_seq) FROM {NEWEST}),
                ARRAY(
                    SELECT key FROM harness_sessions AS session
                    WHERE is_active AND harness_is_held(session)
                )
            ), pg_current_snapshot()::text"
        );
        let row = database.query(&sql, &[&COMPARED]).await.ok()?.pop()?;
        Some(Self { sessions: row.get(0), commits: row.get(1) })
    }
}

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
        let (mut reported, mut reported_at) = (None::<State>, Instant::now());
        loop {
            let is_hinted = hints.next().await;
            if self.0.is_closed() {
                reported = None;
                continue;
            }
            let state = State::read(&database).await;
            let differs = match (&state, &reported) {
                (Some(now), Some(old)) if reported_at.elapsed() >= RECHECK => now != old,
                (Some(now), Some(old)) => now.sessions != old.sessions,
                // After a failure, the watcher's own query is what reports it.
                _ => true,
            };
            if is_hinted || differs {
                (reported, reported_at) = (state, Instant::now());
                self.0.send_replace(());
                tokio::time::sleep(PAUSE).await;
            }
        }
    }
}
