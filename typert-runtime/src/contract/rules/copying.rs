//! Finds the types that serde copies as it reads them, so that the validator can bound the copies.
//!
//! Only named types are marked. Where the copy is of a flattened field, a `OneOrMany` or a type that
//! a limit writes out, the type that holds it stands for it. That counts the holder's other fields
//! too, so it is done only where the copy can hold the holder again, and copies thus add up.

use super::overlap;
use crate::contract::lower::{
    Check, Draft, DraftTypes, Lowered, Pending, Quirks, Rule, is_option, merge,
};
use crate::contract::model::{Copying, Definitions, Id, Shape};

pub(super) fn mark(lowered: &Lowered, definitions: &mut Definitions) {
    let types = &lowered.types;
    for Check { owner, rule, .. } in &lowered.checks {
        let Some(owner) = owner else { continue };
        let is_copied = match rule {
            Rule::FirstFit { variants, .. } => !is_option(variants),
            Rule::OneOrMany(item) => holds(item, owner, types),
            // serde lends its buffer to a flattened field, but hands it over to a newtype variant.
            Rule::Merge { parts, is_newtype: false, .. } => parts.iter().any(|part| {
                inlined(part, types).iter().any(|id| types[id].buffered)
                    && holds(part, owner, types)
            }),
            _ => false,
        };
        if is_copied {
            definitions[owner].copying = Copying::Once;
        }
    }
    pass_to_holders(lowered, definitions);
    for Check { owner, rule, .. } in &lowered.checks {
        if let Some(owner) = owner
            && copies_for_nothing(&tried_in_turn(rule, types), definitions)
        {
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
                        && (copying == Copying::AtEachLevel || holds(part, owner, &lowered.types))
                    {
                        (definitions[owner].copying, has_changed) = (copying, true);
                    }
                }
            }
        }
    }
}

fn holds(draft: &Draft, owner: &Id, types: &DraftTypes) -> bool {
    draft.reachable(&|id| &types[&id].shape).contains(owner)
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

/// The variants that serde tries one after another, if the rule is about such.
fn tried_in_turn(rule: &Rule, types: &DraftTypes) -> Vec<(Shape, Quirks)> {
    let drafts = match rule {
        Rule::FirstFit { variants, quirks } if !is_option(variants) => {
            variants.iter().map(|it| it.shape.clone()).zip(quirks.iter().copied()).collect()
        }
        Rule::OneOrMany(item) => {
            vec![(item.clone(), Quirks::default()), (Draft::list(item.clone()), Quirks::default())]
        }
        _ => Vec::new(),
    };
    // One that does not expand has been refused by now.
    let expand = |(draft, quirks)| Some((merge::expand(&draft, types).ok()?, quirks));
    drafts.into_iter().filter_map(expand).collect()
}

/// Whether a variant reads a recursive, copied type where a later one takes other data of any depth.
/// serde then makes copies that the walk of the later variant does not show.
fn copies_for_nothing(variants: &[(Shape, Quirks)], definitions: &Definitions) -> bool {
    let held = |shape: &Shape| shape.reachable(&|id| &definitions[&id].shape);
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
    variants.iter().enumerate().any(|(position, (earlier, quirks))| {
        copies(earlier)
            && variants[position + 1..]
                .iter()
                .any(|(later, _)| overlap::descends(earlier, *quirks, later, &both, definitions))
    })
}
