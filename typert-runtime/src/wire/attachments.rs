//! Rust values that go with a schema. A schema is JSON and cannot hold a function, so it holds the
//! value's position in a list that its generator carries.

use schemars::transform::Transform;
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use super::{Identity, Numerals, Parser};

#[derive(Clone, Copy)]
pub(crate) enum Attachment {
    Identity(Identity),
    Parser(Parser),
    Numerals(Numerals),
}

/// A transform is the one value of ours that a generator can carry. This one changes nothing.
#[derive(Clone, Default)]
pub(crate) struct Attachments(Vec<Attachment>);

impl Transform for Attachments {
    fn transform(&mut self, _: &mut Schema) {}
}

impl Attachments {
    /// Gives what the schema should hold in the attachment's place.
    pub(super) fn add(generator: &mut SchemaGenerator, attachment: Attachment) -> Value {
        let Some(Self(all)) = Self::of(generator) else { return Value::Null };
        all.push(attachment);
        (all.len() - 1).into()
    }

    pub(crate) fn get(generator: &mut SchemaGenerator, position: &Value) -> Option<Attachment> {
        let position = position.as_u64()? as usize;
        Self::of(generator)?.0.get(position).copied()
    }

    fn of(generator: &mut SchemaGenerator) -> Option<&mut Self> {
        generator.transforms_mut().find_map(|transform| transform.downcast_mut())
    }
}
