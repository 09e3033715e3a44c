//! The model that validators, schemas, TypeScript and comparisons are all made from.

mod definitions;
pub(crate) mod describe;
mod descriptor;
mod ids;
mod shape;

pub(crate) use self::definitions::{Copying, Definition, Definitions};
pub(crate) use self::descriptor::{CallerType, Descriptor, Parameter, ResultKind, Source};
pub use self::descriptor::{ErrorCase, Returns};
pub(crate) use self::ids::{ById, Id};
pub(crate) use self::shape::{Field, Length, Object, Reference, Shape, Text, Variant};
