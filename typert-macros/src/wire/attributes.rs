//! Reads `#[typert(…)]`, and holds serde's and schemars' attributes to the ones that project.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Attribute, LitStr, Meta, Path, Token, Type};

use crate::mistakes::Mistakes;

/// The options of `#[typert::wire(…)]`.
#[derive(Default)]
pub(super) struct TypeOptions {
    pub(super) output: bool,
    /// Set for an error's details, which have no name of their own.
    pub(super) inline: bool,
    pub(super) name: Option<LitStr>,
    pub(super) stated: Option<Type>,
}

impl TypeOptions {
    pub(super) fn read(attributes: &[Attribute], mistakes: &mut Mistakes) -> Self {
        let mut options = Self::default();
        for attribute in named(attributes, "typert") {
            mistakes.keep(attribute.parse_nested_meta(|meta| {
                match key(&meta.path).as_str() {
                    "output" => options.output = true,
                    "__inline" => options.inline = true,
                    "name" => options.name = Some(meta.value()?.parse()?),
                    "as" => options.stated = Some(meta.value()?.parse::<LitStr>()?.parse()?),
                    _ => {
                        return Err(meta.error(
                            "unknown option; a wire type takes `output`, `name = \"…\"` and `as = \"Type\"`",
                        ));
                    }
                }
                Ok(())
            }));
        }
        options
    }
}

/// The options of `#[typert(…)]` on a field.
#[derive(Default)]
pub(super) struct FieldOptions {
    pub(super) patch: Option<Path>,
    pub(super) stated: Option<Type>,
}

impl FieldOptions {
    pub(super) fn read(attributes: &[Attribute], mistakes: &mut Mistakes) -> Self {
        let mut options = Self::default();
        for attribute in named(attributes, "typert") {
            mistakes.keep(attribute.parse_nested_meta(|meta| {
                match key(&meta.path).as_str() {
                    "patch" => options.patch = Some(meta.path),
                    "as" => options.stated = Some(meta.value()?.parse::<LitStr>()?.parse()?),
                    _ => {
                        let fix = "unknown option; a field takes `patch` and `as = \"Type\"`";
                        return Err(meta.error(fix));
                    }
                }
                Ok(())
            }));
        }
        options
    }
}

/// Where an attribute stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Struct,
    Enum,
    Variant,
    /// A field with a key of its own.
    Named,
    Flattened,
    /// One of several fields of a tuple.
    Positional,
    /// The one field that a newtype or a transparent struct stands for.
    Sole,
}

/// Refuses each serde attribute whose effect the schemas and TypeScript could not state.
pub(super) fn check_serde(
    attributes: &[Attribute],
    place: Place,
    has_stated_type: bool,
    mistakes: &mut Mistakes,
) {
    use Place::{Enum, Flattened, Named, Positional, Sole, Struct, Variant};
    for meta in metas(attributes, "serde") {
        let key = key(meta.path());
        let fix = match (key.as_str(), place) {
            ("rename" | "bound", _)
            | ("rename_all", Struct | Enum | Variant)
            | ("crate" | "deny_unknown_fields" | "expecting", Struct | Enum)
            | ("from" | "try_from" | "into", Struct | Enum)
            | ("transparent" | "default", Struct)
            | ("tag" | "content" | "rename_all_fields", Enum)
            | ("untagged", Enum | Variant)
            | ("default" | "skip_serializing_if", Named)
            | ("flatten", Flattened) => continue,
            ("skip" | "skip_serializing" | "skip_deserializing", _) if place != Sole => continue,
            ("with" | "serialize_with" | "deserialize_with", Named | Positional | Sole) => {
                if has_stated_type {
                    continue;
                }
                "a function decides this field's JSON; state what it is with `#[typert(as = \"Type\")]`"
            }
            ("with" | "serialize_with" | "deserialize_with", Variant) => {
                "move it to the variant's field, and state that field's JSON with `#[typert(as = \"Type\")]`"
            }
            ("alias", _) => "the contract has one spelling for each key; keep one, with `rename`",
            ("other", _) => {
                "the contract lists every variant; remove it, or make the field a `String`"
            }
            ("tag", Struct) => {
                "serde writes this tag but never reads it; use an enum of one variant"
            }
            (_, Flattened) => "remove it, or give the field a key of its own by removing `flatten`",
            (
                "default" | "skip_serializing_if" | "skip" | "skip_serializing",
                Positional | Sole,
            )
            | ("skip_deserializing", Sole) => "only a named field can be left out; name the fields",
            _ => {
                "remove it, or write serde's impls by hand and use `#[typert::wire(as = \"Type\")]`"
            }
        };
        mistakes.add(meta.path(), format!("`{key}` cannot be projected here: {fix}"));
    }
}

/// A limit that the gateway enforces, such as `length(min = 1)`.
pub(super) struct Limit {
    pub(super) tokens: TokenStream,
    /// Its keyword, or each `inner/keyword`, so that the generator can see that it took effect.
    pub(super) kinds: Vec<String>,
}

const LIMITS: [&str; 7] = ["length", "range", "regex", "pattern", "contains", "email", "url"];

/// The limits among the schemars attributes. Any other would part the schema from serde.
pub(super) fn limits(
    attributes: &[Attribute],
    place: Place,
    mistakes: &mut Mistakes,
) -> Vec<Limit> {
    let mut limits = Vec::new();
    for meta in metas(attributes, "schemars") {
        let (prefix, parts) = match &meta {
            Meta::List(list) if list.path.is_ident("inner") => ("inner/", nested(&meta)),
            _ => ("", vec![meta.clone()]),
        };
        if let Some(other) = parts.iter().find(|part| !LIMITS.contains(&key(part.path()).as_str()))
        {
            let fix = format!(
                "`schemars({})` could make the schema differ from what serde does; use serde's attributes, a doc comment, or a limit: {}, inner",
                key(other.path()),
                LIMITS.join(", "),
            );
            mistakes.add(other.path(), fix);
        } else if matches!(place, Place::Named | Place::Positional | Place::Sole) {
            let kinds = parts.iter().map(|part| format!("{prefix}{}", key(part.path()))).collect();
            limits.push(Limit { tokens: meta.to_token_stream(), kinds });
        } else {
            mistakes.add(meta.path(), "put this limit on the field that holds the value");
        }
    }
    limits
}

pub(super) fn serde_key(attributes: &[Attribute], wanted: &str) -> Option<Path> {
    metas(attributes, "serde").map(|meta| meta.path().clone()).find(|path| path.is_ident(wanted))
}

fn named<'a>(attributes: &'a [Attribute], name: &'a str) -> impl Iterator<Item = &'a Attribute> {
    attributes.iter().filter(move |attribute| attribute.path().is_ident(name))
}

fn metas<'a>(attributes: &'a [Attribute], name: &'a str) -> impl Iterator<Item = Meta> + 'a {
    named(attributes, name).flat_map(|attribute| nested(&attribute.meta))
}

/// The items of a list. One that does not parse is passed on whole, and so is refused.
fn nested(meta: &Meta) -> Vec<Meta> {
    let items = Punctuated::<Meta, Token![,]>::parse_terminated;
    let items = meta.require_list().and_then(|list| list.parse_args_with(items));
    items.map_or_else(|_| vec![meta.clone()], |items| items.into_iter().collect())
}

fn key(path: &Path) -> String {
    path.to_token_stream().to_string()
}
