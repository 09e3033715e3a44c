//! The cases of an error enum, checked.

use heck::ToKebabCase;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Field, Ident, Member, Variant};

use crate::docs::docs;
use crate::mistakes::Mistakes;

/// The codes that the gateway and the client raise. The client's `errors.ts` lists them too.
const RESERVED_CODES: [&str; 13] = [
    "arguments-invalid",
    "bad-request",
    "cancelled",
    "forbidden",
    "input-invalid",
    "internal",
    "lookup-not-found",
    "method-unavailable",
    "result-invalid",
    "service-unavailable",
    "too-many-calls",
    "transport-failed",
    "unauthorized",
];

pub(super) struct Case<'a> {
    pub(super) ident: &'a Ident,
    pub(super) kind: Kind<'a>,
}

pub(super) enum Kind<'a> {
    Declared {
        code: String,
        docs: String,
        details: Vec<&'a Field>,
    },
    Internal,
    /// Travels as the error in its one field does.
    Flattened(Member, &'a Field),
}

pub(super) fn read<'a>(input: &'a DeriveInput, mistakes: &mut Mistakes) -> Vec<Case<'a>> {
    let Data::Enum(data) = &input.data else {
        mistakes.add(&input.ident, "each variant of an error is a code; make this an enum");
        return Vec::new();
    };
    if !input.generics.params.is_empty() {
        mistakes
            .add(&input.generics, "an error has one set of codes; remove its generic parameters");
    }
    let mut codes = Vec::new();
    let read = |variant: &'a Variant| {
        let kind = read_kind(variant, mistakes);
        if let Kind::Declared { code, .. } = &kind {
            if RESERVED_CODES.contains(&code.as_str()) {
                let fix = format!(
                    "`{code}` is one of the gateway's own codes; rename the variant, or mark it `#[typert(internal)]` to hide it"
                );
                mistakes.add(&variant.ident, fix);
            } else if codes.contains(code) {
                mistakes.add(
                    &variant.ident,
                    format!("two variants have the code `{code}`; rename one"),
                );
            }
            codes.push(code.clone());
        }
        Case { ident: &variant.ident, kind }
    };
    data.variants.iter().map(read).collect()
}

fn read_kind<'a>(variant: &'a Variant, mistakes: &mut Mistakes) -> Kind<'a> {
    let option = read_option(&variant.attrs, &["internal", "flatten"], mistakes);
    match (option, variant.fields.iter().zip(variant.fields.members()).next()) {
        (Some(option), _) if option == "internal" => Kind::Internal,
        (Some(_), Some((field, member))) if variant.fields.len() == 1 => {
            Kind::Flattened(member, field)
        }
        (Some(flatten), _) => {
            mistakes.add(
                flatten,
                "`flatten` goes on a variant whose one field is another `#[typert::error]`",
            );
            Kind::Internal
        }
        (None, _) => Kind::Declared {
            code: variant.ident.unraw().to_string().to_kebab_case(),
            docs: docs(&variant.attrs),
            details: variant.fields.iter().filter(|field| is_detail(field, mistakes)).collect(),
        },
    }
}

/// Named fields are details, except the cause, however thiserror lets it be marked.
fn is_detail(field: &Field, mistakes: &mut Mistakes) -> bool {
    let skipped = read_option(&field.attrs, &["skip"], mistakes).is_some();
    let marks_cause = |it: &Attribute| {
        ["source", "from", "backtrace"].iter().any(|name| it.path().is_ident(name))
    };
    !skipped
        && field.ident.as_ref().is_some_and(|name| name != "source" && name != "backtrace")
        && !field.attrs.iter().any(marks_cause)
}

fn read_option(attributes: &[Attribute], known: &[&str], mistakes: &mut Mistakes) -> Option<Ident> {
    let attribute = attributes.iter().find(|attribute| attribute.path().is_ident("typert"))?;
    let option =
        attribute.parse_args::<Ident>().ok().filter(|it| known.iter().any(|name| it == name));
    if option.is_none() {
        let known: Vec<String> = known.iter().map(|name| format!("`#[typert({name})]`")).collect();
        mistakes.add(attribute, format!("unknown option; here it can be {}", known.join(" or ")));
    }
    option
}
