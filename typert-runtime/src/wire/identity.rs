//! Finds the keys or set items that are different JSON but one Rust value. serde would keep one of
//! them in silence, so the gateway asks the type's own `Ord` or `Eq` first.

use std::collections::{BTreeSet, HashSet};
use std::hash::Hash;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use super::Wire;
use crate::json::Deserializer;

/// How Rust compares the keys of a map or the items of a set, where two texts can be one value, as
/// `"::1"` and `"0::1"` are.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity(pub(crate) Option<FirstRepeat>);

/// The position of the first key or item that reads as the same value as an earlier one.
type FirstRepeat = for<'de> fn(&mut dyn Iterator<Item = Deserializer<'de>>) -> Option<usize>;

// It is no part of what the contract says.
impl PartialEq for Identity {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Identity {
    /// This one, unless the type could not give any.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    pub(super) fn by_order<T: DeserializeOwned + Ord>() -> Self {
        Self(Some(|parts| {
            let mut seen = BTreeSet::<T>::new();
            first_repeat(parts, |value| seen.insert(value))
        }))
    }

    pub(super) fn by_hash<T: DeserializeOwned + Hash + Eq>() -> Self {
        Self(Some(|parts| {
            let mut seen = HashSet::<T>::new();
            first_repeat(parts, |value| seen.insert(value))
        }))
    }
}

/// One that does not parse is serde's to refuse.
pub(super) fn first_repeat<'de, T: DeserializeOwned>(
    mut parts: impl Iterator<Item = Deserializer<'de>>,
    mut is_new: impl FnMut(T) -> bool,
) -> Option<usize> {
    parts.position(|part| T::deserialize(part).is_ok_and(|value| !is_new(value)))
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
