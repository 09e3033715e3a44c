//! The limits of a variant that its keys and types do not tell from another. Rust's types drop them,
//! so the client's reader is given them.

use std::ptr;

use serde_json::{Value, json};

use super::variants::tag;
use crate::contract::model::{Definitions, Id, Length, Shape, Text};
use crate::contract::schema;

/// The limits of `variant` as JSON, if it has some and one of `all` could pass for it without them.
pub(super) fn of(variant: &Shape, all: &[&Shape], definitions: &Definitions) -> Option<String> {
    let mut others = all.iter().filter(|other| !ptr::eq(**other, variant));
    others.find(|other| are_alike(variant, other, definitions))?;
    let mut search =
        Search { definitions, path: Vec::new(), inside: Vec::new(), found: Vec::new() };
    search.visit(variant);
    (!search.found.is_empty()).then(|| Value::from(search.found).to_string())
}

struct Search<'a> {
    definitions: &'a Definitions,
    path: Vec<Value>,
    /// The named types around this place. A recursive one is searched at its first level.
    inside: Vec<Id>,
    found: Vec<Value>,
}

impl Search<'_> {
    fn visit(&mut self, shape: &Shape) {
        match shape {
            Shape::Ref(id) if !self.inside.contains(id) => {
                self.inside.push(*id);
                self.visit(&self.definitions[id].shape);
                self.inside.pop();
            }
            Shape::Integer { .. } | Shape::Number { .. } => self.add(shape),
            Shape::Text(text) if **text != Text::default() => self.add(shape),
            Shape::List { item, length, .. } | Shape::Map { value: item, length, .. } => {
                if *length != Length::default() {
                    self.add(shape);
                }
                self.step(Value::Null, item);
            }
            Shape::Tuple(items) => {
                items.iter().enumerate().for_each(|(index, item)| self.step(index.into(), item));
            }
            Shape::Object(object) => {
                object.fields.iter().for_each(|it| self.step(it.name.as_str().into(), &it.shape));
            }
            // A limit holds for all values of its JSON type, so it must be the only variant of that type.
            // Where there are several, the inner enum has limits of its own.
            Shape::Union(variants) => {
                for variant in variants {
                    let is_rival = |other: &&Shape| {
                        !ptr::eq(*other, &variant.shape)
                            && any_pair(
                                other,
                                &variant.shape,
                                self.definitions,
                                Shape::may_have_type_of,
                            )
                    };
                    if !shape.children().iter().any(is_rival) {
                        self.visit(&variant.shape);
                    }
                }
            }
            _ => {}
        }
    }

    fn step(&mut self, step: Value, shape: &Shape) {
        self.path.push(step);
        self.visit(shape);
        self.path.pop();
    }

    fn add(&mut self, shape: &Shape) {
        let mut limit = schema::of(shape, self.definitions);
        if let Some(keywords) = limit.as_object_mut() {
            keywords.retain(|keyword, value| keyword == "not" || !value.is_object());
        }
        limit["at"] = json!(self.path);
        // Another crate in the build may turn on serde_json's `preserve_order`.
        limit.sort_all_objects();
        self.found.push(limit);
    }
}

/// Whether a value of `other` has the JSON type, the tags and the required keys of `own`.
fn are_alike(own: &Shape, other: &Shape, definitions: &Definitions) -> bool {
    any_pair(own, other, definitions, |own, other| match (own, other) {
        (Shape::Object(own), Shape::Object(other)) => {
            own.fields.iter().all(|field| match (tag(field), other.field(&field.name)) {
                (Some(own), Some(other)) => tag(other).is_none_or(|other| own == other),
                (_, found) => found.is_some() || !field.required,
            })
        }
        _ => own.may_have_type_of(other),
    })
}

fn any_pair(
    left: &Shape,
    right: &Shape,
    definitions: &Definitions,
    test: fn(&Shape, &Shape) -> bool,
) -> bool {
    let rights = right.alternatives(definitions);
    left.alternatives(definitions).iter().any(|left| rights.iter().any(|right| test(left, right)))
}
