//! Mounts, lookups, guards, validation and dispatch. It knows no transport.
//!
//! A call passes in order: the guards, the argument names, the schema, serde, the lookups, the
//! method, and the checks on its result.

mod arguments;
mod call;
mod explain;
mod flow;
mod guard;
mod mount;
mod mounted;
mod places;
mod repeated_keys;
mod repeated_values;
mod resolver;
mod whole_numbers;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

#[cfg(feature = "websocket")]
pub(crate) use self::call::within;
#[cfg(feature = "http")]
pub(crate) use self::flow::{Ending, Flow};
pub use self::flow::{Item, Items};
pub use self::guard::Denied;
pub(crate) use self::guard::Guard;
pub use self::mount::{MountError, Mounting, Registration};
pub(crate) use self::mounted::Mounted;
pub use self::resolver::Resolver;
use crate::service::returns::Reply;
use crate::{CallError, Caller, Lookup, Service};

/// How long a shutdown waits for clients that are slow to take their last frames.
const LAST_FRAMES: Duration = Duration::from_secs(1);

/// Calls the services that are mounted on it. Clones share everything.
#[derive(Clone, Default)]
pub struct Gateway(Arc<Shared>);

#[derive(Default)]
struct Shared {
    limits: Limits,
    methods: RwLock<HashMap<Arc<str>, Arc<Mounted>>>,
    resolvers: resolver::Registry,
    guards: RwLock<Arc<[Guard]>>,
    /// Every signal descends from it.
    shutdown: CancellationToken,
    running: TaskTracker,
    streams: TaskTracker,
    /// Those that a carrier holds by itself, which a server's own shutdown does not wait for.
    connections: TaskTracker,
}

/// What a gateway takes on at once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Methods running, those whose clients left included. One more gets `too-many-calls`.
    pub calls: usize,
    /// Streams open. One more gets `too-many-calls`.
    pub streams: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { calls: 10_000, streams: 100_000 }
    }
}

impl Gateway {
    /// A gateway with nothing mounted, and the default [`Limits`].
    pub fn new() -> Self {
        Self::default()
    }

    /// A gateway with nothing mounted.
    pub fn with_limits(limits: Limits) -> Self {
        Self(Arc::new(Shared { limits, ..Shared::default() }))
    }

    /// Serves the methods of `service` until the registration is dropped.
    ///
    /// # Errors
    /// Nothing is mounted if a type cannot be projected, or if an endpoint is taken.
    pub fn mount<S: Service>(&self, service: Arc<S>) -> Result<Registration, MountError> {
        self.service(service).mount()
    }

    /// Starts a mount that has guards of its own.
    pub fn service<S: Service>(&self, service: Arc<S>) -> Mounting {
        Mounting::new(self, S::methods(), Some(service))
    }

    /// Starts the mount of a service that has only `#[remote_scope]` methods, and so no instance.
    pub fn scoped_service<S: Service>(&self) -> Mounting {
        Mounting::new(self, S::methods(), None)
    }

    /// Runs `guard` before every call from now on, ahead of each service's own guards.
    pub fn guard<F>(&self, guard: impl Fn(Caller) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<(), Denied>> + Send + 'static,
    {
        let mut guards = self.0.guards.write();
        *guards = guards.iter().cloned().chain([Guard::new(guard)]).collect();
    }

    /// Finds each `T` by its id, until the registration is dropped.
    ///
    /// # Errors
    /// If `T` has a resolver, or if this one has a code that [`Lookup::ERRORS`] does not declare.
    pub fn resolver<T: Lookup>(
        &self,
        resolver: impl Resolver<T>,
    ) -> Result<Registration, MountError> {
        resolver::register(self, resolver, resolver::Rank::Default)
    }

    /// Takes the place of `T`'s resolver, present or future, until the registration is dropped.
    /// Of several overrides the latest is used.
    ///
    /// # Errors
    /// If it has a code that [`Lookup::ERRORS`] does not declare.
    pub fn override_resolver<T: Lookup>(
        &self,
        resolver: impl Resolver<T>,
    ) -> Result<Registration, MountError> {
        resolver::register(self, resolver, resolver::Rank::Override)
    }

    /// The endpoints that are mounted now, sorted. A namespace exists while it has one.
    pub fn endpoints(&self) -> Vec<String> {
        let mut endpoints: Vec<String> =
            self.0.methods.read().keys().map(|it| it.to_string()).collect();
        endpoints.sort();
        endpoints
    }

    /// Calls a method in process, with every check that a remote call gets. `args` is the object of
    /// named arguments. Dropping the future fires the method's [`Signal`](crate::Signal).
    ///
    /// # Errors
    /// What a client would get.
    pub async fn call(
        &self,
        endpoint: &str,
        args: Value,
        caller: Caller,
    ) -> Result<Value, CallError> {
        match self.dispatch(self.find(endpoint)?, &args.to_string(), caller).await? {
            Reply::Void => Ok(Value::Null),
            Reply::Json(json) => serde_json::from_str(&json).map_err(CallError::internal),
        }
    }

    /// As [`call`](Self::call), for a method that streams. With the `cursor` of an [`Item`], it
    /// goes on after that item.
    ///
    /// # Errors
    /// What a client would get before the stream opens.
    pub async fn stream(
        &self,
        endpoint: &str,
        args: Value,
        cursor: Option<&str>,
        caller: Caller,
    ) -> Result<Items, CallError> {
        self.open(self.find(endpoint)?, &args.to_string(), cursor, caller).await.map(Items::new)
    }

    /// Refuses new calls, ends every stream, fires every signal, and waits up to `grace` for the
    /// methods that are running. Returns how many still run.
    pub async fn shutdown(&self, grace: Duration) -> usize {
        self.0.shutdown.cancel();
        self.0.running.close();
        self.0.connections.close();
        let finished = async {
            self.0.running.wait().await;
            let _ = timeout(LAST_FRAMES, self.0.connections.wait()).await;
        };
        let _ = timeout(grace, finished).await;
        self.0.running.len()
    }

    /// What tells a connection to close, and what it holds until it has sent its last frames.
    #[cfg(feature = "websocket")]
    pub(crate) fn connection(
        &self,
    ) -> (CancellationToken, tokio_util::task::task_tracker::TaskTrackerToken) {
        (self.0.shutdown.child_token(), self.0.connections.token())
    }

    pub(crate) fn find(&self, endpoint: &str) -> Result<Arc<Mounted>, CallError> {
        let mounted = self.0.methods.read().get(endpoint).cloned();
        mounted.ok_or_else(|| {
            let message = format!("no method is mounted at `{}`", explain::shorten(endpoint));
            CallError::new("method-unavailable", message)
        })
    }
}

impl std::fmt::Debug for Gateway {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Gateway")
            .field("endpoints", &self.endpoints())
            .finish_non_exhaustive()
    }
}
