//! Finds the keys or set items that are different JSON but one Rust value. serde would keep one of
//! them in silence, so the gateway asks the type's own `Ord` or `Eq` first.

use std::collections::{BTreeSet, HashSet};
use std::hash::Hash;
use std::marker::PhantomData;

use schemars::transform::Transform;
use schemars::{Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Wire;
use crate::contract::shape::Identity;

impl Identity {
    /// This one, unless the type could not give any.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    pub(super) fn by_order<T: DeserializeOwned + Ord>() -> Self {
        Self(Some(|texts| {
            let mut seen = BTreeSet::<T>::new();
            first_repeat(texts, |value| seen.insert(value))
        }))
    }

    pub(super) fn by_hash<T: DeserializeOwned + Hash + Eq>() -> Self {
        Self(Some(|texts| {
            let mut seen = HashSet::<T>::new();
            first_repeat(texts, |value| seen.insert(value))
        }))
    }
}

/// A text that does not parse is serde's to refuse.
pub(super) fn first_repeat<T: DeserializeOwned>(
    mut texts: impl Iterator<Item = String>,
    mut is_new: impl FnMut(T) -> bool,
) -> Option<usize> {
    texts.position(|text| serde_json::from_str(&text).is_ok_and(|value| !is_new(value)))
}

/// What tells the twin of a map or a set how its keys or items are compared.
pub trait HasIdentity {
    fn identity() -> Identity;
}

impl<T: Wire> HasIdentity for T {
    fn identity() -> Identity {
        <T as Wire>::identity()
    }
}

/// A schema is JSON and cannot hold a function, so it holds a position in this list. A transform is
/// the one value of ours that a generator carries; this one changes nothing.
#[derive(Clone, Default)]
pub(crate) struct Identities(Vec<Identity>);

impl Transform for Identities {
    fn transform(&mut self, _: &mut Schema) {}
}

impl Identities {
    pub(super) fn add(identity: Identity, schema: &mut Schema, generator: &mut SchemaGenerator) {
        if let Some(Self(all)) = Self::inside(generator) {
            schema.insert("x-identity".into(), all.len().into());
            all.push(identity);
        }
    }

    pub(crate) fn of(schema: &Value, generator: &mut SchemaGenerator) -> Identity {
        let found = schema["x-identity"].as_u64().zip(Self::inside(generator));
        found.map(|(position, all)| all.0[position as usize]).unwrap_or_default()
    }

    fn inside(generator: &mut SchemaGenerator) -> Option<&mut Self> {
        generator.transforms_mut().find_map(|transform| transform.downcast_mut())
    }
}

/// `(&&&Comparison::<T>::NEW).identity()` selects, by autoref, the first trait whose bounds `T` meets.
#[doc(hidden)]
pub struct Comparison<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Comparison<T> {
    pub const NEW: Self = Self(PhantomData);
}

#[doc(hidden)]
pub trait ByOrder {
    fn identity(&self) -> Identity;
}

impl<T: DeserializeOwned + Ord> ByOrder for &&Comparison<T> {
    fn identity(&self) -> Identity {
        Identity::by_order::<T>()
    }
}

#[doc(hidden)]
pub trait ByHash {
    fn identity(&self) -> Identity;
}

impl<T: DeserializeOwned + Hash + Eq> ByHash for &Comparison<T> {
    fn identity(&self) -> Identity {
        Identity::by_hash::<T>()
    }
}

#[doc(hidden)]
pub trait ByText {
    fn identity(&self) -> Identity {
        Identity::default()
    }
}

impl<T: ?Sized> ByText for Comparison<T> {}
