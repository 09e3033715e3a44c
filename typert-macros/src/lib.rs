//! The attributes of Typert. Use them through `typert-runtime`, which documents them.
//!
//! Each is a pipeline: `model` parses and checks, `expand` emits. On a mistake the user's item and
//! a stand-in impl are still emitted, so that one mistake gives one error.

mod conditional;
mod docs;
mod error;
mod mistakes;
mod output;
mod service;
mod wire;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

#[allow(missing_docs, reason = "documented at its re-export")]
#[proc_macro_attribute]
pub fn service(namespace: TokenStream, item: TokenStream) -> TokenStream {
    service::attribute(namespace.into(), item.into()).into()
}

#[allow(missing_docs, reason = "documented at its re-export")]
#[proc_macro_attribute]
pub fn wire(options: TokenStream, item: TokenStream) -> TokenStream {
    wire::attribute(options.into(), item.into()).into()
}

#[allow(missing_docs, reason = "documented at its re-export")]
#[proc_macro_attribute]
pub fn error(options: TokenStream, item: TokenStream) -> TokenStream {
    error::attribute(options.into(), item.into()).into()
}

// `wire` and `error` leave their work to derives, which see an item after `#[cfg]` was applied.

#[doc(hidden)]
#[proc_macro_derive(DeriveWire, attributes(serde, schemars, typert, typert_wire, typert_derives))]
pub fn derive_wire(item: TokenStream) -> TokenStream {
    wire::derive(&parse_macro_input!(item as DeriveInput)).into()
}

#[doc(hidden)]
#[proc_macro_derive(DeriveWireError, attributes(schemars, typert))]
pub fn derive_wire_error(item: TokenStream) -> TokenStream {
    error::derive(&parse_macro_input!(item as DeriveInput)).into()
}

/// Removes an item, after the derives above it have seen it.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn discard(_: TokenStream, _: TokenStream) -> TokenStream {
    TokenStream::new()
}
