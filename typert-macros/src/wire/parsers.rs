//! How a type or one of its fields is parsed by itself, which lets the gateway say where serde
//! refused a request. Each function gives an expression of the runtime's `Parser`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use serde_derive_internals::ungroup;
use syn::Type;

use super::checks::field_type;
use super::model::{Field, Role, WireType};

/// Types with no rules of their own. A parser for them would only slow the author's build.
const PLAIN: [&str; 14] = [
    "String", "bool", "f32", "f64", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64",
    "usize",
];

pub(super) fn of_type(wire: &WireType) -> Option<TokenStream> {
    wire.remote.is_none().then(|| if_readable(quote!(Self)))
}

pub(super) fn of_field(field: &Field, wire: &WireType) -> Option<TokenStream> {
    let is_plain = matches!(ungroup(&field.ty), Type::Path(it) if PLAIN.iter().any(|name| it.path.is_ident(name)));
    if !wire.is_read || field.role == Role::Merged {
        return None;
    }
    let ty = field_type(field, wire);
    match &field.reader {
        // In a generic type, the function may need bounds that only serde's impl has.
        Some(read) if wire.input.generics.params.is_empty() => Some(quote! {
            __private::Parser::new(|__part| ::core::result::Result::map(#read(__part), |_: #ty| ()))
        }),
        _ => (field.reads_itself && !is_plain).then(|| if_readable(ty)),
    }
}

fn if_readable(ty: impl ToTokens) -> TokenStream {
    quote!((&&__private::ParserOf::<#ty>::NEW).parser())
}
