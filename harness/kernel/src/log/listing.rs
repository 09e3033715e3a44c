//! Lists of sessions, and what a search looks for in them.

use futures_util::TryStreamExt;

use super::{Body, Event, Header, Store, StoreError};
use crate::model::Source;

/// How much text a snippet shows on each side of a match.
const SNIPPET_BYTES: usize = 60;

/// A line in a list of sessions.
#[derive(Debug, Clone, PartialEq)]
pub struct SessionSummary {
    /// Its header, with the folder that it has moved to, if it has.
    pub header: Header,
    /// Its newest title.
    pub title: Option<String>,
    /// When it was last written, in Unix milliseconds.
    pub updated_at: u64,
    /// Whether it ends in a turn whose writer [holds a lock](Store::is_locked) on it.
    pub is_locked_in_turn: bool,
}

impl SessionSummary {
    /// The order of every list: the most recently written first, and then by id.
    pub fn newest_first(a: &Self, b: &Self) -> std::cmp::Ordering {
        (b.updated_at, &a.header.id).cmp(&(a.updated_at, &b.header.id))
    }
}

/// Which sessions [`Store::query`] gives.
#[derive(Debug, Clone, PartialEq)]
pub struct ListQuery {
    /// Only those whose title or [messages](SearchText::searched_in) hold this.
    pub text: Option<SearchText>,
    /// How many to skip.
    pub offset: usize,
    /// The most to give.
    pub limit: usize,
}

/// The answer to a [`ListQuery`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Listing {
    /// Each session and, in a search, the text around its first match. The title comes first.
    pub sessions: Vec<(SessionSummary, Option<String>)>,
    /// Whether more would follow.
    pub has_more: bool,
}

/// A text to find, in any case and inside words too.
#[derive(Debug, Clone, PartialEq)]
pub struct SearchText(String);

impl SearchText {
    /// Space around `text` is left out. `None` if nothing else is there.
    pub fn new(text: &str) -> Option<Self> {
        Some(Self(Self::fold_case(text.trim()))).filter(|it| !it.0.is_empty())
    }

    /// The text, [with its case folded](Self::fold_case).
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The form in which texts are compared. It has one character for each of `text`.
    pub fn fold_case(text: &str) -> String {
        // By way of the capital, `ς` and `σ` meet. `ß` has no capital of one character.
        let fold = |letter: char| {
            let mut capitals = letter.to_uppercase();
            let capital = capitals.next().filter(|_| capitals.len() == 0).unwrap_or(letter);
            capital.to_lowercase().next().unwrap_or(letter)
        };
        let quickly = |it: char| if it.is_ascii() { it.to_ascii_lowercase() } else { fold(it) };
        text.chars().map(quickly).collect()
    }

    /// The part of an event that is searched: what a person or the model said, and not what a
    /// tool or plugin added.
    pub fn searched_in(event: &Event) -> Option<String> {
        let message = match event.body() {
            Body::UserMessage(message) if message.source == Source::User => message,
            Body::AssistantMessage(answer) => &answer.message,
            _ => return None,
        };
        Some(message.text()).filter(|text| !text.is_empty())
    }

    /// The first match in `text`, with some words on each side.
    pub fn snippet(&self, text: &str) -> Option<String> {
        let folded = Self::fold_case(text);
        let before = folded[..folded.find(&self.0)?].chars().count();
        let offset = |chars| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
        let start = text.floor_char_boundary(offset(before).saturating_sub(SNIPPET_BYTES));
        let end = text.floor_char_boundary(offset(before + self.0.chars().count()) + SNIPPET_BYTES);
        let words = text[start..end].split_whitespace().collect::<Vec<_>>().join(" ");
        let cut = |is_cut| if is_cut { "…" } else { "" };
        Some(format!("{}{words}{}", cut(start > 0), cut(end < text.len())))
    }
}

impl ListQuery {
    /// Answers with no index, by listing every session and reading their logs.
    pub async fn scan(&self, store: &(impl Store + ?Sized)) -> Result<Listing, StoreError> {
        let mut all = store.list().await?;
        all.retain(|session| session.header.delegation_depth == 0);
        all.sort_by(SessionSummary::newest_first);
        let (mut listing, mut to_skip) = (Listing::default(), self.offset);
        for session in all {
            let snippet = match &self.text {
                None => None,
                Some(text) => match first_match(store, &session, text).await {
                    // One bad log should not hide the others.
                    Ok(None) | Err(StoreError::Damaged { .. } | StoreError::NotFound(_)) => {
                        continue;
                    }
                    found => found?,
                },
            };
            if to_skip > 0 {
                to_skip -= 1;
            } else if listing.sessions.len() < self.limit {
                listing.sessions.push((session, snippet));
            } else {
                listing.has_more = true;
                break;
            }
        }
        Ok(listing)
    }
}

async fn first_match(
    store: &(impl Store + ?Sized),
    session: &SessionSummary,
    text: &SearchText,
) -> Result<Option<String>, StoreError> {
    if let Some(found) = session.title.as_deref().and_then(|title| text.snippet(title)) {
        return Ok(Some(found));
    }
    let mut pages = store.read(&session.header.id, 0).await?;
    while let Some(page) = pages.try_next().await? {
        if let Some(found) = page.iter().find_map(|it| text.snippet(&SearchText::searched_in(it)?))
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_ignores_case_and_is_shown_as_it_was_written() {
        let long = format!("{} Needle {}", "İ".repeat(100), "가".repeat(100));
        let around = format!("…{} Needle {}…", "İ".repeat(30), "가".repeat(19));
        for (query, text, snippet) in [
            (" needle ", long.as_str(), Some(around.as_str())),
            ("함수", "이 함수는\n느립니다", Some("이 함수는 느립니다")),
            ("ΟΔΟΣ", "η οδος", Some("η οδος")),
            ("STRAßE", "Straße", Some("Straße")),
            ("a.c", "abc", None),
        ] {
            assert_eq!(SearchText::new(query).unwrap().snippet(text).as_deref(), snippet);
        }
    }
}
