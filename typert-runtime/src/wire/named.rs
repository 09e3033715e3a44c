//! The twin of a type that `#[typert::wire]` declared.

use std::any::TypeId;
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use heck::ToUpperCamelCase;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::notes::{self, Notes};
use super::twins::twin;
use super::{Reading, Wire};
use crate::docs;

/// What `#[typert::wire]` knows about a type.
#[doc(hidden)]
pub trait Declared: 'static {
    const NAME: &'static str;
    /// Tells apart two types of one name.
    const ORIGIN: &'static str;
    const INLINE: bool;
    /// Whether the author's code reads it, and so may refuse what its schema takes.
    const HAS_OWN_CHECKS: bool;
    /// Empty also for a generic type whose instances are each declared by themselves.
    const PARAMETERS: &'static [&'static str];

    /// The type's inside, in requests and in responses.
    fn sides() -> [Reading; 2];
    /// Likewise, with a [`Placeholder`] for each parameter.
    fn generic_sides() -> [Reading; 2];
    fn arguments() -> Vec<Reading>;
    /// The values of the const parameters that its fields' types depend on.
    fn constants() -> Vec<String>;
    /// The type's own notes, then those that the mirror refers to by number.
    fn notes() -> Vec<Notes>;
}

#[doc(hidden)]
pub struct Named<T>(PhantomData<T>);
twin!(
    impl[T: Declared] Named<T>,
    label::<T>(),
    |generator| match T::INLINE {
        true => body::<T>(generator),
        false => generator.subschema_for::<Definition<T>>(),
    },
    |_| match T::INLINE {
        true => T::sides()[1].typescript(),
        false => reference::<T>(),
    },
);

/// What a definition carries beside its schema, under `x-declaration`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Declaration {
    pub(crate) name: String,
    pub(crate) origin: String,
    pub(crate) docs: String,
    /// The docs of each of its notes.
    pub(crate) member_docs: Vec<String>,
    pub(crate) has_own_checks: bool,
    pub(crate) parameters: Vec<String>,
    /// The name of this instance, such as `PageOfNote`.
    pub(crate) label: String,
    /// How ts-rs refers to this instance, such as `$Page<$Note>`.
    pub(crate) reference: String,
    /// What ts-rs declares the response type to be, with `#0` for the first parameter.
    pub(crate) typescript: String,
}

struct Definition<T>(PhantomData<T>);

impl<T: Declared> JsonSchema for Definition<T> {
    // Unique, and safe in a `$ref`. The contract gives definitions their real names.
    fn schema_name() -> Cow<'static, str> {
        format!("{:?}", TypeId::of::<T>())
            .replace(|it: char| !it.is_ascii_alphanumeric(), "")
            .into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let member_docs: Vec<String> = T::notes().iter().map(|it| docs::text(it.docs)).collect();
        let declaration = Declaration {
            name: if T::PARAMETERS.is_empty() { label::<T>() } else { T::NAME.to_owned() },
            origin: T::ORIGIN.to_owned(),
            docs: member_docs[0].clone(),
            member_docs,
            has_own_checks: T::HAS_OWN_CHECKS,
            parameters: T::PARAMETERS.iter().map(|&name| name.to_owned()).collect(),
            label: label::<T>(),
            reference: reference::<T>(),
            typescript: T::generic_sides()[1].typescript(),
        };
        // TypeScript names each argument, even one that the fields of a response do not hold.
        let arguments =
            if generator.contract().is_serialize() { T::arguments() } else { Vec::new() };
        let arguments: Vec<Schema> = arguments.iter().map(|it| (it.schema)(generator)).collect();
        json_schema!({
            "x-declaration": declaration,
            "x-arguments": arguments,
            "x-body": body::<T>(generator),
        })
    }
}

fn body<T: Declared>(generator: &mut SchemaGenerator) -> Schema {
    let [request, response] = T::sides();
    let (is_request, notes) = (generator.contract().is_deserialize(), T::notes());
    let mut schema = (if is_request { request } else { response }.schema)(generator);
    notes::annotate(schema.ensure_object(), &notes, generator);
    notes::add_parser(schema.ensure_object(), notes[0].parser, generator);
    notes::add_limits(schema.ensure_object(), &notes[0].limits);
    schema
}

fn label<T: Declared>() -> String {
    let types = T::arguments().into_iter().map(|argument| (argument.label)().into_owned());
    let constants = T::constants().into_iter().map(|value| value.replace('-', "minus "));
    let labels: Vec<String> = types.chain(constants).map(|it| it.to_upper_camel_case()).collect();
    match labels.is_empty() {
        true => T::NAME.to_owned(),
        false => format!("{}Of{}", T::NAME, labels.join("And")),
    }
}

// The `$` keeps a type called `Array` or `Record` apart from ts-rs's own words.
fn reference<T: Declared>() -> String {
    let arguments: Vec<String> = T::arguments().iter().map(Reading::typescript).collect();
    match T::PARAMETERS.is_empty() {
        true => format!("${}", label::<T>()),
        false => format!("${}<{}>", T::NAME, arguments.join(", ")),
    }
}

/// Stands for a type parameter. It meets the usual bounds, which the macros' `generics.rs` lists.
#[doc(hidden)]
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Placeholder<const N: usize>;
twin!(impl[const N: usize] Placeholder<N>, "Placeholder", |_| false.into(), |_| format!("#{N}"));

impl<const N: usize> Wire for Placeholder<N> {
    type Twin = Self;
}

impl<const N: usize> fmt::Display for Placeholder<N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "#{N}")
    }
}
