//! Turns flattened fields and internal tags into unions of plain objects, which can be closed.

use super::narrow::narrow;
use super::shape::{Definitions, Object, Shape, Variant};

/// Several flattened enums multiply.
const MAX_COMBINATIONS: usize = 4096;
/// Only an enum that flattens itself inside a variant gets this deep, and it has no end.
const MAX_NESTED_MERGES: usize = 32;

/// `shape` with no `Merge` or `Limited` left, and with each map's key spelled out.
pub(super) fn expand(shape: &Shape, definitions: &Definitions) -> Result<Shape, String> {
    expand_inside(0, shape, definitions)
}

fn expand_inside(merges: usize, shape: &Shape, definitions: &Definitions) -> Result<Shape, String> {
    match shape {
        Shape::Merge(_) if merges == MAX_NESTED_MERGES => {
            Err("this type flattens itself; give that field a key of its own, or make the variant a newtype".into())
        }
        Shape::Merge(parts) => {
            let combinations = combine(parts, definitions)?.into_iter().map(|it| {
                let shape = Shape::Object(it.object).try_map(|child| expand_inside(merges + 1, child, definitions))?;
                Ok(Variant { label: it.label, docs: it.docs, shape })
            });
            Ok(Shape::union(combinations.collect::<Result<Vec<_>, String>>()?))
        }
        Shape::Limited(inner, limits) => {
            expand_inside(merges, &narrow(inner, limits, definitions)?, definitions)
        }
        &Shape::Map { ref key, ref value, length, identity } => Ok(Shape::Map {
            key: Box::new(spell_out(key, definitions)?),
            value: Box::new(expand_inside(merges, value, definitions)?),
            length,
            identity,
        }),
        _ => shape.try_map(|child| expand_inside(merges, child, definitions)),
    }
}

/// A map's key, with no reference or limit at its top.
pub(super) fn spell_out(key: &Shape, definitions: &Definitions) -> Result<Shape, String> {
    match key {
        Shape::Ref(id) => spell_out(&definitions[id].shape, definitions),
        Shape::Limited(inner, limits) => narrow(inner, limits, definitions),
        Shape::Union(_) => {
            let variants = key.children().into_iter().map(|it| spell_out(it, definitions));
            Ok(Shape::any_of(variants.collect::<Result<Vec<_>, _>>()?))
        }
        _ => Ok(key.clone()),
    }
}

#[derive(Clone, Default)]
pub(super) struct Combination {
    label: String,
    docs: String,
    object: Object,
}

/// Every object that holds one alternative of each part.
pub(super) fn combine(
    parts: &[Shape],
    definitions: &Definitions,
) -> Result<Vec<Combination>, String> {
    let mut combinations = vec![Combination::default()];
    for part in parts {
        let choices = objects(part, definitions)?;
        if combinations.len() * choices.len() > MAX_COMBINATIONS {
            return Err(format!(
                "its flattened enums combine in over {MAX_COMBINATIONS} ways; give one a field of its own"
            ));
        }
        let pairs =
            combinations.iter().flat_map(|left| choices.iter().map(move |right| (left, right)));
        combinations = pairs.map(|(left, right)| join(left, right)).collect::<Result<_, _>>()?;
    }
    Ok(combinations)
}

fn join(left: &Combination, right: &Combination) -> Result<Combination, String> {
    let mut joined = left.clone();
    for field in &right.object.fields {
        if let Some(key) = field.keys().find(|key| joined.object.field(key).is_some()) {
            return Err(format!(
                "the key `{key}` would be on the wire twice, through a flattened field or a tag; rename one"
            ));
        }
        joined.object.fields.push(field.clone());
    }
    if joined.label.is_empty() {
        (joined.label, joined.docs) = (right.label.clone(), right.docs.clone());
    }
    Ok(joined)
}

fn objects(part: &Shape, definitions: &Definitions) -> Result<Vec<Combination>, String> {
    let what = match part {
        // Unlike a unit struct, it is not read from an object's remaining keys.
        Shape::Ref(id) if definitions[id].buffered && definitions[id].shape == Shape::Null => {
            "an untagged unit variant"
        }
        Shape::Ref(id) => return objects(&definitions[id].shape, definitions),
        Shape::Limited(inner, _) => return objects(inner, definitions),
        Shape::Merge(parts) => return combine(parts, definitions),
        Shape::Null => return Ok(vec![Combination::default()]),
        Shape::Object(object) => {
            return Ok(vec![Combination { object: object.clone(), ..Combination::default() }]);
        }
        Shape::Union(_) if part.is_nullable(definitions) => {
            "an `Option` or an untagged unit, for which serde would take bad input"
        }
        Shape::Union(variants) => {
            let mut all = Vec::new();
            for Variant { label, docs, shape } in variants {
                let named = |it| Combination { label: label.clone(), docs: docs.clone(), ..it };
                all.extend(objects(shape, definitions)?.into_iter().map(named));
            }
            return Ok(all);
        }
        Shape::Map { .. } | Shape::Any => "a map, whose keys could clash with the others",
        Shape::Literal(_) => "a unit variant with no tag",
        _ => "a value that is no object",
    };
    Err(format!(
        "a flattened field or an internally tagged variant holds {what}; give it a key of its own, with a named field or `content = \"…\"`"
    ))
}
