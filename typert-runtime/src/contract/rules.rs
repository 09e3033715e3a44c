//! The checks that need every definition: what serde would refuse, lose or misread at run time.

use std::collections::BTreeSet;

use super::from_schemars::Lowering;
use super::refusal::{ContractError, Path};
use super::shape::{Definitions, Shape, Variant};
use super::{merge, overlap};

pub(super) struct Check {
    pub(super) path: Path,
    pub(super) rule: Rule,
}

pub(super) enum Rule {
    /// The parts combine into objects with distinct keys.
    Merge { parts: Vec<Shape>, generic: bool },
    /// The shape can be the key of a JSON object.
    Key(Shape),
    /// At most one variant is `null`.
    OneNull(Vec<Variant>),
    /// No variant is read as an earlier one.
    FirstFit(Vec<Variant>),
    /// serde can read the shape from its buffer.
    Buffered(Shape),
}

/// Runs the checks, and leaves the definitions with no `Merge` in them.
pub(super) fn enforce(lowering: &Lowering) -> Result<Definitions, ContractError> {
    let (lowered, mut finite) = (&lowering.definitions, BTreeSet::new());
    for id in &lowering.order {
        if loops(&lowered[id].shape, lowered, &mut vec![id], &mut finite) {
            return Err(lowering.origins[id].path.refuse(
                "this type holds itself with no object or array between; name its fields, or tag its variants",
            ));
        }
    }
    for Check { path, rule } in &lowering.checks {
        check_structure(rule, lowered).map_err(|reason| path.refuse(reason))?;
    }
    let mut expanded = lowered.clone();
    for (id, definition) in &mut expanded {
        definition.shape = merge::expand(&definition.shape, lowered)
            .map_err(|reason| lowering.origins[id].path.refuse(reason))?;
    }
    for Check { path, rule } in &lowering.checks {
        check_reading(rule, lowered, &expanded).map_err(|reason| path.refuse(reason))?;
    }
    Ok(expanded)
}

/// Whether a reference comes back to itself before any JSON is consumed.
fn loops<'a>(
    shape: &'a Shape,
    definitions: &'a Definitions,
    open: &mut Vec<&'a String>,
    finite: &mut BTreeSet<&'a String>,
) -> bool {
    match shape {
        Shape::Ref(id) if open.contains(&id) => true,
        Shape::Ref(id) if !finite.contains(id) => {
            open.push(id);
            let looped = loops(&definitions[id].shape, definitions, open, finite);
            open.pop();
            finite.insert(id);
            looped
        }
        Shape::Union(_) | Shape::Merge(_) => {
            shape.children().into_iter().any(|child| loops(child, definitions, open, finite))
        }
        _ => false,
    }
}

fn check_structure(rule: &Rule, definitions: &Definitions) -> Result<(), String> {
    match rule {
        Rule::Merge { parts, generic } => {
            merge::combine(parts, definitions)?;
            // A generic declaration keeps its `&`, and `{…} & null` is `never`.
            if *generic && parts.iter().any(|part| part.is_nullable(definitions)) {
                return Err("a generic type merges a unit into an object; use an empty struct, `struct Empty {}`".into());
            }
        }
        Rule::Key(key) => match key.alternatives(definitions).as_slice() {
            [Shape::Text(_) | Shape::Integer { max: 0.., .. }] => {}
            all if all.iter().all(|it| matches!(it, Shape::Literal(_))) => {}
            _ => {
                return Err("a JSON key is text, so use a string, an integer or an enum of unit variants; or send a `Vec` of pairs".into());
            }
        },
        Rule::OneNull(variants) | Rule::FirstFit(variants) => {
            if variants.iter().filter(|it| it.shape.is_nullable(definitions)).count() > 1 {
                return Err("two different values are both `null`; for absent, null or a value, use a `Patch<T>` field".into());
            }
        }
        Rule::Buffered(_) => {}
    }
    Ok(())
}

fn check_reading(rule: &Rule, lowered: &Definitions, expanded: &Definitions) -> Result<(), String> {
    match rule {
        Rule::FirstFit(variants) => {
            let shapes = variants.iter().map(|variant| merge::expand(&variant.shape, lowered));
            let shapes: Vec<Shape> = shapes.collect::<Result<_, _>>()?;
            let pairs =
                (0..shapes.len()).flat_map(|later| (0..later).map(move |first| (first, later)));
            // The halves of an `Option` have no label, and `OneNull` is all that they need.
            for (first, later) in pairs.filter(|&(_, later)| !variants[later].label.is_empty()) {
                if overlap::captures(&shapes[first], &shapes[later], expanded) {
                    let (first, later) = (&variants[first].label, &variants[later].label);
                    return Err(format!(
                        "serde takes the first untagged variant that fits, and a `{later}` can fit `{first}`; tag the enum, or put `{later}` first if it is the narrower"
                    ));
                }
            }
        }
        Rule::Buffered(shape) => {
            let has_integer_keys = |it: &Shape| matches!(it, Shape::Map { key, .. } if matches!(**key, Shape::Integer { .. }));
            if merge::expand(shape, lowered)?.reaches(expanded, has_integer_keys) {
                return Err("serde cannot read integer keys inside a flattened field, or an enum with `tag` or `untagged`; use `AsString<T>` keys".into());
            }
        }
        Rule::Merge { .. } | Rule::Key(_) | Rule::OneNull(_) => {}
    }
    Ok(())
}
