//! Lists and searches, from an index that is up to date.

use std::collections::HashMap;
use std::path::PathBuf;

use harness_kernel::log::{ListQuery, Listing, SearchText, SessionId, SessionSummary};
use rusqlite::Row;

use super::database::Database;
use super::{Error, logs, texts};

/// How many hits are fetched for each session whose texts are read, which costs about as much.
const HITS_PER_SESSION: usize = 32;

/// The answer to a query, before it is known which logs are locked.
#[derive(Default)]
pub(super) struct Page {
    pub(super) listing: Listing,
    /// The place in the listing and the file of each session that ends in a turn.
    pub(super) in_turn: Vec<(usize, PathBuf)>,
}

/// The keys of the logs on a page, each with its snippet, and one more if more follow.
type Found = Vec<(i64, Option<String>)>;

pub(super) fn page(db: &Database, query: &ListQuery) -> Result<Page, Error> {
    let _snapshot = db.read()?;
    let found = match &query.text {
        None => list(db, query)?,
        Some(text) => search(db, text, query)?,
    };
    let mut select = db.sql.prepare_cached(
        "SELECT header, title, updated_at, is_in_turn, path FROM logs WHERE key = ?",
    )?;
    let mut page = Page::default();
    page.listing.has_more = found.len() > query.limit;
    for (place, (key, snippet)) in found.into_iter().take(query.limit).enumerate() {
        let (header, title, updated_at, is_in_turn, path): (String, _, i64, bool, Vec<u8>) =
            select.query_row([key], |row| row.try_into())?;
        if is_in_turn {
            page.in_turn.push((place, db.root.join(logs::path(&path))));
        }
        let (header, updated_at) = (serde_json::from_str(&header)?, updated_at as u64);
        let summary = SessionSummary { header, title, updated_at, is_locked_in_turn: false };
        page.listing.sessions.push((summary, snippet));
    }
    Ok(page)
}

pub(super) fn subagents(db: &Database, id: &SessionId) -> Result<Vec<SessionId>, Error> {
    let mut select = db.sql.prepare_cached("SELECT id FROM logs WHERE delegator = ?")?;
    let ids = select.query_map([id.as_str()], |row| row.get::<_, String>(0))?;
    ids.map(|id| id?.parse().map_err(|_| Error::OtherFormat)).collect()
}

const NEWEST_FIRST: &str =
    "SELECT key FROM logs WHERE is_listed ORDER BY updated_at DESC, id LIMIT ? OFFSET ?";

fn list(db: &Database, query: &ListQuery) -> Result<Found, Error> {
    let range = [query.limit.saturating_add(1), query.offset];
    let range = range.map(|count| i64::try_from(count).unwrap_or(i64::MAX));
    let mut select = db.sql.prepare_cached(NEWEST_FIRST)?;
    Ok(select.query_map(range, |row| Ok((row.get(0)?, None)))?.collect::<Result<_, _>>()?)
}

/// Reading the newest sessions fills a page quickly if the text is common, and fetching its hits
/// ends quickly if it is rare. Which it is cannot be known, so the two take turns until one is done.
fn search(db: &Database, text: &SearchText, query: &ListQuery) -> Result<Found, Error> {
    let wanted = query.offset.saturating_add(query.limit).saturating_add(1);
    let number = |row: &Row| row.get::<_, i64>(0);
    let mut select = db.sql.prepare_cached(NEWEST_FIRST)?;
    let mut newest = select.query_map([-1, 0], number)?;
    let mut select = db.sql.prepare_cached("SELECT rowid FROM grams(?) ORDER BY rowid")?;
    let mut more_hits = select.query_map([texts::fts_query(text)], number)?;

    let (mut hits, mut found) = (Vec::new(), Found::new());
    while found.len() < wanted {
        let before = hits.len();
        for hit in more_hits.by_ref().take(HITS_PER_SESSION) {
            hits.push(hit?);
        }
        if hits.len() - before < HITS_PER_SESSION {
            found = confirm(db, text, &hits, wanted)?;
            break;
        }
        let Some(key) = newest.next().transpose()? else { break };
        found.extend(first_match(db, text, key)?.map(|snippet| (key, Some(snippet))));
    }
    Ok(found.into_iter().skip(query.offset).collect())
}

/// Reads one session's title and messages, up to the first match.
fn first_match(db: &Database, text: &SearchText, key: i64) -> Result<Option<String>, Error> {
    let (mut next, title) = (texts::id(key, 0), texts::id(key, texts::TITLE));
    let mut snippet = texts::get(&db.sql, title)?.and_then(|title| text.snippet(&title));
    while snippet.is_none()
        && let Some((id, message)) = texts::first(&db.sql, next..=title - 1)?
    {
        (snippet, next) = (text.snippet(&message), id + 1);
    }
    Ok(snippet)
}

/// The newest `wanted` sessions that hold the text, from all of its hits in order of id.
fn confirm(db: &Database, text: &SearchText, hits: &[i64], wanted: usize) -> Result<Found, Error> {
    let by_log = hits.chunk_by(|a, b| texts::log_of(*a) == texts::log_of(*b));
    let by_log: HashMap<_, _> = by_log.map(|hits| (texts::log_of(hits[0]), hits)).collect();
    let mut select =
        db.sql.prepare_cached("SELECT -updated_at, id, key FROM logs WHERE key = ?")?;
    let order = by_log.keys().map(|key| select.query_row([key], |row| row.try_into()));
    let mut order: Vec<(i64, String, i64)> = order.collect::<Result<_, _>>()?;
    order.sort_unstable();

    let mut found = Found::new();
    for (_, _, key) in order {
        let title = texts::id(key, texts::TITLE);
        let messages = by_log[&key].iter().filter(|id| **id != title);
        for id in [title].iter().chain(messages) {
            if let Some(snippet) = texts::get(&db.sql, *id)?.and_then(|it| text.snippet(&it)) {
                found.push((key, Some(snippet)));
                break;
            }
        }
        if found.len() == wanted {
            break;
        }
    }
    Ok(found)
}
