//! Reads doc comments and `#[deprecated]` into the text that clients see.

use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Lit, Meta, MetaNameValue, Token};

/// The item's documentation. A deprecation becomes a last line in JSDoc's form.
pub(crate) fn docs(attributes: &[Attribute]) -> String {
    let named = |name| attributes.iter().filter(move |attribute| attribute.path().is_ident(name));
    let comments: Vec<String> =
        named("doc").filter_map(|doc| text(&doc.meta.require_name_value().ok()?.value)).collect();
    let comments = comments.join("\n");
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let margin = comments.lines().filter(|line| !line.trim().is_empty()).map(indent).min();
    let mut lines: Vec<String> = comments
        .lines()
        .map(|line| line.get(margin.unwrap_or(0)..).unwrap_or("").trim_end().to_owned())
        .collect();
    for deprecated in named("deprecated") {
        lines.push(format!("@deprecated {}", note(deprecated).unwrap_or_default()));
    }
    lines.join("\n").trim().to_owned()
}

fn note(deprecated: &Attribute) -> Option<String> {
    if let Meta::NameValue(pair) = &deprecated.meta {
        return text(&pair.value);
    }
    let pairs = Punctuated::<MetaNameValue, Token![,]>::parse_terminated;
    let pairs = deprecated.parse_args_with(pairs).ok()?;
    text(&pairs.iter().find(|pair| pair.path.is_ident("note"))?.value)
}

fn text(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}
