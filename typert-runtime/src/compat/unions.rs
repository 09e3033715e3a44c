//! Which alternatives of a union a value could be read as.

use std::collections::{HashMap, HashSet};
use std::ptr;

use super::needs::{Fault, Need, Pair, Step};
use super::rules::{Rules, Sender, field, literal};
use super::shape::{Field, Link, Object, Shape};
use crate::contract::schema::overlap::{Openness, openness};

/// A tag's name and value, if there is one, and the shapes that may take such an object.
type Group<'a> = (Option<(&'a str, &'a str)>, Vec<&'a Shape>);

impl<'a> Rules<'a> {
    /// Each alternative that is sent must fit one of those that are taken.
    pub(super) fn choices(
        &self,
        sent: &'a Shape,
        taken: &'a Shape,
        mut budget: usize,
    ) -> Vec<Need<'a>> {
        let (values, mut takers) = (alternatives(sent, self.sent), alternatives(taken, self.taken));
        if takers.contains(&&Shape::Any) {
            return Vec::new();
        }
        let literals: HashSet<&String> = takers.iter().filter_map(|it| literal(it)).collect();
        takers.retain(|taker| literal(taker).is_none());
        let count = |all: &[&Shape]| all.iter().filter(|it| matches!(it, Shape::Object(_))).count();
        let has_variants = count(&values) > 1 || count(&takers) > 1;

        let limits = self.limits(&takers, budget);

        let mut needs = Vec::new();
        for value in
            values.into_iter().filter(|it| !literal(it).is_some_and(|it| literals.contains(it)))
        {
            let kindred =
                takers.iter().copied().filter(|taker| is_same_kind(value, taker)).collect();
            let groups = match value {
                Shape::Object(object) if has_variants => self.variants(object, kindred),
                _ => vec![(None, kindred)],
            };
            for (tag, takers) in groups {
                let Some(left) = budget.checked_sub(takers.len()) else {
                    return vec![Need::failed(Step::Here, Fault::TooComplex)];
                };
                budget = left;
                let pair = |taken| Pair {
                    sent: value,
                    taken,
                    tag: tag.map(|(name, _)| name),
                    is_closed: limits
                        .get(&ptr::from_ref(taken))
                        .is_some_and(|it| exceeds(value, it)),
                };
                let mut options: Vec<Pair> = takers.into_iter().map(pair).collect();
                // A map might take a struct that grew, but as another variant.
                if options.iter().any(|it| it.is_closed && has_required(value, it.taken)) {
                    options.retain(|it| matches!(it.taken, Shape::Object(_)));
                }
                let is_ambiguous = options.len() > 1 && options.iter().any(|it| it.is_closed);
                needs.push(Need {
                    step: tag.map_or(Step::Here, |(_, variant)| Step::Inside(variant)),
                    options,
                    fault: if is_ambiguous {
                        Fault::Ambiguous
                    } else {
                        Fault::Refused(value, taken)
                    },
                });
            }
        }
        needs
    }

    /// What `openapi.json` lets pass in each variant of a reply.
    fn limits(&self, takers: &[&'a Shape], budget: usize) -> HashMap<*const Shape, Openness<'a>> {
        if self.sender == Sender::OldClient {
            return HashMap::new();
        }
        // Each is compared with all the others. Without the budget for that, assume the strictest.
        let of = |taker| match takers.len().saturating_pow(2) <= budget {
            true => openness(taker, takers, &|shape| alternatives(shape, self.taken)),
            false => Openness::Closed,
        };
        takers.iter().map(|&taker| (ptr::from_ref(taker), of(taker))).collect()
    }

    /// The variants that `sent` could be read as, for each value of its tag. A struct with a field
    /// `kind` is thus the same as an enum that is tagged by `kind`.
    fn variants(&self, sent: &'a Object, takers: Vec<&'a Shape>) -> Vec<Group<'a>> {
        let tag_of = |taker: &'a Shape, name: &str| match taker {
            Shape::Object(object) => literal(&field(object, name)?.shape),
            _ => None,
        };
        let tags = sent.fields.iter().filter(|it| it.required).filter_map(|it| {
            takers.iter().try_for_each(|taker| tag_of(taker, &it.name).map(drop))?;
            let values = alternatives(&it.shape, self.sent).into_iter().map(literal);
            Some((it.name.as_str(), values.collect::<Option<Vec<_>>>()?))
        });
        match tags.max_by_key(|(_, values)| values.len()) {
            Some((name, values)) if !takers.is_empty() => {
                let group = |value: &'a String| {
                    let tagged =
                        takers.iter().copied().filter(|it| tag_of(it, name) == Some(value));
                    (Some((name, value.as_str())), self.likely(sent, tagged.collect()))
                };
                values.into_iter().map(group).collect()
            }
            _ => vec![(None, self.likely(sent, takers))],
        }
    }

    /// Narrows several variants down by their keys.
    fn likely(&self, sent: &Object, mut takers: Vec<&'a Shape>) -> Vec<&'a Shape> {
        let contradicts = |wanted: &Field| {
            let given = field(sent, &wanted.name).and_then(|it| literal(&it.shape));
            given.zip(literal(&wanted.shape)).is_some_and(|(given, wanted)| given != wanted)
        };
        takers.retain(|taker| !fields(taker).iter().any(contradicts));
        // A client tells untagged variants apart by their keys, so it does not ignore a sibling's.
        let knows = |taker: &Shape, name: &str| match taker {
            Shape::Object(object) => field(object, name).is_some(),
            _ => false,
        };
        let telling =
            sent.fields.iter().filter(|it| takers.iter().any(|taker| knows(taker, &it.name)));
        let telling: Vec<&Field> = telling.collect();
        takers.retain(|taker| match taker {
            Shape::Object(object) if telling.is_empty() => {
                !object.fields.iter().any(|it| it.required)
            }
            Shape::Object(_) => telling.iter().all(|it| knows(taker, &it.name)),
            _ => true,
        });
        takers
    }
}

/// As [`Shape::alternatives`], for definitions that nothing has checked for rings.
pub(super) fn alternatives<'a>(
    shape: &'a Shape,
    definitions: &'a HashMap<String, Shape>,
) -> Vec<&'a Shape> {
    let (mut found, mut waiting, mut seen) = (Vec::new(), vec![shape], HashSet::new());
    while let Some(shape) = waiting.pop() {
        match shape {
            Shape::Ref(Link::Definition(name)) => {
                waiting.extend(seen.insert(name).then(|| &definitions[name]))
            }
            Shape::Union(variants) => waiting.extend(variants.iter().rev().map(|it| &it.shape)),
            _ => found.push(shape),
        }
    }
    found
}

/// Whether `sent` may have unknown fields that a variant with these limits refuses.
fn exceeds(sent: &Shape, limits: &Openness) -> bool {
    match (limits, sent) {
        (Openness::Closed, _) => true,
        (Openness::Except(keys), Shape::Object(object)) => {
            keys.iter().any(|key| field(object, key).is_some())
        }
        (Openness::Except(keys), _) => !keys.is_empty(),
    }
}

/// Whether both are objects, and `sent` has each field that `taken` requires.
fn has_required(sent: &Shape, taken: &Shape) -> bool {
    let (Shape::Object(sent), Shape::Object(taken)) = (sent, taken) else { return false };
    taken.fields.iter().all(|it| !it.required || field(sent, &it.name).is_some())
}

fn is_same_kind(sent: &Shape, taken: &Shape) -> bool {
    let kind = |shape: &Shape| match shape {
        Shape::Integer { .. } | Shape::Number { .. } => "number",
        Shape::Text(_) | Shape::Literal(_) => "string",
        Shape::List { .. } | Shape::Tuple(_) => "array",
        Shape::Object(_) | Shape::Map { .. } => "object",
        Shape::Null => "null",
        Shape::Bool => "boolean",
        _ => "other",
    };
    kind(sent) == kind(taken)
}

fn fields(shape: &Shape) -> &[Field] {
    if let Shape::Object(object) = shape { &object.fields } else { &[] }
}
