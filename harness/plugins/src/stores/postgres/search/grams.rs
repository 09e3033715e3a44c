//! The keys of the search index: the few characters that start at each place in a text.
//!
//! They are lexemes of a `tsvector`, only because its index can look up a prefix, which serves
//! terms that are shorter than a key. PostgreSQL's own parsers and locales play no part.

use std::collections::BTreeSet;
use std::iter;

const GRAM_CHARS: usize = 4;
/// In a longer part, all the keys of a term would more often meet by chance.
const PART_CHARS: usize = 4096;
/// How much of a term the index is asked for, which is the most that the API takes. Parts overlap
/// by as much, so that one holds it all.
const PROBE_CHARS: usize = 500;

/// Cuts a text into the parts that are indexed.
pub(super) fn parts(text: &str) -> impl Iterator<Item = &str> {
    let rests = iter::successors(Some(text), |rest| {
        let is_last = start_of(rest, PART_CHARS).len() == rest.len();
        (!is_last).then(|| &rest[start_of(rest, PART_CHARS - PROBE_CHARS).len()..])
    });
    rests.map(|rest| start_of(rest, PART_CHARS))
}

/// A part's keys, as a `tsvector`. The last ones are shorter.
pub(super) fn vector(part: &str) -> String {
    grams(&quotable(part)).into_iter().flat_map(|gram| ["'", gram, "' "]).collect()
}

/// What the index is asked. Every text that holds the term has a part that matches this.
pub(super) struct Probe<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) tsquery: String,
}

impl<'a> Probe<'a> {
    pub(super) fn new(term: &'a str) -> Self {
        let start = start_of(term, PROBE_CHARS);
        let text = quotable(start);
        let whole = grams(&text).into_iter().filter(|gram| gram.chars().count() == GRAM_CHARS);
        let all: Vec<_> = whole.map(|gram| format!("'{gram}'")).collect();
        let tsquery = if all.is_empty() { format!("'{text}':*") } else { all.join(" & ") };
        Self { bytes: start.as_bytes(), tsquery }
    }
}

fn grams(text: &str) -> BTreeSet<&str> {
    text.char_indices().map(|(at, _)| start_of(&text[at..], GRAM_CHARS)).collect()
}

/// Replaces what cannot stand between quotes with a capital, which no folded text has.
fn quotable(text: &str) -> String {
    text.replace(['\0', '\'', '\\'], "Q")
}

fn start_of(text: &str, chars: usize) -> &str {
    &text[..text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_the_text_and_overlap_by_a_probe() {
        let letters: Vec<char> = ('가'..).take(2 * PART_CHARS).collect();
        let step = PART_CHARS - PROBE_CHARS;
        let ranges = [0..PART_CHARS, step..step + PART_CHARS, 2 * step..letters.len()];
        let expected = ranges.map(|range| String::from_iter(&letters[range]));
        assert_eq!(Vec::from_iter(parts(&String::from_iter(&letters))), expected);
    }
}
