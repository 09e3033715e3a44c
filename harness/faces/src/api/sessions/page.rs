//! Pages of a session's history.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use futures_util::TryStreamExt;
use harness_kernel::{Body, Event};
use harness_plugins::remote::{Session, SessionError};

use crate::api::events::SessionEvent;

pub(super) const PAGE_EVENTS: usize = 200;

#[typert::wire]
#[derive(Default)]
pub(super) struct HistoryRequest {
    /// Only events with a lower `seq`. Pass the first of one page to get the page before it.
    before: Option<u64>,
    /// How many events, by default 200. A page has more if that keeps a step whole.
    #[schemars(range(min = 1, max = 10_000))]
    limit: Option<usize>,
}

#[typert::wire(output)]
#[serde(rename_all = "camelCase")]
pub(super) struct HistoryPage {
    /// The oldest first.
    pub(super) events: Vec<SessionEvent>,
    /// Whether there are earlier events.
    pub(super) has_more: bool,
}

pub(super) async fn history(
    session: &Session,
    request: HistoryRequest,
) -> Result<HistoryPage, SessionError> {
    let mut tail = Tail::new(request.limit.unwrap_or(PAGE_EVENTS));
    read(session, 0..request.before.unwrap_or(u64::MAX), |event| tail.push(event)).await?;
    tail.chunks.clear();
    Ok(tail.into_page())
}

/// Visits the stored events in a range, and gives the `seq` after the last of them.
pub(super) async fn read(
    session: &Session,
    seqs: Range<u64>,
    mut visit: impl FnMut(&Arc<Event>),
) -> Result<u64, SessionError> {
    let mut next = seqs.start;
    let mut pages = session.agents().store().read(session.id(), next).await?;
    while next < seqs.end
        && let Some(page) = pages.try_next().await?
    {
        for event in page.iter().take_while(|event| event.seq < seqs.end) {
            visit(event);
            next = event.seq + 1;
        }
    }
    Ok(next)
}

/// The last events of a log that is read from its start, in memory that does not grow with it.
pub(super) struct Tail {
    limit: usize,
    /// Each run but a log's first begins a turn or a step, so no call is parted from its result.
    runs: VecDeque<Vec<Arc<Event>>>,
    count: usize,
    /// The chunks of an answer that has no message yet.
    chunks: Vec<Arc<Event>>,
    has_more: bool,
}

impl Tail {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, runs: VecDeque::new(), count: 0, chunks: Vec::new(), has_more: false }
    }

    pub(super) fn push(&mut self, event: &Arc<Event>) {
        if event.is_chunk() {
            return self.chunks.push(event.clone());
        }
        if matches!(event.body(), Body::AssistantMessage(_) | Body::StepEnd(_)) {
            self.chunks.clear();
        }
        match self.runs.back_mut() {
            Some(run) if !matches!(event.body(), Body::TurnStart(_) | Body::StepStart(_)) => {
                run.push(event.clone());
            }
            _ => self.runs.push_back(vec![event.clone()]),
        }
        self.count += 1;
        while let Some(run) = self.runs.pop_front_if(|run| self.count - run.len() >= self.limit) {
            self.count -= run.len();
            self.has_more = true;
        }
    }

    pub(super) fn into_page(self) -> HistoryPage {
        let mut events: Vec<_> = self.runs.iter().flatten().chain(&self.chunks).collect();
        events.sort_by_key(|event| event.seq);
        HistoryPage { events: SessionEvent::all(events), has_more: self.has_more }
    }
}
