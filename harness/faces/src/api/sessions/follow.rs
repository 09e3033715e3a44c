//! A session, live: its newest events and its state, then each change.

use std::time::Duration;

use futures_util::{Stream, TryStreamExt};
use harness_kernel::Error;
use harness_kernel::log::{Cursor, Followed};
use harness_plugins::remote::{Session, SessionError};
use tokio::time::timeout;
use typert::Live;

use super::page::HistoryPage;
use super::state::SessionState;
use crate::api::events::SessionEvent;

/// A host that dies logs nothing, so a turn that is silent for this long is looked into.
const SILENCE: Duration = Duration::from_secs(2);
/// Chunks that come within this time travel together.
const FRAME: Duration = Duration::from_millis(16);

#[typert::wire(output)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub(super) enum SessionUpdate {
    /// The newest events, in place of all that came before. It comes first, and again if chunks
    /// that were shown were lost in a crash.
    Snapshot { events: Vec<SessionEvent>, has_more: bool, state: SessionState },
    /// The next events, and the state if it has changed.
    Events {
        events: Vec<SessionEvent>,
        #[serde(skip_serializing_if = "Option::is_none")]
        state: Option<SessionState>,
    },
}

/// Each update, with the cursor that resumes after it.
pub(super) fn updates(
    session: Live<Session>,
    mut resumed: Option<Cursor>,
) -> impl Stream<Item = Result<(Cursor, SessionUpdate), SessionError>> {
    async_stream::try_stream! {
        let (agents, id) = (session.agents(), session.id());
        loop {
            let mut view = session.view().await?;
            let resumed = resumed.take().filter(|cursor| cursor.durable <= view.next_seq);
            let mut cursor = resumed.unwrap_or(Cursor::stored(view.next_seq));
            let mut log = agents.follow(id, cursor);

            let mut shown = None;
            if resumed.is_none() {
                let is_abandoned = agents.is_abandoned(id, &view).await?;
                let state = SessionState::of(&session, &view, is_abandoned).await;
                let HistoryPage { events, has_more } = HistoryPage::newest(&session, &view).await?;
                shown = Some(state.clone());
                yield (cursor, SessionUpdate::Snapshot { events, has_more, state });
            }
            loop {
                let (mut events, mut is_abandoned) = (Vec::new(), false);
                match timeout(SILENCE, log.try_next()).await {
                    Err(_) => is_abandoned = agents.is_abandoned(id, &view).await?,
                    Ok(next) => match next?.ok_or_else(|| Error::Closed(id.clone()))? {
                        Followed::Reset(_) => break,
                        Followed::Events(more, after) => (events, cursor) = (more, after),
                    },
                }
                events.iter().for_each(|event| view.apply(event));
                let is_streaming = !events.is_empty() && events.iter().all(|it| it.is_chunk());
                // A reader that resumed gets no state until its events have caught up with it.
                let mut state = None;
                if cursor.next >= view.next_seq {
                    let now = SessionState::of(&session, &view, is_abandoned).await;
                    state = (shown.as_ref() != Some(&now)).then(|| shown.insert(now).clone());
                }
                let events = SessionEvent::all(&events);
                if !events.is_empty() || state.is_some() {
                    yield (cursor, SessionUpdate::Events { events, state });
                }
                if is_streaming && cursor.next > cursor.durable {
                    tokio::time::sleep(FRAME).await;
                }
            }
        }
    }
}
