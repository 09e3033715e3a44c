//! `#[typert::service]`, with `#[remote]` and `#[remote_scope]` inside it.

mod borrowed;
mod expand;
mod mark;
mod model;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ItemImpl;

use crate::mistakes::Mistakes;

pub(crate) fn attribute(namespace: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(mut block) = syn::parse2::<ItemImpl>(item.clone()) else {
        // A syntax error inside an impl block is the compiler's to report.
        let is_impl = item.clone().into_iter().any(|token| token.to_string() == "impl");
        let mistake = (!is_impl).then(
            || quote!(::core::compile_error!("`#[typert::service]` goes on an `impl` block");),
        );
        return quote!(#mistake #item);
    };
    let mut mistakes = Mistakes::default();
    let service = model::Service::take(namespace, &mut block, &mut mistakes);
    let service = expand::service(&service, &block);
    quote!(#mistakes #block #service)
}
