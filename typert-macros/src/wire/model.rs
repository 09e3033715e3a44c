//! A wire type as serde reads it, by serde's own attribute parser, checked for what cannot project.

use proc_macro2::Span;
use quote::ToTokens;
use serde_derive_internals::ast::{self, Style};
use serde_derive_internals::attr::TagType;
use serde_derive_internals::{Ctxt, Derive};
use syn::ext::IdentExt;
use syn::{DeriveInput, GenericParam, Ident, Type};

use super::attributes::{self, FieldOptions, Limit, Place, TypeOptions};
use super::generics;
use crate::docs::docs;
use crate::mistakes::Mistakes;

pub(super) struct WireType<'a> {
    pub(super) input: &'a DeriveInput,
    /// The name in TypeScript and in the schemas.
    pub(super) name: String,
    pub(super) docs: String,
    pub(super) inline: bool,
    pub(super) body: Body,
    /// The type that stands for this one in requests, in place of `body`.
    pub(super) request_as: Option<Type>,
    /// Likewise in responses.
    pub(super) response_as: Option<Type>,
    pub(super) denies_unknown_fields: bool,
    /// Whether the author's code reads it, and so may refuse what its schema takes.
    pub(super) has_own_checks: bool,
}

pub(super) enum Body {
    Struct(Fields),
    Enum(Tagging, Vec<Variant>),
}

pub(super) enum Tagging {
    External,
    Internal { tag: String },
    Adjacent { tag: String, content: String },
    Untagged,
}

pub(super) struct Variant {
    pub(super) ident: Ident,
    pub(super) key: Key,
    pub(super) docs: String,
    pub(super) untagged: bool,
    /// Whether serde may read it through a buffer, which knows fewer types than JSON does.
    pub(super) buffered: bool,
    pub(super) fields: Fields,
}

pub(super) struct Fields {
    pub(super) style: Style,
    pub(super) list: Vec<Field>,
}

/// A name on the wire in each direction; `None` where the item is skipped.
#[derive(Default)]
pub(super) struct Key {
    pub(super) request: Option<String>,
    pub(super) response: Option<String>,
}

pub(super) struct Field {
    pub(super) key: Key,
    pub(super) docs: String,
    pub(super) ty: Type,
    pub(super) role: Role,
    /// Whether `ty` is the author's word for what custom serde does.
    pub(super) stated: bool,
    pub(super) limits: Vec<Limit>,
    pub(super) has_default: bool,
    pub(super) may_be_omitted: bool,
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

impl<'a> WireType<'a> {
    /// `None` when serde's own derive has a mistake to report.
    pub(super) fn read(input: &'a DeriveInput, mistakes: &mut Mistakes) -> Option<Self> {
        let options = TypeOptions::read(&input.attrs, mistakes);
        check_generics(input, mistakes);
        let context = Ctxt::new();
        let private = Ident::new("__private", Span::call_site());
        let container = ast::Container::from_ast(&context, input, Derive::Serialize, &private);
        context.check().ok()?;
        let container = container?;
        let serde = &container.attrs;

        let request_as = serde.type_from().or(serde.type_try_from()).cloned();
        let response_as = serde.type_into().cloned();
        let body = match (options.stated, &request_as, &response_as) {
            (Some(stated), ..) => Body::newtype(stated, true),
            (None, Some(_), Some(into)) => Body::newtype(into.clone(), false),
            _ => read_body(&container, mistakes),
        };
        let has_own_checks =
            serde.type_try_from().is_some() || body.fields().iter().any(|field| field.stated);
        Some(Self {
            input,
            name: read_name(input, options.name, mistakes),
            docs: docs(&input.attrs),
            inline: options.inline,
            body,
            request_as,
            response_as,
            denies_unknown_fields: serde.deny_unknown_fields(),
            has_own_checks,
        })
    }

    /// The types on the wire that depend on the instance.
    pub(super) fn arguments(&self) -> Vec<Type> {
        let fields = self.body.fields().into_iter().filter(|field| field.key.is_on_wire());
        let types = fields.map(|field| &field.ty).chain(&self.request_as).chain(&self.response_as);
        generics::arguments(&self.input.generics, types)
    }
}

impl Body {
    pub(super) fn fields(&self) -> Vec<&Field> {
        match self {
            Self::Struct(fields) => fields.list.iter().collect(),
            Self::Enum(_, variants) => variants.iter().flat_map(|it| &it.fields.list).collect(),
        }
    }

    fn newtype(ty: Type, stated: bool) -> Self {
        let field = Field {
            key: Key { request: Some(String::new()), response: Some(String::new()) },
            docs: String::new(),
            ty,
            role: Role::Plain,
            stated,
            limits: Vec::new(),
            has_default: false,
            may_be_omitted: false,
        };
        Self::Struct(Fields { style: Style::Newtype, list: vec![field] })
    }
}

impl Key {
    pub(super) fn is_on_wire(&self) -> bool {
        self.request.is_some() || self.response.is_some()
    }
}

fn read_name(input: &DeriveInput, given: Option<syn::LitStr>, mistakes: &mut Mistakes) -> String {
    let name = given.as_ref().map_or_else(|| input.ident.unraw().to_string(), syn::LitStr::value);
    let is_word = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    // TypeScript's keywords are in lower case, so a capital keeps clear of them all.
    if !is_word
        || !name.starts_with(|first: char| first.is_ascii_uppercase())
        || name == "JsonValue"
    {
        let guilty = given.map_or(input.ident.to_token_stream(), ToTokens::into_token_stream);
        mistakes.add(
            guilty,
            "a wire type's name is an ASCII word that starts with a capital, other than `JsonValue`; give one with `#[typert::wire(name = \"…\")]`",
        );
    }
    name
}

fn check_generics(input: &DeriveInput, mistakes: &mut Mistakes) {
    for parameter in &input.generics.params {
        match parameter {
            GenericParam::Type(_) => {}
            GenericParam::Lifetime(_) => {
                mistakes.add(parameter, "a wire type owns its data; use `String` and `Vec<T>`");
            }
            GenericParam::Const(_) => {
                mistakes.add(parameter, "TypeScript has no const parameters; write the value in");
            }
        }
    }
}

fn read_body(container: &ast::Container, mistakes: &mut Mistakes) -> Body {
    let (serde, attributes) = (&container.attrs, &container.original.attrs);
    let is_enum = matches!(container.data, ast::Data::Enum(_));
    let place = if is_enum { Place::Enum } else { Place::Struct };
    attributes::check_serde(attributes, place, false, mistakes);
    attributes::limits(attributes, place, mistakes);

    let body = match &container.data {
        ast::Data::Struct(_, fields) if serde.transparent() => {
            let sole = fields.iter().filter(|field| field.attrs.transparent());
            let list = sole.map(|field| read_field(field, Place::Sole, mistakes)).collect();
            Body::Struct(Fields { style: Style::Newtype, list })
        }
        ast::Data::Struct(style, fields) => {
            let mut fields = read_fields(&container.ident, *style, fields, mistakes);
            if let Some(default) = attributes::serde_key(attributes, "default") {
                if !matches!(style, Style::Struct) {
                    mistakes.add(default, "only a named field can be left out; name the fields");
                }
                fields.list.iter_mut().for_each(|field| field.has_default = true);
            }
            Body::Struct(fields)
        }
        ast::Data::Enum(variants) => {
            let tagging = match serde.tag() {
                TagType::External => Tagging::External,
                TagType::Internal { tag } => Tagging::Internal { tag: tag.clone() },
                TagType::Adjacent { tag, content } => {
                    Tagging::Adjacent { tag: tag.clone(), content: content.clone() }
                }
                TagType::None => Tagging::Untagged,
            };
            let any_untagged = variants.iter().any(|variant| variant.attrs.untagged());
            let buffered = any_untagged || !matches!(tagging, Tagging::External);
            let read = |variant| read_variant(variant, &tagging, buffered, mistakes);
            let variants: Vec<Variant> = variants.iter().map(read).collect();
            check_distinct(variants.iter().map(|it| (&it.key, it.ident.clone())), mistakes);
            Body::Enum(tagging, variants)
        }
    };
    let flattens = container.data.all_fields().any(|field| field.attrs.flatten());
    if let Some(deny) =
        attributes::serde_key(attributes, "deny_unknown_fields").filter(|_| flattens)
    {
        mistakes.add(deny, "serde cannot combine this with `flatten`; remove it, as the gateway refuses unknown fields anyway");
    }
    body
}

fn read_variant(
    variant: &ast::Variant,
    tagging: &Tagging,
    buffered: bool,
    mistakes: &mut Mistakes,
) -> Variant {
    let (serde, attributes) = (&variant.attrs, &variant.original.attrs);
    attributes::check_serde(attributes, Place::Variant, false, mistakes);
    attributes::limits(attributes, Place::Variant, mistakes);
    if let Some(option) = attributes.iter().find(|it| it.path().is_ident("typert")) {
        mistakes.add(option, "a variant takes no options; put this on its field");
    }
    let name = serde.name();
    let key = Key {
        request: (!serde.skip_deserializing()).then(|| name.deserialize_name().value.clone()),
        response: (!serde.skip_serializing()).then(|| name.serialize_name().value.clone()),
    };
    let mut fields = Fields { style: Style::Unit, list: Vec::new() };
    if key.is_on_wire() {
        fields = read_fields(&variant.ident, variant.style, &variant.fields, mistakes);
    }
    let shares_tag = matches!(tagging, Tagging::Internal { .. }) && !serde.untagged();
    if shares_tag && matches!(fields.style, Style::Newtype) {
        fields.list[0].role = Role::Merged;
    }
    let (ident, untagged) = (variant.ident.clone(), serde.untagged());
    Variant { ident, key, docs: docs(attributes), untagged, buffered, fields }
}

fn read_fields(
    owner: &Ident,
    style: Style,
    fields: &[ast::Field],
    mistakes: &mut Mistakes,
) -> Fields {
    let read = |field: &ast::Field| {
        let place = match style {
            Style::Struct if field.attrs.flatten() => Place::Flattened,
            Style::Struct => Place::Named,
            Style::Newtype => Place::Sole,
            Style::Tuple | Style::Unit => Place::Positional,
        };
        read_field(field, place, mistakes)
    };
    let list: Vec<Field> = fields.iter().map(read).collect();
    if matches!(style, Style::Tuple) && list.iter().all(|field| field.key.response.is_none()) {
        mistakes.add(owner, "serde does not read back an empty tuple in every position; remove the parentheses, or name the fields");
    }
    let keyed = list.iter().zip(fields).filter(|(field, _)| field.role != Role::Merged);
    let keyed = keyed.filter_map(|(field, read)| Some((&field.key, read.original.ident.clone()?)));
    check_distinct(keyed, mistakes);
    Fields { style, list }
}

fn read_field(field: &ast::Field, place: Place, mistakes: &mut Mistakes) -> Field {
    let (serde, attributes) = (&field.attrs, &field.original.attrs);
    let options = FieldOptions::read(attributes, mistakes);
    let stated = options.stated.is_some();
    let name = serde.name();
    let key = Key {
        request: (!serde.skip_deserializing()).then(|| name.deserialize_name().value.clone()),
        response: (!serde.skip_serializing()).then(|| name.serialize_name().value.clone()),
    };
    match &options.patch {
        Some(patch) if place != Place::Named || stated => {
            mistakes.add(
                patch,
                "`patch` goes on a named field of type `Patch<T>`, without `as` or `flatten`",
            );
        }
        // The attribute gives a patch its serde options, before a field's `cfg_attr` is applied.
        Some(patch) if serde.skip_serializing_if().is_none() => {
            mistakes.add(patch, "`patch` cannot be under `cfg_attr`; put `cfg` on the whole field");
        }
        _ => attributes::check_serde(attributes, place, stated || !key.is_on_wire(), mistakes),
    }
    let omit_if = serde.skip_serializing_if().map(|path| path.to_token_stream().to_string());
    let role = if place == Place::Flattened {
        Role::Merged
    } else if options.patch.is_some() {
        Role::Patch
    } else if serde.deserialize_with().is_some() {
        Role::AlwaysPresent
    } else if !stated && omit_if.as_ref().is_some_and(|path| path.ends_with("Option :: is_none")) {
        Role::OmittedIfNone
    } else {
        Role::Plain
    };
    Field {
        key,
        docs: docs(attributes),
        ty: options.stated.unwrap_or_else(|| field.ty.clone()),
        role,
        stated,
        limits: attributes::limits(attributes, place, mistakes),
        has_default: !serde.default().is_none() || role == Role::OmittedIfNone,
        may_be_omitted: omit_if.is_some(),
    }
}

fn check_distinct<'a>(keys: impl Iterator<Item = (&'a Key, Ident)>, mistakes: &mut Mistakes) {
    let mut seen: Vec<&Key> = Vec::new();
    for (key, ident) in keys {
        let clash = seen.iter().find_map(|earlier| {
            let request = key.request.as_ref().filter(|_| key.request == earlier.request);
            request.or(key.response.as_ref().filter(|_| key.response == earlier.response))
        });
        if let Some(name) = clash {
            mistakes.add(ident, format!("`{name}` is on the wire twice; rename one"));
        }
        seen.push(key);
    }
}
