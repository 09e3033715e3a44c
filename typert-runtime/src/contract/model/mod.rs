//! The model that validators, schemas, TypeScript and comparisons are all made from.

mod definitions;
pub(crate) mod describe;
mod descriptor;
mod shape;

pub(crate) use self::definitions::{Definition, Definitions};
pub(crate) use self::descriptor::{Descriptor, Parameter, Source};
pub use self::descriptor::{ErrorCase, Returns};
pub(crate) use self::shape::{Field, Id, Length, Object, Reference, Shape, Text, Variant};
