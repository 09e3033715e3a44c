//! Visits each value of a valid document, with the shapes that it may have there.

use jsonschema::json::{Array as _, JsonTextNode, Node, Object as _};

use super::explain::{has_kind, has_tags};
use crate::contract::shape::{Definitions, Field, Shape};

/// Stops the walk. It gathers the steps to its place, from the inside out.
pub(super) type Found = Vec<String>;

/// Calls `visit` in the document's order. Where untagged variants differ only further down, it is
/// given the shapes of them all; inside any JSON, it is given none.
pub(super) fn walk<'a>(
    shapes: &[&'a Shape],
    value: JsonTextNode,
    definitions: &'a Definitions,
    visit: &mut impl FnMut(&[&'a Shape], JsonTextNode) -> Result<(), Found>,
) -> Result<(), Found> {
    let alternatives = shapes.iter().flat_map(|shape| shape.alternatives(definitions));
    let mut shapes: Vec<&Shape> =
        alternatives.filter(|it| has_kind(it, value.json_type()) && has_tags(it, value)).collect();
    shapes.sort_by_key(|shape| std::ptr::from_ref(*shape));
    shapes.dedup_by_key(|shape| std::ptr::from_ref(*shape));
    if shapes.len() > 1 {
        shapes.retain(|shape| has_keys(shape, value));
    }
    visit(&shapes, value)?;

    let mut descend =
        |step: &dyn ToString, child, inside: &dyn Fn(&'a Shape) -> Option<&'a Shape>| {
            let shapes: Vec<&Shape> = shapes.iter().copied().filter_map(inside).collect();
            walk(&shapes, child, definitions, visit).map_err(|mut steps| {
                steps.push(step.to_string());
                steps
            })
        };
    for (key, member) in value.as_object().iter().flat_map(|object| object.members()) {
        descend(&key, member, &|shape| match shape {
            Shape::Object(object) => Some(&object.field(&key)?.shape),
            Shape::Map { value, .. } => Some(value),
            _ => None,
        })?;
    }
    for (at, element) in value.as_array().iter().flat_map(|array| array.elements()).enumerate() {
        descend(&at, element, &|shape| match shape {
            Shape::Tuple(items) => items.get(at),
            Shape::List { item, .. } => Some(item),
            _ => None,
        })?;
    }
    Ok(())
}

/// Whether an object has the keys that the shape needs, and no other.
fn has_keys(shape: &Shape, value: JsonTextNode) -> bool {
    let (Shape::Object(object), Some(members)) = (shape, value.as_object()) else { return true };
    let fields: Option<Vec<_>> = members.members().map(|(key, _)| object.field(&key)).collect();
    let required =
        |fields: &mut dyn Iterator<Item = &Field>| fields.filter(|it| it.required).count();
    fields
        .is_some_and(|sent| required(&mut sent.into_iter()) >= required(&mut object.fields.iter()))
}
