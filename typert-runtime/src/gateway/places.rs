//! Visits each value of a valid document, with the shapes that it may have there.

use jsonschema::json::{Array as _, JsonTextNode, Node, Object as _};

use super::explain::{has_kind, has_tags};
use crate::contract::shape::{Definitions, Shape};

/// How far down untagged variants are told apart. With a bound, time stays linear in the document.
const LOOKAHEAD: u8 = 3;

/// Stops the walk. It gathers the steps to its place, from the inside out.
pub(super) type Found = Vec<String>;

/// Calls `visit` in the document's order. Where untagged variants differ only below `LOOKAHEAD`, it is
/// given the shapes of them all; inside any JSON, it is given none.
pub(super) fn walk<'a>(
    shapes: &[&'a Shape],
    value: JsonTextNode,
    definitions: &'a Definitions,
    visit: &mut impl FnMut(&[&'a Shape], JsonTextNode) -> Result<(), Found>,
) -> Result<(), Found> {
    let alternatives = shapes.iter().flat_map(|shape| shape.alternatives(definitions));
    let mut shapes: Vec<&Shape> = alternatives.filter(|it| is_marked_as(it, value)).collect();
    shapes.sort_by_key(|shape| std::ptr::from_ref(*shape));
    shapes.dedup_by_key(|shape| std::ptr::from_ref(*shape));
    if shapes.len() > 1 {
        shapes.retain(|shape| has_outline(shape, value, definitions, LOOKAHEAD));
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

/// Whether the value has the shape's kinds, tags, keys and positions, down to `depth` levels below it.
fn has_outline(shape: &Shape, value: JsonTextNode, definitions: &Definitions, depth: u8) -> bool {
    let holds = |inside: &Shape, child| {
        let fits =
            |it: &&Shape| is_marked_as(it, child) && has_outline(it, child, definitions, depth - 1);
        depth == 0 || inside.alternatives(definitions).iter().any(fits)
    };
    match (shape, value.as_object(), value.as_array()) {
        (Shape::Object(object), Some(members), _) => {
            let mut missing = object.fields.iter().filter(|field| field.required).count();
            let are_known = members.members().all(|(key, member)| {
                let Some(field) = object.field(&key) else { return false };
                missing = missing.saturating_sub(field.required.into());
                holds(&field.shape, member)
            });
            are_known && missing == 0
        }
        (Shape::Map { value, .. }, Some(members), _) => {
            members.members().all(|(_, it)| holds(value, it))
        }
        (Shape::List { item, .. }, _, Some(array)) => array.elements().all(|it| holds(item, it)),
        (Shape::Tuple(items), _, Some(array)) => {
            array.elements().count() == items.len()
                && items.iter().zip(array.elements()).all(|(item, it)| holds(item, it))
        }
        _ => true,
    }
}

fn is_marked_as(shape: &Shape, value: JsonTextNode) -> bool {
    has_kind(shape, value.json_type()) && has_tags(shape, value)
}
