use std::ops::Deref;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::WireError;
use crate::contract::model::ErrorCase;
use crate::wire::Wire;

/// A host object that clients name by an id. A method takes it as [`Live<T>`], and a
/// [resolver](crate::Gateway::resolver) finds it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be looked up by an id",
    note = "implement `typert::Lookup` for it, with a `KEY` and an `Id`"
)]
pub trait Lookup: Send + Sync + 'static {
    /// What the client's `$scope` calls it.
    const KEY: &'static str;
    /// What its resolvers may fail with. Each method that takes the lookup declares these too.
    const ERRORS: LookupErrors = LookupErrors(Vec::new);
    /// What travels in its place.
    type Id: Wire + DeserializeOwned + Send;
}

/// The value of [`Lookup::ERRORS`].
#[derive(Clone, Copy, Debug)]
pub struct LookupErrors(pub(crate) fn() -> Vec<ErrorCase>);

impl LookupErrors {
    /// The codes of `E`.
    pub const fn of<E: WireError>() -> Self {
        Self(E::cases)
    }
}

/// A parameter that travels as an id, under its name with `Id` added, and arrives as the object.
#[derive(Debug)]
pub struct Live<T>(Arc<T>);

impl<T> Live<T> {
    /// Wraps an object, to call a method directly.
    pub fn new(object: Arc<T>) -> Self {
        Self(object)
    }

    /// The shared object. Like `Arc`'s own functions, it leaves method names to `T`.
    pub fn into_arc(this: Self) -> Arc<T> {
        this.0
    }
}

impl<T> Clone for Live<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Live<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A service of which each `L` has its own instance, for `#[remote_scope(L)]` methods.
#[diagnostic::on_unimplemented(
    message = "nothing says which `{Self}` belongs to a `{L}`",
    note = "implement `typert::Scoped<{L}>` for `{Self}`"
)]
pub trait Scoped<L> {
    /// The instance that belongs to `owner`. `None` fails the call with `lookup-not-found`.
    fn select(owner: Live<L>) -> Option<Arc<Self>>;
}
