//! The types that can cross the wire, and how schemars and ts-rs are asked about them.

mod as_string;
mod attachments;
mod base64;
pub(crate) mod crates;
pub(crate) mod foreign;
pub(crate) mod identity;
mod impls;
mod limit;
pub(crate) mod named;
pub(crate) mod notes;
mod numerals;
pub(crate) mod parser;
mod patch;
mod patterns;
#[doc(hidden)]
pub mod require;
pub(crate) mod scalars;
pub mod schemars_for_mirrors;
pub(crate) mod twins;

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use ts_rs::TS;

pub use self::as_string::AsString;
pub(crate) use self::attachments::{Attachment, Attachments};
pub use self::base64::Base64;
pub use self::foreign::Foreign;
pub use self::identity::Identity;
pub use self::limit::Limit;
pub(crate) use self::named::Declaration;
pub(crate) use self::numerals::Numerals;
pub use self::parser::Parser;
pub use self::patch::{Patch, PatchField};
pub(crate) use self::patterns::ipv6;

/// A type whose JSON is known exactly. [`#[typert::wire]`](macro@crate::wire) implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a wire type",
    label = "its JSON is not known",
    note = "put `#[typert::wire]` on it; on a field of another crate's type, state its JSON with `#[typert(as = \"Type\")]`",
    note = "a `Patch` field needs `#[typert(patch)]`, 128-bit integers travel as `AsString<T>`, and over 32 items as a `Vec<T>`",
    note = "the types of bytes, chrono, indexmap, jiff, rust_decimal, time, url and uuid need typert-runtime's feature of that name"
)]
pub trait Wire: Serialize + 'static {
    /// What schemars and ts-rs see in this type's place.
    #[doc(hidden)]
    type Twin: JsonSchema + TS;

    /// How it is compared as a key or in a set, if two texts can be one value of it.
    #[doc(hidden)]
    fn identity() -> Identity {
        Identity::default()
    }
}

/// How schemars and ts-rs read one type.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub(crate) schema: fn(&mut SchemaGenerator) -> Schema,
    typescript: fn(&ts_rs::Config) -> String,
    label: fn() -> Cow<'static, str>,
    /// Whether the type is an `Option`, so that an argument may be left out.
    pub(crate) is_option: bool,
}

impl Reading {
    /// Reads a twin, as a field of that type refers to it.
    pub fn of<T: JsonSchema + TS>() -> Self {
        Self {
            schema: SchemaGenerator::subschema_for::<T>,
            typescript: T::name,
            label: T::schema_name,
            is_option: T::IS_OPTION,
        }
    }

    /// Reads the inside of a wire type, from the mirror that its attribute declared.
    pub fn of_mirror<T: JsonSchema + TS>() -> Self {
        Self {
            schema: T::json_schema,
            typescript: T::inline,
            label: T::schema_name,
            is_option: T::IS_OPTION,
        }
    }

    pub(crate) fn typescript(&self) -> String {
        (self.typescript)(&ts_rs::Config::new().with_large_int("number"))
    }
}
