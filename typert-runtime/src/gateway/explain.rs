//! Says where a value that the validator refused is wrong, and what was expected there.
//!
//! The validator's own errors are unbounded in number, and for a union they blame the whole value.
//! This walk follows the tag to the variant that was meant, stops at a cap, and repeats no value.

use std::borrow::Cow;
use std::collections::HashMap;

use jsonschema::JsonType;
use jsonschema::json::{Array as _, Json, JsonText, JsonTextNode, Node, Object as _};
use serde::Serialize;
use serde_json::json;

use crate::CallError;
pub(super) use crate::contract::describe::shorten;
use crate::contract::describe::{describe, list};
use crate::contract::schema::{self, Validator};
use crate::contract::shape::{Definitions, Object, Shape};
use crate::contract::unique::has_no_repeats;

const MAX_ISSUES: usize = 20;

/// Never empty.
pub(super) struct Issues {
    list: Vec<Issue>,
    truncated: bool,
}

#[derive(Serialize)]
struct Issue {
    /// A JSON pointer into `args`.
    path: String,
    message: String,
}

impl Issues {
    pub(super) fn one(path: String, message: String) -> Self {
        Self { list: vec![Issue { path, message }], truncated: false }
    }

    pub(super) fn summary(&self) -> String {
        let Issue { path, message } = &self.list[0];
        let more = if self.list.len() > 1 { " (and more)" } else { "" };
        format!("{path}{}{message}{more}", if path.is_empty() { "" } else { ": " })
    }
}

impl From<Issues> for CallError {
    fn from(issues: Issues) -> Self {
        Self::new("input-invalid", issues.summary())
            .with(json!({ "issues": issues.list, "truncated": issues.truncated }))
    }
}

pub(super) fn issues(shape: &Shape, value: JsonTextNode, definitions: &Definitions) -> Issues {
    let mut walk =
        Walk { definitions, validators: HashMap::new(), steps: Vec::new(), found: Vec::new() };
    walk.value(shape, value);
    if walk.found.is_empty() {
        walk.report(format!("expected {}", describe(shape, definitions)));
    }
    let truncated = walk.found.len() > MAX_ISSUES;
    walk.found.truncate(MAX_ISSUES);
    Issues { list: walk.found, truncated }
}

struct Walk<'a> {
    definitions: &'a Definitions,
    /// For the shapes that the walk does not judge itself, by their address.
    validators: HashMap<*const Shape, Option<Validator>>,
    steps: Vec<String>,
    found: Vec<Issue>,
}

impl<'a> Walk<'a> {
    fn value(&mut self, shape: &'a Shape, value: JsonTextNode) {
        let mut meant = shape.alternatives(self.definitions);
        meant.retain(|alternative| has_kind(alternative, value.json_type()));
        if meant.len() > 1 && value.json_type() == JsonType::Object {
            meant.retain(|alternative| has_tags(alternative, value));
        }
        let fits = match (meant.as_slice(), value.as_object(), value.as_array()) {
            ([Shape::Object(object)], ..) => return self.object(object, value),
            ([Shape::Map { key, value: item, length, .. }], Some(members), _) => {
                self.members(members.members(), |walk, name, member| {
                    walk.key(key, name);
                    walk.value(item, member);
                });
                length.allows(members.members().count())
            }
            ([Shape::Tuple(items)], _, Some(array)) if array.len() == items.len() => {
                let elements =
                    array.elements().enumerate().map(|(at, it)| (at.to_string().into(), it));
                let mut items = items.iter();
                return self.members(elements, |walk, _, it| {
                    items.next().into_iter().for_each(|item| walk.value(item, it))
                });
            }
            ([Shape::List { item, length, unique, .. }], _, Some(array)) => {
                let elements =
                    array.elements().enumerate().map(|(at, it)| (at.to_string().into(), it));
                self.members(elements, |walk, _, element| walk.value(item, element));
                length.allows(array.len()) && (!unique || has_no_repeats(value))
            }
            ([], ..) => false,
            _ => self.validator(shape, |shape| shape.clone()).is_none_or(|it| it.is_valid(value)),
        };
        if !fits {
            self.report(format!("expected {}", describe(shape, self.definitions)));
        }
    }

    fn object(&mut self, object: &'a Object, value: JsonTextNode) {
        let Some(members) = value.as_object() else { return };
        self.members(members.members(), |walk, name, member| match object.field(name) {
            Some(field) => walk.value(&field.shape, member),
            None => {
                let known = object.fields.iter().map(|field| format!("`{}`", field.name));
                walk.report(format!(
                    "unknown field; expected {}",
                    list(known.collect(), "no field")
                ));
            }
        });
        for field in &object.fields {
            let mut given =
                field.keys().filter(|key| members.get(&JsonText::prepare_key(key)).is_some());
            let (key, message) = match (given.next(), given.next()) {
                (None, _) if field.required => (
                    &*field.name,
                    format!("missing; expected {}", describe(&field.shape, self.definitions)),
                ),
                (Some(first), Some(alias)) => {
                    (alias, format!("expected this or `{first}`, not both"))
                }
                _ => continue,
            };
            self.steps.push(key.to_owned());
            self.report(message);
            self.steps.pop();
        }
    }

    fn key(&mut self, key: &'a Shape, name: &str) {
        let validator = self.validator(key, schema::key_text);
        let fits = |it: &Validator| {
            JsonText::with_string_node(&mut Default::default(), name, |node| it.is_valid(node))
        };
        if !validator.is_none_or(fits) {
            self.report(format!("expected a key that is {}", describe(key, self.definitions)));
        }
    }

    fn members<'v>(
        &mut self,
        members: impl Iterator<Item = (Cow<'v, str>, JsonTextNode<'v>)>,
        mut visit: impl FnMut(&mut Self, &str, JsonTextNode<'v>),
    ) {
        for (name, member) in members {
            if self.found.len() > MAX_ISSUES {
                return;
            }
            self.steps.push(name.to_string());
            visit(self, &name, member);
            self.steps.pop();
        }
    }

    fn validator(&mut self, shape: &'a Shape, form: fn(&Shape) -> Shape) -> Option<&Validator> {
        let compile = || schema::validator(&form(shape), self.definitions).ok();
        self.validators.entry(shape).or_insert_with(compile).as_ref()
    }

    fn report(&mut self, message: String) {
        self.found.push(Issue { path: pointer(&self.steps), message });
    }
}

pub(super) fn has_kind(shape: &Shape, kind: JsonType) -> bool {
    match shape {
        Shape::Null => kind == JsonType::Null,
        Shape::Bool => kind == JsonType::Boolean,
        Shape::Integer { .. } | Shape::Number { .. } => {
            matches!(kind, JsonType::Integer | JsonType::Number)
        }
        Shape::Text(_) | Shape::Literal(_) => kind == JsonType::String,
        Shape::List { .. } | Shape::Tuple(_) => kind == JsonType::Array,
        Shape::Object(_) | Shape::Map { .. } => kind == JsonType::Object,
        _ => true,
    }
}

/// Whether an object has what marks this variant: its tags' values, or its only key.
pub(super) fn has_tags(variant: &Shape, value: JsonTextNode) -> bool {
    let (Shape::Object(object), Some(members)) = (variant, value.as_object()) else { return true };
    object.fields.iter().filter(|field| field.required).all(|field| {
        let member = field.keys().find_map(|key| members.get(&JsonText::prepare_key(key)));
        match &field.shape {
            Shape::Literal(tag) => {
                member.and_then(|it| it.as_string()).is_some_and(|it| it == *tag)
            }
            _ => member.is_some() || object.fields.len() > 1,
        }
    })
}

pub(super) fn pointer(steps: &[String]) -> String {
    steps
        .iter()
        .map(|step| format!("/{}", shorten(step).replace('~', "~0").replace('/', "~1")))
        .collect()
}
