//! Finds two keys of a map, or two items of a set, that are spelled differently but are one value.

use jsonschema::json::{Array as _, JsonText, JsonTextNode, Node, Object as _};
use serde_json::json;

use super::explain::{self, Issues};
use super::places::{self, Found};
use crate::contract::shape::{Definitions, Identity, Shape};

/// Whether a value of this shape can have such a pair at its top.
pub(super) fn is_possible(shape: &Shape) -> bool {
    matches!(
        shape,
        Shape::Map { identity: Identity(Some(_)), .. }
            | Shape::List { identity: Identity(Some(_)), .. }
    )
}

/// `json` is a valid value of `shape`.
pub(super) fn check(json: &str, shape: &Shape, definitions: &Definitions) -> Result<(), Issues> {
    let Ok(document) = JsonText::parse(json.as_bytes()) else { return Ok(()) };
    let mut visit = |shapes: &[&Shape], value: JsonTextNode| -> Result<(), Found> {
        shapes.iter().find_map(|shape| repeat(shape, value)).map_or(Ok(()), |step| Err(vec![step]))
    };
    places::walk(&[shape], document.root(), definitions, &mut visit).map_err(|mut steps| {
        steps.reverse();
        let message = "expected no repeats, but this is another spelling of an earlier one";
        Issues::one(explain::pointer(&steps), message.into())
    })
}

/// The key or the position that repeats.
fn repeat(shape: &Shape, value: JsonTextNode) -> Option<String> {
    match shape {
        Shape::Map { key, identity: Identity(Some(first_repeat)), .. } => {
            let object = value.as_object()?;
            let keys = || object.members().map(|(key, _)| key.into_owned());
            let is_number = key.parts().iter().any(|it| matches!(it, Shape::Integer { .. }));
            let as_json = |key: String| if is_number { key } else { json!(key).to_string() };
            keys().nth(first_repeat(&mut keys().map(as_json))?)
        }
        Shape::List { identity: Identity(Some(first_repeat)), .. } => {
            let mut items = value.as_array()?.elements().map(|item| item.to_value().to_string());
            Some(first_repeat(&mut items)?.to_string())
        }
        _ => None,
    }
}
