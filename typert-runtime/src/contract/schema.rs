//! Shapes as JSON Schema, draft 2020-12, and the validators that decide on them.

use jsonschema::json::JsonText;
use serde_json::{Map, Value, json};

use super::shape::{Definition, Definitions, Field, Length, Object, Shape, Text, Variant};
use super::unique::UniqueItems;
use crate::wire::integer_pattern;

pub(crate) type Validator = jsonschema::Validator<JsonText>;

/// Compiles the schema of `shape`, with just the definitions that it reaches.
pub(crate) fn validator(shape: &Shape, definitions: &Definitions) -> Result<Validator, String> {
    let reached = shape.reachable(definitions).into_iter();
    let reached: Map<_, _> =
        reached.map(|name| (name.into(), of(&definitions[name].shape))).collect();
    let mut schema = of(shape);
    schema["$defs"] = reached.into();
    jsonschema::options_for::<JsonText>()
        .with_draft(jsonschema::Draft::Draft202012)
        .should_validate_formats(true)
        .with_keyword("uniqueItems", |_, _, _| Ok(Box::new(UniqueItems)))
        .build(&schema)
        .map_err(|error| error.to_string())
}

pub(crate) fn of_definition(definition: &Definition) -> Value {
    documented(of(&definition.shape), &definition.docs)
}

/// Always an object, so that a description can be added.
pub(crate) fn of(shape: &Shape) -> Value {
    let mut schema = match shape {
        Shape::Any => json!({}),
        Shape::Null => json!({ "type": "null" }),
        Shape::Bool => json!({ "type": "boolean" }),
        Shape::Integer { min, max, nonzero } => json!({
            "type": "integer",
            "minimum": min,
            "maximum": max,
            "not": nonzero.then(|| json!({ "const": 0 })),
        }),
        Shape::Number { min, max } => json!({ "type": "number", "minimum": min, "maximum": max }),
        Shape::Text(Text { length, pattern, format }) => json!({
            "type": "string",
            "minLength": least(length),
            "maxLength": length.max,
            "pattern": pattern,
            "format": format,
        }),
        Shape::Literal(text) => json!({ "type": "string", "const": text }),
        Shape::List { item, length, unique, .. } => json!({
            "type": "array",
            "items": of(item),
            "minItems": least(length),
            "maxItems": length.max,
            "uniqueItems": unique.then_some(true),
        }),
        Shape::Tuple(items) => json!({
            "type": "array",
            "prefixItems": (!items.is_empty()).then(|| items.iter().map(of).collect::<Vec<_>>()),
            "minItems": items.len(),
            "maxItems": items.len(),
        }),
        Shape::Object(object) => of_object(object),
        Shape::Map { key, value, length, .. } => json!({
            "type": "object",
            "propertyNames": of_key(key),
            "additionalProperties": of(value),
            "minProperties": least(length),
            "maxProperties": length.max,
        }),
        Shape::Union(variants) => of_union(variants),
        Shape::Ref(name) => json!({ "$ref": format!("#/$defs/{name}") }),
        Shape::Merge(_) | Shape::Limited(..) | Shape::Named(..) | Shape::Parameter(_) => {
            unreachable!("a projection's definitions do not hold {shape:?}")
        }
    };
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|_, value| !value.is_null());
    }
    schema
}

pub(crate) fn of_object(object: &Object) -> Value {
    let (mut properties, mut required, mut choices) = (Map::new(), Vec::new(), Vec::new());
    for field in &object.fields {
        properties.insert(field.name.clone(), documented(of(&field.shape), &field.docs));
        for alias in &field.aliases {
            let mut schema = of(&field.shape);
            schema[ALIAS_OF] = field.name.as_str().into();
            schema["deprecated"] = true.into();
            properties.insert(alias.clone(), schema);
        }
        match field.aliases.is_empty() {
            true => required.extend(field.required.then_some(&field.name)),
            false => choices.push(one_key(field)),
        }
    }
    let mut schema = json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    });
    if !choices.is_empty() {
        schema["allOf"] = choices.into();
    }
    schema
}

/// The keyword by which an alias names its field.
pub(crate) const ALIAS_OF: &str = "x-alias-of";

/// A request has just one of a field's keys, or none if the field is optional.
pub(crate) fn one_key(field: &Field) -> Value {
    let mut choices: Vec<Value> = field.keys().map(|key| json!({ "required": [key] })).collect();
    if !field.required {
        choices.push(json!({ "not": { "anyOf": choices } }));
    }
    json!({ "oneOf": choices })
}

/// The shape of the text that a map's key is written as.
pub(crate) fn key_text(key: &Shape) -> Shape {
    if let Some(number) = key.single_integer() {
        return Shape::Literal(number.to_string());
    }
    let &Shape::Integer { min, max, nonzero } = key else { return key.map(key_text) };
    let pattern = integer_pattern(min.into(), max.unsigned_abs().into());
    // A signed range starts its choices with the single digits.
    let pattern = if nonzero { pattern.replacen("(?:[0-", "(?:[1-", 1) } else { pattern };
    Shape::Text(Text { pattern: Some(pattern), ..Text::default() })
}

fn of_key(key: &Shape) -> Option<Value> {
    (*key != Shape::Text(Text::default())).then(|| of(&key_text(key)))
}

fn of_union(variants: &[Variant]) -> Value {
    let literals = variants.iter().map(|variant| match &variant.shape {
        Shape::Literal(text) => Some(text),
        _ => None,
    });
    let numbers = variants.iter().map(|variant| variant.shape.single_integer());
    match (literals.collect::<Option<Vec<_>>>(), numbers.collect::<Option<Vec<_>>>()) {
        _ if variants.is_empty() => json!({ "not": {} }),
        (Some(literals), _) => json!({ "type": "string", "enum": literals }),
        (_, Some(numbers)) => json!({ "type": "integer", "enum": numbers }),
        (None, None) => {
            let variants = variants.iter().map(|it| documented(of(&it.shape), &it.docs));
            json!({ "anyOf": variants.collect::<Vec<_>>() })
        }
    }
}

/// Adds `description`, and `deprecated` where the docs say so.
pub(crate) fn documented(mut schema: Value, docs: &str) -> Value {
    if !docs.is_empty() {
        schema["description"] = docs.into();
    }
    if docs.lines().any(|line| line.starts_with("@deprecated")) {
        schema["deprecated"] = true.into();
    }
    schema
}

fn least(length: &Length) -> Option<u64> {
    Some(length.min).filter(|&min| min > 0)
}
