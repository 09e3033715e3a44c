//! Finds the types that serde copies as it reads them, so that the validator can bound the copies.
//!
//! Only named types are marked. Where the copy is of a flattened field, a `OneOrMany` or a type that
//! a limit writes out, the type that holds it stands for it. That counts the holder's other fields
//! too, so it is done only where the copy can hold the holder again, and copies thus add up.

use super::{Candidate, overlap};
use crate::contract::lower::{Check, Draft, DraftTypes, Lowered, Pending, Rule, is_option};
use crate::contract::model::{Copying, Definitions, Id, Shape};

pub(super) fn mark(
    lowered: &Lowered,
    tried_in_turn: &[(Id, Vec<Candidate>)],
    definitions: &mut Definitions,
) {
    let types = &lowered.types;
    for Check { owner, rule, .. } in &lowered.checks {
        let Some(owner) = owner else { continue };
        let is_copied = match rule {
            Rule::FirstFit { variants, .. } => !is_option(variants),
            Rule::OneOrMany(item) => item.held(types).contains(owner),
            // serde lends its buffer to a flattened field, but hands it over to a newtype variant.
            Rule::Merge { parts, is_newtype: false, .. } => parts.iter().any(|part| {
                inlined(part, types).iter().any(|id| types[id].buffered)
                    && part.held(types).contains(owner)
            }),
            _ => false,
        };
        if is_copied {
            definitions[owner].copying = Copying::Once;
        }
    }
    pass_to_holders(lowered, definitions);
    for (owner, variants) in tried_in_turn {
        if copies_for_nothing(variants, definitions) {
            definitions[owner].copying = Copying::AtEachLevel;
        }
    }
    pass_to_holders(lowered, definitions);
}

/// Merges and limits write out a type, whose name and mark are then gone from the shape.
fn pass_to_holders(lowered: &Lowered, definitions: &mut Definitions) {
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for Check { owner, rule, .. } in &lowered.checks {
            let (owner, parts) = match (owner, rule) {
                (Some(owner), Rule::Merge { parts, .. }) => (owner, &parts[..]),
                (Some(owner), Rule::Limits(part)) => (owner, std::slice::from_ref(part)),
                _ => continue,
            };
            for part in parts {
                for id in inlined(part, &lowered.types) {
                    let copying = definitions[&id].copying;
                    if copying > definitions[owner].copying
                        && (copying == Copying::AtEachLevel
                            || part.held(&lowered.types).contains(owner))
                    {
                        (definitions[owner].copying, has_changed) = (copying, true);
                    }
                }
            }
        }
    }
}

/// The named types that stand at the top of a draft, with no object or array around them.
fn inlined(draft: &Draft, types: &DraftTypes) -> Vec<Id> {
    match draft {
        Draft::Ref(Pending::Type(id)) => [vec![*id], inlined(&types[id].shape, types)].concat(),
        Draft::Ref(_) | Draft::Union(_) => {
            draft.children().into_iter().flat_map(|child| inlined(child, types)).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a variant reads a recursive, copied type where a later one takes other data of any depth.
/// serde then makes copies that the walk of the later variant does not show.
fn copies_for_nothing(variants: &[Candidate], definitions: &Definitions) -> bool {
    let held = |shape: &Shape| shape.held(definitions);
    let recurs = |id: &Id| held(&definitions[id].shape).contains(id);
    let is_copied = |id: &Id| definitions[id].copying != Copying::Never;
    let copies = |shape: &Shape| held(shape).iter().any(|id| is_copied(id) && recurs(id));
    let is_deep = |shape: &Shape| {
        shape.reaches(definitions, &|it| matches!(it, Shape::Any)) || held(shape).iter().any(recurs)
    };
    let differ = |reader: &Shape, value: &Shape| {
        let readers = reader.alternatives(definitions);
        value.alternatives(definitions).iter().any(|it| is_deep(it) && !readers.contains(it))
    };
    let both = |reader: &Shape, value: &Shape| copies(reader) && differ(reader, value);
    variants.iter().enumerate().any(|(position, earlier)| {
        copies(&earlier.shape)
            && variants[position + 1..].iter().any(|later| {
                overlap::descends(&earlier.shape, earlier.quirks, &later.shape, &both, definitions)
            })
    })
}
