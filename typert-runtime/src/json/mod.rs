//! JSON, read once and written once.
//!
//! A request is parsed into a [`Document`], a flat list of tokens. The envelope, the validator and
//! serde all read that list, and each can look ahead in it, which a streaming parser cannot offer.

mod deserializer;
mod document;
mod error;
mod parse;
mod serializer;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub use self::deserializer::Deserializer;
pub(crate) use self::deserializer::Hints;
pub(crate) use self::document::{Document, Flaw, Kind, Node, pointer_step};
pub use self::error::Error;
pub(crate) use self::serializer::{WriteError, write};

/// The largest integer that a JavaScript number holds along with all below it.
pub(crate) const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

/// How deeply arguments may nest, their own object included. It is serde_json's limit too.
pub(crate) const MAX_DEPTH: usize = 127;

/// serde_json passes a `RawValue`, and a `Number` with all its digits, under names that start so.
pub(crate) const SERDE_JSON_PRIVATE: &str = "$serde_json::private::";
const NUMBER: &str = "$serde_json::private::Number";

/// Any crate in the build may turn this feature of serde_json on, so its numbers are asked.
pub(crate) fn has_arbitrary_precision() -> bool {
    static IS_ON: LazyLock<bool> = LazyLock::new(|| "1e999".parse::<serde_json::Number>().is_ok());
    *IS_ON
}

const MAX_QUOTED_CHARACTERS: usize = 200;

/// Keeps a message small, whatever text it quotes.
pub(crate) fn shorten(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
