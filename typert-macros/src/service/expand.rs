//! Emits the `Service` impl of a checked service.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ItemImpl;
use syn::spanned::Spanned;

use super::model::{Method, Parameter, Service};

pub(super) fn service(service: &Service, block: &ItemImpl) -> TokenStream {
    let (impl_generics, _, where_clause) = block.generics.split_for_impl();
    let self_type = &block.self_ty;
    let Service { namespace, name, docs, .. } = service;
    let methods = service.methods.iter().map(method);
    quote! {
        #[allow(deprecated, unused_imports, unused_mut, unused_variables, clippy::all)]
        impl #impl_generics ::typert::Service for #self_type #where_clause {
            fn methods() -> ::std::vec::Vec<::typert::__private::Method> {
                use ::typert::__private::{ReturnsResult as _, ReturnsValue as _};
                let service = ::typert::__private::ServiceHead {
                    namespace: #namespace,
                    name: #name,
                    docs: #docs,
                };
                let mut methods = ::std::vec::Vec::new();
                #(#methods)*
                methods
            }
        }
    }
}

fn method(method: &Method) -> TokenStream {
    let Method { ident, name, docs, cfgs, result, .. } = method;
    let scope = method.scope.iter().map(
        |scope| quote_spanned!(scope.span()=> ::typert::__private::receiver::<#scope, Self>()),
    );
    let parameters = method.parameters.iter().map(|Parameter { name, cfgs, ty }| {
        quote_spanned!(ty.span()=> #(#cfgs)* <#ty as ::typert::__private::FromCall>::parameter(#name))
    });
    // The method call picks by autoref whether this is a `Result`; only then are bounds required.
    let returns = quote_spanned! {result.span()=>
        ::typert::__private::returns((&::typert::__private::ResultOf::<#result>::NEW).classify())
    };
    let receiver = if method.owns_receiver { quote!(this) } else { quote!(&this) };
    let values =
        method.parameters.iter().map(|Parameter { cfgs, .. }| quote!(#(#cfgs)* values.take()));
    let wait = method.is_async.then(|| quote!(.await));
    let call = quote!(Self::#ident(#receiver, #(#values),*) #wait);
    let run = quote!(|this: ::std::sync::Arc<Self>, mut values| async move { #call });
    let location = quote_spanned!(ident.span()=> *::core::panic::Location::caller());
    let head = quote!(service.method(#name, #docs, #location));
    let new = quote_spanned!(ident.span()=> ::typert::__private::Method::new);
    quote! {
        #(#cfgs)*
        methods.push(#new(#head, ::std::vec![#(#scope,)* #(#parameters),*], #returns, #run));
    }
}
