//! The Typert service `timeline`: a search through one session's log, and its events as stored.

mod filter;
mod json;
mod page;

use harness_plugins::remote::{Session, SessionError};
use typert::{Download, Live, Signal};

use self::page::{TimelinePage, TimelineRequest};
use super::events::stored_event;

/// A longer event is given whole only as a download.
const MAX_EVENT_BYTES: usize = 1 << 20;

/// `api-sessions` mounts it.
pub(crate) struct TimelineService;

#[typert::wire(output)]
#[serde(rename_all = "camelCase")]
struct StoredEvent {
    /// Its line of the log. It travels as text, since parsing would round large numbers.
    json: String,
    /// The size of the whole line.
    bytes: usize,
    /// Whether `json` is only the first 1 MiB. `download` gives all of it.
    is_cut: bool,
}

#[typert::error]
#[derive(Debug, thiserror::Error)]
enum EventError {
    /// The log has no event with this `seq`.
    #[error("the session has no such event")]
    #[typert(status = 404)]
    EventNotFound,
    #[error(transparent)]
    #[typert(flatten)]
    Session(#[from] SessionError),
}

/// A session's log, event by event. Reading it neither locks nor resumes the session.
#[typert::service("timeline")]
impl TimelineService {
    /// A page of the events that match a filter, without the chunks, by default the newest.
    #[remote]
    async fn search(
        &self,
        agent: Live<Session>,
        request: TimelineRequest,
        signal: Signal,
    ) -> Result<TimelinePage, SessionError> {
        tokio::select! {
            page = TimelinePage::read(&agent, request) => page,
            // Nobody reads this answer.
            () = signal.cancelled() => Ok(TimelinePage::default()),
        }
    }

    /// One event as it is stored.
    #[remote]
    async fn event(&self, agent: Live<Session>, seq: u64) -> Result<StoredEvent, EventError> {
        let line = stored_line(&agent, seq).await?;
        let json = line[..line.floor_char_boundary(MAX_EVENT_BYTES)].to_owned();
        Ok(StoredEvent { is_cut: json.len() < line.len(), bytes: line.len(), json })
    }

    /// One event as it is stored, whatever its size.
    #[remote(query)]
    async fn download(&self, agent: Live<Session>, seq: u64) -> Result<Download, EventError> {
        let file = Download::from_bytes(stored_line(&agent, seq).await?);
        Ok(file.name(format!("event-{seq}.json")))
    }
}

async fn stored_line(session: &Session, seq: u64) -> Result<String, EventError> {
    let event = stored_event(session, seq).await?.ok_or(EventError::EventNotFound)?;
    Ok(blocking(move || serde_json::to_string(&event)).await?)
}

/// Works on events off the runtime's threads, since one event can hold many megabytes.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> serde_json::Result<T> + Send + 'static,
) -> Result<T, SessionError> {
    let failed = |reason| SessionError::StoreFailed { reason };
    let done = tokio::task::spawn_blocking(work).await.map_err(|it| failed(it.to_string()))?;
    done.map_err(|it| failed(it.to_string()))
}
