//! Reading sessions, which locks nothing and holds no connection between pages.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use harness_kernel::log::{Event, Header, Pages, SessionId, SessionSummary, StoreError};

use super::Shared;
use super::database::Database;
use super::hints::Watch;
use crate::stores::lines;

/// The end of a log, with its lines from `$2` on until they hold 1,024 events or 1 MiB.
const PAGE: &str = "
    SELECT next_seq, page.first_seq, page.line FROM harness_sessions LEFT JOIN LATERAL (
        SELECT first_seq, line,
               sum(last_seq - first_seq + 1) OVER earlier AS events_before,
               sum(octet_length(line)) OVER earlier AS bytes_before
        FROM (
            SELECT * FROM harness_events
            WHERE session = key AND last_seq >= $2 AND ($3 OR NOT is_chunk)
            ORDER BY last_seq LIMIT 512
        ) AS lines
        WINDOW earlier AS (ORDER BY last_seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    ) AS page ON coalesce(events_before < 1024 AND bytes_before < 1048576, true)
    WHERE id = $1 ORDER BY page.first_seq";

pub(super) struct Reader {
    shared: Arc<Shared>,
    id: SessionId,
    /// The `seq` to read next, and the end of the log as last seen.
    next: u64,
    end: u64,
}

impl Reader {
    pub(super) fn new(shared: &Arc<Shared>, id: &SessionId, from: u64) -> Self {
        Self { shared: shared.clone(), id: id.clone(), next: from, end: u64::MAX }
    }

    /// With `appends`, the pages never end, and go on after an outage.
    pub(super) async fn into_pages(mut self, appends: Option<Watch>) -> Result<Pages, StoreError> {
        let first = self.page().await?;
        let rest = stream::try_unfold((self, appends), |(mut reader, mut appends)| async move {
            loop {
                if reader.next >= reader.end {
                    let Some(appends) = &mut appends else { return Ok(None) };
                    appends.next().await;
                }
                match reader.page().await {
                    Ok(page) if page.is_empty() => {}
                    Err(StoreError::Failed(_)) if appends.is_some() => reader.end = reader.next,
                    page => return Ok(Some((page?, (reader, appends)))),
                }
            }
        });
        Ok(stream::iter((!first.is_empty()).then_some(Ok(first))).chain(rest).boxed())
    }

    pub(super) async fn all_but_chunks(mut self) -> Result<Vec<Arc<Event>>, StoreError> {
        let mut events = Vec::new();
        while self.next < self.end {
            let page = self.fetch(false).await?;
            self.next = page.last().map_or(self.end, |last| last.seq + 1);
            events.extend(page);
        }
        Ok(events)
    }

    async fn page(&mut self) -> Result<Vec<Arc<Event>>, StoreError> {
        let page = self.fetch(true).await?;
        let whole = page.iter().zip(self.next..).take_while(|(it, seq)| it.seq == *seq).count();
        self.next += whole as u64;
        if whole < page.len() || (page.is_empty() && self.next < self.end) {
            return Err(self.damaged(self.next, "it is missing".into()));
        }
        Ok(page)
    }

    async fn fetch(&mut self, chunks: bool) -> Result<Vec<Arc<Event>>, StoreError> {
        let from = i64::try_from(self.next).unwrap_or(i64::MAX);
        let lines = self.shared.database.query(PAGE, &[&self.id.escaped(), &from, &chunks]).await?;
        let session = lines.first().ok_or_else(|| StoreError::NotFound(self.id.clone()))?;
        self.end = session.get::<_, i64>(0) as u64;
        let mut page = Vec::new();
        for row in &lines {
            let Some(line) = row.get::<_, Option<&str>>(2) else { continue };
            let events = lines::parse_line(line.as_bytes())
                .map_err(|cause| self.damaged(row.get::<_, i64>(1) as u64, cause))?;
            page.extend(events.into_iter().filter(|event| event.seq >= self.next).map(Arc::new));
        }
        Ok(page)
    }

    fn damaged(&self, seq: u64, cause: String) -> StoreError {
        StoreError::Damaged { place: format!("session `{}`, event {seq}", self.id), cause }
    }
}

pub(super) async fn header(database: &Database, id: &SessionId) -> Result<Header, StoreError> {
    let sql = "SELECT header FROM harness_sessions WHERE id = $1";
    let row = database.query(sql, &[&id.escaped()]).await?.pop();
    parse_header(id.as_str(), row.ok_or_else(|| StoreError::NotFound(id.clone()))?.get(0))
}

pub(super) async fn list(database: &Database) -> Result<Vec<SessionSummary>, StoreError> {
    let rows = database.query("SELECT id, header, title, last_time FROM harness_sessions", &[]);
    let rows = rows.await?;
    let summaries = rows.iter().filter_map(|row| {
        let header = parse_header(row.get(0), row.get(1));
        let header = header.inspect_err(|error| tracing::warn!("{error}")).ok()?;
        let title = row.get::<_, Option<&str>>(2).and_then(|json| serde_json::from_str(json).ok());
        let updated_at = header.created_at.max(row.get::<_, i64>(3) as u64);
        Some(SessionSummary { header, title, updated_at, is_locked_in_turn: false })
    });
    Ok(summaries.collect())
}

pub(super) fn parse_header(id: &str, line: &str) -> Result<Header, StoreError> {
    lines::parse_header(line.as_bytes())
        .map_err(|cause| StoreError::Damaged { place: format!("session `{id}`"), cause })
}
