//! `#[typert::wire]`.
//!
//! The attribute only puts our derive last, below every other macro that may rewrite the item, and
//! takes serde's derives along. The derive then sees the item as it finally is, and hands that same
//! item to serde. So the declaration and the wire cannot part, whatever the order of attributes.

mod attributes;
mod checks;
mod custom;
mod derives;
mod expand;
mod fields;
mod generics;
pub(crate) mod limits;
mod mirror;
mod model;
mod options;
mod parsers;
mod read;
mod serde_impls;
mod shadow;
mod stand_in;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Data, DeriveInput, parse_quote};

pub(crate) use self::attributes::serde_key;
use self::derives::Derives;
use self::options::TypeOptions;
use crate::mistakes::Mistakes;
use crate::output::{runtime, scoped};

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
    let options = parse_quote!(#[typert_wire(#options)]);
    // The derive reads the options again, and reports their mistakes.
    let is_stated = TypeOptions::read(std::slice::from_ref(&options), &mut Mistakes::default())
        .stated
        .is_some();
    let derives = if is_stated { Vec::new() } else { derives::take(&mut input.attrs) };

    // A helper attribute must stand below the derive that declares it.
    let is_helper = |it: &mut Attribute| {
        ["serde", "schemars", "typert"].iter().any(|name| it.path().is_ident(name))
    };
    let helpers: Vec<Attribute> = input.attrs.extract_if(.., is_helper).collect();
    let runtime = runtime();
    input.attrs.push(parse_quote!(#[derive(#runtime::__private::DeriveWire)]));
    input.attrs.extend([options, parse_quote!(#[typert_derives(#(#derives),*)])]);
    input.attrs.extend(helpers);
    quote!(#input)
}

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let (mut input, mut mistakes) = (input.clone(), Mistakes::default());
    serde_derive_internals::replace_receiver(&mut input);
    let options = TypeOptions::read(&input.attrs, &mut mistakes);
    let derives = Derives::read(&input, &options, &mut mistakes);
    let code = match read::wire_type(&input, options, &derives, &mut mistakes) {
        Some(wire) if mistakes.count() == 0 => {
            let (serde, own) = (serde_impls::derive(&wire, &derives), expand::wire(&wire));
            let checks = checks::declare(&wire);
            quote!(#checks #serde #own)
        }
        _ => {
            let stand_in = stand_in::impls(&input, &derives);
            quote!(#mistakes #stand_in)
        }
    };
    scoped(&input, code)
}
