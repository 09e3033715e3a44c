//! Lowers what schemars says into shapes, adding the bounds that it leaves out.

use std::collections::BTreeMap;

use jsonschema::PatternOptions;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Value, json};

use super::refusal::{ContractError, Path};
use super::shape::{
    Definition, Definitions, Field, Length, MAX_SAFE_INTEGER, Object, Shape, Text, Variant,
};
use crate::wire::Reading;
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
}

pub(super) struct Check {
    pub(super) path: Path,
    pub(super) rule: Rule,
}

pub(super) enum Rule {
    /// The parts combine into objects with distinct keys.
    Merge { parts: Vec<Shape>, generic: bool },
    /// The shape can be the key of a JSON object.
    Key(Shape),
    /// At most one variant is `null`.
    OneNull(Vec<Variant>),
    /// serde reads each variant of the definition with the id `owner` as itself, and only once.
    FirstFit { variants: Vec<Variant>, owner: String },
    /// serde can read the shape from its buffer.
    Buffered(Shape),
}

#[derive(Default)]
struct Traits {
    id: String,
    needs_validation: bool,
    buffered: bool,
    generic: bool,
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
            generator: settings.into_generator(),
            definitions: Definitions::new(),
            origins: BTreeMap::new(),
            order: Vec::new(),
            checks: Vec::new(),
            traits: Traits::default(),
        }
    }

    pub(super) fn read(&mut self, reading: &Reading, path: &Path) -> Lowered {
        let schema = (reading.schema)(&mut self.generator);
        self.lower(schema.as_value(), path)
    }

    fn lower(&mut self, schema: &Value, path: &Path) -> Lowered {
        if let Some(limits) = schema["x-declared"].as_array() {
            self.traits.needs_validation = true;
            limits
                .iter()
                .filter_map(Value::as_str)
                .try_for_each(|it| check_limit(it, schema, path))?;
        }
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
            _ if schema["oneOf"].is_array() => Shape::union(self.variants(&schema["oneOf"], path)?),
            _ if schema["anyOf"].is_array() => {
                let variants = self.variants(&schema["anyOf"], path)?;
                let rule = match self.direction {
                    Direction::Request => {
                        Rule::FirstFit { variants: variants.clone(), owner: self.traits.id.clone() }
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
        Ok(shape)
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
        self.origins.insert(id.clone(), Origin { declaration, path: path.clone() });
        self.order.push(id.clone());

        let outer = std::mem::replace(
            &mut self.traits,
            Traits { id: id.clone(), generic, ..Traits::default() },
        );
        let shape = self.lower(&schema["x-body"], path)?;
        let Traits { needs_validation, buffered, .. } = std::mem::replace(&mut self.traits, outer);
        self.each(&schema["x-arguments"], |_| path.step("type argument"))?;
        let typescript = Shape::Any;
        let definition = Definition { docs, shape, typescript, needs_validation, buffered };
        self.definitions.insert(id.clone(), definition);
        Ok(Shape::Ref(id))
    }

    fn of_kind(&mut self, kind: &str, schema: &Value, path: &Path) -> Lowered {
        match kind {
            "null" => Ok(Shape::Null),
            "boolean" => Ok(Shape::Bool),
            "integer" => integer(schema, path),
            "number" => number(schema, path),
            "string" => text(schema, path),
            "array" if schema.get("items").is_some() => Ok(Shape::List {
                item: Box::new(self.lower(&schema["items"], &path.step("item"))?),
                length: length(&schema["minItems"], &schema["maxItems"], path)?,
                unique: schema["uniqueItems"] == true,
            }),
            "array" => self
                .each(&schema["prefixItems"], |at| path.field(&at.to_string()))
                .map(Shape::Tuple),
            _ if schema.get("propertyNames").is_some() => {
                let key = self.lower(&schema["propertyNames"], &path.step("key"))?;
                self.checks.push(Check { path: path.step("key"), rule: Rule::Key(key.clone()) });
                let value = self.lower(&schema["additionalProperties"], &path.step("value"))?;
                Ok(Shape::Map { key: Box::new(key), value: Box::new(value) })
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

    fn variants(&mut self, schemas: &Value, path: &Path) -> Lowered<Vec<Variant>> {
        let variant = |schema: &Value| {
            let label = string(&schema["title"]);
            let path = if label.is_empty() { path.clone() } else { path.step(&label) };
            Ok(Variant {
                label,
                docs: string(&schema["description"]),
                shape: self.lower(schema, &path)?,
            })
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

/// schemars drops in silence a limit that does not fit the field's type.
fn check_limit(limit: &str, schema: &Value, path: &Path) -> Lowered<()> {
    if let Some(inner) = limit.strip_prefix("inner/") {
        return check_limit(inner, &schema["items"], &path.step("item"));
    }
    let is = |kind: &str| schema["type"] == kind || schema["type"][0] == kind;
    let (applies, needed) = match limit {
        "range" => (is("integer") || is("number"), "a number"),
        "length" => (is("string") || schema.get("items").is_some(), "a string, a list or a set"),
        _ => (is("string"), "a string"),
    };
    if applies {
        return Ok(());
    }
    Err(path.refuse(format!(
        "the limit `{limit}` needs {needed}; on a type of your own, put it on the field inside"
    )))
}

fn integer(schema: &Value, path: &Path) -> Lowered {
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
    let min = schema["minimum"].as_f64().map_or(min, |stated| min.max(stated.ceil() as i64));
    let max = schema["maximum"].as_f64().map_or(max, |stated| max.min(stated.floor() as i64));
    if min > max {
        return Err(path.refuse(format!("no integer is from {min} to {max}; correct the `range`")));
    }
    Ok(Shape::Integer { min, max, nonzero: schema["not"].is_object() })
}

fn number(schema: &Value, path: &Path) -> Lowered {
    // `f32::MAX` as it is printed. A larger number would be read as infinity.
    let widest = (schema["format"] == "float").then_some(3.4028235e38_f64);
    let min = [schema["minimum"].as_f64(), widest.map(|max| -max)];
    let max = [schema["maximum"].as_f64(), widest];
    let min = min.into_iter().flatten().reduce(f64::max);
    let max = max.into_iter().flatten().reduce(f64::min);
    if let Some((min, max)) = min.zip(max).filter(|(min, max)| min > max) {
        return Err(path.refuse(format!("no number is from {min} to {max}; correct the `range`")));
    }
    Ok(Shape::Number { min, max })
}

fn text(schema: &Value, path: &Path) -> Lowered {
    if let Some(literal) = schema["const"].as_str() {
        return Ok(Shape::Literal(literal.to_owned()));
    }
    let pattern = schema["pattern"].as_str().map(str::to_owned);
    if let Some(pattern) = &pattern
        // Our own patterns come with a format.
        && (schema.get("format").is_none() || schema.get("x-declared").is_some())
    {
        check_pattern(pattern).map_err(|reason| path.refuse(reason))?;
    }
    let length = length(&schema["minLength"], &schema["maxLength"], path)?;
    Ok(Shape::Text(Text { length, pattern, format: schema["format"].as_str().map(str::to_owned) }))
}

/// A pattern must mean the same to a browser, and match in time that follows the text's length.
fn check_pattern(pattern: &str) -> Result<(), String> {
    if !jsonschema_regex::is_valid_ecma_regex(pattern) {
        return Err(format!("`{pattern}` is no JavaScript regular expression; correct it"));
    }
    let is_linear = |part: &String| {
        let options = jsonschema::options().with_pattern_options(PatternOptions::regex());
        options.build(&json!({ "pattern": part })).is_ok()
    };
    let parts = jsonschema_regex::split_leading_lookaheads(pattern);
    match parts.unwrap_or_else(|| vec![pattern.to_owned()]).iter().all(is_linear) {
        true => Ok(()),
        false => Err(format!(
            "`{pattern}` cannot be matched in linear time; do without backreferences and lookarounds, except `(?=…)` right after `^`, or check the value with `try_from`"
        )),
    }
}

fn length(min: &Value, max: &Value, path: &Path) -> Lowered<Length> {
    match (min.as_u64().unwrap_or(0), max.as_u64()) {
        (min, Some(max)) if min > max => {
            Err(path.refuse(format!("no length is from {min} to {max}; correct the `length`")))
        }
        (min, max) => Ok(Length { min, max }),
    }
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
