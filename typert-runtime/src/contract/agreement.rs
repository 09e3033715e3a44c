//! Compares schemars' reading of a type with ts-rs's.

use super::describe::{describe_any, list};
use super::refusal::{ContractError, Path};
use super::shape::{Definitions, Field, Shape, Text};

/// Refuses unless `typescript`, with `arguments` for its parameters, declares just what `schema` holds.
pub(super) fn check(
    schema: &Shape,
    typescript: &Shape,
    arguments: &[Shape],
    definitions: &Definitions,
    path: &Path,
) -> Result<(), ContractError> {
    let schema = outline(schema, definitions);
    let typescript = outline(&typescript.substitute(arguments), definitions);
    if schema == typescript {
        return Ok(());
    }
    let (path, schema, typescript) = first_difference(path.clone(), &schema, &typescript);
    Err(path.refuse(format!(
        "schemars reads this as {}, and ts-rs as {}; state its JSON with `as = \"Type\"`",
        summary(schema),
        summary(typescript),
    )))
}

/// The innermost parts that differ, with the path to them.
fn first_difference<'a>(
    path: Path,
    left: &'a Shape,
    right: &'a Shape,
) -> (Path, &'a Shape, &'a Shape) {
    let hollow = |shape: &Shape| shape.map(|_| Shape::Null);
    let mut pairs = left.children().into_iter().zip(right.children()).enumerate();
    match pairs.find(|(_, (left, right))| left != right) {
        Some((at, (inner_left, inner_right))) if hollow(left) == hollow(right) => {
            let path = match left {
                Shape::Object(object) => path.field(&object.fields[at].name),
                _ => path,
            };
            first_difference(path, inner_left, inner_right)
        }
        _ => (path, left, right),
    }
}

fn summary(outline: &Shape) -> String {
    let key = |it: &Field| format!("`{}{}`", it.name, if it.required { "" } else { "?" });
    match outline {
        Shape::Named(name, _) => format!("`{name}`"),
        Shape::Merge(parts) => format!("{} merged objects", parts.len()),
        Shape::Union(variants) => {
            list(variants.iter().map(|it| summary(&it.shape)).collect(), "no value")
        }
        Shape::Object(object) if !object.fields.is_empty() => {
            format!("an object with {}", Vec::from_iter(object.fields.iter().map(key)).join(", "))
        }
        _ => describe_any(&[outline]),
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
        Shape::List { item, .. } => Shape::list(*item),
        Shape::Limited(shape, _) => *shape,
        Shape::Union(variants) if variants.iter().any(|it| it.shape == Shape::Any) => Shape::Any,
        Shape::Union(variants) => {
            let mut shapes: Vec<Shape> = variants.into_iter().map(|it| it.shape).collect();
            // To ts-rs, the variants of a numeric enum are one `number`.
            shapes.dedup();
            Shape::any_of(shapes)
        }
        Shape::Object(object) => {
            let fields =
                object.fields.into_iter().map(|it| Field::new(it.name, it.required, it.shape));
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

    fn compare(schema: &str, typescript: &str) -> Result<(), ContractError> {
        let (schema, typescript) = (parse(schema).unwrap(), parse(typescript).unwrap());
        check(&schema, &typescript, &[Shape::Bool], &Definitions::new(), &Path::new("t"))
    }

    fn agree(schema: &str, typescript: &str) -> bool {
        compare(schema, typescript).is_ok()
    }

    #[test]
    fn a_difference_is_named_where_it_is() {
        let refusal = compare("{ a: null | { b: string } }", "{ a: null | { b?: string } }");
        assert_eq!(
            refusal.unwrap_err().to_string(),
            "t.a: schemars reads this as an object with `b`, and ts-rs as an object with `b?`; \
             state its JSON with `as = \"Type\"`"
        );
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
