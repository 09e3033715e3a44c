//! `zod.ts`: shapes as Zod 4 schemas, for arguments and for results.

use std::collections::BTreeSet;

use super::files::Files;
use super::typescript::{self, jsdoc, quote};
use crate::contract::projection::Projection;
use crate::contract::schema::key_text;
use crate::contract::shape::{Definitions, Field, Length, Shape, Text, Variant};

/// Every object inherits these, so Zod would find them where they are absent.
const INHERITED: &str = "__proto__ __defineGetter__ __defineSetter__ __lookupGetter__ \
    __lookupSetter__ constructor hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString \
    toString valueOf";

pub(super) fn render(projection: &Projection, files: &mut Files) {
    let mut requests = Printer::new(&projection.definitions, "Schema", "z.strictObject");
    let mut replies = Printer::new(&projection.definitions, "Reply", "z.looseObject");
    let methods = projection.methods.iter().map(|method| {
        format!(
            "{}  {}: {{\n    args: {},\n    result: {},\n  }},\n",
            jsdoc(method.descriptor.docs, "  "),
            quote(&method.descriptor.endpoint),
            requests.object(&method.arguments.fields, "    "),
            match method.descriptor.returns.is_void {
                true => "z.null().optional()".to_owned(),
                false => replies.print(&method.result, "    "),
            },
        )
    });
    let methods: String = methods.collect();
    let types = match requests.names_types || replies.names_types {
        true => "import type * as t from \"./types.js\";\n",
        false => "",
    };
    let text = format!(
        "// A `…Schema` gives the gateway's verdict on an argument. A `…Reply` describes a result, and\n\
         // lets unknown fields pass, as a later server may add some.\n\n\
         import * as z from \"zod\";\n\
         import * as r from \"./runtime/zod.js\";\n{types}\n{}{}\
         /** Each method's named arguments, and its result or one item of its stream. */\n\
         export const methods = {{\n{methods}}};\n\n\
         /** For `createClient`: a call that the gateway would refuse fails without being sent. */\n\
         export const check = r.checker(methods);\n",
        requests.declarations, replies.declarations,
    );
    files.add_script("zod.ts", &text);
    files.add_script("runtime/zod.ts", include_str!("../../client/runtime/zod.ts"));
}

/// Prints for one direction, and declares each named type before its first use.
struct Printer<'a> {
    definitions: &'a Definitions,
    suffix: &'static str,
    object: &'static str,
    declarations: String,
    begun: BTreeSet<&'a str>,
    declared: BTreeSet<&'a str>,
    names_types: bool,
}

impl<'a> Printer<'a> {
    fn new(definitions: &'a Definitions, suffix: &'static str, object: &'static str) -> Self {
        let (begun, declared) = Default::default();
        let declarations = String::new();
        Self { definitions, suffix, object, declarations, begun, declared, names_types: false }
    }

    fn print(&mut self, shape: &Shape, indent: &str) -> String {
        match shape {
            Shape::Any => "r.json".into(),
            Shape::Null => "z.null()".into(),
            Shape::Bool => "z.boolean()".into(),
            Shape::Integer { min, max, nonzero } => {
                let nonzero = if *nonzero { ".check(r.nonzero)" } else { "" };
                format!("z.int().min({min}).max({max}){nonzero}")
            }
            Shape::Number { min, max } => {
                let [min, max] = [min, max].map(|bound| bound.map(|it| format!("{it:?}")));
                format!("z.number(){}{}", call("min", min), call("max", max))
            }
            Shape::Text(text) => string(text),
            Shape::Literal(text) => format!("z.literal({})", quote(text)),
            Shape::List { item, length, unique } => {
                let unique = if *unique { ".check(r.unique)" } else { "" };
                format!("z.array({}){}{unique}", self.print(item, indent), limits(length))
            }
            Shape::Tuple(items) => {
                let items: Vec<String> = items.iter().map(|it| self.print(it, indent)).collect();
                format!("z.tuple([{}])", items.join(", "))
            }
            Shape::Object(object) => self.object(&object.fields, indent),
            Shape::Map { key, value } => {
                format!(
                    "r.map({}, {})",
                    self.print(&key_text(key), indent),
                    self.print(value, indent)
                )
            }
            Shape::Union(variants) => self.union(variants, indent),
            Shape::Ref(name) => self.reference(name),
            Shape::Merge(_) | Shape::Named(..) | Shape::Parameter(_) => {
                unreachable!("only generic TypeScript declarations hold {shape:?}")
            }
        }
    }

    fn reference(&mut self, name: &str) -> String {
        let (name, definition) = self.definitions.get_key_value(name).expect("it is defined");
        let constant = format!("{name}{}", self.suffix);
        if self.begun.insert(name) {
            let (docs, schema) = (jsdoc(&definition.docs, ""), self.print(&definition.shape, ""));
            self.declarations += &format!("{docs}export const {constant} = {schema};\n\n");
            self.declared.insert(name);
        }
        if self.declared.contains(name.as_str()) {
            return constant;
        }
        // It holds itself, so TypeScript cannot infer it.
        self.names_types = true;
        let printer =
            typescript::Printer { definitions: self.definitions, qualifier: "t.", parameters: &[] };
        let ty = printer.print(&definition.typescript, "");
        format!("r.later<{ty}>((): z.ZodType => {constant})")
    }

    fn object(&mut self, fields: &[Field], indent: &str) -> String {
        let inner = format!("{indent}  ");
        let member = |Field { name, docs, required, shape }: &Field| {
            // In a literal, `__proto__: x` would set the prototype.
            let key = if name == "__proto__" {
                format!("[{}]", quote(name))
            } else {
                typescript::key(name)
            };
            let optional = if *required { "" } else { ".optional()" };
            format!(
                "\n{}{inner}{key}: {}{optional},",
                jsdoc(docs, &inner),
                self.print(shape, &inner)
            )
        };
        let members: String = fields.iter().map(member).collect();
        let end = if fields.is_empty() { String::new() } else { format!("\n{indent}") };
        let object = format!("{}({{{members}{end}}})", self.object);
        if has_inherited(fields) { format!("r.ownKeys({object})") } else { object }
    }

    fn union(&mut self, variants: &[Variant], indent: &str) -> String {
        let shapes = variants.iter().map(|variant| &variant.shape);
        let others: Vec<&Shape> = shapes.filter(|shape| **shape != Shape::Null).collect();
        let nullable = if others.len() < variants.len() { ".nullable()" } else { "" };
        let literals = others.iter().map(|shape| match shape {
            Shape::Literal(text) => Some(quote(text)),
            _ => None,
        });
        let schema = match (others.as_slice(), literals.collect::<Option<Vec<_>>>()) {
            ([], _) => "z.never()".to_owned(),
            ([only], _) => self.print(only, indent),
            // `z.enum` keeps its values as an object's keys.
            (_, Some(all)) if all.contains(&quote("__proto__")) => {
                format!("z.literal([{}])", all.join(", "))
            }
            (_, Some(all)) => format!("z.enum([{}])", all.join(", ")),
            (_, None) => {
                let inner = format!("{indent}  ");
                let lines = others.iter().map(|it| format!("{inner}{},\n", self.print(it, &inner)));
                let list = format!("[\n{}{indent}]", lines.collect::<String>());
                match tag(&others) {
                    Some(tag) => format!("z.discriminatedUnion({}, {list})", quote(tag)),
                    None => format!("z.union({list})"),
                }
            }
        };
        schema + nullable
    }
}

/// The field that tells all the variants apart. With one, Zod blames a field and not the whole.
fn tag<'a>(variants: &[&'a Shape]) -> Option<&'a str> {
    let objects = variants.iter().map(|variant| match variant {
        Shape::Object(object) if !has_inherited(&object.fields) => Some(object),
        _ => None,
    });
    let objects: Vec<_> = objects.collect::<Option<_>>()?;
    let tells_apart = |name: &&str| {
        let mut seen = BTreeSet::new();
        objects.iter().all(|object| {
            matches!(object.field(name), Some(Field { required: true, shape: Shape::Literal(it), .. }) if seen.insert(it))
        })
    };
    objects.first()?.fields.iter().map(|field| field.name.as_str()).find(tells_apart)
}

fn has_inherited(fields: &[Field]) -> bool {
    fields.iter().any(|field| INHERITED.split(' ').any(|name| name == field.name))
}

fn string(Text { length, pattern, format }: &Text) -> String {
    let check = |maker: &str, text: &Option<String>| {
        call("check", text.as_ref().map(|text| format!("r.{maker}({})", quote(text))))
    };
    format!("z.string(){}{}{}", limits(length), check("pattern", pattern), check("format", format))
}

fn limits(length: &Length) -> String {
    call("min", Some(length.min).filter(|&min| min > 0)) + &call("max", length.max)
}

fn call(method: &str, argument: Option<impl std::fmt::Display>) -> String {
    argument.map(|argument| format!(".{method}({argument})")).unwrap_or_default()
}
