//! Emits the impls of a checked wire type.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Generics, Type, parse_quote};

use super::generics::stay_generic;
use super::mirror;
use super::model::{Field, Role, WireType};

pub(super) fn wire(wire: &WireType) -> TokenStream {
    let WireType { name, docs, inline, has_own_checks, .. } = wire;
    let ident = &wire.input.ident;
    let arguments = wire.arguments();
    let generics = bounded(wire.input, &arguments);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();

    let mirror = mirror::declare(wire);
    let twins = wire.body.fields().into_iter().map(field_twin);
    let sides = [&wire.request_as, &wire.response_as].map(|proxy| match proxy.as_ref().map(twin) {
        Some(proxy) => quote!(::typert::__private::Reading::of::<#proxy>()),
        None => quote!(__body),
    });
    let parameters: Vec<String> = match stay_generic(&wire.input.generics) {
        true => arguments.iter().map(|argument| quote!(#argument).to_string()).collect(),
        false => Vec::new(),
    };
    let placeholders = wire.input.generics.type_params().map(|parameter| {
        let ident = &parameter.ident;
        match parameters.iter().position(|on_wire| ident == on_wire) {
            Some(position) => quote!(::typert::__private::Placeholder<#position>),
            None => quote!(#ident),
        }
    });

    quote! {
        #[allow(dead_code, deprecated, non_camel_case_types, unused_imports, unused_variables, clippy::all)]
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
                const HAS_OWN_CHECKS: bool = #has_own_checks;
                const PARAMETERS: &'static [&'static str] = &[#(#parameters),*];

                fn sides() -> [::typert::__private::Reading; 2] {
                    let __body = __mirror::<#(#twins),*>();
                    [#(#sides),*]
                }

                fn generic_sides() -> [::typert::__private::Reading; 2] {
                    <#ident<#(#placeholders),*> as ::typert::__private::Declared>::sides()
                }

                fn arguments() -> ::std::vec::Vec<::typert::__private::Reading> {
                    ::std::vec![#(::typert::__private::Reading::of::<<#arguments as ::typert::Wire>::Twin>()),*]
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

fn bounded(input: &DeriveInput, arguments: &[Type]) -> Generics {
    let mut generics = input.generics.clone();
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!('static)));
    let predicates = &mut generics.make_where_clause().predicates;
    for argument in arguments {
        predicates.push(parse_quote!(#argument: ::typert::Wire));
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
