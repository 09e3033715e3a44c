//! Emits the impls of a checked wire type.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use serde_derive_internals::ast::Style;
use syn::{Data, DataStruct, GenericParam, Generics, Path, PathArguments, Type, parse_quote};

use super::attributes::serde_key;
use super::checks::{field_type, proxy_type};
use super::generics;
use super::mirror::Mirror;
use super::model::{Body, Field, Fields, Json, Proxy, Role, WireType};
use crate::output::blame;

pub(super) fn wire(wire: &WireType) -> TokenStream {
    let types = wire.types_on_wire();
    let arguments = generics::arguments(&wire.input.generics, &types);
    let generics = bounded(wire, &arguments);
    let entry = match &wire.remote {
        Some(remote) => description(wire, remote, &generics, &arguments),
        None => wire_impl(wire, &generics),
    };
    let (declared, enumerable) = (declared(wire, &generics, &arguments), enumerable(wire));
    quote!(#entry #declared #enumerable)
}

fn wire_impl(wire: &WireType, generics: &Generics) -> TokenStream {
    let (ident, mut generics) = (&wire.input.ident, generics.clone());
    if !generics.params.is_empty() {
        // serde's impl may have bounds that the type has not.
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(Self: __private::serde::Serialize));
    }
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    // A generic type may have no `Ord` here, though each instance compares as what it is read from.
    let inner = match (&wire.request_as, &wire.body) {
        _ if wire.input.generics.params.is_empty() => None,
        (Some(proxy), _) => Some(proxy_type(proxy, wire)).filter(|_| !proxy.is_stated),
        (_, Some(Body::Struct(Fields { style: Style::Newtype, list }))) => {
            let field = list.first().filter(|field| matches!(field.json, Json::Own));
            field.map(|field| field_type(field, wire))
        }
        _ => None,
    };
    let inner = inner.into_iter();
    let never_a_caller = quote_spanned! {blame(ident)=>
        impl #impl_generics __private::EitherWireOrFromCallerNeverBoth for #ident #type_generics #where_clause {}
    };
    quote! {
        impl #impl_generics __typert::Wire for #ident #type_generics #where_clause {
            type Twin = __private::Named<Self>;

            #[inline]
            fn identity() -> __private::Identity {
                use __private::{ByHash as _, ByOrder as _, ByText as _};
                (&&&__private::Comparison::<Self>::NEW).identity() #(.or(<#inner as __typert::Wire>::identity()))*
            }
        }
        #never_a_caller
    }
}

/// With `remote`, serde's derives give the type two functions of its own in place of the traits.
fn description(
    wire: &WireType,
    remote: &Path,
    generics: &Generics,
    arguments: &[Type],
) -> TokenStream {
    let ident = &wire.input.ident;
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let value = described_type(remote, generics);
    let mut readable = generics.clone();
    let bounds = arguments.iter().map(|it| -> syn::WherePredicate {
        parse_quote!(#it: __private::serde::de::DeserializeOwned)
    });
    readable.make_where_clause().predicates.extend(bounds);
    let read_clause = &readable.where_clause;
    let reads = wire.is_read.then(|| quote! {
        impl #impl_generics __private::ReadsDescribed for #ident #type_generics #read_clause {
            fn read<'__de, __D: __private::serde::Deserializer<'__de>>(__from: __D) -> ::core::result::Result<#value, __D::Error> {
                Self::deserialize(__from)
            }
        }
    });
    let completeness = completeness(wire, remote, &value);
    quote! {
        impl #impl_generics __private::Description for #ident #type_generics #where_clause {
            type Value = #value;
            type Twin = __private::Named<Self>;

            fn write<__S: __private::serde::Serializer>(__value: &#value, __to: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                #completeness
                Self::serialize(__value, __to)
            }
        }
        #reads
    }
}

/// serde notices a missing field only where it builds the struct, so one that is only written is built
/// in a closure that never runs. A `getter` says that this cannot be done.
fn completeness(wire: &WireType, remote: &Path, value: &TokenStream) -> Option<TokenStream> {
    let Data::Struct(DataStruct { fields, .. }) = &wire.input.data else { return None };
    let has_getter = fields.iter().any(|field| serde_key(&field.attrs, "getter").is_some());
    let (mut path, members) = (remote.clone(), fields.members());
    path.segments.last_mut()?.arguments = PathArguments::None;
    (!wire.is_read && wire.response_as.is_none() && !has_getter)
        .then(|| quote_spanned!(blame(remote)=> let _ = || -> #value { #path { #(#members: __private::require::any()),* } };))
}

/// As in serde, a `remote` path with no arguments takes the item's own.
pub(super) fn described_type(remote: &Path, generics: &Generics) -> TokenStream {
    let has_arguments =
        remote.segments.last().is_some_and(|last| !matches!(last.arguments, PathArguments::None));
    let own = (!has_arguments).then(|| generics.split_for_impl().1);
    quote!(#remote #own)
}

fn declared(wire: &WireType, generics: &Generics, arguments: &[Type]) -> TokenStream {
    let WireType { name, inline, has_own_checks, .. } = wire;
    let ident = &wire.input.ident;
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let constants = generics::constants(&wire.input.generics, &wire.types_on_wire());
    let is_adapted = |field: &&Field| {
        matches!(field.json, Json::Adapted(_)) && generics::is_used_by(&field.ty, generics)
    };
    let stays_generic = generics::stay_generic(&wire.input.generics)
        && constants.is_empty()
        && !wire.fields().iter().any(is_adapted);
    let parameters: Vec<String> = match stays_generic {
        true => arguments.iter().map(|argument| quote!(#argument).to_string()).collect(),
        false => Vec::new(),
    };
    let placeholders = wire.input.generics.params.iter().map(|parameter| match parameter {
        GenericParam::Type(it) => match parameters.iter().position(|on_wire| it.ident == on_wire) {
            Some(position) => quote!(__private::Placeholder<#position>),
            None => it.ident.to_token_stream(),
        },
        GenericParam::Const(it) => it.ident.to_token_stream(),
        GenericParam::Lifetime(it) => it.lifetime.to_token_stream(),
    });

    let Mirror { function, notes } = Mirror::of(wire);
    let twins = wire.fields().into_iter().map(|field| field_twin(field, wire));
    let body = match &wire.body {
        Some(Body::Numbered(_)) => quote!(__private::Reading::of::<__private::Enumerated<Self>>()),
        _ => quote!(__mirror::<#(#twins),*>()),
    };
    let sides = [&wire.request_as, &wire.response_as].map(|proxy| match proxy {
        Some(proxy) => {
            let twin = proxy_twin(proxy, wire);
            quote!(__private::Reading::of::<#twin>())
        }
        None => quote!(__body),
    });
    let body = wire.body.is_some().then(|| quote!(let __body = #body;));
    quote! {
        #function

        impl #impl_generics __private::Declared for #ident #type_generics #where_clause {
            const NAME: &'static str = #name;
            const ORIGIN: &'static str = ::core::concat!(
                ::core::module_path!(), "::", ::core::stringify!(#ident), " at line ", ::core::line!()
            );
            const INLINE: bool = #inline;
            const HAS_OWN_CHECKS: bool = #has_own_checks;
            const PARAMETERS: &'static [&'static str] = &[#(#parameters),*];

            fn sides() -> [__private::Reading; 2] {
                #body
                [#(#sides),*]
            }

            fn generic_sides() -> [__private::Reading; 2] {
                <#ident<#(#placeholders),*> as __private::Declared>::sides()
            }

            fn arguments() -> ::std::vec::Vec<__private::Reading> {
                ::std::vec![#(__private::Reading::of::<<#arguments as __typert::Wire>::Twin>()),*]
            }

            fn constants() -> ::std::vec::Vec<::std::string::String> {
                ::std::vec![#(::std::string::ToString::to_string(&#constants)),*]
            }

            fn notes() -> ::std::vec::Vec<__private::Notes> {
                use __private::{CanParse as _, CannotParse as _};
                ::std::vec![#(#notes),*]
            }
        }
    }
}

fn enumerable(wire: &WireType) -> Option<TokenStream> {
    let Some(Body::Numbered(variants)) = &wire.body else { return None };
    let (ident, variants) =
        (&wire.input.ident, variants.iter().map(|(ident, docs)| quote!((Self::#ident, #docs))));
    Some(quote! {
        impl __private::Enumerable for #ident {
            fn variants() -> ::std::vec::Vec<(Self, &'static [&'static str])> {
                ::std::vec![#(#variants),*]
            }
        }
    })
}

fn bounded(wire: &WireType, arguments: &[Type]) -> Generics {
    let own = &wire.input.generics;
    let mut generics = own.clone();
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!('static)));
    let predicates = &mut generics.make_where_clause().predicates;
    for argument in arguments {
        predicates.push(parse_quote!(#argument: __typert::Wire));
    }
    for Field { ty, json, .. } in wire.fields() {
        if matches!(json, Json::Own) && generics::has_sized_array(ty, own) {
            predicates.push(parse_quote!(#ty: __typert::Wire));
        }
    }
    generics
}

fn field_twin(field: &Field, wire: &WireType) -> TokenStream {
    let (ty, span) = (field_type(field, wire), blame(&field.ty));
    let own = quote_spanned!(span=> <#ty as __typert::Wire>::Twin);
    let plain = match &field.json {
        Json::Own => own,
        Json::Stated(stated) => twin(stated),
        Json::Known(twin) => twin.clone(),
        Json::Described(it) => quote_spanned!(blame(it)=> <#it as __private::Description>::Twin),
        Json::Adapted(adapters) => {
            // The adapter's tokens come from `#[serde_as]`, so the error is put on the field's type.
            let [request, response] = adapters.each_ref().map(|adapter| match adapter {
                Some(adapter) => {
                    quote_spanned!(span=> <#ty as __private::AdaptedBy<#adapter>>::Twin)
                }
                None => own.clone(),
            });
            match wire.is_read && request.to_string() != response.to_string() {
                true => quote!(__private::Sides<#request, #response>),
                false => response,
            }
        }
    };
    match field.role {
        Role::Plain => plain,
        Role::Merged => quote!(__private::Merged<#plain>),
        Role::AlwaysPresent => quote!(__private::AlwaysPresent<#plain>),
        Role::Patch => quote_spanned!(span=> <#ty as __private::PatchField>::Twin),
        Role::OmittedIfNone => quote_spanned!(span=> <#plain as __private::OptionField>::Twin),
    }
}

fn proxy_twin(proxy: &Proxy, wire: &WireType) -> TokenStream {
    let twin = twin(&proxy_type(proxy, wire));
    if proxy.is_stated { quote!(__private::Validated<#twin>) } else { twin }
}

fn twin(ty: &impl ToTokens) -> TokenStream {
    quote_spanned!(blame(ty)=> <#ty as __typert::Wire>::Twin)
}
