//! A wire type as serde reads it, once it has been checked for what cannot project.

use proc_macro2::TokenStream;
use serde_derive_internals::ast::Style;
use syn::{DeriveInput, ExprPath, Ident, Path, Type};

use crate::docs::Docs;

pub(super) struct WireType<'a> {
    pub(super) input: &'a DeriveInput,
    /// The name in TypeScript and in the schemas.
    pub(super) name: String,
    pub(super) notes: Notes,
    pub(super) inline: bool,
    /// Whether we derive its `Deserialize`.
    pub(super) is_read: bool,
    /// The type of another crate that this one describes.
    pub(super) remote: Option<Path>,
    /// `None` if both directions have a type that stands in for it.
    pub(super) body: Option<Body>,
    /// The type that stands for this one in requests, in place of `body`.
    pub(super) request_as: Option<Proxy>,
    /// Likewise in responses.
    pub(super) response_as: Option<Proxy>,
    pub(super) denies_unknown_fields: bool,
    /// Whether the author's code reads it, and so may refuse what its schema takes.
    pub(super) has_own_checks: bool,
}

#[derive(Clone)]
pub(super) struct Proxy {
    pub(super) ty: Type,
    /// Whether it is only the author's word for what their code does. Else serde converts to it.
    pub(super) is_stated: bool,
}

pub(super) enum Body {
    Struct(Fields),
    Enum(Tagging, Vec<Variant>),
    /// An enum that travels as its discriminants.
    Numbered(Vec<(Ident, Docs)>),
}

pub(super) enum Tagging {
    External,
    Internal { tag: String },
    Adjacent { tag: String, content: String },
    Untagged,
}

/// What the attributes say beside the outline of a type, a variant or a field.
#[derive(Clone, Default)]
pub(super) struct Notes {
    pub(super) docs: Docs,
    pub(super) limits: Vec<TokenStream>,
}

#[derive(Clone)]
pub(super) struct Variant {
    pub(super) ident: Ident,
    pub(super) key: Key,
    pub(super) notes: Notes,
    pub(super) untagged: bool,
    /// Whether serde may read it through a buffer, which knows fewer types than JSON does.
    pub(super) buffered: bool,
    pub(super) fields: Fields,
}

#[derive(Clone)]
pub(super) struct Fields {
    pub(super) style: Style,
    pub(super) list: Vec<Field>,
}

/// A name on the wire in each direction; `None` where the item is skipped.
#[derive(Clone)]
pub(super) struct Key {
    pub(super) request: Option<String>,
    pub(super) response: Option<String>,
    /// Its other names in requests.
    pub(super) aliases: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Field {
    /// Its position among all the fields of the item, through every variant.
    pub(super) number: usize,
    pub(super) key: Key,
    pub(super) notes: Notes,
    pub(super) ty: Type,
    pub(super) json: Json,
    pub(super) role: Role,
    pub(super) has_key: bool,
    pub(super) has_default: bool,
    pub(super) may_be_omitted: bool,
    /// Whether serde uses the type's own `Deserialize`, and not a function.
    pub(super) reads_itself: bool,
    /// That function, if serde's attributes name one.
    pub(super) reader: Option<ExprPath>,
    /// Likewise its own `Serialize`.
    pub(super) writes_itself: bool,
}

/// How a field's JSON is known.
#[derive(Clone)]
pub(super) enum Json {
    /// From its type.
    Own,
    /// From this type, which is the author's word for what custom serde does.
    Stated(Type),
    /// From the twin of one of the `with` modules that other crates offer.
    Known(TokenStream),
    /// From serde_with's adapters for requests and for responses; `None` is the type itself.
    Adapted(Box<[Option<Type>; 2]>),
    /// From a description of another crate's type.
    Described(Type),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Plain,
    /// Its keys go into the object around it.
    Merged,
    Patch,
    /// An `Option` that responses omit when `None`, so they never hold `null`.
    OmittedIfNone,
    /// Read by a function, so serde needs the key even for an `Option`.
    AlwaysPresent,
}

impl WireType<'_> {
    /// The fields that are on the wire in some direction.
    pub(super) fn fields(&self) -> Vec<&Field> {
        let mut fields: Vec<&Field> = match &self.body {
            Some(Body::Struct(fields)) => fields.list.iter().collect(),
            Some(Body::Enum(_, variants)) => {
                variants.iter().flat_map(|it| &it.fields.list).collect()
            }
            Some(Body::Numbered(_)) | None => Vec::new(),
        };
        fields.retain(|field| field.key.is_on_wire());
        fields
    }

    /// The types that its JSON depends on.
    pub(super) fn types_on_wire(&self) -> Vec<&Type> {
        let fields = self.fields().into_iter().flat_map(|field| match &field.json {
            Json::Own => vec![&field.ty],
            Json::Stated(ty) | Json::Described(ty) => vec![ty],
            Json::Known(_) => Vec::new(),
            Json::Adapted(adapters) => adapters.iter().flatten().chain([&field.ty]).collect(),
        });
        let proxies = self.request_as.iter().chain(&self.response_as).map(|proxy| &proxy.ty);
        fields.chain(proxies).collect()
    }
}

impl Key {
    pub(super) fn is_on_wire(&self) -> bool {
        self.request.is_some() || self.response.is_some()
    }
}
