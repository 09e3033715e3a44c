//! TypeScript's view of the types: what ts-rs declares, and whether schemars agrees with it.

pub(super) mod agreement;
pub(super) mod declaration;
mod expression;
pub(super) mod from_ts_rs;

use std::collections::BTreeMap;

pub(crate) use self::expression::{Term, Type};
use super::model::{ById, Shape};

/// How TypeScript refers to each named type, such as `Page<Note>`.
#[derive(Default)]
pub(crate) struct Names(pub(super) ById<Type>);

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
