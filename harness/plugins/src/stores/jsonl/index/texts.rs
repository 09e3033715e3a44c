//! The searched texts, and the full-text index of their n-grams.
//!
//! FTS5's trigram tokenizer finds nothing shorter than three characters, and folds case in its own
//! way. So the tokens are made here: every run of one to four characters, without its position. A
//! longer term asks for all its runs of four, which far fewer texts have than a run of three. A hit
//! is only a candidate, which is confirmed in the text itself.
//!
//! In a phrase of common words every such run is common, and FTS5 would go through all the texts
//! that have one. So each joint of two words is a token too: a hash of the run around the space.

use std::ops::RangeInclusive;

use harness_kernel::log::SearchText;
use rusqlite::{Connection, OptionalExtension, Result};

const GRAM_CHARS: usize = 4;
/// If more texts have a phrase's joints, reading them would cost more than asking for its runs.
const MAX_JOINT_HITS: u32 = 256;
/// A longer text gets the one token [`UNINDEXED`], and is read by every search.
const MAX_INDEXED_BYTES: usize = 1 << 20;
const UNINDEXED: &str = "unindexed";
/// How much of a term is looked up. The rest is compared when a hit is confirmed.
const MAX_QUERY_CHARS: usize = 500;
/// A message's slot is its `seq`. The title has the last, as FTS5 writes fastest in order of id.
pub(super) const TITLE: u32 = u32::MAX;

/// The id of a text in the log with this key.
pub(super) fn id(log: i64, slot: u32) -> i64 {
    log << 32 | i64::from(slot)
}

/// The key of the log that a text is in.
pub(super) fn log_of(id: i64) -> i64 {
    id >> 32
}

/// Makes `text`, at the end of `ids`, the only text in that range. A text that is there already is
/// kept, so reading a log again rewrites only what has changed.
pub(super) fn put(sql: &Connection, ids: RangeInclusive<i64>, text: &str) -> Result<()> {
    let (first, id) = ids.into_inner();
    remove(sql, first..=id - 1)?;
    if get(sql, id)?.as_deref() != Some(text) {
        remove(sql, id..=id)?;
        sql.prepare_cached("INSERT INTO texts VALUES (?, ?)")?.execute((id, text))?;
        sql.prepare_cached("INSERT INTO grams (rowid, tokens) VALUES (?, ?)")?
            .execute((id, tokens(text)))?;
    }
    Ok(())
}

pub(super) fn get(sql: &Connection, id: i64) -> Result<Option<String>> {
    let mut select = sql.prepare_cached("SELECT text FROM texts WHERE id = ?")?;
    select.query_row([id], |row| row.get(0)).optional()
}

/// The first text in a range, with its id.
pub(super) fn first(sql: &Connection, ids: RangeInclusive<i64>) -> Result<Option<(i64, String)>> {
    let mut select =
        sql.prepare_cached("SELECT id, text FROM texts WHERE id BETWEEN ? AND ? ORDER BY id")?;
    select.query_row(ids.into_inner(), |row| row.try_into()).optional()
}

pub(super) fn remove(sql: &Connection, ids: RangeInclusive<i64>) -> Result<()> {
    while let Some((id, text)) = first(sql, ids.clone())? {
        // `grams` keeps no copy of a text's tokens, so it must be told which to erase.
        sql.prepare_cached("INSERT INTO grams (grams, rowid, tokens) VALUES ('delete', ?, ?)")?
            .execute((id, tokens(&text)))?;
        sql.prepare_cached("DELETE FROM texts WHERE id = ?")?.execute([id])?;
    }
    Ok(())
}

/// The FTS5 query whose hits include every text that holds `term`.
pub(super) fn fts_query(sql: &Connection, term: &str) -> Result<String> {
    let letters: Vec<_> = term.chars().take(MAX_QUERY_CHARS).map(letter).collect();
    let mut tokens = joints(&letters);
    if tokens.is_empty() || has_many_hits(sql, &tokens)? {
        tokens += &join(letters.windows(letters.len().clamp(1, GRAM_CHARS)));
    }
    // Tokens side by side must all be there. Folding has left no capitals for FTS5's operators.
    Ok(format!("({tokens}) OR {UNINDEXED}"))
}

fn has_many_hits(sql: &Connection, joints: &str) -> Result<bool> {
    let mut select = sql.prepare_cached("SELECT rowid FROM grams(?) LIMIT 1 OFFSET ?")?;
    select.exists((joints, MAX_JOINT_HITS))
}

fn tokens(text: &str) -> String {
    if text.len() > MAX_INDEXED_BYTES {
        return UNINDEXED.into();
    }
    let letters: Vec<_> = SearchText::fold_case(text).chars().map(letter).collect();
    join((1..=GRAM_CHARS).flat_map(|length| letters.windows(length))) + &joints(&letters)
}

/// A token for each space with [`GRAM_CHARS`] characters on both sides. Its five digits are no run.
fn joints(letters: &[char]) -> String {
    let runs = letters.windows(2 * GRAM_CHARS + 1).filter(|run| run[GRAM_CHARS] == letter(' '));
    // FNV-1a, since the standard library's hash may differ in the next build.
    let mix = |hash: u32, it: &char| (hash ^ u32::from(*it)).wrapping_mul(0x0100_0193);
    let hashes = runs.map(|run| run.iter().fold(0x811c_9dc5, mix));
    Vec::from_iter(hashes.map(|hash| format!("{:05} ", hash % 100_000))).concat()
}

/// The `ascii` tokenizer splits at ASCII characters other than letters and digits, so those are
/// written as Braille patterns. That also leaves no FTS5 syntax in a query.
fn letter(it: char) -> char {
    let splits = it.is_ascii() && !it.is_ascii_alphanumeric();
    char::from_u32(u32::from(it) + 0x2800).filter(|_| splits).unwrap_or(it)
}

fn join<'a>(grams: impl Iterator<Item = &'a [char]>) -> String {
    grams.flat_map(|gram| gram.iter().chain(&[' '])).collect()
}
