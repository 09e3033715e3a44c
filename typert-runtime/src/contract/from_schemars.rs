//! Lowers what schemars says into shapes, adding the bounds that it leaves out.
//!
//! The keywords that start with `x-` come from the macros and from `wire`, and are never published.

use std::collections::BTreeMap;

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::Value;

use super::limit::Limit;
use super::refusal::{ContractError, Path};
use super::shape::{
    Definition, Definitions, Field, Length, MAX_SAFE_INTEGER, Object, Shape, Text, Variant,
};
use crate::wire::Reading;
use crate::wire::identity::Identities;
use crate::wire::named::Declaration;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Request,
    Response,
}

/// The types that were met in one direction, by an id that is the same in both.
pub(super) struct Lowering {
    direction: Direction,
    generator: SchemaGenerator,
    pub(super) definitions: Definitions,
    pub(super) origins: BTreeMap<String, Origin>,
    /// The ids in the order met, which does not change between builds as the ids do.
    pub(super) order: Vec<String>,
    /// What can only be checked once every definition is there.
    pub(super) checks: Vec<Check>,
    /// Of the definition that is being lowered.
    traits: Traits,
}

pub(super) struct Origin {
    pub(super) declaration: Declaration,
    pub(super) path: Path,
    pub(super) parser: Parser,
}

/// How serde's reading of a shape departs from its schema, apart from the definitions that it holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Parser {
    /// It may refuse what the schema takes, as with `try_from` or a date.
    pub(super) refuses_more: bool,
    /// It takes other kinds of JSON too, as `Bytes` takes a string.
    pub(super) takes_more: bool,
    /// It takes no array in place of its object, as a struct does. Only a variant can be so.
    pub(super) takes_no_array: bool,
}

impl Parser {
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            refuses_more: self.refuses_more || other.refuses_more,
            takes_more: self.takes_more || other.takes_more,
            ..self
        }
    }
}

pub(super) struct Check {
    pub(super) path: Path,
    pub(super) rule: Rule,
}

pub(super) enum Rule {
    /// The parts combine into objects with distinct keys.
    Merge { parts: Vec<Shape>, generic: bool },
    /// The limits of this `Shape::Limited` fit what it holds.
    Limits(Shape),
    /// The shape can be the key of a JSON object.
    Key(Shape),
    /// At most one variant is `null`.
    OneNull(Vec<Variant>),
    /// serde reads each variant of the definition with the id `owner` as itself, and only once.
    FirstFit { variants: Vec<Variant>, parsers: Vec<Parser>, owner: String },
    /// Likewise it does not read a list of `item` as one item.
    OneOrMany { item: Shape, owner: String },
    /// serde can read the shape from its buffer.
    Buffered(Shape),
}

#[derive(Default)]
struct Traits {
    id: String,
    needs_validation: bool,
    buffered: bool,
    generic: bool,
    parser: Parser,
}

type Lowered<T = Shape> = Result<T, ContractError>;

impl Lowering {
    pub(super) fn new(direction: Direction) -> Self {
        let settings = match direction {
            Direction::Request => SchemaSettings::draft2020_12().for_deserialize(),
            Direction::Response => SchemaSettings::draft2020_12().for_serialize(),
        };
        Self {
            direction,
            generator: settings.with_transform(Identities::default()).into_generator(),
            definitions: Definitions::new(),
            origins: BTreeMap::new(),
            order: Vec::new(),
            checks: Vec::new(),
            traits: Traits::default(),
        }
    }

    /// The shape, and whether it needs validation apart from the definitions that it holds.
    pub(super) fn read(&mut self, reading: &Reading, path: &Path) -> Lowered<(Shape, bool)> {
        let schema = (reading.schema)(&mut self.generator);
        let shape = self.lower(schema.as_value(), path)?;
        Ok((shape, std::mem::take(&mut self.traits).needs_validation))
    }

    fn lower(&mut self, schema: &Value, path: &Path) -> Lowered {
        if let Some(reason) = schema["x-refusal"].as_str() {
            return Err(path.refuse(reason));
        }
        self.traits.needs_validation |= schema["x-validated"] == true;
        self.traits.parser.refuses_more |= schema["x-parsed"] == true;
        self.traits.parser.takes_more |= schema["x-lenient"] == true;
        let shape = match (&schema["type"], schema["$ref"].as_str()) {
            (_, Some(reference)) => self.reference(reference, path)?,
            (Value::String(kind), _) => self.of_kind(kind, schema, path)?,
            (Value::Array(kinds), _) => {
                let kinds = kinds.iter().filter_map(Value::as_str);
                Shape::any_of(
                    kinds
                        .map(|kind| self.of_kind(kind, schema, path))
                        .collect::<Lowered<Vec<_>>>()?,
                )
            }
            _ if schema["oneOf"].is_array() => {
                Shape::union(self.variants(&schema["oneOf"], path)?.0)
            }
            _ if schema["anyOf"].is_array() => {
                let (variants, parsers) = self.variants(&schema["anyOf"], path)?;
                let owner = self.traits.id.clone();
                let rule = match self.direction {
                    Direction::Request if schema["x-one-or-many"] == true => {
                        Rule::OneOrMany { item: variants[0].shape.clone(), owner }
                    }
                    Direction::Request => {
                        Rule::FirstFit { variants: variants.clone(), parsers, owner }
                    }
                    Direction::Response => Rule::OneNull(variants.clone()),
                };
                self.checks.push(Check { path: path.clone(), rule });
                Shape::union(variants)
            }
            _ if *schema == false || schema["not"].is_object() => Shape::Union(Vec::new()),
            _ => Shape::Any,
        };
        if schema["x-buffered"] == true {
            self.buffer(&shape, path);
        }
        let Ok(limits) = Vec::<Limit>::deserialize(&schema["x-limits"]) else { return Ok(shape) };
        self.traits.needs_validation = true;
        let limited = Shape::Limited(Box::new(shape), limits);
        self.checks.push(Check { path: path.clone(), rule: Rule::Limits(limited.clone()) });
        Ok(limited)
    }

    fn reference(&mut self, reference: &str, path: &Path) -> Lowered {
        let id = reference.trim_start_matches("#/$defs/").to_owned();
        if self.origins.contains_key(&id) {
            return Ok(Shape::Ref(id));
        }
        let schema = self.generator.definitions().get(&id).cloned().unwrap_or_default();
        let declaration = Declaration::deserialize(&schema["x-declaration"])
            .map_err(|error| path.refuse(format!("its `Wire` impl is not Typert's: {error}")))?;
        let (docs, generic) = (declaration.docs.clone(), !declaration.parameters.is_empty());
        let parser = Parser { refuses_more: declaration.has_own_checks, ..Parser::default() };
        self.origins.insert(id.clone(), Origin { declaration, path: path.clone(), parser });
        self.order.push(id.clone());

        let outer = std::mem::replace(
            &mut self.traits,
            Traits { id: id.clone(), generic, ..Traits::default() },
        );
        let shape = self.lower(&schema["x-body"], path)?;
        let Traits { needs_validation, buffered, parser, .. } = std::mem::take(&mut self.traits);
        self.each(&schema["x-arguments"], |_| path.step("type argument"))?;
        self.traits = outer;
        self.origins.entry(id.clone()).and_modify(|it| it.parser = it.parser.or(parser));
        let typescript = Shape::Any;
        let definition = Definition { docs, shape, typescript, needs_validation, buffered };
        self.definitions.insert(id.clone(), definition);
        Ok(Shape::Ref(id))
    }

    fn of_kind(&mut self, kind: &str, schema: &Value, path: &Path) -> Lowered {
        match kind {
            "null" => Ok(Shape::Null),
            "boolean" => Ok(Shape::Bool),
            "integer" => Ok(integer(schema)),
            "number" => Ok(number(schema)),
            "string" => Ok(text(schema)),
            "array" if schema.get("items").is_some() => Ok(Shape::List {
                item: Box::new(self.lower(&schema["items"], &path.step("item"))?),
                length: Length::default(),
                unique: schema["uniqueItems"] == true,
                identity: Identities::of(schema, &mut self.generator),
            }),
            "array" => self
                .each(&schema["prefixItems"], |at| path.field(&at.to_string()))
                .map(Shape::Tuple),
            _ if schema.get("propertyNames").is_some() => {
                let key = self.lower(&schema["propertyNames"], &path.step("key"))?;
                self.checks.push(Check { path: path.step("key"), rule: Rule::Key(key.clone()) });
                let value = self.lower(&schema["additionalProperties"], &path.step("value"))?;
                let (key, value, length) = (Box::new(key), Box::new(value), Length::default());
                let identity = Identities::of(schema, &mut self.generator);
                Ok(Shape::Map { key, value, length, identity })
            }
            _ => self.object(schema, path),
        }
    }

    fn object(&mut self, schema: &Value, path: &Path) -> Lowered {
        let mut properties: Vec<_> =
            schema["properties"].as_object().into_iter().flatten().collect();
        // The order of a `Value`'s keys depends on serde_json's features. Tags come first.
        properties.sort_by_key(|(_, it)| (it["x-position"].as_u64(), it.get("const").is_none()));
        let required = |name: &str| {
            schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name))
        };
        let fields = properties.into_iter().map(|(name, property)| {
            let shape = self.lower(property, &path.field(name))?;
            Ok(Field {
                name: name.clone(),
                aliases: Vec::deserialize(&property["x-aliases"]).unwrap_or_default(),
                docs: string(&property["description"]),
                required: required(name),
                shape,
            })
        });
        let fields = fields.collect::<Lowered<_>>()?;
        let own = Shape::Object(Object { fields, strict: schema["additionalProperties"] == false });

        let merged = self.each(&schema["allOf"], |_| path.clone())?;
        if merged.is_empty() {
            return Ok(own);
        }
        merged.iter().for_each(|part| self.buffer(part, path));
        let parts: Vec<Shape> = [own].into_iter().chain(merged).collect();
        let rule = Rule::Merge { parts: parts.clone(), generic: self.traits.generic };
        self.checks.push(Check { path: path.clone(), rule });
        Ok(Shape::Merge(parts))
    }

    fn variants(&mut self, schemas: &Value, path: &Path) -> Lowered<(Vec<Variant>, Vec<Parser>)> {
        let variant = |schema: &Value| {
            let label = string(&schema["title"]);
            let path = if label.is_empty() { path.clone() } else { path.step(&label) };
            let earlier = std::mem::take(&mut self.traits.parser);
            let shape = self.lower(schema, &path)?;
            let own = Parser { takes_no_array: schema["x-no-array"] == true, ..self.traits.parser };
            self.traits.parser = earlier.or(own);
            Ok((Variant { label, docs: string(&schema["description"]), shape }, own))
        };
        schemas.as_array().into_iter().flatten().map(variant).collect()
    }

    fn each(&mut self, schemas: &Value, path: impl Fn(usize) -> Path) -> Lowered<Vec<Shape>> {
        let schemas = schemas.as_array().into_iter().flatten().enumerate();
        schemas.map(|(at, schema)| self.lower(schema, &path(at))).collect()
    }

    fn buffer(&mut self, shape: &Shape, path: &Path) {
        self.traits.buffered = true;
        if self.direction == Direction::Request {
            self.checks.push(Check { path: path.clone(), rule: Rule::Buffered(shape.clone()) });
        }
    }
}

fn integer(schema: &Value) -> Shape {
    let (min, max): (i64, i64) = match schema["format"].as_str().unwrap_or_default() {
        "int8" => (i8::MIN.into(), i8::MAX.into()),
        "int16" => (i16::MIN.into(), i16::MAX.into()),
        "int32" => (i32::MIN.into(), i32::MAX.into()),
        "uint8" => (0, u8::MAX.into()),
        "uint16" => (0, u16::MAX.into()),
        "uint32" => (0, u32::MAX.into()),
        "uint64" | "uint" => (0, MAX_SAFE_INTEGER),
        _ => (-MAX_SAFE_INTEGER, MAX_SAFE_INTEGER),
    };
    Shape::Integer {
        min: schema["minimum"].as_i64().map_or(min, |stated| min.max(stated)),
        max: schema["maximum"].as_i64().map_or(max, |stated| max.min(stated)),
        nonzero: schema["not"].is_object(),
    }
}

fn number(schema: &Value) -> Shape {
    // `f32::MAX` as it is printed. A larger number would be read as infinity.
    let widest = (schema["format"] == "float").then_some(3.4028235e38_f64);
    let max = schema["maximum"].as_f64().or(widest);
    Shape::Number { min: schema["minimum"].as_f64().or(widest.map(|max| -max)), max }
}

fn text(schema: &Value) -> Shape {
    let keyword = |name: &str| schema[name].as_str().map(str::to_owned);
    let (min, max) = (schema["minLength"].as_u64().unwrap_or(0), schema["maxLength"].as_u64());
    let (length, pattern, format) = (Length { min, max }, keyword("pattern"), keyword("format"));
    keyword("const").map_or(Shape::Text(Text { length, pattern, format }), Shape::Literal)
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
