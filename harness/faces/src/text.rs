//! Makes text from a model, a tool or a file safe to print.

/// Spells out the characters with which text could move the cursor or reorder a line.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && c != '\n' && c != '\t') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Like [`printable`], but it also shows the CR of a CR LF, which changes what a shell runs.
pub(crate) fn spelled_out(text: &str) -> String {
    printable(&text.replace('\r', "\\r"))
}
