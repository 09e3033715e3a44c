//! What it takes for every value of one shape to be understood as another, one level at a time.

use std::collections::{BTreeMap, HashSet};
use std::hash::{Hash, Hasher};
use std::{fmt, ptr};

use super::{Snapshot, text};
use crate::contract::describe::describe_any;
use crate::contract::shape::{Field, Length, Object, Shape, Text};

/// The claim that whoever takes `taken` understands every value of `sent`.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    sent: &'a Shape,
    taken: &'a Shape,
    /// A field of both objects that has been matched already.
    tag: Option<&'a str>,
}

/// One of the `options` must fit. With none, the need has failed.
pub(super) struct Need<'a> {
    pub(super) step: Step<'a>,
    pub(super) options: Vec<Pair<'a>>,
    /// What to say, unless there is just one option, whose own faults say more.
    pub(super) fault: Fault<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Here,
    Field(&'a str),
    Position(usize),
    /// `item`, `key`, `value`, or the tag of a variant.
    Inside(&'a str),
}

pub(super) enum Fault<'a> {
    /// A value that is sent, and the shape that does not take it.
    Refused(&'a Shape, &'a Shape),
    /// The name of a field, and the shape of the keys that does not take it.
    RefusedKey(&'a Shape),
    Missing,
    Unknown,
    TooComplex,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sender {
    /// The gateway refuses the fields that it does not know.
    OldClient,
    /// A client ignores them.
    NewServer,
}

pub(super) struct Rules<'a> {
    sender: Sender,
    sent: &'a BTreeMap<String, Shape>,
    taken: &'a BTreeMap<String, Shape>,
}

impl<'a> Rules<'a> {
    pub(super) fn new(sender: Sender, old: &'a Snapshot, new: &'a Snapshot) -> Self {
        let (sent, taken) = if sender == Sender::OldClient { (old, new) } else { (new, old) };
        Self { sender, sent: &sent.definitions, taken: &taken.definitions }
    }

    /// The needs have no more than `budget` options among their unions.
    pub(super) fn needs(&self, pair: Pair<'a>, budget: usize) -> Vec<Need<'a>> {
        let Pair { sent, taken, tag } = pair;
        // All mentions of two named types share one claim.
        let named = Pair::new(definition(sent, self.sent), definition(taken, self.taken));
        if tag.is_none() && named != pair {
            return vec![Need::fit(Step::Here, named.sent, named.taken)];
        }
        let is_choice = |shape| matches!(shape, &Shape::Union(_) | &Shape::Ref(_));
        if is_choice(sent) || is_choice(taken) {
            return self.choices(sent, taken, budget);
        }
        self.plain(pair).unwrap_or_else(|| vec![Need::failed(Step::Here, Fault::Refused(sent, taken))])
    }

    /// None if the two cannot fit, whatever they hold.
    fn plain(&self, Pair { sent, taken, tag }: Pair<'a>) -> Option<Vec<Need<'a>>> {
        use Shape::{Any, Bool, Integer, List, Literal, Map, Named, Null, Number, Tuple};
        let exactly = |count: usize| Length { min: count as u64, max: Some(count as u64) };
        let at = |(position, (sent, taken))| Need::fit(Step::Position(position), sent, taken);
        let fits = match (sent, taken) {
            (_, Any) | (Null, Null) | (Bool, Bool) => true,
            (&Integer { min, max, nonzero }, &Integer { min: low, max: high, nonzero: no_zero }) => {
                let (min, max) = match nonzero {
                    true => (if min == 0 { 1 } else { min }, if max == 0 { -1 } else { max }),
                    false => (min, max),
                };
                let has_zero = !nonzero && (min..=max).contains(&0);
                low <= min && max <= high && !(no_zero && has_zero)
            }
            (&Integer { min, max, .. }, &Number { min: low, max: high }) => {
                is_between((Some(min as f64), Some(max as f64)), (low, high))
            }
            (&Number { min, max }, &Number { min: low, max: high }) => {
                is_between((min, max), (low, high))
            }
            (Literal(sent), Literal(taken)) => sent == taken,
            (Literal(sent), Shape::Text(taken)) => text::surely_takes(taken, sent),
            (Shape::Text(sent), Shape::Text(taken)) => text::is_within(sent, taken),
            // What a reference inside it stands for may have changed.
            (Named(sent, _), Named(taken, _)) => sent == taken && !sent.contains("\"$ref\""),
            (List { item, length, unique }, List { item: into, .. }) => {
                let items = (length.max != Some(0)).then(|| Need::fit(Step::Inside("item"), item, into));
                let refused = (!holds(taken, *length, *unique))
                    .then(|| Need::failed(Step::Here, Fault::Refused(sent, taken)));
                return Some(refused.into_iter().chain(items).collect());
            }
            (Tuple(items), List { item, .. }) if holds(taken, exactly(items.len()), false) => {
                return Some(items.iter().map(|it| (it, &**item)).enumerate().map(at).collect());
            }
            (List { item, length, .. }, Tuple(items)) if *length == exactly(items.len()) => {
                return Some(items.iter().map(|it| (&**item, it)).enumerate().map(at).collect());
            }
            (Tuple(sent), Tuple(taken)) if sent.len() == taken.len() => {
                return Some(sent.iter().zip(taken).enumerate().map(at).collect());
            }
            (Shape::Object(sent), Shape::Object(taken)) => {
                return Some(self.objects(sent, taken, tag));
            }
            (Shape::Object(sent), Map { key, value }) => {
                return Some(self.object_as_map(sent, key, value));
            }
            (Map { key, value }, Shape::Object(taken)) => {
                return self.map_as_object(key, value, taken);
            }
            (Map { key, value }, Map { key: keys, value: values }) => {
                let key = Need::fit(Step::Inside("key"), key, keys);
                return Some(vec![key, Need::fit(Step::Inside("value"), value, values)]);
            }
            _ => false,
        };
        fits.then(Vec::new)
    }

    fn objects(&self, sent: &'a Object, taken: &'a Object, tag: Option<&str>) -> Vec<Need<'a>> {
        let mut needs = Vec::new();
        for wanted in taken.fields.iter().filter(|it| Some(&*it.name) != tag) {
            let (step, given) = (Step::Field(&wanted.name), field(sent, &wanted.name));
            if wanted.required && !given.is_some_and(|it| it.required) {
                needs.push(Need::failed(step, Fault::Missing));
            }
            needs.extend(given.map(|given| Need::fit(step, &given.shape, &wanted.shape)));
        }
        if self.sender == Sender::OldClient {
            let unknown = sent.fields.iter().filter(|it| field(taken, &it.name).is_none());
            needs.extend(unknown.map(|it| Need::failed(Step::Field(&it.name), Fault::Unknown)));
        }
        needs
    }

    /// Even a client reads every key of a map.
    fn object_as_map(&self, sent: &'a Object, key: &'a Shape, value: &'a Shape) -> Vec<Need<'a>> {
        let keys = alternatives(key, self.taken);
        let need = |Field { name, shape, .. }: &'a Field| {
            let takes = |key: &&Shape| match key {
                Shape::Text(text) => text::surely_takes(text, name),
                _ => literal(key) == Some(name),
            };
            match keys.iter().any(takes) {
                true => Need::fit(Step::Field(name), shape, value),
                false => Need::failed(Step::Field(name), Fault::RefusedKey(key)),
            }
        };
        sent.fields.iter().map(need).collect()
    }

    fn map_as_object(
        &self,
        key: &'a Shape,
        value: &'a Shape,
        taken: &'a Object,
    ) -> Option<Vec<Need<'a>>> {
        let keys = alternatives(key, self.sent);
        let is_known = |key: &&Shape| literal(key).is_some_and(|name| field(taken, name).is_some());
        if self.sender == Sender::OldClient && !keys.iter().all(is_known) {
            return None;
        }
        let need = |Field { name, required, shape, .. }: &'a Field| {
            let may_be = |key: &&Shape| match key {
                Shape::Text(text) => text::may_take(text, name) != Some(false),
                _ => literal(key).is_none_or(|key| key == name),
            };
            match required {
                true => Some(Need::failed(Step::Field(name), Fault::Missing)),
                false => keys.iter().any(may_be).then(|| Need::fit(Step::Field(name), value, shape)),
            }
        };
        Some(taken.fields.iter().filter_map(need).collect())
    }

    /// Each alternative that is sent must fit one of those that are taken.
    fn choices(&self, sent: &'a Shape, taken: &'a Shape, mut budget: usize) -> Vec<Need<'a>> {
        let (values, mut takers) = (alternatives(sent, self.sent), alternatives(taken, self.taken));
        if takers.contains(&&Shape::Any) {
            return Vec::new();
        }
        let literals: HashSet<&String> = takers.iter().filter_map(|it| literal(it)).collect();
        takers.retain(|taker| literal(taker).is_none());
        let count = |all: &[&Shape]| all.iter().filter(|it| matches!(it, Shape::Object(_))).count();
        let has_variants = count(&values) > 1 || count(&takers) > 1;

        let mut needs = Vec::new();
        for value in values.into_iter().filter(|it| !literal(it).is_some_and(|it| literals.contains(it))) {
            let kindred = takers.iter().copied().filter(|taker| is_same_kind(value, taker)).collect();
            let groups = match value {
                Shape::Object(object) if has_variants => self.variants(object, kindred),
                _ => vec![(None, kindred)],
            };
            for (tag, takers) in groups {
                let Some(left) = budget.checked_sub(takers.len()) else {
                    return vec![Need::failed(Step::Here, Fault::TooComplex)];
                };
                budget = left;
                let pair = |taken| Pair { sent: value, taken, tag: tag.map(|(name, _)| name) };
                needs.push(Need {
                    step: tag.map_or(Step::Here, |(_, variant)| Step::Inside(variant)),
                    options: takers.into_iter().map(pair).collect(),
                    fault: Fault::Refused(value, taken),
                });
            }
        }
        needs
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
                    let tagged = takers.iter().copied().filter(|it| tag_of(it, name) == Some(value));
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
        let telling = sent.fields.iter().filter(|it| takers.iter().any(|taker| knows(taker, &it.name)));
        let telling: Vec<&Field> = telling.collect();
        takers.retain(|taker| match taker {
            Shape::Object(object) if telling.is_empty() => !object.fields.iter().any(|it| it.required),
            Shape::Object(_) => telling.iter().all(|it| knows(taker, &it.name)),
            _ => true,
        });
        takers
    }

    pub(super) fn explain(&self, fault: &Fault) -> String {
        let (sender, taker) = match self.sender {
            Sender::OldClient => ("the old client", "the new server"),
            Sender::NewServer => ("the new server", "the old client"),
        };
        let taken = |shape| describe_any(&alternatives(shape, self.taken));
        match fault {
            Fault::Refused(Shape::Named(..), _) | Fault::Refused(_, Shape::Named(..)) => {
                "Typert does not write such a schema, and cannot prove this one safe".to_owned()
            }
            Fault::Refused(sent, into) => {
                let (sent, taken) = (describe_any(&[sent]), taken(into));
                format!("{sender} may send {sent}, but {taker} takes {taken}")
            }
            Fault::RefusedKey(key) => {
                format!("{sender} may send this key, but for a key {taker} takes {}", taken(key))
            }
            Fault::Missing => format!("{sender} may leave this out, but {taker} needs it"),
            Fault::Unknown => format!("{sender} may send this, but {taker} does not know it"),
            Fault::TooComplex => "the unions are too large to prove this safe".to_owned(),
        }
    }
}

/// A tag's name and value, if there is one, and the shapes that may take such an object.
type Group<'a> = (Option<(&'a str, &'a str)>, Vec<&'a Shape>);

/// One reference followed. A chain of them may be a ring, and is left to [`alternatives`].
fn definition<'a>(shape: &'a Shape, definitions: &'a BTreeMap<String, Shape>) -> &'a Shape {
    match shape {
        Shape::Ref(name) if !matches!(definitions[name], Shape::Ref(_)) => &definitions[name],
        _ => shape,
    }
}

/// As [`Shape::alternatives`], for definitions that nothing has checked for rings.
fn alternatives<'a>(shape: &'a Shape, definitions: &'a BTreeMap<String, Shape>) -> Vec<&'a Shape> {
    let (mut found, mut waiting, mut seen) = (Vec::new(), vec![shape], HashSet::new());
    while let Some(shape) = waiting.pop() {
        match shape {
            Shape::Ref(name) => waiting.extend(seen.insert(name).then(|| &definitions[name])),
            Shape::Union(variants) => waiting.extend(variants.iter().rev().map(|it| &it.shape)),
            _ => found.push(shape),
        }
    }
    found
}

fn is_same_kind(sent: &Shape, taken: &Shape) -> bool {
    let kind = |shape: &Shape| match shape {
        Shape::Integer { .. } | Shape::Number { .. } => "number",
        Shape::Text(Text { .. }) | Shape::Literal(_) => "string",
        Shape::List { .. } | Shape::Tuple(_) => "array",
        Shape::Object(_) | Shape::Map { .. } => "object",
        Shape::Null => "null",
        Shape::Bool => "boolean",
        _ => "other",
    };
    kind(sent) == kind(taken)
}

/// Whether the limits of `list` allow every array of this length.
fn holds(list: &Shape, sent: Length, is_unique: bool) -> bool {
    let cannot_repeat = is_unique || sent.max.is_some_and(|max| max <= 1);
    matches!(*list, Shape::List { length, unique, .. }
        if text::is_length_within(sent, length) && (cannot_repeat || !unique))
}

type Bounds = (Option<f64>, Option<f64>);

fn is_between((min, max): Bounds, (low, high): Bounds) -> bool {
    low.is_none_or(|low| min.is_some_and(|min| low <= min))
        && high.is_none_or(|high| max.is_some_and(|max| max <= high))
}

fn literal(shape: &Shape) -> Option<&String> {
    if let Shape::Literal(text) = shape { Some(text) } else { None }
}

fn fields(shape: &Shape) -> &[Field] {
    if let Shape::Object(object) = shape { &object.fields } else { &[] }
}

/// A snapshot's fields are sorted by name.
fn field<'a>(object: &'a Object, name: &str) -> Option<&'a Field> {
    let position = object.fields.binary_search_by(|it| it.name.as_str().cmp(name));
    position.ok().map(|at| &object.fields[at])
}

impl<'a> Need<'a> {
    fn fit(step: Step<'a>, sent: &'a Shape, taken: &'a Shape) -> Self {
        Self { step, options: vec![Pair::new(sent, taken)], fault: Fault::Refused(sent, taken) }
    }

    fn failed(step: Step<'a>, fault: Fault<'a>) -> Self {
        Self { step, options: Vec::new(), fault }
    }
}

impl<'a> Pair<'a> {
    pub(super) fn new(sent: &'a Shape, taken: &'a Shape) -> Self {
        Self { sent, taken, tag: None }
    }

    fn identity(&self) -> (*const Shape, *const Shape, Option<&str>) {
        (ptr::from_ref(self.sent), ptr::from_ref(self.taken), self.tag)
    }
}

impl PartialEq for Pair<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Pair<'_> {}

impl Hash for Pair<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Here => Ok(()),
            Self::Field(name) => write!(formatter, ".{}", name.escape_debug()),
            Self::Position(position) => write!(formatter, ".{position}"),
            Self::Inside(part) => write!(formatter, " → {}", part.escape_debug()),
        }
    }
}
