//! What a wire type's attributes say beside its outline: docs, limits, aliases and parsers.
//!
//! They are evaluated in an impl of the type, so they may use `Self`, const parameters and macros.

use schemars::SchemaGenerator;
use serde_json::{Map, Value, json};

use super::{Attachment, Attachments, Limit, Parser};
use crate::docs::{self, Docs};

/// The notes of a type, a variant or a field.
#[doc(hidden)]
pub struct Notes {
    pub docs: Docs,
    pub limits: Vec<Limit>,
    pub aliases: &'static [&'static str],
    pub parser: Parser,
}

/// Writes each note where the mirror's schema has its number.
pub(super) fn annotate(
    keywords: &mut Map<String, Value>,
    notes: &[Notes],
    generator: &mut SchemaGenerator,
) {
    let below = keywords.values_mut().flat_map(|value| match value {
        Value::Array(items) => items.as_mut_slice(),
        value => std::slice::from_mut(value),
    });
    below.filter_map(Value::as_object_mut).for_each(|it| annotate(it, notes, generator));

    // An untagged variant and its one field share a schema.
    for keyword in ["x-field", "x-variant"] {
        let Some(number) = keywords.get(keyword).and_then(Value::as_u64) else { continue };
        keywords.remove(keyword);
        let Notes { docs, limits, aliases, parser } = &notes[number as usize];
        keywords.insert("description".into(), docs::text(docs).into());
        add_limits(keywords, limits);
        if generator.contract().is_deserialize() {
            keywords.insert("x-aliases".into(), json!(aliases));
            add_parser(keywords, *parser, generator);
        }
    }
}

pub(super) fn add_parser(
    keywords: &mut Map<String, Value>,
    parser: Parser,
    generator: &mut SchemaGenerator,
) {
    if !parser.is_none() {
        keywords.insert("x-parser".into(), Attachments::add(generator, Attachment::Parser(parser)));
    }
}

pub(crate) fn add_limits(keywords: &mut Map<String, Value>, limits: &[Limit]) {
    if !limits.is_empty()
        && let Value::Array(all) = keywords.entry("x-limits").or_insert(json!([]))
    {
        all.extend(limits.iter().map(|limit| json!(limit)));
    }
}

/// A bound as the wire has it. By way of text, the `f32` 0.1 stays 0.1.
#[doc(hidden)]
pub fn bound<T: serde::Serialize>(value: T) -> Value {
    serde_json::to_string(&value).and_then(|text| text.parse()).unwrap_or_default()
}
