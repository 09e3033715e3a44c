//! Whether one kind of string is within another.

use crate::contract::model::{Length, Text};
use crate::validate::TextRule;

pub(super) fn is_within(sent: &Text, taken: &Text) -> bool {
    let numerals = sent.numerals.zip(taken.numerals);
    let [sent_pattern, taken_pattern] = [sent, taken].map(Text::full_pattern);
    let [sent_choices, taken_choices] =
        [&sent_pattern, &taken_pattern].map(|it| choices(it.as_deref()?));
    let has_pattern = match (numerals, sent_choices.zip(taken_choices)) {
        (Some((sent, taken)), _) => sent.is_within(taken),
        (None, Some((sent, taken))) => sent.iter().all(|choice| taken.contains(choice)),
        (None, None) => taken_pattern.is_none() || taken_pattern == sent_pattern,
    };
    let has_format = match (sent.format.as_deref(), taken.format.as_deref()) {
        (_, None) | (Some("ipv4" | "ipv6"), Some("ip")) => true,
        // The format of an `AsString` says no more than its pattern.
        (_, Some(format)) if numerals.is_some() && is_integer_format(format) => true,
        (sent, taken) => sent == taken,
    };
    has_pattern && has_format && is_length_within(sent.length, taken.length)
}

pub(super) fn is_length_within(sent: Length, taken: Length) -> bool {
    sent.min >= taken.min && taken.max.is_none_or(|max| sent.max.is_some_and(|sent| sent <= max))
}

/// Whether `text` surely takes `literal`. Some formats are left to serde, so none is trusted here.
pub(super) fn surely_takes(text: &Text, literal: &str) -> bool {
    text.format.as_deref().is_none_or(is_integer_format) && may_take(text, literal) == Some(true)
}

/// The validator's verdict, if the pattern compiles.
pub(super) fn may_take(text: &Text, literal: &str) -> Option<bool> {
    let rule = TextRule::new(text.clone());
    rule.compiles().then(|| rule.violation(literal).is_none())
}

fn is_integer_format(format: &str) -> bool {
    format.trim_start_matches('u').starts_with("int")
}

/// The parts of `^(?:a|b|…)$`, the form of Typert's own patterns. None if it cannot be sure of them.
fn choices(pattern: &str) -> Option<Vec<&str>> {
    let body = pattern.strip_prefix("^(?:")?.strip_suffix(")$")?;
    // A flag reaches across choices, and a class may start with its own bracket.
    if body.matches("(?").count() != body.matches("(?:").count()
        || body.contains("[]")
        || body.contains("[^]")
    {
        return None;
    }
    let (mut found, mut start, mut depth, mut in_class) = (Vec::new(), 0, 0_usize, false);
    let mut letters = body.char_indices();
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' => drop(letters.next()?),
            '[' if in_class => return None,
            '[' | ']' => in_class = letter == '[',
            _ if in_class => {}
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1)?,
            '|' if depth == 0 => found.push(&body[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
    }
    found.push(&body[start..]);
    Some(found)
}
