//! Names the types in an item through compile-time checks, so that a wrong type is one error. The
//! runtime's `wire::require` says how that works.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Type, parse_quote_spanned};

use super::generics;
use super::model::{Field, Json, Proxy, Role, WireType};
use crate::output::{blame, mentions};

/// Declares the constants `__WRITTEN` and `__CHECKED`. The second waits for the first, so that a type
/// that fails both is reported once.
pub(super) fn declare(wire: &WireType) -> Option<TokenStream> {
    let (mut written, mut read) = (Vec::new(), Vec::new());
    let mut check = |ty: &Type, first: &str, is_read: bool| {
        let (span, first) = (blame(ty), format_ident!("{first}", span = blame(ty)));
        written.push(quote_spanned!(span=> __private::require::#first::<#ty>()));
        // The type's own span, so that the error is shown on it and not on the attribute.
        let passed = quote_spanned!(ty.span()=> __private::require::Required<#ty, __WRITTEN>);
        read.extend(
            (wire.is_read && is_read)
                .then(|| quote_spanned!(span=> __private::require::readable::<#passed>())),
        );
    };
    for field in wire.fields().into_iter().filter(|field| is_checked(field, wire)) {
        let first = match (&field.json, field.role) {
            (Json::Own, Role::Patch) => "patch",
            (Json::Own, _) if wire.inline => "detail",
            (Json::Own, _) => "wire",
            _ => "writable",
        };
        check(&field.ty, first, field.reads_itself);
    }
    let [request, response] = [&wire.request_as, &wire.response_as].map(|proxy| {
        proxy.as_ref().filter(|proxy| is_proxy_checked(proxy, wire)).map(|proxy| &proxy.ty)
    });
    let text = |ty: Option<&Type>| ty.to_token_stream().to_string();
    request.iter().for_each(|ty| check(ty, "wire", true));
    response
        .iter()
        .filter(|_| text(request) != text(response))
        .for_each(|ty| check(ty, "wire", false));
    (!written.is_empty()).then(|| {
        quote! {
            const __WRITTEN: bool = #(#written)&*;
            const __CHECKED: bool = __private::require::passed::<__WRITTEN>() #(& #read)*;
        }
    })
}

/// The field's type as generated code should name it.
pub(super) fn field_type(field: &Field, wire: &WireType) -> Type {
    if is_checked(field, wire) { checked(&field.ty) } else { field.ty.clone() }
}

/// Likewise for a type that stands for the whole.
pub(super) fn proxy_type(proxy: &Proxy, wire: &WireType) -> Type {
    if is_proxy_checked(proxy, wire) { checked(&proxy.ty) } else { proxy.ty.clone() }
}

/// `ty`, unless a check has failed.
fn checked(ty: &impl ToTokens) -> Type {
    parse_quote_spanned!(Span::call_site()=> __private::require::Required<#ty, __CHECKED>)
}

pub(super) fn is_checked(field: &Field, wire: &WireType) -> bool {
    let uses_own_impls = match field.json {
        Json::Own => true,
        Json::Stated(_) => field.writes_itself,
        _ => false,
    };
    uses_own_impls && can_check(&field.ty, wire)
}

pub(super) fn is_proxy_checked(proxy: &Proxy, wire: &WireType) -> bool {
    !proxy.is_stated && can_check(&proxy.ty, wire)
}

/// A check is a constant, so it cannot use the item's parameters, and serde must see a reference as
/// one. The plainest types are spared the compile time.
fn can_check(ty: &Type, wire: &WireType) -> bool {
    !generics::is_used_by(ty, &wire.input.generics) && !is_borrowed(ty) && !is_plain(ty)
}

pub(super) fn is_borrowed(ty: &Type) -> bool {
    ty.to_token_stream().to_string().contains('&')
}

/// Whether it is surely a wire type, and one that serde reads just as its schema says.
pub(super) fn is_plain(ty: &Type) -> bool {
    const PLAIN: [&str; 17] = [
        "bool", "char", "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "f32",
        "f64", "String", "Option", "Vec", "Box",
    ];
    let tokens = ty.to_token_stream();
    // An array or a tuple may be too long.
    !tokens.to_string().contains(['[', '('])
        && !mentions(tokens, &|word| !PLAIN.iter().any(|plain| word == plain))
}
