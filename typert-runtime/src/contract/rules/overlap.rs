//! Whether serde would read a value of one untagged variant as an earlier variant.
//!
//! The earlier one is taken as plain serde reads it: limits ignored, unknown fields dropped, and
//! an array accepted for a struct.

use crate::contract::lower::Quirks;
use crate::contract::model::{Definitions, Field, Id, Object, Shape};

pub(super) fn captures(
    earlier: &Shape,
    quirks: Quirks,
    later: &Shape,
    definitions: &Definitions,
) -> bool {
    let mut overlap = Overlap { definitions, is_lenient: quirks.takes_more, open: Vec::new() };
    let is_array = |it: &Shape| matches!(it, Shape::List { .. } | Shape::Tuple(_));
    let mut values = later.alternatives(definitions).into_iter();
    values.any(|value| !(quirks.takes_no_array && is_array(value)) && overlap.meet(earlier, value))
}

/// Whether serde, trying `earlier` on a value of `later`, may read a part that holds the definition
/// `owner` before it gives up. It then reads that part again, at every level.
pub(super) fn both_descend(
    earlier: &Shape,
    quirks: Quirks,
    later: &Shape,
    owner: Option<Id>,
    definitions: &Definitions,
) -> bool {
    let recurs = |shape: &Shape| owner.is_some_and(|it| shape.held(definitions).contains(&it));
    let both = |reader: &Shape, value: &Shape| recurs(reader) && recurs(value);
    both(earlier, later) && descends(earlier, quirks, later, &both, definitions)
}

/// Whether serde, trying `earlier` on a value of `later`, may read a place where `test` holds for
/// the two shapes.
pub(super) fn descends(
    earlier: &Shape,
    quirks: Quirks,
    later: &Shape,
    test: &dyn Fn(&Shape, &Shape) -> bool,
    definitions: &Definitions,
) -> bool {
    let share_a_place = |reader: &Shape, value: &Shape| {
        use Shape::{List, Literal, Map, Object, Tuple};
        match (reader, value) {
            (Object(reader), Object(value)) => {
                let shared = reader
                    .fields
                    .iter()
                    .flat_map(|it| sharing_a_key(it, value).map(|sent| (&it.shape, &sent.shape)));
                // serde stops at another's tag, but comes to a flattened one after the fields before it.
                shared
                    .take_while(|pair| !matches!(pair, (Literal(a), Literal(b)) if a != b))
                    .any(|(a, b)| test(a, b))
            }
            (Object(_) | Map { .. }, Object(_) | Map { .. }) => test(reader, value),
            (Object(_), List { .. } | Tuple(_)) if quirks.takes_no_array => false,
            (Object(_) | List { .. } | Tuple(_), List { .. } | Tuple(_)) => {
                let count = reader.children().len().max(value.children().len());
                let mut overlap = Overlap { definitions, is_lenient: false, open: Vec::new() };
                let mut pairs = positions(reader, count).into_iter().zip(positions(value, count));
                let stop = pairs.find(|&(a, b)| test(a, b) || !overlap.meet(a, b));
                stop.is_some_and(|(a, b)| test(a, b))
            }
            _ => false,
        }
    };
    let values = later.alternatives(definitions);
    earlier
        .alternatives(definitions)
        .iter()
        .any(|it| values.iter().any(|value| share_a_place(it, value)))
}

/// What stands at the first `count` positions of an array.
fn positions(shape: &Shape, count: usize) -> Vec<&Shape> {
    match shape {
        Shape::List { item, .. } => vec![item; count],
        _ => shape.children(),
    }
}

struct Overlap<'a> {
    definitions: &'a Definitions,
    /// Whether the reader holds a type that takes more than its own kind of JSON. Which of its parts
    /// that is, is not known, so any string, number or array is taken to fit any other.
    is_lenient: bool,
    /// The pairs being compared. A value is finite, so meeting one again proves nothing.
    open: Vec<(&'a Shape, &'a Shape)>,
}

impl<'a> Overlap<'a> {
    fn meet(&mut self, reader: &'a Shape, value: &'a Shape) -> bool {
        if self.open.iter().any(|it| std::ptr::eq(it.0, reader) && std::ptr::eq(it.1, value)) {
            return false;
        }
        self.open.push((reader, value));
        let values = value.alternatives(self.definitions);
        let readers = reader.alternatives(self.definitions);
        let met =
            readers.iter().any(|reader| values.iter().any(|value| self.meet_plain(reader, value)));
        self.open.pop();
        met
    }

    /// A field that is one literal is a tag, for which serde also takes a variant's number.
    fn meet_field(&mut self, field: &'a Field, value: &'a Shape) -> bool {
        let is_number = |it: &&Shape| matches!(it, Shape::Integer { .. } | Shape::Number { .. });
        matches!(field.shape, Shape::Literal(_))
            && value.alternatives(self.definitions).iter().any(is_number)
            || self.meet(&field.shape, value)
    }

    fn meet_plain(&mut self, reader: &'a Shape, value: &'a Shape) -> bool {
        use Shape::{Any, Bool, Integer, List, Literal, Map, Null, Number, Object, Text, Tuple};
        match (reader, value) {
            (Any, _) | (_, Any) | (Null, Null) | (Bool, Bool) | (Map { .. }, Map { .. }) => true,
            (Integer { .. } | Number { .. }, Integer { .. } | Number { .. }) => true,
            (Literal(left), Literal(right)) => left == right,
            (
                Number { .. } | Text(_) | Literal(_) | List { .. },
                Integer { .. } | Number { .. } | Text(_) | Literal(_) | List { .. } | Tuple(_),
            ) if self.is_lenient => true,
            (Text(_) | Literal(_), Text(_) | Literal(_)) => true,
            // serde takes `{"Stop": null}` for a unit variant.
            (Literal(name), Object(object)) => {
                object.field(name).is_some_and(|field| field.shape.is_nullable(self.definitions))
                    && required(object).all(|field| field.keys().any(|key| key == name))
            }
            (List { item, .. }, List { item: other, length, .. }) => {
                length.min == 0 || self.meet(item, other)
            }
            (List { item, .. }, Tuple(items)) => items.iter().all(|other| self.meet(item, other)),
            (Tuple(items), List { item, .. }) => items.iter().all(|own| self.meet(own, item)),
            (Tuple(left), Tuple(right)) => {
                left.len() == right.len() && left.iter().zip(right).all(|(a, b)| self.meet(a, b))
            }
            (Object(object), List { item, .. }) => {
                required(object).all(|field| self.meet_field(field, item))
            }
            (Object(object), Tuple(items)) => {
                (required(object).count()..=object.fields.len()).contains(&items.len())
                    && object.fields.iter().zip(items).all(|(it, item)| self.meet_field(it, item))
            }
            (Object(object), Map { key, value, .. }) => {
                self.needed(object).into_iter().all(|field| {
                    may_be_key(field, key, self.definitions) && self.meet_field(field, value)
                })
            }
            (Map { key, value, .. }, Object(object)) => required(object).all(|field| {
                may_be_key(field, key, self.definitions) && self.meet(value, &field.shape)
            }),
            (Object(reader), Object(value)) => self.meet_objects(reader, value),
            _ => false,
        }
    }

    fn meet_objects(&mut self, reader: &'a Object, value: &'a Object) -> bool {
        let finds_its_own = self.needed(reader).into_iter().all(|field| {
            sharing_a_key(field, value).any(|sent| self.meet_field(field, &sent.shape))
        });
        let mut is_taken = |sent: &'a Field| {
            sent.keys().any(|key| match reader.field(key) {
                Some(field) => self.meet_field(field, &sent.shape),
                None => !reader.strict,
            })
        };
        finds_its_own && required(value).all(&mut is_taken)
    }

    /// The fields that serde cannot do without. It reads a missing `Option` as `None`.
    fn needed(&self, object: &'a Object) -> Vec<&'a Field> {
        let is_needed = |it: &&Field| {
            object.strict
                || !matches!(it.shape, Shape::Ref(_))
                || !it.shape.is_nullable(self.definitions)
        };
        required(object).filter(is_needed).collect()
    }
}

fn required(object: &Object) -> impl Iterator<Item = &Field> {
    object.fields.iter().filter(|field| field.required)
}

fn sharing_a_key<'a>(field: &Field, object: &'a Object) -> impl Iterator<Item = &'a Field> {
    field.keys().filter_map(|key| object.field(key))
}

fn may_be_key(field: &Field, key: &Shape, definitions: &Definitions) -> bool {
    let is_other =
        |it: &&Shape| matches!(it, Shape::Literal(text) if field.keys().all(|key| key != text));
    !key.alternatives(definitions).iter().all(is_other)
}
