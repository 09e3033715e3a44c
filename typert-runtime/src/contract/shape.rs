//! The one model of JSON that schemas, TypeScript and checks are all made from.

use std::collections::{BTreeMap, BTreeSet};

use super::limit::Limit;

/// The largest integer that a JavaScript number holds along with all below it.
pub(crate) const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

/// A set of JSON values.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Any,
    Null,
    Bool,
    Integer {
        min: i64,
        max: i64,
        nonzero: bool,
    },
    Number {
        min: Option<f64>,
        max: Option<f64>,
    },
    Text(Text),
    Literal(String),
    List {
        item: Box<Shape>,
        length: Length,
        unique: bool,
        identity: Identity,
    },
    Tuple(Vec<Shape>),
    /// An object with these keys and no other.
    Object(Object),
    /// In a projection, `key` is text, an integer, or a union of literals or of single integers.
    Map {
        key: Box<Shape>,
        value: Box<Shape>,
        length: Length,
        identity: Identity,
    },
    /// With no variant, this is no value at all.
    Union(Vec<Variant>),
    /// One object with the keys of all the parts. A projection has it only in generic declarations.
    Merge(Vec<Shape>),
    /// A shape with the author's limits still to be applied. A projection does not have it.
    Limited(Box<Shape>, Vec<Limit>),
    /// The definition with this name.
    Ref(String),
    /// A TypeScript declaration with its arguments. Only TypeScript's side has it.
    Named(String, Vec<Shape>),
    /// A generic declaration's parameter, by position.
    Parameter(usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Text {
    pub(crate) length: Length,
    pub(crate) pattern: Option<String>,
    pub(crate) format: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Length {
    pub(crate) min: u64,
    pub(crate) max: Option<u64>,
}

/// How Rust compares the keys of a map or the items of a set, where two texts can be one value, as
/// `"::1"` and `"0::1"` are.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity(pub(crate) Option<FirstRepeat>);

/// The position of the first JSON text that reads as the same value as an earlier one.
pub(crate) type FirstRepeat = fn(&mut dyn Iterator<Item = String>) -> Option<usize>;

// It is no part of what the contract says.
impl PartialEq for Identity {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Object {
    pub(crate) fields: Vec<Field>,
    /// Whether serde too refuses other keys. The gateway always does.
    pub(crate) strict: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub(crate) name: String,
    /// Other keys that a request may use in place of `name`.
    pub(crate) aliases: Vec<String>,
    pub(crate) docs: String,
    pub(crate) required: bool,
    pub(crate) shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variant {
    /// The Rust variant's name, or empty.
    pub(crate) label: String,
    pub(crate) docs: String,
    pub(crate) shape: Shape,
}

/// A named type in one direction.
#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub(crate) docs: String,
    pub(crate) shape: Shape,
    /// How TypeScript refers to it.
    pub(crate) typescript: Shape,
    /// Whether serde can write a value that breaks the shape, as it does not know of limits.
    pub(crate) needs_validation: bool,
    /// Whether serde may read it through a buffer, which can let a repeated key pass.
    pub(crate) buffered: bool,
}

pub(crate) type Definitions = BTreeMap<String, Definition>;

impl Shape {
    /// Nested unions become one.
    pub(crate) fn union(variants: impl IntoIterator<Item = Variant>) -> Self {
        let mut flat = Vec::new();
        for Variant { label, docs, shape } in variants {
            let Self::Union(inner) = shape else {
                flat.push(Variant { label, docs, shape });
                continue;
            };
            let or = |own: String, outer: &String| if own.is_empty() { outer.clone() } else { own };
            flat.extend(inner.into_iter().map(|it| Variant {
                label: or(it.label, &label),
                docs: or(it.docs, &docs),
                shape: it.shape,
            }));
        }
        match <[Variant; 1]>::try_from(flat) {
            Ok([only]) => only.shape,
            Err(flat) => Self::Union(flat),
        }
    }

    pub(crate) fn any_of(shapes: impl IntoIterator<Item = Self>) -> Self {
        Self::union(shapes.into_iter().map(Variant::from))
    }

    pub(crate) fn object(fields: Vec<Field>) -> Self {
        Self::Object(Object { fields, strict: false })
    }

    pub(crate) fn list(item: Self) -> Self {
        let (length, identity) = Default::default();
        Self::List { item: Box::new(item), length, unique: false, identity }
    }

    pub(crate) fn map_of(key: Self, value: Self) -> Self {
        let (length, identity) = Default::default();
        Self::Map { key: Box::new(key), value: Box::new(value), length, identity }
    }

    /// The number, if the shape is just one integer, as a variant of a numeric enum is.
    pub(crate) fn single_integer(&self) -> Option<i64> {
        match *self {
            Self::Integer { min, max, .. } if min == max => Some(min),
            _ => None,
        }
    }

    /// The shapes directly inside this one.
    pub(crate) fn children(&self) -> Vec<&Self> {
        match self {
            Self::List { item, .. } | Self::Limited(item, _) => vec![item],
            Self::Map { key, value, .. } => vec![key, value],
            Self::Tuple(parts) | Self::Merge(parts) | Self::Named(_, parts) => {
                parts.iter().collect()
            }
            Self::Object(object) => object.fields.iter().map(|field| &field.shape).collect(),
            Self::Union(variants) => variants.iter().map(|variant| &variant.shape).collect(),
            _ => Vec::new(),
        }
    }

    /// This shape with each of its children replaced.
    pub(crate) fn try_map<E>(
        &self,
        mut map: impl FnMut(&Self) -> Result<Self, E>,
    ) -> Result<Self, E> {
        let mut all = |parts: &[Self]| parts.iter().map(&mut map).collect::<Result<Vec<_>, E>>();
        Ok(match self {
            Self::Tuple(parts) => Self::Tuple(all(parts)?),
            Self::Merge(parts) => Self::Merge(all(parts)?),
            Self::Named(name, parts) => Self::Named(name.clone(), all(parts)?),
            Self::Limited(shape, limits) => Self::Limited(Box::new(map(shape)?), limits.clone()),
            &Self::List { ref item, length, unique, identity } => {
                Self::List { item: Box::new(map(item)?), length, unique, identity }
            }
            &Self::Map { ref key, ref value, length, identity } => {
                let (key, value) = (Box::new(map(key)?), Box::new(map(value)?));
                Self::Map { key, value, length, identity }
            }
            Self::Object(Object { fields, strict }) => {
                let fields = fields.iter().map(|Field { name, aliases, docs, required, shape }| {
                    let (name, aliases, docs) = (name.clone(), aliases.clone(), docs.clone());
                    Ok(Field { name, aliases, docs, required: *required, shape: map(shape)? })
                });
                Self::Object(Object { fields: fields.collect::<Result<_, E>>()?, strict: *strict })
            }
            Self::Union(variants) => {
                let variants = variants.iter().map(|Variant { label, docs, shape }| {
                    Ok(Variant { label: label.clone(), docs: docs.clone(), shape: map(shape)? })
                });
                Self::union(variants.collect::<Result<Vec<_>, E>>()?)
            }
            leaf => leaf.clone(),
        })
    }

    pub(crate) fn map(&self, mut map: impl FnMut(&Self) -> Self) -> Self {
        let Ok(shape) = self.try_map(|child| Ok::<_, std::convert::Infallible>(map(child)));
        shape
    }

    /// This shape with `arguments` in place of its parameters.
    pub(super) fn substitute(&self, arguments: &[Self]) -> Self {
        match self {
            Self::Parameter(position) => arguments.get(*position).unwrap_or(self).clone(),
            _ => self.map(|child| child.substitute(arguments)),
        }
    }

    /// This shape and all inside it, without following references.
    pub(crate) fn parts(&self) -> Vec<&Self> {
        let mut parts = vec![self];
        let mut next = 0;
        while let Some(&part) = parts.get(next) {
            parts.extend(part.children());
            next += 1;
        }
        parts
    }

    pub(crate) fn references(&self) -> impl Iterator<Item = &str> {
        self.parts().into_iter().filter_map(|part| match part {
            Self::Ref(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The names of all definitions that a value of this shape can hold.
    pub(crate) fn reachable<'a>(&'a self, definitions: &'a Definitions) -> BTreeSet<&'a str> {
        let mut found = BTreeSet::new();
        let mut waiting: Vec<&str> = self.references().collect();
        while let Some(name) = waiting.pop() {
            if found.insert(name) {
                waiting.extend(definitions[name].shape.references());
            }
        }
        found
    }

    /// Whether `test` holds for this shape or any that it reaches.
    pub(crate) fn reaches(&self, definitions: &Definitions, test: impl Fn(&Self) -> bool) -> bool {
        let reached = self.reachable(definitions).into_iter().map(|name| &definitions[name].shape);
        reached.chain([self]).flat_map(Self::parts).any(test)
    }

    /// What a value can be at its top: references followed, and unions taken apart.
    pub(crate) fn alternatives<'a>(&'a self, definitions: &'a Definitions) -> Vec<&'a Self> {
        match self {
            Self::Ref(name) => definitions[name].shape.alternatives(definitions),
            Self::Limited(shape, _) => shape.alternatives(definitions),
            Self::Union(variants) => variants
                .iter()
                .flat_map(|variant| variant.shape.alternatives(definitions))
                .collect(),
            _ => vec![self],
        }
    }

    pub(crate) fn is_nullable(&self, definitions: &Definitions) -> bool {
        self.alternatives(definitions).contains(&&Self::Null)
    }
}

impl From<Shape> for Variant {
    fn from(shape: Shape) -> Self {
        Self { label: String::new(), docs: String::new(), shape }
    }
}

impl Object {
    /// The field with this name or alias.
    pub(crate) fn field(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.keys().any(|it| it == key))
    }
}

impl Field {
    pub(crate) fn new(name: String, required: bool, shape: Shape) -> Self {
        Self { name, aliases: Vec::new(), docs: String::new(), required, shape }
    }

    /// Its name, then its aliases.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> + Clone {
        [&self.name].into_iter().chain(&self.aliases).map(String::as_str)
    }
}

impl Length {
    pub(crate) fn allows(&self, count: usize) -> bool {
        self.min <= count as u64 && self.max.is_none_or(|max| count as u64 <= max)
    }
}
