//! From the text of `args` to typed values.

use std::borrow::Cow;

use jsonschema::json::{JsonText, JsonTextNode, Node, Object as _};
use serde_json::json;

use super::Mounted;
use super::explain::{self, Issues};
use super::repeated_keys::{self, Key};
use super::repeated_values;
use super::whole_numbers::as_integers;
use crate::CallError;
use crate::contract::shape::Shape;
use crate::service::method::Erased;
use crate::service::parameter::Read;

const MAX_NAMES_LISTED: usize = 20;

/// The value of each parameter that travels, in order.
pub(super) fn read(mounted: &Mounted, args: &str) -> Result<Vec<Erased>, CallError> {
    let checks = mounted.checks()?;
    {
        let document = JsonText::parse(args.as_bytes()).map_err(|error| unreadable(&error))?;
        if !checks.arguments.is_valid(document.root()) {
            check_names(&mounted.arguments, document.root())?;
            return Err(
                explain::issues(&mounted.arguments, document.root(), &mounted.definitions).into()
            );
        }
    }
    // The validator sees only the last of repeated keys. serde refuses them, but not everywhere.
    if checks.may_miss_repeats {
        repeated_keys::check(args)?;
    }
    let as_integers = |args| as_integers(args, &mounted.arguments, &mounted.definitions);
    // An untagged variant that refused `1.0` would hand the value to the next one, in silence.
    if checks.is_buffered || checks.may_merge_values {
        let args = as_integers(args);
        if checks.may_merge_values {
            repeated_values::check(&args, &mounted.arguments, &mounted.definitions)?;
        }
        return Ok(parse(mounted, &args)?);
    }
    parse(mounted, args).or_else(|issues| {
        repeated_keys::check(args)?;
        match as_integers(args) {
            Cow::Owned(args) => Ok(parse(mounted, &args)?),
            Cow::Borrowed(_) => Err(issues.into()),
        }
    })
}

fn unreadable(error: &serde_json::Error) -> CallError {
    match error.to_string().starts_with("recursion limit") {
        true => {
            Issues::one(String::new(), "expected fewer than 128 levels of nesting".into()).into()
        }
        false => Issues::one(String::new(), format!("expected JSON: {error}")).into(),
    }
}

fn check_names(arguments: &Shape, args: JsonTextNode) -> Result<(), CallError> {
    let (Shape::Object(arguments), Some(given)) = (arguments, args.as_object()) else {
        let error =
            CallError::new("arguments-invalid", "`args` must be an object of named arguments");
        return Err(error.with(json!({ "missing": [], "unknown": [] })));
    };
    let names = || given.members().map(|(name, _)| -> Cow<str> { name });
    let required = arguments.fields.iter().filter(|field| field.required);
    let missing = required.map(|field| &field.name).filter(|name| !names().any(|it| it == **name));
    let missing: Vec<String> = missing.cloned().collect();
    let unknown = names().filter(|name| arguments.field(name).is_none()).take(MAX_NAMES_LISTED);
    let unknown: Vec<String> = unknown.map(|name| explain::shorten(&name)).collect();

    let lists =
        [("missing", &missing), ("unknown", &unknown)].into_iter().filter(|it| !it.1.is_empty());
    let faults: Vec<String> =
        lists.map(|(fault, names)| format!("{fault} `{}`", names.join("`, `"))).collect();
    if faults.is_empty() {
        return Ok(());
    }
    let error =
        CallError::new("arguments-invalid", format!("wrong arguments: {}", faults.join("; ")));
    Err(error.with(json!({ "missing": missing, "unknown": unknown })))
}

/// Walks an object that the validator has passed, and hands each value to its parameter in place.
fn parse(mounted: &Mounted, args: &str) -> Result<Vec<Erased>, Issues> {
    let parameters = mounted.method.descriptor.parameters.iter().zip(&mounted.method.bindings);
    let mut slots: Vec<(&str, Read, Option<Erased>)> =
        parameters.filter_map(|(it, binding)| Some((&*it.name, binding.read()?, None))).collect();
    let refused = |name: &str, error: serde_json::Error| {
        // Its position counts from the argument's start, which the client cannot see.
        let text = error.to_string();
        let text = text
            .strip_suffix(&format!(" at line {} column {}", error.line(), error.column()))
            .unwrap_or(&text);
        Issues::one(format!("/{name}"), explain::shorten(text))
    };
    let is_between = |letter: char| letter.is_ascii_whitespace() || matches!(letter, ',' | ':');

    let mut rest = args.trim_start().trim_start_matches('{').trim_start();
    while rest.starts_with('"') {
        let mut keys = serde_json::Deserializer::from_str(rest).into_iter::<Key>();
        let Some(Ok(Key(key))) = keys.next() else { break };
        let slot = slots.iter_mut().find(|slot| slot.0 == key && slot.2.is_none());
        let (name, read, value) =
            slot.ok_or_else(|| Issues::one(format!("/{key}"), "expected this key once".into()))?;
        rest = rest[keys.byte_offset()..].trim_start_matches(is_between);
        let (parsed, length) = read(rest).map_err(|error| refused(name, error))?;
        *value = Some(parsed);
        rest = rest[length..].trim_start_matches(is_between);
    }
    let or_null = |(name, read, value): (&str, Read, Option<Erased>)| match value {
        Some(value) => Ok(value),
        None => read("null").map(|(value, _)| value).map_err(|error| refused(name, error)),
    };
    slots.into_iter().map(or_null).collect()
}
