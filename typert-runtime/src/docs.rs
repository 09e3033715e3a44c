//! Doc comments, as the macros hand them over.

/// The value of each `#[doc]` attribute of an item.
pub(crate) type Docs = &'static [&'static str];

/// An included file may have a BOM or CRLF, which must not make one checkout's client differ.
pub(crate) fn text(docs: Docs) -> String {
    let parts: Vec<&str> = docs.iter().map(|part| part.trim_start_matches('\u{feff}')).collect();
    parts.join("\n").lines().map(str::trim_end).collect::<Vec<_>>().join("\n").trim().to_owned()
}
