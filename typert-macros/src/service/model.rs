//! A service's remote methods, read out of its impl block and checked.

use heck::ToLowerCamelCase;
use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::visit::{self, Visit};
use syn::{
    Attribute, FnArg, Ident, ImplItem, ImplItemFn, ItemImpl, LitStr, Meta, Pat, ReceiverKind,
    ReturnType, Safety, Signature, Token, Type, TypePath, parse_quote,
};

use crate::docs::docs;
use crate::mistakes::Mistakes;

pub(super) struct Service {
    pub(super) namespace: String,
    /// The name of the type, which its generated module takes.
    pub(super) name: String,
    pub(super) docs: String,
    pub(super) methods: Vec<Method>,
}

pub(super) struct Method {
    pub(super) ident: Ident,
    pub(super) name: String,
    pub(super) docs: String,
    pub(super) cfgs: Vec<Attribute>,
    /// The lookup that selects `self`.
    pub(super) scope: Option<Type>,
    pub(super) is_async: bool,
    /// Whether the receiver is `self: Arc<Self>`.
    pub(super) owns_receiver: bool,
    pub(super) parameters: Vec<Parameter>,
    pub(super) result: Type,
}

pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) cfgs: Vec<Attribute>,
    pub(super) ty: Type,
}

impl Service {
    /// Removes the `#[remote]` attributes from `block`. A method with a mistake is left out.
    pub(super) fn take(
        namespace: TokenStream,
        block: &mut ItemImpl,
        mistakes: &mut Mistakes,
    ) -> Self {
        let namespace = syn::parse2(namespace).map_err(|error| {
            syn::Error::new(error.span(), "name the namespace: `#[typert::service(\"goals\")]`")
        });
        let namespace = mistakes.keep(namespace.and_then(|name| checked_name(&name)));
        if let Some((path, _)) = &block.trait_ {
            mistakes.add(
                path,
                "a service is an inherent `impl Type` block; move the remote methods there",
            );
        }

        let mut methods: Vec<Method> = Vec::new();
        for item in &mut block.items {
            let ImplItem::Fn(function) = item else { continue };
            let is_remote = |attribute: &mut Attribute| {
                attribute.path().is_ident("remote") || attribute.path().is_ident("remote_scope")
            };
            let marks: Vec<Attribute> = function.attrs.extract_if(.., is_remote).collect();
            let [mark, extra @ ..] = marks.as_slice() else { continue };
            let before = mistakes.count();
            for extra in extra {
                mistakes.add(extra, "a method has one endpoint; remove this attribute");
            }
            let Some(method) = Method::read(function, mark, mistakes) else { continue };
            // Under `#[cfg]` both may not exist at once; if they do, the contract refuses them.
            let clashes = |other: &Method| other.name == method.name && other.cfgs.is_empty();
            if method.cfgs.is_empty() && methods.iter().any(clashes) {
                let fix =
                    format!("`{}` is already a method of this service; rename one", method.name);
                mistakes.add(mark, fix);
            }
            if mistakes.count() == before {
                methods.push(method);
            }
        }
        if methods.is_empty() && mistakes.count() == 0 {
            mistakes
                .add(&block.self_ty, "this service has no remote method; put `#[remote]` on one");
        }
        if block.trait_.is_some() {
            methods.clear();
        }
        let (namespace, name) = (namespace.unwrap_or_default(), type_name(&block.self_ty));
        Self { namespace, name, docs: docs(&block.attrs), methods }
    }
}

impl Method {
    fn read(function: &ImplItemFn, mark: &Attribute, mistakes: &mut Mistakes) -> Option<Self> {
        let signature = &function.sig;
        let ident = signature.ident.clone();
        let (scope, name) = mistakes.keep(read_mark(mark))?;
        let name = name.unwrap_or_else(|| LitStr::new(&camel_case(&ident), ident.span()));
        let name = mistakes.keep(checked_name(&name))?;
        if !signature.generics.params.is_empty() {
            let fix = "a remote method has one signature; replace its generic parameters with concrete types";
            mistakes.add(&signature.generics, fix);
            return None;
        }
        if let Safety::Unsafe(token) = &signature.safety {
            mistakes
                .add(token, "a client cannot uphold a safety contract; wrap this in a safe method");
        }
        let result = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        OwnedTypes { mistakes, allows_static: true }.visit_type(&result);
        Some(Self {
            ident,
            name,
            docs: docs(&function.attrs),
            cfgs: cfgs(&function.attrs),
            scope,
            is_async: signature.asyncness.is_some(),
            owns_receiver: owns_receiver(signature, mistakes),
            parameters: read_parameters(signature, mistakes),
            result,
        })
    }
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Path(TypePath { path, .. }) if !path.segments.is_empty() => {
            path.segments[path.segments.len() - 1].ident.unraw().to_string()
        }
        // A `$ty:ty` of `macro_rules!`.
        Type::Group(group) => type_name(&group.elem),
        _ => "Service".to_owned(),
    }
}

/// The scope and the name in `#[remote("name")]` or `#[remote_scope(Agent, "name")]`.
fn read_mark(mark: &Attribute) -> syn::Result<(Option<Type>, Option<LitStr>)> {
    if mark.path().is_ident("remote") {
        let fix = "write `#[remote]`, or `#[remote(\"name\")]` to choose the name";
        return match &mark.meta {
            Meta::Path(_) => Ok((None, None)),
            _ => {
                Ok((None, Some(mark.parse_args().map_err(|_| syn::Error::new_spanned(mark, fix))?)))
            }
        };
    }
    let scoped = |input: ParseStream| {
        let scope = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        Ok((Some(scope), input.parse()?))
    };
    let fix = "write `#[remote_scope(Agent)]` or `#[remote_scope(Agent, \"name\")]`, with the lookup type that selects `self`";
    mark.parse_args_with(scoped).map_err(|_| syn::Error::new_spanned(mark, fix))
}

fn checked_name(literal: &LitStr) -> syn::Result<String> {
    let name = literal.value();
    let is_word = name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    let fix = if !is_word || !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        "a name starts with an ASCII letter, and goes on with letters, digits, `_` and `-`"
    } else if name == "then" {
        "JavaScript would take an object with `then` for a promise; choose another name"
    } else {
        return Ok(name);
    };
    Err(syn::Error::new(literal.span(), fix))
}

fn owns_receiver(signature: &Signature, mistakes: &mut Mistakes) -> bool {
    let Some(receiver) = signature.receiver() else {
        mistakes.add(&signature.ident, "a remote method takes `&self` first");
        return false;
    };
    match &receiver.kind {
        ReceiverKind::Reference(_, _, None) => false,
        ReceiverKind::Typed(_, ty) => !matches!(**ty, Type::Reference(_)),
        _ => {
            let fix =
                "calls share the service, so take `&self`; keep what changes behind a `Mutex`";
            mistakes.add(receiver, fix);
            false
        }
    }
}

fn read_parameters(signature: &Signature, mistakes: &mut Mistakes) -> Vec<Parameter> {
    let mut parameters: Vec<Parameter> = Vec::new();
    for input in &signature.inputs {
        let FnArg::Typed(parameter) = input else { continue };
        let Pat::Ident(pattern) = &*parameter.pat else {
            mistakes.add(
                &parameter.pat,
                "an argument travels under its name; give this one a plain name",
            );
            continue;
        };
        let (name, cfgs) = (camel_case(&pattern.ident), cfgs(&parameter.attrs));
        if cfgs.is_empty() && parameters.iter().any(|earlier| earlier.name == name) {
            mistakes.add(&pattern.ident, format!("two arguments travel as `{name}`; rename one"));
        }
        OwnedTypes { mistakes, allows_static: false }.visit_type(&parameter.ty);
        parameters.push(Parameter { name, cfgs, ty: (*parameter.ty).clone() });
    }
    parameters
}

fn cfgs(attributes: &[Attribute]) -> Vec<Attribute> {
    attributes.iter().filter(|it| it.path().is_ident("cfg")).cloned().collect()
}

fn camel_case(ident: &Ident) -> String {
    ident.unraw().to_string().to_lower_camel_case()
}

/// Refuses borrowed and unnamed types.
struct OwnedTypes<'a> {
    mistakes: &'a mut Mistakes,
    allows_static: bool,
}

impl Visit<'_> for OwnedTypes<'_> {
    fn visit_type(&mut self, ty: &Type) {
        let is_static = |it: &syn::Lifetime| self.allows_static && it.ident == "static";
        match ty {
            Type::Reference(reference) if !reference.lifetime.as_ref().is_some_and(is_static) => {
                let fix = "remote values are owned; use `String`, `Vec<T>`, or `Live<T>` for a host object";
                self.mistakes.add(ty, fix);
            }
            Type::ImplTrait(_) => {
                let fix = "the contract needs a named type; write `async fn` for a future, and `typert::Stream<T>` for a stream";
                self.mistakes.add(ty, fix);
            }
            _ => visit::visit_type(self, ty),
        }
    }
}
