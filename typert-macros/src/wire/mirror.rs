//! The mirror: a hidden copy of a wire type's outline, from which schemars and ts-rs derive.
//!
//! Left to read serde's attributes themselves, both get some wrong, and ts-rs panics on others. So
//! the mirror spells out every key, and is generic over its fields' types, which are filled in at
//! one place. The `x-` keywords are read by the runtime's `contract::lower`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use serde_derive_internals::ast::Style;
use syn::Ident;

use super::model::{Body, Field, Fields, Json, Key, Notes, Role, Tagging, Variant, WireType};
use super::parsers;
use crate::docs::Docs;

#[derive(Default)]
pub(super) struct Mirror {
    /// `fn __mirror`, which reads the mirror. It has a type parameter for each field on the wire.
    pub(super) function: TokenStream,
    /// The runtime's `Notes`: the type's own, then those that the mirror refers to by number.
    pub(super) notes: Vec<TokenStream>,
}

impl Mirror {
    pub(super) fn of(wire: &WireType) -> Self {
        let mut mirror = Self::default();
        mirror.note(&wire.notes, &[], parsers::of_type(wire));
        let parameters: Vec<Ident> = wire.fields().into_iter().map(parameter).collect();
        let item = match &wire.body {
            Some(Body::Struct(list)) => {
                let end = (!matches!(list.style, Style::Struct)).then(|| quote!(;));
                let list = mirror.fields(list, Some(wire));
                quote!(struct __Mirror<#(#parameters),*> #list #end)
            }
            Some(Body::Enum(tags, variants)) => {
                let variants = variants.iter().flat_map(with_aliases).enumerate();
                let variants: Vec<_> =
                    variants.map(|(at, it)| mirror.variant(at, &it, tags, wire)).collect();
                let tags = tagging(tags);
                quote!(#tags enum __Mirror<#(#parameters),*> { #(#variants),* })
            }
            Some(Body::Numbered(_)) | None => return mirror,
        };
        let strict = wire.denies_unknown_fields.then(|| quote!(#[schemars(deny_unknown_fields)]));
        // Without `concrete`, ts-rs declares a dummy type for each parameter.
        let concrete =
            (!parameters.is_empty()).then(|| quote!(#[ts(concrete(#(#parameters = ()),*))]));
        mirror.function = quote! {
            fn __mirror<#(#parameters),*>() -> __private::Reading
            where
                #(#parameters: __private::schemars::JsonSchema + __private::ts_rs::TS),*
            {
                // The derives use these names bare, and the author may have given them to other things.
                use ::std::option::Option::{self, None, Some};
                use ::std::result::Result::{self, Err, Ok};
                use ::std::{string::String, vec::Vec};

                #[derive(__private::schemars::JsonSchema, __private::ts_rs::TS)]
                #[schemars(crate = "__private::schemars")]
                #[ts(crate = "__private::ts_rs")]
                #concrete
                #strict
                #item

                __private::Reading::of_mirror::<__Mirror<#(#parameters),*>>()
            }
        };
        mirror
    }

    /// Adds the notes, and returns their number.
    fn note(
        &mut self,
        Notes { docs, limits }: &Notes,
        aliases: &[String],
        parser: Option<TokenStream>,
    ) -> usize {
        let parser = parser.unwrap_or_else(|| quote!(__private::Parser::NONE));
        self.notes.push(quote! {
            __private::Notes { docs: #docs, limits: ::std::vec![#(#limits),*], aliases: &[#(#aliases),*], parser: #parser }
        });
        self.notes.len() - 1
    }

    fn variant(
        &mut self,
        position: usize,
        variant: &Variant,
        tagging: &Tagging,
        wire: &WireType,
    ) -> TokenStream {
        let (skips, buffered) = (skips(&variant.key), variant.buffered);
        let names = match variant.untagged {
            // ts-rs gives named fields the enum's tag even so. Our reader drops a tag of this name.
            true => quote!(#[schemars(untagged)] #[ts(untagged, rename = "$untagged")]),
            false => names(&variant.key),
        };
        let notes = (!variant.notes.docs.is_empty())
            .then(|| self.note(&variant.notes, &[], None))
            .into_iter();
        let (title, ident) = (variant.ident.to_string(), format_ident!("V{position}"));
        let list = self.fields(&variant.fields, variant.key.request.is_some().then_some(wire));
        // Elsewhere serde takes an array in place of an object, with any tag as its first item.
        let no_array = match variant.untagged || matches!(tagging, Tagging::Untagged) {
            true => matches!(variant.fields.style, Style::Struct),
            false => matches!(tagging, Tagging::External),
        };
        let newtype = matches!(variant.fields.style, Style::Newtype);
        quote! {
            #skips #names
            #[schemars(title = #title, extend("x-buffered" = #buffered, "x-no-array" = #no_array, "x-newtype" = #newtype #(, "x-variant" = #notes)*))]
            #ident #list
        }
    }

    /// `read_as` is the type that they are in, unless requests never hold them.
    fn fields(&mut self, fields: &Fields, read_as: Option<&WireType>) -> TokenStream {
        let list = fields.list.iter().enumerate().map(|(position, field)| {
            let parser = read_as.and_then(|wire| parsers::of_field(field, wire));
            let has_notes = parser.is_some()
                || !field.notes.docs.is_empty()
                || !field.notes.limits.is_empty()
                || !field.key.aliases.is_empty();
            let notes = has_notes.then(|| self.note(&field.notes, &field.key.aliases, parser));
            let (skips, keywords) = (skips(&field.key), keywords(field, notes));
            let ty = if field.key.is_on_wire() {
                parameter(field).into_token_stream()
            } else {
                quote!(())
            };
            if !matches!(fields.style, Style::Struct) {
                return quote!(#skips #keywords #ty);
            }
            let (key, ident) = (key(field, position, notes), format_ident!("f{position}"));
            quote!(#skips #keywords #key #ident: #ty)
        });
        match fields.style {
            Style::Struct => quote!({ #(#list),* }),
            Style::Tuple | Style::Newtype => quote!((#(#list),*)),
            Style::Unit => quote!(),
        }
    }
}

fn parameter(field: &Field) -> Ident {
    format_ident!("__F{}", field.number)
}

/// The variant, and for each of its aliases a variant that only requests have.
fn with_aliases(variant: &Variant) -> impl Iterator<Item = Variant> {
    let aliases = variant.key.aliases.iter().map(|alias| {
        let docs = Docs::line(&format!(
            "@deprecated use `{}`",
            variant.key.request.as_deref().unwrap_or_default()
        ));
        let key = Key { request: Some(alias.clone()), response: None, aliases: Vec::new() };
        Variant { key, notes: Notes { docs, limits: Vec::new() }, ..variant.clone() }
    });
    [variant.clone()].into_iter().chain(aliases)
}

fn tagging(tagging: &Tagging) -> TokenStream {
    match tagging {
        Tagging::External => quote!(),
        Tagging::Untagged => quote!(#[schemars(untagged)] #[ts(untagged)]),
        Tagging::Internal { tag } => {
            let ts_tag = escape(tag);
            quote!(#[schemars(tag = #tag)] #[ts(tag = #ts_tag)])
        }
        Tagging::Adjacent { tag, content } => {
            let (ts_tag, ts_content) = (escape(tag), escape(content));
            quote! {
                #[schemars(tag = #tag, content = #content)]
                #[ts(tag = #ts_tag, content = #ts_content)]
            }
        }
    }
}

fn key(field: &Field, position: usize, notes: Option<usize>) -> TokenStream {
    if field.role == Role::Merged {
        // ts-rs panics on much that serde can flatten, so it gets a key that our reader knows.
        return quote!(#[schemars(flatten)] #[ts(rename = "$flatten")]);
    }
    let names = names(&field.key);
    let default =
        field.has_default.then(|| quote!(#[schemars(default = "__private::unstated_default")]));
    let omitted = field.may_be_omitted.then(|| {
        quote! {
            #[schemars(skip_serializing_if = "__private::always")]
            #[ts(optional = nullable)]
        }
    });
    let notes = notes.map(|number| number.to_string()).into_iter();
    quote! {
        #(#[doc = #notes])*
        #names #default #omitted
        #[schemars(description = "", extend("x-position" = #position))]
    }
}

fn keywords(field: &Field, notes: Option<usize>) -> TokenStream {
    // Other code decides this JSON, so it is checked both ways.
    let is_custom = matches!(field.json, Json::Stated(_) | Json::Known(_) | Json::Adapted(_));
    let custom =
        is_custom.then(|| quote!(#[schemars(extend("x-validated" = true, "x-parsed" = true))]));
    let notes = notes.into_iter();
    quote!(#(#[schemars(extend("x-field" = #notes))])* #custom)
}

fn skips(key: &Key) -> TokenStream {
    let request = key.request.is_none().then(|| quote!(#[schemars(skip_deserializing)]));
    let response =
        key.response.is_none().then(|| quote!(#[schemars(skip_serializing)] #[ts(skip)]));
    quote!(#request #response)
}

fn names(key: &Key) -> TokenStream {
    let (Some(request), Some(response)) = (
        key.request.as_ref().or(key.response.as_ref()),
        key.response.as_ref().or(key.request.as_ref()),
    ) else {
        return quote!();
    };
    let ts_name = escape(response);
    quote! {
        #[schemars(rename(serialize = #response, deserialize = #request))]
        #[ts(rename = #ts_name)]
    }
}

/// The inside of a JSON string that is safe anywhere, since ts-rs escapes nothing.
fn escape(text: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() || byte == b'_' => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    text.encode_utf16().map(unit).collect()
}
