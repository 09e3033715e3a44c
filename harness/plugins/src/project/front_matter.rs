//! Front matter is YAML in name, but people write `description: Use when: x`, and other agents take
//! that. So each key is read by itself: as YAML if it is, and as text if it is merely unquoted.

use anyhow::{anyhow, bail};
use cordis::Document;
use serde_json::Value;

/// A key at the left margin, and all that belongs to it.
pub(super) struct Field {
    pub(super) key: String,
    pub(super) line: usize,
    pub(super) value: Value,
    /// The value as it was written, if `value` is not text.
    pub(super) written: Option<String>,
}

/// `line` is the number of the first line of `text` in `file`.
pub(super) fn parse(file: &str, text: &str, mut line: usize) -> anyhow::Result<Vec<Field>> {
    let mut fields = Vec::new();
    for entry in entries(text) {
        let (key, written) = split_key(entry).unwrap_or(("", entry));
        let written = written.trim();
        let field = |name: &str, value: Value| {
            let text = || if name == key { written.to_owned() } else { value.to_string() };
            Field { key: name.to_owned(), line, written: (!value.is_string()).then(text), value }
        };
        if !key.is_empty() && is_plain_text(written) {
            fields.push(field(key, written.into()));
        } else {
            // To YAML, a colon at the margin follows an empty key.
            let lacks_key = entry.lines().any(|it| it.starts_with(':'));
            match Document::parse("", entry.as_bytes()).ok().filter(|_| !lacks_key) {
                Some(yaml) => {
                    let pairs = yaml.get(&[]).as_object().into_iter().flatten();
                    fields.extend(pairs.map(|(key, value)| field(key, value.clone())));
                }
                None if key.is_empty() => bail!("{file}:{line}: expected `key: value`"),
                None => {
                    if let Some(stray) = stray_line(entry) {
                        bail!("{file}:{}: expected `key: value`", line + stray);
                    }
                    let text = as_text(key, entry, written);
                    let text = text.map_err(|cause| anyhow!("{file}:{line}: {key}: {cause}"))?;
                    fields.push(field(key, text.into()));
                }
            }
        }
        line += entry.matches('\n').count();
    }
    Ok(fields)
}

/// Cuts `text` before each key. The descriptions of Claude Code's subagents hold `<example>`
/// elements, whose `user:` lines are no keys.
fn entries(text: &str) -> Vec<&str> {
    let (mut entries, mut start, mut end, mut in_example) = (Vec::new(), 0, 0, false);
    for line in text.split_inclusive('\n') {
        if end > start && !in_example && split_key(line).is_some() {
            entries.push(&text[start..end]);
            start = end;
        }
        in_example = !line.contains("</example>") && (in_example || line.starts_with("<example>"));
        end += line.len();
    }
    entries.extend((end > start).then(|| &text[start..]));
    entries
}

fn split_key(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|it: char| !it.is_ascii_alphanumeric() && !"-_".contains(it))?;
    let (key, rest) = (&text[..end], text[end..].strip_prefix(':')?);
    let is_key = !key.is_empty() && rest.chars().next().is_none_or(char::is_whitespace);
    is_key.then_some((key, rest))
}

/// Most values are, and hundreds of skills are read before the first request, so they skip the parser.
fn is_plain_text(written: &str) -> bool {
    written.starts_with(char::is_alphabetic)
        && !["true", "false", "null"].iter().any(|word| written.eq_ignore_ascii_case(word))
        && !written.contains('\n')
        && !written.contains(" #")
}

/// How far below its key an entry has a line that is not indented with spaces, as part of a value is.
fn stray_line(entry: &str) -> Option<usize> {
    if entry.contains("<example>") {
        return None;
    }
    let is_stray = |line: &str| !line.trim().is_empty() && !line.starts_with([' ', '-', '#']);
    Some(1 + entry.lines().skip(1).position(is_stray)?)
}

/// The text that a value was meant to be, though it is not YAML.
fn as_text(key: &str, entry: &str, written: &str) -> Result<String, String> {
    let count = |mark: char| written.matches(mark).count();
    match written.chars().next() {
        Some(quote @ ('"' | '\'')) if count(quote) == 1 => {
            return Err(format!("the opening {quote} is never closed"));
        }
        Some('[') if count('[') > count(']') => return Err("a `[` is never closed".into()),
        Some('{') if count('{') > count('}') => return Err("a `{` is never closed".into()),
        _ => {}
    }
    if key != "description" && entry.trim_end().contains('\n') {
        return Err("its lines are not valid YAML".into());
    }
    let unquoted = ['"', '\''].iter().find_map(|it| written.strip_prefix(*it)?.strip_suffix(*it));
    Ok(Vec::from_iter(unquoted.unwrap_or(written).lines().map(str::trim)).join("\n"))
}
