//! Lists of sessions: all of them, or those that hold a text.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::{Stream, TryStreamExt};
use harness_kernel::{Agents, Body, Event, SessionSummary, Source, StoreError};
use harness_plugins::remote::{SessionError, SessionId};
use regex::{Regex, RegexBuilder};
use typert::Signal;

const DEFAULT_LIMIT: usize = 100;
/// Other processes and hosts write sessions too, and only the store knows of that.
const POLL: Duration = Duration::from_secs(1);
/// How much text a snippet shows on each side of a match.
const SNIPPET_BYTES: usize = 60;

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
#[derive(Clone, PartialEq)]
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
    let running = agents.running().await?;
    let wanted = top_level(agents).await?.skip(request.offset.unwrap_or(0));
    let mut items = wanted.map(|summary| SessionItem::new(summary, &running, None));
    let page = items.by_ref().take(request.limit.unwrap_or(DEFAULT_LIMIT)).collect();
    Ok(SessionList { items: page, has_more: items.next().is_some() })
}

pub(super) fn watch(
    agents: Agents,
    request: ListRequest,
) -> impl Stream<Item = Result<SessionList, SessionError>> {
    async_stream::try_stream! {
        let mut shown = None;
        loop {
            let now = list(&agents, request).await?;
            if shown.as_ref() != Some(&now) {
                yield shown.insert(now).clone();
            }
            tokio::time::sleep(POLL).await;
        }
    }
}

pub(super) async fn search(
    agents: &Agents,
    request: SearchRequest,
    signal: &Signal,
) -> Result<SessionList, SessionError> {
    let pattern = RegexBuilder::new(&regex::escape(request.query.trim()))
        .case_insensitive(true)
        .build()
        .map_err(|error| SessionError::InvalidRequest { reason: error.to_string() })?;
    let (running, mut items) = (agents.running().await?, Vec::new());
    for summary in top_level(agents).await? {
        if signal.is_cancelled() {
            return Ok(SessionList { items, has_more: true });
        }
        let found = match summary.title.as_deref().and_then(|title| snippet(&pattern, title)) {
            Some(found) => Some(found),
            None => match search_log(agents, &summary, &pattern).await {
                // One bad log should not hide the others.
                Err(StoreError::Damaged { .. } | StoreError::NotFound(_)) => None,
                found => found?,
            },
        };
        if found.is_some() {
            if items.len() == request.limit.unwrap_or(DEFAULT_LIMIT) {
                return Ok(SessionList { items, has_more: true });
            }
            items.push(SessionItem::new(summary, &running, found));
        }
    }
    Ok(SessionList { items, has_more: false })
}

async fn top_level(agents: &Agents) -> Result<impl Iterator<Item = SessionSummary>, SessionError> {
    Ok(agents.list().await?.into_iter().filter(|it| it.header.delegation_depth == 0))
}

async fn search_log(
    agents: &Agents,
    summary: &SessionSummary,
    pattern: &Regex,
) -> Result<Option<String>, StoreError> {
    let mut pages = agents.store().read(&summary.header.id, 0).await?;
    while let Some(page) = pages.try_next().await? {
        if let Some(found) = page.iter().find_map(|event| snippet(pattern, &spoken(event)?)) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// What a person or the model said, and not what a tool or plugin added.
fn spoken(event: &Event) -> Option<String> {
    match event.body() {
        Body::UserMessage(message) if message.source == Source::User => Some(message.text()),
        Body::AssistantMessage(answer) => Some(answer.message.text()),
        _ => None,
    }
}

fn snippet(pattern: &Regex, text: &str) -> Option<String> {
    let found = pattern.find(text)?;
    let start = text.floor_char_boundary(found.start().saturating_sub(SNIPPET_BYTES));
    let end = text.floor_char_boundary(found.end() + SNIPPET_BYTES);
    let words = text[start..end].split_whitespace().collect::<Vec<_>>().join(" ");
    let cut = |is_cut| if is_cut { "…" } else { "" };
    Some(format!("{}{words}{}", cut(start > 0), cut(end < text.len())))
}

impl SessionItem {
    fn new(
        SessionSummary { header, title, updated_at, is_locked_in_turn }: SessionSummary,
        running: &HashSet<harness_kernel::SessionId>,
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
