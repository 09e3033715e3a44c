//! Tells an `Option` from a `Patch` in a request, where both may be absent or `null`. They differ in
//! the same type as a result: there only a `Patch` may be both.

use std::collections::BTreeSet;

use crate::contract::ContractError;
use crate::contract::model::{ById, Descriptor, Field, Id, Shape};
use crate::contract::projection::Projection;

/// For each type like `GoalInput`, the `Goal` that it was made from.
pub(super) fn result_types(projection: &Projection) -> Result<ById<Id>, ContractError> {
    let (declared, mut found) = (declared_names(projection)?, ById::default());
    for (id, input) in projection.definitions.iter().filter(|(_, it)| !declared.contains(&it.name))
    {
        let name =
            input.name.trim_end_matches(|it: char| it.is_ascii_digit()).strip_suffix("Input");
        let result = projection.definitions.iter().find(|(_, it)| Some(&*it.name) == name);
        *found.slot(id) = result.map(|(result, _)| result);
    }
    Ok(found)
}

/// Whether the field `name` of a request is a plain `Option`, given its type's shape as a result.
pub(super) fn is_option(name: &str, result: &Shape) -> bool {
    let fields = result.parts().into_iter().filter_map(|part| match part {
        Shape::Object(object) => object.field(name),
        _ => None,
    });
    let is_patch =
        |field: &&Field| !field.required && field.shape.children().contains(&&Shape::Null);
    let fields = Vec::from_iter(fields);
    !fields.is_empty() && !fields.iter().any(is_patch)
}

/// An author may call a type `GoalInput` too. If every argument is made a result, only those remain.
fn declared_names(projection: &Projection) -> Result<BTreeSet<String>, ContractError> {
    let mut methods = Vec::new();
    for descriptor in projection.methods.iter().map(|method| &method.descriptor) {
        let arguments = descriptor.parameters.iter().filter_map(|parameter| parameter.wire);
        for wire in arguments.chain([descriptor.returns.wire]) {
            let endpoint = format!("{} {}", descriptor.endpoint, methods.len());
            let mut method = Descriptor { endpoint, parameters: Vec::new(), ..descriptor.clone() };
            method.returns.wire = wire;
            methods.push(method);
        }
    }
    Ok(Projection::of(methods)?.definitions.iter().map(|(_, it)| it.name.clone()).collect())
}
