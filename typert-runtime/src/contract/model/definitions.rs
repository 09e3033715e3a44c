//! The named types of a contract, and what can be asked of a shape once they are known.

use super::{ById, Id, Shape, Text};
use crate::wire::{Numerals, Parser};

/// A named type in one direction, or in both if it is the same in both.
#[derive(Clone, Debug)]
pub(crate) struct Definition {
    /// Instances of a generic type share it if their JSON is the same.
    pub(crate) name: String,
    pub(crate) docs: String,
    pub(crate) shape: Shape,
    pub(crate) parser: Parser,
    pub(crate) copying: Copying,
}

/// Whether serde keeps a copy of the whole value while it reads the parts, to try it another way.
/// These are in order, from the fewest copies to the most.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Copying {
    Never,
    Once,
    /// A variant that it tries and gives up may copy each level of the value, whatever that holds.
    AtEachLevel,
}

pub(crate) type Definitions = ById<Definition>;

impl Shape {
    /// All the named types that a value of it can hold.
    pub(crate) fn held(&self, definitions: &Definitions) -> Vec<Id> {
        self.reachable(&|id| &definitions[&id].shape)
    }

    /// Whether `test` holds for this shape or any that it reaches.
    pub(crate) fn reaches(&self, definitions: &Definitions, test: &dyn Fn(&Self) -> bool) -> bool {
        let holds = |shape: &Self| shape.parts().into_iter().any(test);
        let reached = self.held(definitions);
        holds(self) || reached.iter().any(|id| holds(&definitions[id].shape))
    }

    /// What a value can be at its top: references followed, and unions taken apart.
    pub(crate) fn alternatives<'a>(&'a self, definitions: &'a Definitions) -> Vec<&'a Self> {
        match self {
            Self::Ref(id) => definitions[id].shape.alternatives(definitions),
            Self::Union(variants) => {
                let mut all = Vec::new();
                for variant in variants {
                    all.append(&mut variant.shape.alternatives(definitions));
                }
                all
            }
            _ => vec![self],
        }
    }

    pub(crate) fn is_nullable(&self, definitions: &Definitions) -> bool {
        self.alternatives(definitions).contains(&&Self::Null)
    }

    /// Whether the two are printed the same.
    pub(crate) fn is_same_as(&self, other: &Self, definitions: &Definitions) -> bool {
        let first_of_its_name = |id: &Id| {
            let first = definitions.iter().find(|(_, it)| it.name == definitions[id].name);
            Self::Ref(first.map_or(*id, |(first, _)| first))
        };
        self == other || self.resolve(&first_of_its_name) == other.resolve(&first_of_its_name)
    }

    /// The text that a map's key of this shape is written as.
    pub(crate) fn as_key(&self) -> Self {
        match *self {
            Self::Integer { min, max, .. } if min == max => Self::Literal(min.to_string()),
            Self::Integer { min, max, nonzero } => {
                let numerals =
                    Numerals { min: min.into(), max: max.unsigned_abs().into(), nonzero };
                Self::Text(Box::new(Text { numerals: Some(numerals), ..Text::default() }))
            }
            _ => self.map(&Self::as_key),
        }
    }
}
