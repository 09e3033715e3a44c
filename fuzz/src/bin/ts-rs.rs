//! The TypeScript that ts-rs writes. A refusal is short, and a shape that is written out again
//! reads back as itself.
#![no_main]

#[path = "../../../typert-runtime/src/contract/from_ts_rs.rs"]
mod from_ts_rs;
#[path = "../../../typert-runtime/src/contract/limit.rs"]
mod limit;
#[allow(dead_code)]
#[path = "../../../typert-runtime/src/contract/shape.rs"]
mod shape;

use serde_json::json;
use shape::{Field, Shape};

libfuzzer_sys::fuzz_target!(init: fuzz::seeds::plant(seeds()), |text: &str| {
    match from_ts_rs::parse(text) {
        Err(refusal) => assert!(refusal.chars().count() < 80, "{refusal}"),
        Ok(shape) => match from_ts_rs::parse(&written(&shape)) {
            // Writing adds parentheses.
            Err(refusal) => assert!(refusal.contains("nested deeper"), "{refusal}"),
            Ok(again) => assert_eq!(again, shape),
        },
    }
});

fn seeds() -> Vec<String> {
    let mut seeds = fuzz::seeds::literals("typert-runtime/src/contract/agreement.rs");
    seeds.extend(fuzz::seeds::literals("typert-runtime/src/contract/from_ts_rs.rs"));
    seeds.push(
        "{ /**\n *1\n */\n\"a b\"?: [$A<#0, never>, JsonValue], $flatten0: { [key in string]: \
         Record<symbol, never> }, kind: \"$untagged\", } & (\"x\" | null)"
            .into(),
    );
    seeds
}

fn written(shape: &Shape) -> String {
    let joined = |by: &str| shape.children().into_iter().map(written).collect::<Vec<_>>().join(by);
    match shape {
        Shape::Any => "JsonValue".into(),
        Shape::Null => "null".into(),
        Shape::Bool => "boolean".into(),
        Shape::Number { .. } => "number".into(),
        Shape::Text(_) => "string".into(),
        Shape::Literal(text) => format!("({})", json!(text)),
        Shape::List { .. } => format!("Array<{}>", joined("")),
        Shape::Tuple(_) => format!("[{}]", joined(", ")),
        Shape::Map { .. } => format!("{{ [key in {} }}", joined("]: ")),
        Shape::Object(it) => format!("{{ {}}}", it.fields.iter().map(field).collect::<String>()),
        Shape::Union(variants) if variants.is_empty() => "never".into(),
        Shape::Union(_) => format!("({})", joined(" | ")),
        Shape::Merge(_) => format!("({})", joined(" & ")),
        Shape::Named(name, _) => format!("${name}<{}>", joined(", ")),
        Shape::Parameter(position) => format!("#{position}"),
        Shape::Integer { .. } | Shape::Limited(..) | Shape::Ref(_) => {
            panic!("TypeScript has no {shape:?}")
        }
    }
}

fn field(Field { name, docs, required, shape, .. }: &Field) -> String {
    let mark = if *required { "" } else { "?" };
    format!("/**\n *{docs}\n */\n{}{mark}: {}, ", json!(name), written(shape))
}
