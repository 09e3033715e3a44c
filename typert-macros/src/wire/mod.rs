//! `#[typert::wire]`.

mod attributes;
mod expand;
mod generics;
mod mirror;
mod model;

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Field, Path, Token, parse_quote};

use self::attributes::{FieldOptions, TypeOptions};
use crate::mistakes::Mistakes;

/// Adds serde's derives and ours.
pub(crate) fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut input = match syn::parse2::<DeriveInput>(item.clone()) {
        Ok(input) if !matches!(input.data, Data::Union(_)) => input,
        _ => {
            return quote! {
                ::core::compile_error!("`#[typert::wire]` goes on a struct or an enum");
                #item
            };
        }
    };
    input.attrs.push(parse_quote!(#[typert(#options)]));
    // The derive reads the options again, and reports their mistakes.
    let options = TypeOptions::read(&input.attrs, &mut Mistakes::default());

    let mut derives = Vec::new();
    if options.stated.is_none() {
        if !already_derives(&input, "Serialize") {
            derives.push(quote!(::typert::__private::serde::Serialize));
        }
        if !options.output && !already_derives(&input, "Deserialize") {
            derives.push(quote!(::typert::__private::serde::Deserialize));
        }
    }
    if !derives.is_empty() && attributes::serde_key(&input.attrs, "crate").is_none() {
        input.attrs.push(parse_quote!(#[serde(crate = "::typert::__private::serde")]));
    }
    for field in named_fields(&mut input.data) {
        if FieldOptions::read(&field.attrs, &mut Mistakes::default()).patch.is_some() {
            if attributes::serde_key(&field.attrs, "default").is_none() {
                field.attrs.push(parse_quote!(#[serde(default)]));
            }
            field.attrs.push(parse_quote! {
                #[serde(skip_serializing_if = "::typert::Patch::is_absent")]
            });
        }
    }
    quote! {
        #[derive(::typert::__private::DeriveWire, #(#derives),*)]
        #input
    }
}

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut mistakes = Mistakes::default();
    match model::WireType::read(input, &mut mistakes) {
        Some(wire) if mistakes.count() == 0 => expand::wire(&wire),
        _ => {
            let stand_in = expand::stand_in(input);
            quote!(#mistakes #stand_in)
        }
    }
}

fn already_derives(input: &DeriveInput, name: &str) -> bool {
    let derives = input.attrs.iter().filter(|attribute| attribute.path().is_ident("derive"));
    derives
        .flat_map(|derive| derive.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated))
        .flatten()
        .any(|path| path.segments.last().is_some_and(|last| last.ident == name))
}

fn named_fields(data: &mut Data) -> impl Iterator<Item = &mut Field> {
    let fields: Vec<&mut Field> = match data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Enum(data) => data.variants.iter_mut().flat_map(|it| &mut it.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    fields.into_iter().filter(|field| field.ident.is_some())
}
