//! Whether one kind of string is within another.

use std::ops::RangeInclusive;

use jsonschema::json::{Json, JsonText};

use crate::contract::schema;
use crate::contract::shape::{Definitions, Length, Shape, Text};

pub(super) fn is_within(sent: &Text, taken: &Text) -> bool {
    let numerals = |text: &Text| Numerals::of(text.pattern.as_deref()?);
    let (has_pattern, are_numerals) = match (numerals(sent), numerals(taken)) {
        (Some(sent), Some(taken)) => (sent.are_among(&taken), true),
        _ => (taken.pattern.is_none() || taken.pattern == sent.pattern, false),
    };
    let has_format = match (sent.format.as_deref(), taken.format.as_deref()) {
        (_, None) | (Some("ipv4" | "ipv6"), Some("ip")) => true,
        // The format of an `AsString` says no more than its pattern.
        (_, Some(format)) if are_numerals && is_integer_format(format) => true,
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

/// The integers that a pattern of `integer_pattern`'s matches, as runs of magnitudes.
struct Numerals {
    naturals: Vec<RangeInclusive<u128>>,
    negatives: Vec<RangeInclusive<u128>>,
}

impl Numerals {
    fn of(pattern: &str) -> Option<Self> {
        let choices = pattern.strip_prefix("^(?:")?.strip_suffix(")$")?;
        match choices.split_once("|-(?:") {
            None => Some(Self { naturals: runs(choices)?, negatives: Vec::new() }),
            Some((naturals, negatives)) => Some(Self {
                naturals: runs(naturals)?,
                negatives: runs(negatives.strip_suffix(')')?)?,
            }),
        }
    }

    fn are_among(&self, other: &Self) -> bool {
        let covers = |all: &[RangeInclusive<u128>], run: &RangeInclusive<u128>| {
            all.iter().any(|it| it.contains(run.start()) && it.contains(run.end()))
        };
        self.naturals.iter().all(|run| covers(&other.naturals, run))
            && self.negatives.iter().all(|run| covers(&other.negatives, run))
    }
}

fn runs(blocks: &str) -> Option<Vec<RangeInclusive<u128>>> {
    let mut runs: Vec<RangeInclusive<u128>> = Vec::new();
    for block in blocks.split('|') {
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
