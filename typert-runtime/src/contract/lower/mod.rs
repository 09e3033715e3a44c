//! Turns what schemars says into shapes, in two steps. `from_schemars` reads each type as a draft,
//! and once all are read, `merge` and `narrow` work out their flattened fields and their limits.

mod from_schemars;
pub(super) mod merge;
mod narrow;

pub(super) use self::from_schemars::{Direction, Ids, Lowered, Needs};
use super::model::{ById, Id, Reference, Shape, Variant};
use super::refusal::Path;
use crate::wire::{Declaration, Limit, Parser};

/// A shape as its author wrote it.
pub(super) type Draft = Shape<Pending>;

/// What a draft holds that depends on other types.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Pending {
    Type(Id),
    /// One object with the keys of all the parts.
    Merge(Vec<Draft>),
    /// A shape with the author's limits still to be applied.
    Limited(Box<Draft>, Vec<Limit>),
}

impl Reference for Pending {
    fn id(&self) -> Option<Id> {
        if let Self::Type(id) = self { Some(*id) } else { None }
    }

    fn children(&self) -> &[Draft] {
        match self {
            Self::Type(_) => &[],
            Self::Merge(parts) => parts,
            Self::Limited(shape, _) => std::slice::from_ref(shape),
        }
    }
}

/// A named type in one direction.
pub(super) struct DraftType {
    pub(super) declaration: Declaration,
    /// Where it was first met.
    pub(super) path: Path,
    pub(super) shape: Draft,
    pub(super) parser: Parser,
    pub(super) quirks: Quirks,
    /// Whether serde can write a value that breaks the shape, as it does not know of limits.
    pub(super) needs_validation: bool,
    /// Whether serde may read it through a buffer, which knows fewer types than JSON does.
    pub(super) buffered: bool,
}

pub(super) type DraftTypes = ById<DraftType>;

impl Draft {
    /// What a value can be at its top. A `Merge` is left as it is.
    pub(super) fn choices<'a>(&'a self, types: &'a DraftTypes) -> Vec<&'a Self> {
        match self {
            Self::Ref(Pending::Type(id)) => types[id].shape.choices(types),
            Self::Ref(Pending::Limited(..)) | Self::Union(_) => {
                let mut all = Vec::new();
                self.children().iter().for_each(|child| all.append(&mut child.choices(types)));
                all
            }
            _ => vec![self],
        }
    }

    /// All the named types that a value of it can hold.
    pub(super) fn held(&self, types: &DraftTypes) -> Vec<Id> {
        self.reachable(&|id| &types[&id].shape)
    }

    pub(super) fn may_be_null(&self, types: &DraftTypes) -> bool {
        self.choices(types).iter().any(|choice| matches!(choice, Self::Null))
    }
}

/// How serde's reading of a shape departs from its schema, apart from the named types that it holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Quirks {
    /// It may refuse what the schema takes, as with `try_from` or a date.
    pub(super) refuses_more: bool,
    /// It takes other kinds of JSON too, as `Bytes` takes a string.
    pub(super) takes_more: bool,
    /// It takes no array in place of its object, as a struct does. Only a variant can be so.
    pub(super) takes_no_array: bool,
}

impl Quirks {
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            refuses_more: self.refuses_more || other.refuses_more,
            takes_more: self.takes_more || other.takes_more,
            ..self
        }
    }
}

/// What can only be checked once every type is read.
pub(super) struct Check {
    pub(super) path: Path,
    /// The named type in whose body it was met.
    pub(super) owner: Option<Id>,
    pub(super) rule: Rule,
}

pub(super) enum Rule {
    /// The parts combine into objects with distinct keys. They are an object and its flattened
    /// fields, or the tag and the value of a newtype variant.
    Merge { parts: Vec<Draft>, generic: bool, is_newtype: bool },
    /// The limits of this `Pending::Limited` fit what it holds.
    Limits(Draft),
    /// The shape can be the key of a JSON object.
    Key(Draft),
    /// At most one variant is `null`.
    OneNull(Vec<Variant<Pending>>),
    /// serde reads each variant as itself, and only once.
    FirstFit { variants: Vec<Variant<Pending>>, quirks: Vec<Quirks> },
    /// Likewise it does not read a list of these as one item.
    OneOrMany(Draft),
    /// serde can read the shape from its buffer.
    Buffered(Draft),
}

/// The halves of an `Option` have no label.
pub(super) fn is_option(variants: &[Variant<Pending>]) -> bool {
    variants.iter().any(|variant| variant.label.is_empty())
}
