//! Lists of sessions: all of them, or those that hold a text.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use harness_kernel::hosting::Agents;
use harness_kernel::log::{ListQuery, Listing, SearchText, SessionSummary};
use harness_plugins::remote::{SessionError, SessionId};

const DEFAULT_LIMIT: usize = 100;
/// A session can stop running with no write, so a list that shows one is looked at this often.
const RUNNING_POLL: Duration = Duration::from_secs(1);

#[typert::wire(name = "ListSessionsRequest")]
#[derive(Clone, Copy, Default)]
pub(super) struct ListRequest {
    /// By default 100.
    #[schemars(range(min = 1, max = 10_000))]
    limit: Option<usize>,
    /// How many to skip.
    offset: Option<usize>,
}

#[typert::wire(name = "SearchSessionsRequest")]
pub(super) struct SearchRequest {
    #[schemars(length(min = 1, max = 500))]
    query: String,
    /// By default 100.
    #[schemars(range(min = 1, max = 10_000))]
    limit: Option<usize>,
}

#[typert::wire(output)]
#[derive(Clone, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(super) struct SessionList {
    items: Vec<SessionItem>,
    has_more: bool,
}

#[typert::wire(output)]
#[derive(Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
struct SessionItem {
    session_id: SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<PathBuf>,
    /// Unix milliseconds.
    created_at: u64,
    /// Unix milliseconds.
    updated_at: u64,
    /// The session that it was forked from.
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_session_id: Option<SessionId>,
    running: bool,
    /// In a search, the text around the first match.
    #[serde(skip_serializing_if = "Option::is_none")]
    snippet: Option<String>,
}

pub(super) async fn list(
    agents: &Agents,
    request: ListRequest,
) -> Result<SessionList, SessionError> {
    let (offset, limit) = (request.offset.unwrap_or(0), request.limit.unwrap_or(DEFAULT_LIMIT));
    page(agents, ListQuery { text: None, offset, limit }).await
}

pub(super) fn watch(
    agents: Agents,
    request: ListRequest,
) -> impl Stream<Item = Result<SessionList, SessionError>> {
    async_stream::try_stream! {
        let (mut changes, mut shown) = (agents.store().changes(), None);
        loop {
            let now = list(&agents, request).await?;
            let is_running = now.items.iter().any(|item| item.running);
            if shown.as_ref() != Some(&now) {
                yield shown.insert(now).clone();
            }
            tokio::select! {
                // They end if the store is replaced by an edit of the config.
                change = changes.next() => if change.is_none() {
                    changes = agents.store().changes();
                    tokio::time::sleep(RUNNING_POLL).await;
                },
                () = tokio::time::sleep(RUNNING_POLL), if is_running => {}
            }
        }
    }
}

pub(super) async fn search(
    agents: &Agents,
    request: SearchRequest,
) -> Result<SessionList, SessionError> {
    let (text, limit) = (SearchText::new(&request.query), request.limit.unwrap_or(DEFAULT_LIMIT));
    page(agents, ListQuery { text, offset: 0, limit }).await
}

async fn page(agents: &Agents, query: ListQuery) -> Result<SessionList, SessionError> {
    let Listing { sessions, has_more } = agents.query(&query).await?;
    let running = agents.running().await?;
    let items = sessions.into_iter().map(|(it, snippet)| SessionItem::new(it, &running, snippet));
    Ok(SessionList { items: items.collect(), has_more })
}

impl SessionItem {
    fn new(
        SessionSummary { header, title, updated_at, is_locked_in_turn }: SessionSummary,
        running: &HashSet<harness_kernel::log::SessionId>,
        snippet: Option<String>,
    ) -> Self {
        Self {
            session_id: (&header.id).into(),
            title,
            created_at: header.created_at,
            updated_at,
            parent_session_id: header.parent_session.as_ref().map(SessionId::from),
            running: is_locked_in_turn || running.contains(&header.id),
            cwd: header.cwd,
            snippet,
        }
    }
}
