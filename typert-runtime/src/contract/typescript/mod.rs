//! TypeScript's view of the types: what ts-rs declares, and whether schemars agrees with it.

pub(super) mod agreement;
pub(super) mod declaration;
pub(super) mod from_ts_rs;

use std::collections::BTreeMap;

use super::model::{Id, Reference, Shape};

/// A type expression.
pub(crate) type Type = Shape<Term>;

/// What TypeScript can write beside JSON's own shapes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Term {
    /// A declaration with its arguments.
    Named(String, Vec<Type>),
    /// A generic declaration's parameter, by position.
    Parameter(usize),
    Intersection(Vec<Type>),
}

impl Reference for Term {
    fn children(&self) -> &[Type] {
        match self {
            Self::Named(_, types) | Self::Intersection(types) => types,
            Self::Parameter(_) => &[],
        }
    }
}

impl Type {
    /// This type with each of its children replaced, those of a term too.
    pub(super) fn map_all(&self, child: &dyn Fn(&Self) -> Self) -> Self {
        let all = |types: &[Self]| types.iter().map(child).collect();
        match self {
            Self::Ref(Term::Named(name, arguments)) => {
                Self::Ref(Term::Named(name.clone(), all(arguments)))
            }
            Self::Ref(Term::Intersection(parts)) => Self::Ref(Term::Intersection(all(parts))),
            _ => self.map(child),
        }
    }

    /// This type with `arguments` in place of its parameters.
    pub(super) fn substitute(&self, arguments: &[Self]) -> Self {
        match self {
            Self::Ref(Term::Parameter(position)) => {
                arguments.get(*position).unwrap_or(self).clone()
            }
            _ => self.map_all(&|child| child.substitute(arguments)),
        }
    }
}

/// How TypeScript refers to each named type, such as `Page<Note>`.
#[derive(Default)]
pub(crate) struct Names(pub(super) BTreeMap<Id, Type>);

impl Names {
    pub(crate) fn type_of(&self, shape: &Shape) -> Type {
        shape.resolve(&|id| self.0[id].clone())
    }
}

/// A TypeScript `type`.
pub(crate) struct Declaration {
    pub(crate) docs: String,
    pub(crate) parameters: Vec<String>,
    pub(crate) body: Type,
}

pub(crate) type Declarations = BTreeMap<String, Declaration>;
