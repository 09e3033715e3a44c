//! What it takes for every value of one shape to be understood as another, one level at a time.

use std::collections::HashMap;

use super::needs::{Fault, Need, Pair, Step};
use super::shape::{Field, Link, Object, Shape};
use super::unions::alternatives;
use super::{Snapshot, text};
use crate::contract::model::Length;
use crate::contract::model::describe::describe_any;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sender {
    /// The gateway refuses the fields that it does not know.
    OldClient,
    /// A client ignores them.
    NewServer,
}

pub(super) struct Rules<'a> {
    pub(super) sender: Sender,
    pub(super) sent: &'a HashMap<String, Shape>,
    pub(super) taken: &'a HashMap<String, Shape>,
    has_same_definitions: bool,
}

impl<'a> Rules<'a> {
    pub(super) fn new(sender: Sender, old: &'a Snapshot, new: &'a Snapshot) -> Self {
        let (sent, taken) = if sender == Sender::OldClient { (old, new) } else { (new, old) };
        let (sent, taken) = (&sent.definitions, &taken.definitions);
        Self { sender, sent, taken, has_same_definitions: sent == taken }
    }

    /// The needs have no more than `budget` options among their unions.
    pub(super) fn needs(&self, pair: Pair<'a>, budget: usize) -> Vec<Need<'a>> {
        let mut needs = self.own_needs(pair, budget);
        for option in needs.iter_mut().flat_map(|need| &mut need.options) {
            option.is_closed |= pair.is_closed;
        }
        needs
    }

    fn own_needs(&self, pair: Pair<'a>, budget: usize) -> Vec<Need<'a>> {
        let Pair { sent, taken, tag, .. } = pair;
        // All mentions of two named types share one claim.
        let named = Pair {
            sent: definition(sent, self.sent),
            taken: definition(taken, self.taken),
            ..pair
        };
        if tag.is_none() && named != pair {
            return vec![Need::fit(Step::Here, named.sent, named.taken)];
        }
        let is_choice =
            |shape| matches!(shape, &Shape::Union(_) | &Shape::Ref(Link::Definition(_)));
        if is_choice(sent) || is_choice(taken) {
            return self.choices(sent, taken, budget);
        }
        self.plain(pair)
            .unwrap_or_else(|| vec![Need::failed(Step::Here, Fault::Refused(sent, taken))])
    }

    /// None if the two cannot fit, whatever they hold.
    fn plain(&self, pair: Pair<'a>) -> Option<Vec<Need<'a>>> {
        use crate::contract::model::Shape::{
            Any, Bool, Integer, List, Literal, Map, Null, Number, Ref, Tuple,
        };
        let Pair { sent, taken, .. } = pair;
        let exactly = |count: usize| Length { min: count as u64, max: Some(count as u64) };
        let at = |(position, (sent, taken))| Need::fit(Step::Position(position), sent, taken);
        let fits = match (sent, taken) {
            (_, Any) | (Null, Null) | (Bool, Bool) => true,
            (
                &Integer { min, max, nonzero },
                &Integer { min: low, max: high, nonzero: no_zero },
            ) => {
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
            (Ref(Link::Foreign(sent)), Ref(Link::Foreign(taken))) => {
                sent == taken && (self.has_same_definitions || !sent.contains("\"$ref\""))
            }
            (List { item, length, unique, .. }, List { item: into, .. }) => {
                let items =
                    (length.max != Some(0)).then(|| Need::fit(Step::Inside("item"), item, into));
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
                return Some(self.objects(sent, taken, pair));
            }
            (Shape::Object(sent), Map { key, value, length, .. }) => {
                let min = sent.fields.iter().filter(|it| it.required).count() as u64;
                let keys = Length { min, max: Some(sent.fields.len() as u64) };
                return text::is_length_within(keys, *length)
                    .then(|| self.object_as_map(sent, key, value));
            }
            (Map { key, value, .. }, Shape::Object(taken)) => {
                return self.map_as_object(key, value, taken, pair);
            }
            (
                Map { key, value, length, .. },
                Map { key: keys, value: values, length: limit, .. },
            ) if text::is_length_within(*length, *limit) => {
                let key = Need::fit(Step::Inside("key"), key, keys);
                return Some(vec![key, Need::fit(Step::Inside("value"), value, values)]);
            }
            _ => false,
        };
        fits.then(Vec::new)
    }

    fn objects(&self, sent: &'a Object, taken: &'a Object, pair: Pair) -> Vec<Need<'a>> {
        let mut needs = Vec::new();
        for wanted in taken.fields.iter().filter(|it| Some(&*it.name) != pair.tag) {
            let step = Step::Field(&wanted.name);
            let mut given: Vec<&Field> = Vec::new();
            for found in wanted.keys().filter_map(|key| field(sent, key)) {
                if given.iter().all(|it| it.name != found.name) {
                    given.push(found);
                }
            }
            let is_always_sent = |it: &&Field| {
                // A key that the server does not know at all is reported as that.
                it.required
                    && it
                        .keys()
                        .all(|key| field(taken, key).is_none_or(|it| it.name == wanted.name))
            };
            if wanted.required && !given.iter().any(is_always_sent) {
                needs.push(Need::failed(step, Fault::Missing));
            }
            if given.len() > 1 {
                needs.push(Need::failed(step, Fault::Twice));
            }
            needs.extend(given.iter().map(|given| Need::fit(step, &given.shape, &wanted.shape)));
        }
        if self.refuses_unknown_fields(pair) {
            let fault = || match self.sender {
                Sender::OldClient => Fault::Unknown,
                Sender::NewServer => Fault::Ambiguous,
            };
            let keys = sent.fields.iter().flat_map(Field::keys);
            let unknown = keys.filter(|key| field(taken, key).is_none());
            needs.extend(unknown.map(|key| Need::failed(Step::Field(key), fault())));
        }
        needs
    }

    fn refuses_unknown_fields(&self, pair: Pair) -> bool {
        self.sender == Sender::OldClient || pair.is_closed
    }

    /// Even a client reads every key of a map.
    fn object_as_map(&self, sent: &'a Object, key: &'a Shape, value: &'a Shape) -> Vec<Need<'a>> {
        let keys = alternatives(key, self.taken);
        let need = |(name, shape): (&'a str, &'a Shape)| {
            let takes = |key: &&Shape| match key {
                Shape::Text(text) => text::surely_takes(text, name),
                _ => literal(key).is_some_and(|key| key == name),
            };
            match keys.iter().any(takes) {
                true => Need::fit(Step::Field(name), shape, value),
                false => Need::failed(Step::Field(name), Fault::RefusedKey(key)),
            }
        };
        sent.fields.iter().flat_map(|it| it.keys().map(|key| (key, &it.shape))).map(need).collect()
    }

    fn map_as_object(
        &self,
        key: &'a Shape,
        value: &'a Shape,
        taken: &'a Object,
        pair: Pair,
    ) -> Option<Vec<Need<'a>>> {
        let keys = alternatives(key, self.sent);
        let is_known = |key: &&Shape| literal(key).is_some_and(|name| field(taken, name).is_some());
        // A map could hold a field's name and its alias at once.
        let has_aliases = taken.fields.iter().any(|it| !it.aliases.is_empty());
        if self.refuses_unknown_fields(pair) && (has_aliases || !keys.iter().all(is_known)) {
            return None;
        }
        let need = |Field { name, required, shape, .. }: &'a Field| {
            let may_be = |key: &&Shape| match key {
                Shape::Text(text) => text::may_take(text, name) != Some(false),
                _ => literal(key).is_none_or(|key| key == name),
            };
            match required {
                true => Some(Need::failed(Step::Field(name), Fault::Missing)),
                false => {
                    keys.iter().any(may_be).then(|| Need::fit(Step::Field(name), value, shape))
                }
            }
        };
        Some(taken.fields.iter().filter_map(need).collect())
    }

    pub(super) fn explain(&self, fault: &Fault) -> String {
        let (sender, taker) = match self.sender {
            Sender::OldClient => ("the old client", "the new server"),
            Sender::NewServer => ("the new server", "the old client"),
        };
        let taken = |shape| describe_any(&alternatives(shape, self.taken));
        match fault {
            Fault::Refused(Shape::Ref(Link::Foreign(_)), _)
            | Fault::Refused(_, Shape::Ref(Link::Foreign(_))) => {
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
            Fault::Ambiguous => format!(
                "{sender} may send this, but {taker} tells untagged variants apart by their exact fields"
            ),
            Fault::Twice => {
                format!("{sender} may send both this and its alias, but {taker} takes one")
            }
            Fault::TooComplex => "the unions are too large to prove this safe".to_owned(),
        }
    }
}

/// One reference followed. A chain of them may be a ring, and is left to [`alternatives`].
fn definition<'a>(shape: &'a Shape, definitions: &'a HashMap<String, Shape>) -> &'a Shape {
    match shape {
        Shape::Ref(Link::Definition(name))
            if !matches!(definitions[name], Shape::Ref(Link::Definition(_))) =>
        {
            &definitions[name]
        }
        _ => shape,
    }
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

pub(super) fn literal(shape: &Shape) -> Option<&String> {
    if let Shape::Literal(text) = shape { Some(text) } else { None }
}

/// The field with this name or alias. A snapshot has the fields with aliases first, and then the
/// others by name.
pub(super) fn field<'a>(object: &'a Object, key: &str) -> Option<&'a Field> {
    let (aliased, plain) =
        object.fields.split_at(object.fields.partition_point(|it| !it.aliases.is_empty()));
    let position = plain.binary_search_by(|it| it.name.as_str().cmp(key));
    position
        .ok()
        .map(|at| &plain[at])
        .or_else(|| aliased.iter().find(|it| it.keys().any(|own| own == key)))
}
