//! How generated code fits into the author's crate, whatever that calls Typert and whichever lints
//! it forbids.
//!
//! Generated code carries no `#[allow]`, which `forbid` would refuse. It needs none, as lints pass
//! over tokens that a macro made.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;

/// The path of typert-runtime, which the author's manifest may have renamed.
pub(crate) fn runtime() -> TokenStream {
    let name = match crate_name("typert-runtime") {
        Ok(FoundCrate::Name(name)) if name != "typert_runtime" => format_ident!("{name}"),
        _ => format_ident!("typert"),
    };
    quote!(::#name)
}

/// Puts `code`, which was generated for `item`, in a scope of its own. There the runtime is
/// `__typert`, and its hidden module is `__private`.
pub(crate) fn scoped(item: impl ToTokens, code: TokenStream) -> TokenStream {
    let runtime = runtime();
    // This lint alone looks inside macros, and the code must name what the item deprecates.
    let allow = deprecates(item.to_token_stream()).then(|| quote!(#[allow(deprecated)]));
    quote! {
        #allow
        const _: () = {
            use #runtime::{self as __typert, __private};
            #code
        };
    }
}

/// Whether any attribute in `tokens` says `deprecated`.
fn deprecates(tokens: TokenStream) -> bool {
    let mut follows_hash = false;
    tokens.into_iter().any(|token| {
        let is_hash = matches!(&token, TokenTree::Punct(it) if it.as_char() == '#');
        match (token, std::mem::replace(&mut follows_hash, is_hash)) {
            (TokenTree::Group(it), true) => mentions(it.stream(), &|word| word == "deprecated"),
            (TokenTree::Group(it), false) => deprecates(it.stream()),
            _ => false,
        }
    })
}

/// A span for generated code whose errors belong to `tokens`.
pub(crate) fn blame(tokens: &impl Spanned) -> Span {
    Span::call_site().located_at(tokens.span())
}

/// Whether any identifier in `tokens` passes `test`.
pub(crate) fn mentions(tokens: TokenStream, test: &impl Fn(&syn::Ident) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => test(&ident),
        TokenTree::Group(group) => mentions(group.stream(), test),
        _ => false,
    })
}
