//! Finds the newest sessions that hold a text.
//!
//! The inverted index gives all matches at once, in no order, which suits a rare text. For a
//! common one it is cheaper to go through the newest sessions until the page is full. So a search
//! begins that way, and turns to the index as soon as matches prove scarce.
//!
//! Either way only names candidates. Each match is confirmed in the log itself.

mod grams;
mod index;

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::TryStreamExt;
use harness_kernel::log::{ListQuery, Listing, SearchText, SessionId, SessionSummary, StoreError};
use tokio_postgres::Row;

use self::grams::Probe;
use super::Shared;
use super::listing::{self, NEWEST, NEWEST_FIRST, SUMMARY};
use super::reader::Reader;
use super::rows::parse_event;

/// How many of the newest sessions are tried first.
const FIRST_TRIED: usize = 16;
/// Matches are scarce if fewer than one session in so many has one.
const SCARCE: usize = 8;
/// How many candidates one statement checks.
const BATCH: usize = 128;

/// The sessions that have the probe, each with the first `seq` that has it.
const MATCHES: &str = "
    WITH texts AS MATERIALIZED (
        SELECT session, seq FROM harness_texts
        WHERE grams @@ $1::text::tsquery AND position($2 IN folded) > 0
    )
    SELECT session, seq
    FROM (SELECT session, min(seq) AS seq FROM texts GROUP BY session) AS first, LATERAL (
        SELECT created_at, last_time, id_order FROM harness_sessions WHERE key = session LIMIT 1
    ) AS owner";

/// For each candidate, the first line from its `seq` on that has the probe, if there is one.
const FIRST_LINES: &str = "
    unnest($1::bigint[], $2::bigint[]) AS candidate (owner, start), LATERAL (
        SELECT seq FROM harness_texts
        WHERE session = owner AND seq >= start AND position($3 IN folded) > 0
        ORDER BY seq LIMIT 1
    ) AS text, LATERAL (
        SELECT *, (SELECT line FROM harness_events WHERE session = key AND last_seq = seq) AS line
        FROM harness_sessions WHERE key = owner LIMIT 1
    ) AS session";

pub(super) async fn search(
    shared: &Arc<Shared>,
    query: &ListQuery,
    text: &SearchText,
) -> Result<Listing, StoreError> {
    {
        // The searches of one host would only repeat each other's work.
        let _alone = shared.indexing.lock().await;
        index::catch_up(&shared.database).await?;
    }
    let (probe, needed) = (Probe::new(text), listing::rows_needed(query));
    let mut search =
        Search { shared, text, probe, needed, tried: HashSet::new(), found: Vec::new() };
    search.run().await?;

    search.found.sort_by(|a, b| SessionSummary::newest_first(&a.0, &b.0));
    let mut found = search.found.into_iter().skip(query.offset);
    let sessions = found.by_ref().take(query.limit).collect();
    Ok(Listing { sessions, has_more: found.next().is_some() })
}

struct Search<'a> {
    shared: &'a Arc<Shared>,
    text: &'a SearchText,
    probe: Probe<'a>,
    needed: usize,
    /// By key.
    tried: HashSet<i64>,
    found: Vec<(SessionSummary, Option<String>)>,
}

impl Search<'_> {
    async fn run(&mut self) -> Result<(), StoreError> {
        let database = &self.shared.database;
        let newest =
            format!("SELECT key, 0::bigint FROM {NEWEST} ORDER BY {NEWEST_FIRST} LIMIT $1");
        let mut count = FIRST_TRIED;
        while self.found.len() * SCARCE >= self.tried.len() {
            // From the top each time, where a session goes that is written meanwhile.
            let candidates = database.query(&newest, &[&listing::bigint(count)]).await?;
            self.check(&candidates).await?;
            if self.found.len() >= self.needed || candidates.len() < count {
                return Ok(());
            }
            count *= 2;
        }
        let matches = format!("{MATCHES} ORDER BY {NEWEST_FIRST}");
        self.check(&database.query(&matches, &[&self.probe.tsquery, &self.probe.bytes]).await?)
            .await
    }

    /// Goes through rows of a key and a `seq`, newest first, until enough are found.
    async fn check(&mut self, candidates: &[Row]) -> Result<(), StoreError> {
        let sql = format!("SELECT {SUMMARY}, line FROM {FIRST_LINES}");
        let mut candidates = candidates.iter().map(|row| (row.get(0), row.get::<_, i64>(1)));
        while self.found.len() < self.needed {
            let size = (self.needed - self.found.len()).clamp(FIRST_TRIED, BATCH);
            let untried = candidates.by_ref().filter(|(key, _)| self.tried.insert(*key));
            let (keys, starts): (Vec<i64>, Vec<i64>) = untried.take(size).unzip();
            if keys.is_empty() {
                break;
            }
            for row in
                self.shared.database.query(&sql, &[&keys, &starts, &self.probe.bytes]).await?
            {
                if let Some(session) = listing::summary(&row)
                    && let Some(snippet) = self.snippet(&session, row.get(5)).await?
                {
                    self.found.push((session, Some(snippet)));
                }
            }
        }
        Ok(())
    }

    async fn snippet(
        &self,
        session: &SessionSummary,
        first_line: Option<&str>,
    ) -> Result<Option<String>, StoreError> {
        let in_title = session.title.as_deref().and_then(|title| self.text.snippet(title));
        let in_line = || self.text.snippet(&SearchText::searched_in(&parse_event(first_line?)?)?);
        if let Some(snippet) = in_title.or_else(in_line) {
            return Ok(Some(snippet));
        }
        // The line was a former title, or had only the start of a long query.
        match self.snippet_in_log(&session.header.id).await {
            Err(StoreError::Damaged { .. } | StoreError::NotFound(_)) => Ok(None),
            found => found,
        }
    }

    async fn snippet_in_log(&self, id: &SessionId) -> Result<Option<String>, StoreError> {
        let mut pages = Reader::new(self.shared, id, 0).without_chunks();
        while let Some(page) = pages.try_next().await? {
            let mut texts = page.iter().filter_map(|event| SearchText::searched_in(event));
            if let Some(snippet) = texts.find_map(|text| self.text.snippet(&text)) {
                return Ok(Some(snippet));
            }
        }
        Ok(None)
    }
}
