//! Which events a filter finds, and where.

use harness_kernel::log::SearchText;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::json;

/// How many characters an excerpt has at most before its match, and after it.
const BEFORE_CHARS: usize = 20;
const AFTER_CHARS: usize = 120;

/// Words that must all be in an event: anywhere, in any order and in any case.
pub(super) struct Filter {
    words: Vec<String>,
}

/// A word of the filter, with the text around it.
#[typert::wire(output)]
pub(super) struct EventExcerpt {
    before: String,
    word: String,
    after: String,
}

pub(super) struct Match {
    /// `None` if the event's type says it all.
    pub(super) excerpt: Option<EventExcerpt>,
}

impl Filter {
    pub(super) fn new(typed: &str) -> Self {
        let typed = SearchText::fold_case(&composed(typed.to_owned()));
        Self { words: typed.split_whitespace().map(str::to_owned).collect() }
    }

    /// Looks in the `line` of an event whose type is `name`.
    pub(super) fn find(&self, name: &str, line: &str) -> Option<Match> {
        let name = SearchText::fold_case(name);
        let mut words = self.words.iter().filter(|word| !name.contains(*word)).peekable();
        if words.peek().is_none() {
            return Some(Match { excerpt: None });
        }
        let text = composed(json::unescaped(line));
        let folded = SearchText::fold_case(&text);
        let mut excerpt = None;
        for word in words {
            if let Some(at) = folded.find(word) {
                // Folding can change a character's length, so places are counted in characters.
                let unfolded =
                    |at| text.chars().take(folded[..at].chars().count()).map(char::len_utf8).sum();
                excerpt.get_or_insert_with(|| {
                    EventExcerpt::around(&text, unfolded(at), unfolded(at + word.len()))
                });
            // A word with an escape in it may have been copied from the JSON.
            } else if !(word.contains('\\') && SearchText::fold_case(line).contains(word)) {
                return None;
            }
        }
        Some(Match { excerpt })
    }
}

impl EventExcerpt {
    /// It keeps to the value that the word is in, which reads better than the JSON around that.
    fn around(text: &str, at: usize, end: usize) -> Self {
        let (head, tail) = (&text[..at], &text[end..]);
        let start = head.char_indices().nth_back(BEFORE_CHARS - 1).map_or(0, |(start, _)| start);
        let value = ["\":\"", "\": \""].iter().find_map(|opens| head[start..].rsplit_once(opens));
        let before = match value {
            Some((_, inside)) => inside.to_owned(),
            None if start > 0 => format!("…{}", &head[start..]),
            None => head.to_owned(),
        };
        let mut after: String = tail.chars().take(AFTER_CHARS).collect();
        match ["\",\"", "\", \"", "\"}", "\"]"].iter().filter_map(|end| after.find(end)).min() {
            Some(end) => after.truncate(end),
            None if after.len() < tail.len() => after.push('…'),
            None => {}
        }
        Self { before, word: text[at..end].to_owned(), after }
    }
}

/// A keyboard gives composed characters, where a file name from macOS has their parts.
fn composed(text: String) -> String {
    if text.is_ascii() || is_nfc(&text) { text } else { text.nfc().collect() }
}
