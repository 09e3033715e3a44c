//! The mirror: a hidden copy of a wire type's outline, from which schemars and ts-rs derive.
//!
//! Left to read serde's attributes themselves, both get some wrong, and ts-rs panics on others. So
//! the mirror spells out every key, and is generic over its fields' types, which are filled in at
//! one place. The `x-` keywords are read by the runtime's `contract::from_schemars`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_derive_internals::ast::Style;
use syn::Ident;

use super::model::{Body, Field, Fields, Key, Role, Tagging, Variant, WireType};

/// Declares `fn __mirror`, which reads the mirror. It has a type parameter for each field.
pub(super) fn declare(wire: &WireType) -> TokenStream {
    let parameters: Vec<Ident> =
        (0..wire.body.fields().len()).map(|n| format_ident!("__F{n}")).collect();
    let types = &mut parameters.iter();
    let item = match &wire.body {
        Body::Struct(list) => {
            let end = (!matches!(list.style, Style::Struct)).then(|| quote!(;));
            let list = fields(list, types);
            quote!(struct __Mirror<#(#parameters),*> #list #end)
        }
        Body::Enum(tags, variants) => {
            let tags = tagging(tags);
            let variants = variants.iter().map(|it| variant(it, types));
            quote!(#tags enum __Mirror<#(#parameters),*> { #(#variants),* })
        }
    };
    let strict = wire.denies_unknown_fields.then(|| quote!(#[schemars(deny_unknown_fields)]));
    // Without `concrete`, ts-rs declares a dummy type for each parameter.
    let concrete = (!parameters.is_empty()).then(|| quote!(#[ts(concrete(#(#parameters = ()),*))]));
    quote! {
        fn __mirror<#(#parameters),*>() -> ::typert::__private::Reading
        where
            #(#parameters: ::typert::__private::schemars::JsonSchema + ::typert::__private::ts_rs::TS),*
        {
            // The derives use these names bare, and the author may have given them to other things.
            use ::std::option::Option::{self, None, Some};
            use ::std::result::Result::{self, Err, Ok};
            use ::std::{string::String, vec::Vec};

            #[derive(::typert::__private::schemars::JsonSchema, ::typert::__private::ts_rs::TS)]
            #[schemars(crate = "::typert::__private::schemars")]
            #[ts(crate = "::typert::__private::ts_rs")]
            #concrete
            #strict
            #item

            ::typert::__private::Reading::of_mirror::<__Mirror<#(#parameters),*>>()
        }
    }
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

fn variant<'a>(variant: &Variant, types: &mut impl Iterator<Item = &'a Ident>) -> TokenStream {
    let Variant { ident, docs, buffered, .. } = variant;
    let skips = skips(&variant.key);
    let names = match variant.untagged {
        // ts-rs gives named fields the enum's tag even so. Our reader drops a tag of this name.
        true => quote!(#[schemars(untagged)] #[ts(untagged, rename = "$untagged")]),
        false => names(&variant.key),
    };
    let list = fields(&variant.fields, types);
    let title = ident.to_string();
    quote! {
        #skips #names
        #[schemars(title = #title, description = #docs, extend("x-buffered" = #buffered))]
        #ident #list
    }
}

fn fields<'a>(fields: &Fields, types: &mut impl Iterator<Item = &'a Ident>) -> TokenStream {
    let list = fields.list.iter().zip(types).enumerate().map(|(position, (field, ty))| {
        let (skips, checks) = (skips(&field.key), checks(field));
        if !matches!(fields.style, Style::Struct) {
            return quote!(#skips #checks #ty);
        }
        let (key, ident) = (key(field, position), format_ident!("f{position}"));
        quote!(#skips #checks #key #ident: #ty)
    });
    match fields.style {
        Style::Struct => quote!({ #(#list),* }),
        Style::Tuple | Style::Newtype => quote!((#(#list),*)),
        Style::Unit => quote!(),
    }
}

fn key(field: &Field, position: usize) -> TokenStream {
    if field.role == Role::Merged {
        // ts-rs panics on much that serde can flatten, so it gets a key that our reader knows.
        return quote!(#[schemars(flatten)] #[ts(rename = "$flatten")]);
    }
    let (names, docs) = (names(&field.key), &field.docs);
    let default = field
        .has_default
        .then(|| quote!(#[schemars(default = "::typert::__private::unstated_default")]));
    let omitted = field.may_be_omitted.then(|| {
        quote! {
            #[schemars(skip_serializing_if = "::typert::__private::always")]
            #[ts(optional = nullable)]
        }
    });
    let ts_docs = (!docs.is_empty()).then(|| escape(docs)).into_iter();
    quote! {
        #(#[doc = #ts_docs])*
        #names #default #omitted
        #[schemars(description = #docs, extend("x-position" = #position))]
    }
}

fn checks(field: &Field) -> TokenStream {
    let limits = field.limits.iter().map(|limit| &limit.tokens);
    let kinds: Vec<&String> = field.limits.iter().flat_map(|limit| &limit.kinds).collect();
    let declared = (field.stated || !kinds.is_empty())
        .then(|| quote!(#[schemars(extend("x-declared" = [#(#kinds),*]))]));
    quote!(#(#[schemars(#limits)])* #declared)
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
