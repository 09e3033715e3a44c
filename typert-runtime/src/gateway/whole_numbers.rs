//! To JSON Schema and to JavaScript `1.0` is an integer, but not to serde.

use std::borrow::Cow;
use std::ops::Range;

use jsonschema::json::{JsonText, JsonTextNode, Node};

use super::places;
use crate::contract::shape::{Definitions, MAX_SAFE_INTEGER, Shape};

/// `json`, a valid value of `shape` with no repeated key, with each integer written as one. Other
/// numbers stay as they are, since `-0.0` is not `0` to a float, nor `1.0` `1` to a `Value`.
pub(super) fn as_integers<'a>(
    json: &'a str,
    shape: &Shape,
    definitions: &Definitions,
) -> Cow<'a, str> {
    if !numbers(json).any(|number| respelled(&json[number]).is_some()) {
        return json.into();
    }
    let Ok(document) = JsonText::parse(json.as_bytes()) else { return json.into() };
    let (mut numbers, mut rewritten, mut copied) = (numbers(json), String::new(), 0);
    let is_integer = |shape: &&Shape| matches!(shape, Shape::Integer { .. });
    let mut visit = |shapes: &[&Shape], value: JsonTextNode| {
        if let Some(number) = value.as_number().and_then(|_| numbers.next())
            && shapes.iter().any(is_integer)
            && let Some(integer) = respelled(&json[number.clone()])
            // Where the number may be either, a float must not lose its sign.
            && (integer != 0 || !json[number.clone()].starts_with('-') || shapes.iter().all(is_integer))
        {
            rewritten.extend([&json[copied..number.start], &integer.to_string()]);
            copied = number.end;
        }
        Ok(())
    };
    let _ = places::walk(&[shape], document.root(), definitions, &mut visit);
    if copied == 0 { json.into() } else { (rewritten + &json[copied..]).into() }
}

/// Where each number stands.
fn numbers(json: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (json.as_bytes(), 0);
    std::iter::from_fn(move || {
        loop {
            let byte = *bytes.get(at)?;
            let start = at;
            at += 1;
            if byte == b'"' {
                while let Some(&inner) = bytes.get(at) {
                    at += if inner == b'\\' { 2 } else { 1 };
                    if inner == b'"' {
                        break;
                    }
                }
            } else if byte == b'-' || byte.is_ascii_digit() {
                let is_numeric =
                    |it: &&u8| matches!(it, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
                at += bytes[at..].iter().take_while(is_numeric).count();
                return Some(start..at);
            }
        }
    })
}

/// The integer that serde would take for a float.
fn respelled(number: &str) -> Option<i64> {
    if number != "-0" && !number.contains(['.', 'e', 'E']) {
        return None;
    }
    let is_whole = |it: &f64| it.fract() == 0.0 && it.abs() <= MAX_SAFE_INTEGER as f64;
    number.parse().ok().filter(is_whole).map(|whole| whole as i64)
}
