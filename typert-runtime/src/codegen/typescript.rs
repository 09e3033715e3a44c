//! Prints shapes as TypeScript. It names no global, so a wire type may be called anything.

use serde_json::json;

use crate::contract::projection::Declaration;
use crate::contract::shape::{Definitions, Field, Shape, Variant};

pub(super) struct Printer<'a> {
    pub(super) definitions: &'a Definitions,
    /// What stands before the name of a wire type.
    pub(super) qualifier: &'a str,
    pub(super) parameters: &'a [String],
}

impl Printer<'_> {
    pub(super) fn declaration(&self, name: &str, declaration: &Declaration) -> String {
        let Declaration { docs, parameters, shape } = declaration;
        let printer = Printer { parameters, ..*self };
        let body = match shape {
            Shape::Union(variants) if variants.iter().any(is_long) => {
                let lines = variants.iter().map(|Variant { docs, shape, .. }| {
                    format!("\n{}  | {}", jsdoc(docs, "  "), printer.print(shape, "    "))
                });
                lines.collect()
            }
            _ => format!(" {}", printer.print(shape, "")),
        };
        format!("{}export type {name}{} ={body};\n", jsdoc(docs, ""), angled(parameters))
    }

    /// `indent` is that of the line on which the type starts.
    pub(super) fn print(&self, shape: &Shape, indent: &str) -> String {
        let all =
            |shapes: &[Shape]| shapes.iter().map(|it| self.print(it, indent)).collect::<Vec<_>>();
        match shape {
            Shape::Any => format!("{}JsonValue", self.qualifier),
            Shape::Null => "null".into(),
            Shape::Bool => "boolean".into(),
            Shape::Integer { min, max, .. } if min == max => min.to_string(),
            Shape::Integer { .. } | Shape::Number { .. } => "number".into(),
            Shape::Text(_) => "string".into(),
            Shape::Literal(text) => quote(text),
            Shape::List { item, .. } => format!("{}[]", self.operand(item, indent)),
            Shape::Tuple(items) => format!("[{}]", all(items).join(", ")),
            Shape::Object(object) => self.object(&object.fields, indent),
            Shape::Map { key, value, .. } => self.map(key, &self.print(value, indent)),
            Shape::Union(variants) if variants.is_empty() => "never".into(),
            Shape::Union(variants) => variants
                .iter()
                .map(|it| self.print(&it.shape, indent))
                .collect::<Vec<_>>()
                .join(" | "),
            Shape::Merge(parts) => {
                let parts = parts.iter().filter(|part| **part != Shape::object(Vec::new()));
                parts.map(|part| self.operand(part, indent)).collect::<Vec<_>>().join(" & ")
            }
            Shape::Limited(shape, _) => self.print(shape, indent),
            Shape::Ref(name) => self.print(&self.definitions[name].typescript, indent),
            Shape::Named(name, arguments) => {
                format!("{}{name}{}", self.qualifier, angled(&all(arguments)))
            }
            Shape::Parameter(position) => self.parameters[*position].clone(),
        }
    }

    fn operand(&self, shape: &Shape, indent: &str) -> String {
        match shape {
            Shape::Union(_) | Shape::Merge(_) => format!("({})", self.print(shape, indent)),
            _ => self.print(shape, indent),
        }
    }

    fn object(&self, fields: &[Field], indent: &str) -> String {
        // `{}` would take any value but `null`. This one also survives an intersection.
        if fields.is_empty() {
            return "{ [key: symbol]: never }".into();
        }
        let inner = format!("{indent}  ");
        let member = |field: &Field| {
            let optional = if field.required { "" } else { "?" };
            format!("{}{optional}: {}", key(&field.name), self.print(&field.shape, &inner))
        };
        let members: Vec<String> = fields.iter().map(member).collect();
        let line = members.join("; ");
        if line.len() <= 60 && !line.contains('\n') && fields.iter().all(|it| it.docs.is_empty()) {
            return format!("{{ {line} }}");
        }
        let lines = fields
            .iter()
            .zip(members)
            .map(|(it, member)| format!("{}{inner}{member};\n", jsdoc(&it.docs, &inner)));
        format!("{{\n{}{indent}}}", lines.collect::<String>())
    }

    fn map(&self, key: &Shape, value: &str) -> String {
        let name = self.print(key, "");
        match key {
            Shape::Text(_) | Shape::Integer { .. } | Shape::Number { .. }
                if key.single_integer().is_none() =>
            {
                format!("{{ [key: {name}]: {value} }}")
            }
            Shape::Parameter(_) => format!("{{ [key in {name} & (string | number)]?: {value} }}"),
            _ => format!("{{ [key in {name}]?: {value} }}"),
        }
    }
}

fn is_long(variant: &Variant) -> bool {
    !variant.docs.is_empty() || matches!(variant.shape, Shape::Object(_) | Shape::Merge(_))
}

fn angled(items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!("<{}>", items.join(", ")) }
}

/// A JSDoc comment on lines of its own, or nothing. The text cannot close it.
pub(super) fn jsdoc(docs: &str, indent: &str) -> String {
    let docs = docs.replace("*/", "*\\/");
    let lines: Vec<&str> = docs.lines().collect();
    match lines.as_slice() {
        [] => String::new(),
        [line] => format!("{indent}/** {line} */\n"),
        _ => {
            let lines =
                lines.iter().map(|line| format!("{indent} * {line}").trim_end().to_owned() + "\n");
            format!("{indent}/**\n{}{indent} */\n", lines.collect::<String>())
        }
    }
}

pub(super) fn quote(text: &str) -> String {
    json!(text).to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

/// A property's name, quoted if it must be.
pub(super) fn key(name: &str) -> String {
    let is_word =
        name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_$".contains(letter));
    match is_word && name.starts_with(|first: char| !first.is_ascii_digit()) && name != "new" {
        true => name.to_owned(),
        false => quote(name),
    }
}
