//! Applies an author's limit to a shape. A limit only ever narrows what the type allows, and one
//! that does not fit the type is refused.

use jsonschema::PatternOptions;
use serde_json::{Value, json};

use super::limit::Limit;
use super::shape::{Definitions, Length, Shape, Text};

/// Only a type whose `inner` limit applies to itself gets this deep, and it has no end.
const MAX_NESTED_NEWTYPES: usize = 32;

/// A newtype is replaced by what it holds, since its other uses keep their own limits.
pub(super) fn narrow(
    shape: &Shape,
    limits: &[Limit],
    definitions: &Definitions,
) -> Result<Shape, String> {
    Narrowing { definitions, depth: 0 }.all(shape, limits)
}

#[derive(Clone, Copy)]
struct Narrowing<'a> {
    definitions: &'a Definitions,
    depth: usize,
}

impl Narrowing<'_> {
    fn all(self, shape: &Shape, limits: &[Limit]) -> Result<Shape, String> {
        limits.iter().try_fold(shape.clone(), |shape, limit| self.one(&shape, limit))
    }

    fn one(self, shape: &Shape, limit: &Limit) -> Result<Shape, String> {
        match (shape, limit) {
            (Shape::Ref(_), _) if self.depth == MAX_NESTED_NEWTYPES => {
                Err("this `inner` limit applies to the type itself; put it on the type".into())
            }
            (Shape::Ref(id), _) => {
                Self { depth: self.depth + 1, ..self }.one(&self.definitions[id].shape, limit)
            }
            (Shape::Limited(shape, own), _) => self.one(&self.all(shape, own)?, limit),
            (Shape::Union(halves), _)
                if halves.len() == 2 && shape.children().contains(&&Shape::Null) =>
            {
                shape.try_map(|half| match half {
                    Shape::Null => Ok(Shape::Null),
                    _ => self.one(half, limit),
                })
            }
            (Shape::List { .. } | Shape::Tuple(_), Limit::Inner(inner)) => {
                shape.try_map(|item| self.one(item, inner))
            }
            (&Shape::Map { ref key, ref value, length, identity }, Limit::Inner(inner)) => {
                let value = Box::new(self.one(value, inner)?);
                Ok(Shape::Map { key: key.clone(), value, length, identity })
            }
            _ => {
                let mut shape = shape.clone();
                apply(limit, &mut shape).map(|()| shape)
            }
        }
    }
}

fn apply(limit: &Limit, shape: &mut Shape) -> Result<(), String> {
    use Limit::{Contains, Email, Inner, Max, MaxLength, Min, MinLength, Pattern, Url};
    match (limit, shape) {
        (
            MinLength(bound) | MaxLength(bound),
            Shape::Text(Text { length, .. })
            | Shape::List { length, .. }
            | Shape::Map { length, .. },
        ) => bound_length(length, bound, matches!(limit, MinLength(_))),
        (Min(bound) | Max(bound), Shape::Integer { min, max, .. }) => {
            match limit {
                Min(_) => *min = (number(bound)?.ceil() as i64).max(*min),
                _ => *max = (number(bound)?.floor() as i64).min(*max),
            }
            is_ordered(Some(*min), Some(*max), "integer", "range")
        }
        (Min(bound) | Max(bound), Shape::Number { min, max }) => {
            let bound = number(bound)?;
            match limit {
                Min(_) => *min = Some(min.map_or(bound, |min| min.max(bound))),
                _ => *max = Some(max.map_or(bound, |max| max.min(bound))),
            }
            is_ordered(*min, *max, "number", "range")
        }
        (Pattern(pattern), Shape::Text(text)) => add_pattern(text, pattern),
        (Contains(part), Shape::Text(text)) => add_pattern(text, &escape(part)),
        (Email, Shape::Text(text)) => set_format(text, "email"),
        (Url, Shape::Text(text)) => set_format(text, "uri"),
        _ => {
            let (name, needed) = match limit {
                MinLength(_) | MaxLength(_) => ("length", "a string, a list, a set or a map"),
                Min(_) | Max(_) => ("range", "a number"),
                Pattern(_) => ("regex", "a string"),
                Contains(_) => ("contains", "a string"),
                Email => ("email", "a string"),
                Url => ("url", "a string"),
                Inner(_) => ("inner", "a list, a set or a map"),
            };
            Err(format!(
                "the limit `{name}` needs {needed}, or a newtype or an `Option` of one; move it to the field that holds one"
            ))
        }
    }
}

fn bound_length(length: &mut Length, bound: &Value, is_min: bool) -> Result<(), String> {
    let bound = bound.as_u64().ok_or_else(|| {
        format!("a length is a whole number from 0, not {bound}; correct the `length`")
    })?;
    match is_min {
        true => length.min = length.min.max(bound),
        false => length.max = Some(length.max.map_or(bound, |max| max.min(bound))),
    }
    is_ordered(Some(length.min), length.max, "length", "length")
}

fn number(bound: &Value) -> Result<f64, String> {
    bound.as_f64().ok_or_else(|| "a bound is a finite number; correct the `range`".into())
}

fn is_ordered<T: PartialOrd + std::fmt::Display>(
    min: Option<T>,
    max: Option<T>,
    noun: &str,
    limit: &str,
) -> Result<(), String> {
    match min.zip(max).filter(|(min, max)| min > max) {
        Some((min, max)) => Err(format!("no {noun} is from {min} to {max}; correct the `{limit}`")),
        None => Ok(()),
    }
}

fn add_pattern(text: &mut Text, pattern: &str) -> Result<(), String> {
    check_pattern(pattern)?;
    text.pattern = Some(match &text.pattern {
        None => pattern.to_owned(),
        // A schema has room for one pattern, so the first becomes a lookahead.
        Some(first) => {
            let both = format!(r"^(?=[\s\S]*(?:{first}))[\s\S]*(?:{pattern})");
            check_pattern(&both).map_err(|_| {
                format!("`{pattern}` cannot be joined with the pattern that this string has already; check it with `try_from`")
            })?;
            both
        }
    });
    Ok(())
}

/// A pattern must mean the same to a browser, and match in time that follows the text's length.
fn check_pattern(pattern: &str) -> Result<(), String> {
    if !jsonschema_regex::is_valid_ecma_regex(pattern) {
        return Err(format!("`{pattern}` is no JavaScript regular expression; correct it"));
    }
    let is_linear = |part: &String| {
        let options = jsonschema::options().with_pattern_options(PatternOptions::regex());
        options.build(&json!({ "pattern": part })).is_ok()
    };
    let parts = jsonschema_regex::split_leading_lookaheads(pattern);
    match parts.unwrap_or_else(|| vec![pattern.to_owned()]).iter().all(is_linear) {
        true => Ok(()),
        false => Err(format!(
            "`{pattern}` cannot be matched in linear time; do without backreferences and lookarounds, except `(?=…)` right after `^`, or check the value with `try_from`"
        )),
    }
}

fn escape(text: &str) -> String {
    let is_special = |letter: char| r"\.+*?()|[]{}^$#&-~".contains(letter);
    text.chars().flat_map(|it| is_special(it).then_some('\\').into_iter().chain([it])).collect()
}

/// serde still parses a type that has a format of its own, so that one may be replaced.
fn set_format(text: &mut Text, format: &str) -> Result<(), String> {
    match text.format.replace(format.to_owned()).as_deref() {
        Some(other @ ("email" | "uri")) if other != format => {
            Err("a string cannot have both `email` and `url`; remove one".into())
        }
        _ => Ok(()),
    }
}
