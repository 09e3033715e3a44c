//! A session, live: its newest events and its state, then each change.

use std::time::Duration;

use cordis::Context;
use futures_util::{Stream, TryStreamExt};
use harness_kernel::{Cursor, Error, Followed};
use harness_plugins::remote::{Session, SessionError};
use tokio::time::timeout;
use typert::Live;

use super::page::{HistoryPage, PAGE_EVENTS, Tail, read};
use super::state::{Fold, SessionState};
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
    ctx: Context,
    mut resumed: Option<Cursor>,
) -> impl Stream<Item = Result<(Cursor, SessionUpdate), SessionError>> {
    async_stream::try_stream! {
        loop {
            let (mut fold, mut tail) = (Fold::default(), Tail::new(PAGE_EVENTS));
            // Beyond its durable events a reader has seen only chunks, which change no state.
            let end = resumed.map_or(u64::MAX, |cursor| cursor.durable);
            let stored = read(&session, 0..end, |event| {
                fold.apply(event);
                tail.push(event);
            })
            .await?;
            let resumed = resumed.take().filter(|cursor| cursor.durable == stored);
            let mut cursor = resumed.unwrap_or(Cursor::stored(stored));
            let mut log = session.agents().follow(session.id(), cursor);

            let mut shown = None;
            if resumed.is_none() {
                let state = fold.state(&session, &ctx, fold.is_abandoned(&session).await?);
                let HistoryPage { events, has_more } = tail.into_page();
                shown = Some(state.clone());
                yield (cursor, SessionUpdate::Snapshot { events, has_more, state });
            } else {
                drop(tail);
            }
            loop {
                let (mut events, mut is_abandoned) = (Vec::new(), false);
                match timeout(SILENCE, log.try_next()).await {
                    Err(_) => is_abandoned = fold.is_abandoned(&session).await?,
                    Ok(next) => match next?.ok_or_else(|| Error::Closed(session.id().clone()))? {
                        Followed::Reset(_) => break,
                        Followed::Events(more, after) => (events, cursor) = (more, after),
                    },
                }
                events.iter().for_each(|event| fold.apply(event));
                let is_streaming = !events.is_empty() && events.iter().all(|it| it.is_chunk());
                let state = fold.state(&session, &ctx, is_abandoned);
                let state = (shown.as_ref() != Some(&state)).then(|| shown.insert(state).clone());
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
