//! Finds the types that serde copies as it reads them, so that the validator can bound the copies.

use super::overlap;
use crate::contract::lower::{Draft, DraftTypes, Lowered, Pending, Quirks};
use crate::contract::model::{Copying, Definitions, Id, Shape, Variant};

pub(super) fn mark(lowered: &Lowered, definitions: &mut Definitions) {
    let holders = lowered.in_order().filter(|(_, it)| {
        it.shape.parts().iter().any(|part| inlines_a_buffer(part, &lowered.types))
    });
    let enums = lowered.checks.iter().filter_map(|check| check.rule.tried_in_turn());
    let copied: Vec<Id> = holders.map(|(id, _)| id).chain(enums).collect();
    for id in &copied {
        definitions[id].copying = Copying::Once;
    }
    for id in &copied {
        let has_such_variant = |part: &&Shape| match part {
            Shape::Union(variants) => copies_for_nothing(variants, definitions),
            _ => false,
        };
        if definitions[id].shape.parts().iter().any(has_such_variant) {
            definitions[id].copying = Copying::AtEachLevel;
        }
    }
}

/// Whether the draft is a flattened field or a limit that writes out a type which serde buffers.
/// That type's name is then gone from the shape, so its holder stands for it.
fn inlines_a_buffer(draft: &Draft, types: &DraftTypes) -> bool {
    fn is_buffered(draft: &Draft, types: &DraftTypes) -> bool {
        match draft {
            Draft::Ref(Pending::Type(id)) => {
                types[id].buffered || is_buffered(&types[id].shape, types)
            }
            _ => inlines_a_buffer(draft, types),
        }
    }
    matches!(draft, Draft::Ref(_)) && draft.children().iter().any(|it| is_buffered(it, types))
}

/// Whether a variant reads a recursive, copied type where a later one takes other data of any depth.
/// serde then makes copies that the walk of the later variant does not show.
fn copies_for_nothing(variants: &[Variant], definitions: &Definitions) -> bool {
    let held = |shape: &Shape| shape.reachable(&|id| &definitions[&id].shape);
    let recurs = |id: &Id| held(&definitions[id].shape).contains(id);
    let is_copied = |id: &Id| definitions[id].copying != Copying::Never;
    let copies = |shape: &Shape| held(shape).iter().any(|id| is_copied(id) && recurs(id));
    let is_deep = |shape: &Shape| {
        shape.reaches(definitions, &|it| matches!(it, Shape::Any)) || held(shape).iter().any(recurs)
    };
    let both = |reader: &Shape, value: &Shape| reader != value && copies(reader) && is_deep(value);
    variants.iter().enumerate().filter(|(_, it)| copies(&it.shape)).any(|(position, earlier)| {
        variants[position + 1..].iter().any(|later| {
            overlap::descends(&earlier.shape, Quirks::default(), &later.shape, &both, definitions)
        })
    })
}
