//! The limits that tell an untagged variant from another whose JSON is otherwise alike, as an IPv4
//! address and a host's name are.

use serde::Deserialize;
use serde_json::Value;

use super::{Json, Mismatch};
use crate::contract::model::{Length, Text};
use crate::json::{Kind, Node};
use crate::validate::TextRule;

/// What `codegen/rust/limits.rs` writes for one place in a variant, in JSON Schema's words.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stated {
    /// Each step is a key, an index, or `null` for every item of a list or a map.
    at: Vec<Value>,
    r#type: String,
    minimum: Option<f64>,
    maximum: Option<f64>,
    /// Only ever `{ "const": 0 }`.
    not: Option<Value>,
    #[serde(default, alias = "minItems", alias = "minProperties")]
    min_length: u64,
    #[serde(alias = "maxItems", alias = "maxProperties")]
    max_length: Option<u64>,
    pattern: Option<String>,
    format: Option<String>,
}

#[doc(hidden)]
pub struct Limits(Vec<(Stated, TextRule)>);

impl Limits {
    /// # Panics
    /// If `json` is not the generator's.
    pub fn new(json: &str) -> Self {
        let all: Vec<Stated> = serde_json::from_str(json).expect("the generator wrote it");
        let with_rule = |stated: Stated| {
            let (pattern, format) = (stated.pattern.clone(), stated.format.clone());
            let text = Text { length: stated.length(), pattern, format, ..Text::default() };
            (stated, TextRule::new(text))
        };
        Self(all.into_iter().map(with_rule).collect())
    }

    /// A value that is absent, or of another type, is left for the variant's own reading to judge.
    pub fn check(&self, json: Json<'_>) -> Result<(), Mismatch> {
        json.spend(json.node.tokens())?;
        let holds = |(stated, text): &(Stated, TextRule)| {
            all_at(json.node, &stated.at, &|node| stated.allows(node, text))
        };
        json.expect(self.0.iter().all(holds), "a variant that this client knows")
    }
}

impl Stated {
    fn length(&self) -> Length {
        Length { min: self.min_length, max: self.max_length }
    }

    fn allows(&self, node: Node<'_>, text: &TextRule) -> bool {
        match (self.r#type.as_str(), node.kind()) {
            ("string", _) => node.as_str().is_none_or(|it| text.violation(it).is_none()),
            ("array", Kind::Array) => self.length().allows(node.children().count()),
            ("object", Kind::Object) => self.length().allows(node.members().count()),
            ("integer" | "number", _) => node.as_f64().is_none_or(|number| {
                self.minimum.is_none_or(|least| number >= least)
                    && self.maximum.is_none_or(|most| number <= most)
                    && (self.not.is_none() || number != 0.0)
            }),
            _ => true,
        }
    }
}

fn all_at(node: Node<'_>, path: &[Value], holds: &dyn Fn(Node<'_>) -> bool) -> bool {
    let Some((step, rest)) = path.split_first() else { return holds(node) };
    let inside = |inner| all_at(inner, rest, holds);
    match (step, node.kind()) {
        (Value::String(key), _) => node.get(key).is_none_or(inside),
        (Value::Number(index), Kind::Array) => {
            index.as_u64().and_then(|index| node.children().nth(index as usize)).is_none_or(inside)
        }
        (Value::Null, Kind::Array) => node.children().all(inside),
        (Value::Null, Kind::Object) => node.members().map(|(_, value)| value).all(inside),
        _ => true,
    }
}
