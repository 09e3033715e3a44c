//! Reads the limits in `#[schemars(…)]`. schemars never sees them, as it drops in silence a limit
//! that does not fit the type, and lets one replace the type's own.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Lit, Meta, MetaNameValue, Token, parse_quote};

use super::attributes::{key, metas, nested};
use crate::mistakes::Mistakes;
use crate::output::blame;

/// Each limit, as an expression of the runtime's `Limit`.
pub(crate) fn read(attributes: &[Attribute], mistakes: &mut Mistakes) -> Vec<TokenStream> {
    metas(attributes, "schemars")
        .filter_map(|meta| mistakes.keep(limits(&meta)))
        .flatten()
        .collect()
}

/// Only the limits among the options of `#[schemars(…)]`.
pub(crate) fn alone(attributes: &[Attribute]) -> Vec<Attribute> {
    let is_limit = |meta: &Meta| limits(meta).is_ok();
    metas(attributes, "schemars")
        .filter(is_limit)
        .map(|it| parse_quote!(#[schemars(#it)]))
        .collect()
}

/// Refuses the limits of something that is not one value on the wire.
pub(crate) fn refuse(attributes: &[Attribute], fix: &str, mistakes: &mut Mistakes) {
    for meta in metas(attributes, "schemars") {
        if mistakes.keep(limits(&meta)).is_some() {
            mistakes.add(meta.path(), fix);
        }
    }
}

fn limits(meta: &Meta) -> syn::Result<Vec<TokenStream>> {
    let usage = |form: &str| syn::Error::new_spanned(meta, format!("write this limit as `{form}`"));
    let name = key(meta.path());
    match name.as_str() {
        "length" => bounds(meta, quote!(MinLength), quote!(MaxLength)).ok_or_else(|| {
            usage("length(min = 1, max = 9)`, with one bound or both, or as `length(equal = 5)")
        }),
        "range" => bounds(meta, quote!(Min), quote!(Max))
            .ok_or_else(|| usage("range(min = 1, max = 9)`, with one bound or both")),
        "regex" | "pattern" | "contains" => {
            let text = pattern(meta).ok_or_else(|| usage(&format!("{name}(pattern = \"…\")")))?;
            let kind = if name == "contains" { quote!(Contains) } else { quote!(Pattern) };
            Ok(vec![
                quote_spanned!(blame(&text)=> __private::Limit::#kind(::std::string::ToString::to_string(&#text))),
            ])
        }
        "email" | "url" => {
            meta.require_path_only().map_err(|_| usage(&name))?;
            Ok(vec![if name == "email" {
                quote!(__private::Limit::Email)
            } else {
                quote!(__private::Limit::Url)
            }])
        }
        "inner" => {
            let inner = nested(meta)
                .filter(|it| !it.is_empty())
                .ok_or_else(|| usage("inner(length(max = 9))"))?;
            let inner = inner.iter().map(limits).collect::<syn::Result<Vec<_>>>()?;
            let wrap = |limit| quote!(__private::Limit::Inner(::std::boxed::Box::new(#limit)));
            Ok(inner.into_iter().flatten().map(wrap).collect())
        }
        _ => Err(syn::Error::new_spanned(
            meta.path(),
            format!(
                "`schemars({name})` could make the schema differ from what serde does; use serde's attributes, a doc comment, or a limit: length, range, regex, pattern, contains, email, url, inner"
            ),
        )),
    }
}

fn bounds(meta: &Meta, min: TokenStream, max: TokenStream) -> Option<Vec<TokenStream>> {
    let mut limits = Vec::new();
    for MetaNameValue { path, value, .. } in pairs(meta)? {
        let kinds = match key(&path).as_str() {
            "min" => vec![&min],
            "max" => vec![&max],
            "equal" => vec![&min, &max],
            _ => return None,
        };
        // As in schemars, a bound may be an expression in quotes.
        let value = match value {
            Expr::Lit(ExprLit { lit: Lit::Str(quoted), .. }) => quoted.parse().ok()?,
            value => value,
        };
        // Left to itself, an integer literal is an `i32`.
        let ty = if is_bare_integer(&value) { quote!(::core::primitive::i128) } else { quote!(_) };
        let value = quote_spanned!(blame(&value)=> __private::bound::<#ty>(#value));
        limits.extend(kinds.into_iter().map(|kind| quote!(__private::Limit::#kind(#value))));
    }
    Some(limits)
}

/// Whether the expression is made of integer literals with no type, as `5 * 1024` is.
fn is_bare_integer(expression: &Expr) -> bool {
    match expression {
        Expr::Lit(ExprLit { lit: Lit::Int(integer), .. }) => integer.suffix().is_empty(),
        Expr::Binary(it) => is_bare_integer(&it.left) && is_bare_integer(&it.right),
        Expr::Unary(it) => is_bare_integer(&it.expr),
        Expr::Paren(it) => is_bare_integer(&it.expr),
        Expr::Group(it) => is_bare_integer(&it.expr),
        _ => false,
    }
}

/// The one argument, which may be named `pattern`.
fn pattern(meta: &Meta) -> Option<Expr> {
    match pairs(meta).as_deref() {
        Some([pair]) if pair.path.is_ident("pattern") => Some(pair.value.clone()),
        Some(_) => None,
        None => meta.require_list().ok()?.parse_args().ok(),
    }
}

fn pairs(meta: &Meta) -> Option<Vec<MetaNameValue>> {
    let pairs =
        meta.require_list().ok()?.parse_args_with(Punctuated::<_, Token![,]>::parse_terminated);
    Some(Vec::from_iter(pairs.ok()?)).filter(|pairs| !pairs.is_empty())
}
