//! Emits the `WireError` impl of a checked error enum.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::DeriveInput;
use syn::spanned::Spanned;

use super::model::{Case, Kind};
use crate::docs::docs;

pub(super) fn error(input: &DeriveInput, cases: &[Case]) -> TokenStream {
    let (mut items, mut descriptions, mut arms) = (Vec::new(), Vec::new(), Vec::new());
    for (position, Case { ident, kind }) in cases.iter().enumerate() {
        match kind {
            Kind::Internal => {
                arms.push(quote!(error @ Self::#ident { .. } => ::typert::__private::hide(&error)));
            }
            Kind::Flattened(member, field) => {
                let ty = &field.ty;
                let inner = quote_spanned!(ty.span()=> <#ty as ::typert::WireError>);
                descriptions.push(quote!(cases.extend(#inner::cases());));
                arms.push(
                    quote!(Self::#ident { #member: inner } => #inner::into_call_error(inner)),
                );
            }
            Kind::Declared { code, docs: case_docs, details } => {
                let name = format_ident!("__Details{position}");
                let names: Vec<_> = details.iter().map(|field| &field.ident).collect();
                let types = details.iter().map(|field| &field.ty);
                let field_docs = details.iter().map(|field| docs(&field.attrs));
                items.push(quote! {
                    #[::typert::wire(output, __inline, name = "Details")]
                    #[serde(rename_all = "camelCase")]
                    struct #name { #(#[doc = #field_docs] #names: #types),* }
                });
                descriptions.push(quote! {
                    cases.push(::typert::__private::error_case::<#name>(#code, #case_docs));
                });
                arms.push(quote! {
                    Self::#ident { #(#names,)* .. } => {
                        ::typert::__private::declared(#code, __message, &#name { #(#names),* })
                    }
                });
            }
        }
    }
    let ident = &input.ident;
    let message =
        quote_spanned!(ident.span()=> <#ident as ::typert::__private::Message>::message(&self));
    quote! {
        #[allow(deprecated, unreachable_code, unused_mut, unused_variables, clippy::all)]
        const _: () = {
            #(#items)*

            impl ::typert::WireError for #ident {
                fn cases() -> ::std::vec::Vec<::typert::contract::ErrorCase> {
                    let mut cases = ::std::vec::Vec::new();
                    #(#descriptions)*
                    cases
                }

                fn into_call_error(self) -> ::typert::CallError {
                    let __message = #message;
                    match self { #(#arms,)* }
                }
            }
        };
    }
}

/// Lets the methods that return a refused error compile.
pub(super) fn stand_in(input: &DeriveInput) -> TokenStream {
    let (ident, mut generics) = (&input.ident, input.generics.clone());
    let bound = syn::parse_quote!(Self: ::core::marker::Send + 'static);
    generics.make_where_clause().predicates.push(bound);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    quote! {
        impl #impl_generics ::typert::WireError for #ident #type_generics #where_clause {
            fn into_call_error(self) -> ::typert::CallError {
                ::core::unreachable!()
            }
        }
    }
}
