//! `contract.json`: every method with its JSON Schemas.

use serde_json::{Map, Value, json};

use super::model::{Definitions, Parameter, Source};
use super::projection::{Projection, Signature};
use super::schema;

pub(crate) const FORMAT: u64 = 1;

pub(crate) fn render(projection: &Projection) -> Value {
    let Projection { methods, definitions, .. } = projection;
    let methods =
        methods.iter().map(|it| (it.descriptor.endpoint.clone(), method(it, definitions)));
    json!({
        "format": FORMAT,
        "methods": methods.collect::<Map<_, _>>(),
        "$defs": schema::of_definitions(definitions),
    })
}

// Source locations stay out, or moving a line of Rust would change the contract.
fn method(signature: &Signature, definitions: &Definitions) -> Value {
    let descriptor = &signature.descriptor;
    let errors = signature.errors.iter().map(|failure| {
        let details = json!({ "details": schema::of(&failure.details, definitions) });
        (failure.code.to_owned(), schema::documented(details, &failure.docs))
    });
    let mut method = json!({
        "args": schema::of_object(&signature.arguments, definitions),
        "result": schema::of(&signature.result, definitions),
        "errors": errors.collect::<Map<_, _>>(),
        "parameters": descriptor.parameters.iter().filter_map(parameter).collect::<Vec<_>>(),
        "cancellable": descriptor.is_cancellable(),
    });
    if descriptor.returns.is_void {
        method["void"] = true.into();
    }
    if descriptor.returns.is_stream {
        method["stream"] = json!({ "resumable": descriptor.is_resumable() });
    }
    if let Some((key, parameter)) = descriptor.scope() {
        method["scope"] = json!({ "lookup": key, "argument": parameter.name });
    }
    schema::documented(method, &descriptor.docs)
}

fn parameter(Parameter { name, source, .. }: &Parameter) -> Option<Value> {
    match source {
        Source::Json => Some(json!({ "name": name, "source": "json" })),
        Source::Lookup(key) => Some(json!({ "name": name, "source": "lookup", "lookup": key })),
        Source::Receiver(key) => Some(json!({ "name": name, "source": "receiver", "lookup": key })),
        _ => None,
    }
}
