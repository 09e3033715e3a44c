//! `cfg` and `cfg_attr` inside an impl block, which the compiler applies only after our attribute.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token, parse_quote};

/// Predicates that must all hold. It is written as one `#[cfg]` for each.
#[derive(Clone, Default)]
pub(crate) struct Condition(Vec<TokenStream>);

impl Condition {
    /// When an item with these attributes exists.
    pub(crate) fn of(attributes: &[Attribute]) -> Self {
        let cfgs = unfold(attributes).into_iter().filter_map(|(Self(outer), attribute)| {
            let own =
                &attribute.meta.require_list().ok().filter(|it| it.path.is_ident("cfg"))?.tokens;
            Some(quote!(any(not(all(#(#outer),*)), #own)))
        });
        Self(cfgs.collect())
    }

    pub(crate) fn and(&self, other: &Self) -> Self {
        Self([&self.0[..], &other.0].concat())
    }

    pub(crate) fn always_holds(&self) -> bool {
        self.0.is_empty()
    }

    /// `attribute`, applied only under this condition.
    pub(crate) fn apply(&self, attribute: Attribute) -> Attribute {
        let (predicates, meta) = (&self.0, &attribute.meta);
        if self.always_holds() {
            attribute
        } else {
            parse_quote!(#[cfg_attr(all(#(#predicates),*), #meta)])
        }
    }
}

impl ToTokens for Condition {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(|predicate| quote!(#[cfg(#predicate)])));
    }
}

/// The attributes with each `cfg_attr` taken apart, and the condition under which each applies.
pub(crate) fn unfold(attributes: &[Attribute]) -> Vec<(Condition, Attribute)> {
    let parts = |input: ParseStream| {
        let mut predicate = TokenStream::new();
        while !input.peek(Token![,]) {
            predicate.extend([input.parse::<proc_macro2::TokenTree>()?]);
        }
        input.parse::<Token![,]>()?;
        Ok((Condition(vec![predicate]), Punctuated::<Meta, Token![,]>::parse_terminated(input)?))
    };
    let mut unfolded = Vec::new();
    for attribute in attributes {
        match attribute.parse_args_with(parts) {
            Ok((outer, metas)) if attribute.path().is_ident("cfg_attr") => {
                let inner = metas.into_iter().map(|meta| Attribute { meta, ..attribute.clone() });
                let inner = unfold(&Vec::from_iter(inner));
                unfolded.extend(inner.into_iter().map(|(own, it)| (outer.and(&own), it)));
            }
            _ => unfolded.push((Condition::default(), attribute.clone())),
        }
    }
    unfolded
}
