//! What `#[remote(…)]` and `#[remote_scope(…)]` say.

use syn::parse::ParseStream;
use syn::{Attribute, Ident, LitStr, Meta, Token, Type};

#[derive(Default)]
pub(super) struct Mark {
    /// The lookup that selects `self`.
    pub(super) scope: Option<Type>,
    pub(super) name: Option<LitStr>,
    pub(super) is_query: bool,
}

impl Mark {
    pub(super) fn read(attribute: &Attribute) -> syn::Result<Self> {
        let is_scoped = !attribute.path().is_ident("remote");
        if !is_scoped && matches!(attribute.meta, Meta::Path(_)) {
            return Ok(Self::default());
        }
        let fix = match is_scoped {
            true => {
                "write `#[remote_scope(Agent)]`, with the lookup type that selects `self`; `\"name\"` and `query` may follow it"
            }
            false => {
                "write `#[remote]`, `#[remote(\"name\")]` to choose the name, or `#[remote(query)]` or `#[remote(\"name\", query)]` if it changes nothing"
            }
        };
        let parsed = attribute.parse_args_with(|input: ParseStream| Self::parse(input, is_scoped));
        parsed.map_err(|_| syn::Error::new_spanned(attribute, fix))
    }

    fn parse(input: ParseStream, is_scoped: bool) -> syn::Result<Self> {
        let mut mark = Self::default();
        if is_scoped {
            mark.scope = Some(input.parse()?);
            input.parse::<Option<Token![,]>>()?;
        }
        while !input.is_empty() {
            if mark.name.is_none() && input.peek(LitStr) {
                mark.name = input.parse()?;
            } else if !mark.is_query && input.parse::<Ident>()? == "query" {
                mark.is_query = true;
            } else {
                return Err(input.error("unknown option"));
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(mark)
    }
}
