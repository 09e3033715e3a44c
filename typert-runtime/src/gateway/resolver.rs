//! What turns an id into a live object.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::RwLock;
use serde_json::json;

use super::{Gateway, MountError, Registration};
use crate::contract::codes::Code;
use crate::contract::model::ErrorCase;
use crate::contract::projection::have_same_details;
use crate::service::method::{Erased, unerase};
use crate::service::parameter::LookupBinding;
use crate::service::{CallError, Caller, Live, Lookup, WireError};

/// Finds a `T` by its id. An async closure of the id and the [`Caller`] is one.
pub trait Resolver<T: Lookup>: Send + Sync + 'static {
    /// How it fails. [`Lookup::ERRORS`] must declare its codes.
    type Error: WireError;

    /// The object, or `None` for `lookup-not-found`.
    fn resolve(
        &self,
        id: T::Id,
        caller: Caller,
    ) -> impl Future<Output = Result<Option<Arc<T>>, Self::Error>> + Send;
}

impl<T: Lookup, E: WireError, F, R> Resolver<T> for R
where
    R: Fn(T::Id, Caller) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Option<Arc<T>>, E>> + Send,
{
    type Error = E;

    fn resolve(
        &self,
        id: T::Id,
        caller: Caller,
    ) -> impl Future<Output = Result<Option<Arc<T>>, E>> + Send {
        self(id, caller)
    }
}

type Resolve =
    dyn Fn(Erased, Caller) -> BoxFuture<'static, Result<Option<Erased>, CallError>> + Send + Sync;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Default,
    Override,
}

/// For each lookup, its resolvers in the order that they came.
#[derive(Default)]
pub(super) struct Registry(RwLock<HashMap<TypeId, Vec<Entry>>>);

type Entry = (Rank, Arc<Resolve>);

impl Registry {
    /// The `Live<T>` for an id.
    pub(super) async fn resolve(
        &self,
        lookup: &LookupBinding,
        argument: &str,
        id: Erased,
        caller: &Caller,
    ) -> Result<Erased, CallError> {
        let chosen =
            |entries: &Vec<Entry>| entries.iter().max_by_key(|it| it.0).map(|it| it.1.clone());
        let resolve = self.0.read().get(&lookup.object).and_then(chosen).ok_or_else(|| {
            CallError::new(
                Code::ServiceUnavailable,
                format!("the lookup `{}` has no resolver", lookup.key),
            )
        })?;
        resolve(id, caller.clone()).await?.ok_or_else(|| not_found(lookup, argument))
    }
}

pub(super) fn not_found(lookup: &LookupBinding, argument: &str) -> CallError {
    CallError::new(Code::LookupNotFound, format!("`{argument}` names no {}", lookup.key))
        .with(json!({ "lookup": lookup.key, "argument": argument }))
}

pub(super) fn register<T: Lookup, R: Resolver<T>>(
    gateway: &Gateway,
    resolver: R,
    rank: Rank,
) -> Result<Registration, MountError> {
    check_declared(T::KEY, &R::Error::cases(), &(T::ERRORS.0)())?;
    let resolver = Arc::new(resolver);
    let resolve: Arc<Resolve> = Arc::new(move |id, caller| {
        let resolver = Arc::clone(&resolver);
        Box::pin(async move {
            let found =
                resolver.resolve(unerase(id), caller).await.map_err(R::Error::into_call_error)?;
            Ok(found.map(|object| Box::new(Live::new(object)) as Erased))
        })
    });

    let mut registry = gateway.0.resolvers.0.write();
    let entries = registry.entry(TypeId::of::<T>()).or_default();
    if rank == Rank::Default && entries.iter().any(|entry| entry.0 == Rank::Default) {
        return Err(MountError::ResolverTaken(T::KEY));
    }
    entries.push((rank, Arc::clone(&resolve)));
    Ok(Registration::new(gateway, move |shared| {
        if let Some(entries) = shared.resolvers.0.write().get_mut(&TypeId::of::<T>()) {
            entries.retain(|entry| !Arc::ptr_eq(&entry.1, &resolve));
        }
    }))
}

/// Refuses an error of a resolver's that the lookup's methods do not declare.
fn check_declared(
    key: &'static str,
    errors: &[ErrorCase],
    declared: &[ErrorCase],
) -> Result<(), MountError> {
    for error in errors {
        let known = declared.iter().find(|it| it.code == error.code);
        if !known.map_or(Ok(false), |known| have_same_details(known, error))? {
            return Err(MountError::UndeclaredCode { key, code: error.code });
        }
    }
    Ok(())
}
