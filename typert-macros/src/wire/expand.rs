//! Emits the impls of a checked wire type.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Generics, Ident, Type, parse_quote};

use super::mirror;
use super::model::{Field, Role, WireType};

pub(super) fn wire(wire: &WireType) -> TokenStream {
    let WireType { name, docs, inline, .. } = wire;
    let ident = &wire.input.ident;
    let parameters = wire.parameters();
    let generics = bounded(wire.input, &parameters);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();

    let mirror = mirror::declare(wire);
    let twins = wire.fields().into_iter().map(field_twin);
    let sides = [&wire.request_as, &wire.response_as].map(|proxy| match proxy.as_ref().map(twin) {
        Some(proxy) => quote!(::typert::__private::Reading::of::<#proxy>()),
        None => quote!(body),
    });
    let placeholders = wire.input.generics.type_params().map(|parameter| {
        let ident = &parameter.ident;
        match parameters.iter().position(|on_wire| *on_wire == ident) {
            Some(position) => quote!(::typert::__private::Placeholder<#position>),
            None => quote!(#ident),
        }
    });
    let parameter_names = parameters.iter().map(ToString::to_string);

    quote! {
        #[allow(dead_code, deprecated, non_camel_case_types, unused_variables, clippy::all)]
        const _: () = {
            #mirror

            impl #impl_generics ::typert::Wire for #ident #type_generics #where_clause {
                type Twin = ::typert::__private::Named<Self>;
            }

            impl #impl_generics ::typert::__private::Declared for #ident #type_generics #where_clause {
                const NAME: &'static str = #name;
                const ORIGIN: &'static str = ::core::concat!(
                    ::core::module_path!(), "::", ::core::stringify!(#ident), " at line ", ::core::line!()
                );
                const DOCS: &'static str = #docs;
                const INLINE: bool = #inline;
                const PARAMETERS: &'static [&'static str] = &[#(#parameter_names),*];

                fn sides() -> [::typert::__private::Reading; 2] {
                    let body = ::typert::__private::Reading::of_mirror::<__Mirror<#(#twins),*>>();
                    [#(#sides),*]
                }

                fn generic_sides() -> [::typert::__private::Reading; 2] {
                    <#ident<#(#placeholders),*> as ::typert::__private::Declared>::sides()
                }

                fn arguments() -> ::std::vec::Vec<::typert::__private::Reading> {
                    ::std::vec![#(::typert::__private::Reading::of::<<#parameters as ::typert::Wire>::Twin>()),*]
                }
            }
        };
    }
}

/// Lets the users of a refused type compile.
pub(super) fn stand_in(input: &DeriveInput) -> TokenStream {
    let ident = &input.ident;
    let mut generics = input.generics.clone();
    let bound = parse_quote!(Self: ::typert::__private::serde::Serialize + 'static);
    generics.make_where_clause().predicates.push(bound);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    quote! {
        impl #impl_generics ::typert::Wire for #ident #type_generics #where_clause {
            type Twin = ();
        }
    }
}

fn bounded(input: &DeriveInput, on_wire: &[&Ident]) -> Generics {
    let mut generics = input.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(match on_wire.contains(&&parameter.ident) {
            true => parse_quote!(::typert::Wire),
            false => parse_quote!('static),
        });
    }
    generics
}

fn field_twin(field: &Field) -> TokenStream {
    if !field.key.is_on_wire() {
        return quote!(());
    }
    let (ty, plain) = (&field.ty, twin(&field.ty));
    match field.role {
        Role::Plain => plain,
        Role::Merged => quote!(::typert::__private::Merged<#plain>),
        Role::AlwaysPresent => quote!(::typert::__private::AlwaysPresent<#plain>),
        Role::Patch => quote_spanned!(ty.span()=> <#ty as ::typert::__private::PatchField>::Twin),
        Role::OmittedIfNone => {
            quote_spanned!(ty.span()=> <#ty as ::typert::__private::OptionField>::Twin)
        }
    }
}

fn twin(ty: &Type) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as ::typert::Wire>::Twin)
}
