//! The checks that need every definition: what serde would refuse, lose or misread at run time.

use std::collections::BTreeSet;

use super::from_schemars::{Check, Lowering, Parser, Rule};
use super::refusal::ContractError;
use super::shape::{Definition, Definitions, Shape, Variant};
use super::{merge, overlap};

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
    let mut expanded = Definitions::new();
    for id in &lowering.order {
        let shape = merge::expand(&lowered[id].shape, lowered)
            .map_err(|reason| lowering.origins[id].path.refuse(reason))?;
        expanded.insert(id.clone(), Definition { shape, ..lowered[id].clone() });
    }
    for Check { path, rule } in &lowering.checks {
        check_reading(rule, lowering, &expanded).map_err(|reason| path.refuse(reason))?;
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
        Shape::Union(_) | Shape::Merge(_) | Shape::Limited(..) => {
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
            // The first part is the object's own fields, which serde takes out beforehand.
            let sees_other_keys =
                |part: &Shape| matches!(part, Shape::Ref(id) if definitions[id].buffered);
            if parts.len() > 2
                && parts.iter().any(|it| sees_other_keys(it) && is_strict(it, definitions))
            {
                return Err("a flattened enum would refuse the keys of the other flattened field; remove `deny_unknown_fields`, or give it a key of its own".into());
            }
        }
        Rule::Limits(shape) => drop(merge::spell_out(shape, definitions)?),
        Rule::Key(key) => {
            match merge::spell_out(key, definitions)?.alternatives(definitions).as_slice() {
                [Shape::Text(_) | Shape::Integer { max: 0.., .. }] => {}
                all if all.iter().all(|it| matches!(it, Shape::Literal(_))) => {}
                all if all.iter().all(|it| it.single_integer().is_some()) => {}
                _ => {
                    return Err("a JSON key is text, so use a string, an integer or an enum of unit variants; or send a `Vec` of pairs".into());
                }
            }
        }
        Rule::OneNull(variants) | Rule::FirstFit { variants, .. } => {
            if variants.iter().filter(|it| it.shape.is_nullable(definitions)).count() > 1 {
                return Err("two different values are both `null`; for absent, null or a value, use a `Patch<T>` field".into());
            }
        }
        Rule::OneOrMany { .. } | Rule::Buffered(_) => {}
    }
    Ok(())
}

fn is_strict(shape: &Shape, definitions: &Definitions) -> bool {
    shape.alternatives(definitions).into_iter().any(|alternative| match alternative {
        Shape::Object(object) => object.strict,
        Shape::Merge(parts) => parts.iter().any(|part| is_strict(part, definitions)),
        _ => false,
    })
}

fn check_reading(rule: &Rule, lowering: &Lowering, expanded: &Definitions) -> Result<(), String> {
    let lowered = &lowering.definitions;
    match rule {
        // The halves of an `Option` have no label, and need no more than to differ on `null`.
        Rule::FirstFit { variants, .. } if variants.iter().any(|it| it.label.is_empty()) => {}
        Rule::FirstFit { variants, parsers, owner } => {
            let read = |(variant, own): (&Variant, &Parser)| {
                let held = variant.shape.reachable(lowered).into_iter();
                Ok(Candidate {
                    label: variant.label.clone(),
                    shape: merge::expand(&variant.shape, lowered)?,
                    parser: held.map(|id| lowering.origins[id].parser).fold(*own, Parser::or),
                })
            };
            let variants: Vec<Candidate> =
                variants.iter().zip(parsers).map(read).collect::<Result<_, String>>()?;
            for (position, later) in variants.iter().enumerate() {
                for first in &variants[..position] {
                    check_order(first, later, owner, expanded)?;
                }
            }
        }
        Rule::OneOrMany { item, owner } => {
            let item = merge::expand(item, lowered)?;
            let (parser, list) = (Parser::default(), Shape::list(item.clone()));
            if overlap::captures(&item, parser, &list, expanded)
                || overlap::both_descend(&item, parser, &list, owner, expanded)
            {
                return Err("`OneOrMany` tries one item first, and serde may read an array as one such item; use a plain `Vec`".into());
            }
        }
        Rule::Buffered(shape) => {
            let is_integer = |it: &&Shape| matches!(it, Shape::Integer { .. });
            let has_integer_keys = |it: &Shape| matches!(it, Shape::Map { key, .. } if key.parts().iter().any(is_integer));
            let shape = merge::expand(shape, lowered)?;
            if shape.reaches(expanded, has_integer_keys) {
                return Err("serde cannot read integer keys inside a flattened field, `OneOrMany`, or an enum with `tag` or `untagged`; use `AsString<T>` keys".into());
            }
            let is_float = |it: &Shape| matches!(it, Shape::Number { .. });
            if has_arbitrary_precision() && shape.reaches(expanded, is_float) {
                return Err("with serde_json's `arbitrary_precision` feature, serde cannot read a float inside a flattened field, `OneOrMany`, or an enum with `tag` or `untagged`; turn the feature off, remove that attribute, or use `AsString<T>`".into());
            }
        }
        Rule::Merge { .. } | Rule::Limits(_) | Rule::Key(_) | Rule::OneNull(_) => {}
    }
    Ok(())
}

/// Any crate in the build may turn this feature of serde_json on, so its numbers are asked.
fn has_arbitrary_precision() -> bool {
    "1e999".parse::<serde_json::Number>().is_ok()
}

/// A variant of an enum whose variants serde tries in turn.
struct Candidate {
    label: String,
    shape: Shape,
    parser: Parser,
}

fn check_order(
    first: &Candidate,
    later: &Candidate,
    owner: &str,
    definitions: &Definitions,
) -> Result<(), String> {
    let captures = |reader: &Candidate, value: &Candidate| {
        overlap::captures(&reader.shape, reader.parser, &value.shape, definitions)
    };
    let (one, other) = (&first.label, &later.label);
    if captures(first, later) {
        let or = match captures(later, first) {
            true => "make the two one variant".to_owned(),
            false => format!("put `{other}` first"),
        };
        return Err(format!(
            "serde takes the first untagged variant that fits, and a `{other}` can fit `{one}`; tag the enum, or {or}"
        ));
    }
    if captures(later, first) && first.parser.refuses_more {
        return Err(format!(
            "a `{one}` that fails to parse would pass as a `{other}`, without its other fields; tag the enum, or put `deny_unknown_fields` on what `{other}` reads"
        ));
    }
    if overlap::both_descend(&first.shape, first.parser, &later.shape, owner, definitions) {
        return Err(format!(
            "`{one}` and `{other}` hold this enum in the same place, so serde's time would double with each level of a request; tag the enum"
        ));
    }
    Ok(())
}
