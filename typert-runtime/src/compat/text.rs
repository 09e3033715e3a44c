//! Whether one kind of string is within another.

use std::ops::RangeInclusive;

use jsonschema::json::{Json, JsonText};

use crate::contract::schema;
use crate::contract::shape::{Definitions, Length, Shape, Text};

pub(super) fn is_within(sent: &Text, taken: &Text) -> bool {
    let [sent_choices, taken_choices] = [sent, taken].map(|it| choices(it.pattern.as_deref()?));
    let choices = sent_choices.zip(taken_choices);
    let numerals = choices.as_ref().and_then(|it| Numerals::of(&it.0).zip(Numerals::of(&it.1)));
    let has_pattern = match (&numerals, choices) {
        (Some((sent, taken)), _) => sent.are_among(taken),
        (None, Some((sent, taken))) => sent.iter().all(|choice| taken.contains(choice)),
        (None, None) => taken.pattern.is_none() || taken.pattern == sent.pattern,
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
    if *text == Text::default() {
        return Some(true);
    }
    let validator = schema::validator(&Shape::Text(text.clone()), &Definitions::new()).ok()?;
    Some(JsonText::with_string_node(&mut Default::default(), literal, |it| validator.is_valid(it)))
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

/// The integers that a pattern of `integer_pattern`'s matches, as runs of magnitudes.
struct Numerals {
    naturals: Vec<RangeInclusive<u128>>,
    negatives: Vec<RangeInclusive<u128>>,
}

impl Numerals {
    fn of(choices: &[&str]) -> Option<Self> {
        let (last, others) = choices.split_last()?;
        let Some(negatives) = last.strip_prefix("-(?:") else {
            return Some(Self { naturals: runs(choices.iter().copied())?, negatives: Vec::new() });
        };
        let negatives = runs(negatives.strip_suffix(')')?.split('|'))?;
        Some(Self { naturals: runs(others.iter().copied())?, negatives })
    }

    fn are_among(&self, other: &Self) -> bool {
        let covers = |all: &[RangeInclusive<u128>], run: &RangeInclusive<u128>| {
            all.iter().any(|it| it.contains(run.start()) && it.contains(run.end()))
        };
        self.naturals.iter().all(|run| covers(&other.naturals, run))
            && self.negatives.iter().all(|run| covers(&other.negatives, run))
    }
}

fn runs<'a>(blocks: impl Iterator<Item = &'a str>) -> Option<Vec<RangeInclusive<u128>>> {
    let mut runs: Vec<RangeInclusive<u128>> = Vec::new();
    for block in blocks {
        let (low, high) = bounds(block)?;
        match runs.last_mut() {
            Some(last) if last.end().checked_add(1) == Some(low) => *last = *last.start()..=high,
            _ => runs.push(low..=high),
        }
    }
    Some(runs)
}

/// The least and the greatest numeral of `prefix[a-b]` or `prefix[a-b][0-9]{n}`.
fn bounds(block: &str) -> Option<(u128, u128)> {
    let (prefix, rest) = block.split_once('[')?;
    let (digits, free) = rest.split_once(']')?;
    let free: u8 = match free {
        "" => 0,
        _ => free.strip_prefix("[0-9]{")?.strip_suffix('}')?.parse().ok()?,
    };
    let &[first, b'-', last] = digits.as_bytes() else { return None };
    let numeral = |digit: u8, fill: &str| {
        let text = format!("{prefix}{}{}", char::from(digit), fill.repeat(free.into()));
        text.parse::<u128>().ok().filter(|number| number.to_string() == text)
    };
    Some((numeral(first, "0")?, numeral(last, "9")?)).filter(|(low, high)| low <= high)
}
