//! Compares schemars' reading of a type with ts-rs's.

use super::refusal::{ContractError, Path};
use super::shape::{Definitions, Field, Length, Shape, Text};

/// Refuses unless `typescript`, with `arguments` for its parameters, declares just what `schema` holds.
pub(super) fn check(
    schema: &Shape,
    typescript: &Shape,
    arguments: &[Shape],
    definitions: &Definitions,
    path: &Path,
) -> Result<(), ContractError> {
    let schema = outline(schema, definitions);
    let typescript = outline(&substitute(typescript, arguments), definitions);
    if schema == typescript {
        return Ok(());
    }
    Err(path.refuse(format!(
        "schemars and ts-rs disagree on this type, so state it with `as = \"Type\"`, or simplify it (the schema has {schema:?}, TypeScript has {typescript:?})"
    )))
}

fn substitute(shape: &Shape, arguments: &[Shape]) -> Shape {
    match shape {
        Shape::Parameter(position) => arguments.get(*position).unwrap_or(shape).clone(),
        _ => shape.map(|child| substitute(child, arguments)),
    }
}

/// All of a shape that TypeScript can state: no limits, docs or order of keys.
fn outline(shape: &Shape, definitions: &Definitions) -> Shape {
    if let Shape::Ref(id) = shape {
        return outline(&definitions[id].typescript, definitions);
    }
    match shape.map(|child| outline(child, definitions)) {
        Shape::Integer { .. } | Shape::Number { .. } => Shape::Number { min: None, max: None },
        Shape::Text(_) => Shape::Text(Text::default()),
        Shape::List { item, .. } => Shape::List { item, length: Length::default(), unique: false },
        Shape::Union(variants) if variants.iter().any(|it| it.shape == Shape::Any) => Shape::Any,
        Shape::Union(variants) => Shape::any_of(variants.into_iter().map(|it| it.shape)),
        Shape::Object(object) => {
            let fields = object.fields.into_iter().map(|it| Field { docs: String::new(), ..it });
            let mut fields: Vec<Field> = fields.collect();
            fields.sort_by(|left, right| left.name.cmp(&right.name));
            Shape::object(fields)
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::super::from_ts_rs::parse;
    use super::*;

    fn agree(schema: &str, typescript: &str) -> bool {
        let (schema, typescript) = (parse(schema).unwrap(), parse(typescript).unwrap());
        check(&schema, &typescript, &[Shape::Bool], &Definitions::new(), &Path::new("t")).is_ok()
    }

    #[test]
    fn only_order_and_parameters_may_differ() {
        assert!(agree("{ a: boolean, b: string }", "{ b: string, a: #0 }"));
        assert!(!agree("{ a: boolean }", "{ a?: boolean }"));
        assert!(!agree("{ a: boolean }", "{ b: boolean }"));
        assert!(!agree("string | null", "string"));
        assert!(!agree("Array<number>", "Array<#0>"));
    }
}
