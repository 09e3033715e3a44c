//! Finds a key that an object holds twice, which two readers could take to mean two things.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::explain::{self, Issues};

/// Under such a key, `serde_json::Value` reads a string as more JSON, which nothing has checked.
const RESERVED: &str = "$serde_json::private::";

pub(super) fn check(json: &str) -> Result<(), Issues> {
    let mut steps = Vec::new();
    let walk = Walk { json, steps: &mut steps };
    walk.deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|_| {
        let message = match steps.first().is_some_and(|key| key.starts_with(RESERVED)) {
            true => "expected another key; this one is reserved",
            false => "expected this key once, not repeated",
        };
        steps.reverse();
        Issues::one(explain::pointer(&steps), message.into())
    })
}

struct Walk<'a> {
    json: &'a str,
    /// On failure, the way to the key from the inside out.
    steps: &'a mut Vec<String>,
}

impl Walk<'_> {
    fn inner(&mut self) -> Walk<'_> {
        Walk { json: self.json, steps: self.steps }
    }

    /// With `arbitrary_precision`, serde_json itself hands over a float under such a key. That one
    /// is neither a part of the text nor made from it.
    fn is_reserved(&self, Key(key): &Key) -> bool {
        key.starts_with(RESERVED)
            && (matches!(key, Cow::Owned(_))
                || self.json.as_bytes().as_ptr_range().contains(&key.as_ptr()))
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Key<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident($($ty:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $ty)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    scalars!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        for index in 0_usize.. {
            let item = items.next_element_seed(self.inner());
            if item.inspect_err(|_| self.steps.push(index.to_string()))?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = members.next_key::<Key>()? {
            let value = match seen.contains(&key.0) || self.is_reserved(&key) {
                true => Err(de::Error::custom("repeated key")),
                false => members.next_value_seed(self.inner()),
            };
            value.inspect_err(|_| self.steps.push(key.0.to_string()))?;
            seen.insert(key.0);
        }
        Ok(())
    }
}
