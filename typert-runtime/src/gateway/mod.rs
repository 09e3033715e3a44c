//! Mounts, lookups, guards, validation and dispatch. It knows no transport.
//!
//! A carrier makes a `Call`, hands it to `Gateway::dispatch`, and writes the `Outcome`. Apart from a
//! carrier's limits on its own bytes and connections, all that is decided about a call is decided here.

mod arguments;
mod call;
mod dispatch;
mod guard;
mod items;
mod mount;
mod mounted;
mod resolver;
mod stream;
mod tracker;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub(crate) use self::call::{Accepts, Arguments, Call, Outcome};
#[cfg(feature = "http")]
pub(crate) use self::dispatch::spawn;
#[cfg(feature = "websocket")]
pub(crate) use self::dispatch::within;
pub use self::guard::Denied;
pub(crate) use self::guard::Guard;
pub use self::items::{Item, Items};
pub use self::mount::{MountError, Mounting, Registration};
use self::mounted::{Methods, Mounted};
pub use self::resolver::Resolver;
#[cfg(feature = "http")]
pub(crate) use self::stream::Ending;
pub(crate) use self::stream::OpenStream;
pub(crate) use self::tracker::Tracked;
use self::tracker::Tracker;
use crate::service::returns::Reply;
use crate::service::{CallError, Caller, Lookup, Service};

/// How long a shutdown waits for clients that are slow to take their last frames.
const LAST_FRAMES: Duration = Duration::from_secs(1);

/// Calls the services that are mounted on it. Clones share everything.
#[derive(Clone, Default)]
pub struct Gateway(Arc<Shared>);

#[derive(Default)]
struct Shared {
    limits: Limits,
    methods: RwLock<Methods>,
    resolvers: Arc<resolver::Registry>,
    guards: RwLock<Option<Arc<[Guard]>>>,
    /// Every signal descends from it.
    shutdown: CancellationToken,
    running: Tracker,
    streams: Tracker,
    /// Those that a carrier holds by itself, which a server's own shutdown does not wait for.
    connections: Tracker,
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
        *guards =
            Some([guards.as_deref().unwrap_or_default(), &[Guard::new(guard)]].concat().into());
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
        self.0.methods.read().all().iter().map(|mounted| mounted.endpoint.to_string()).collect()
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
        let call = Call::in_process(endpoint, &args, caller, Accepts::Value);
        match self.dispatch(call).await? {
            Reply::Value(json) => serde_json::from_slice(&json).map_err(CallError::internal),
            Reply::Void | Reply::Stream(_) => Ok(Value::Null),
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
        let cursor = cursor.map(str::to_owned);
        let call = Call { cursor, ..Call::in_process(endpoint, &args, caller, Accepts::Stream) };
        match self.dispatch(call).await? {
            Reply::Stream(stream) => Ok(Items::new(stream)),
            Reply::Void | Reply::Value(_) => unreachable!("the call accepts only a stream"),
        }
    }

    /// Refuses new calls, ends every stream, fires every signal, and waits up to `grace` for the
    /// methods that are running. Returns how many still run.
    pub async fn shutdown(&self, grace: Duration) -> usize {
        self.0.shutdown.cancel();
        let finished = async {
            self.0.running.wait().await;
            let _ = timeout(LAST_FRAMES, self.0.connections.wait()).await;
        };
        let _ = timeout(grace, finished).await;
        self.0.running.len()
    }

    /// What tells a connection to close, and what it holds until it has sent its last frames.
    #[cfg(feature = "websocket")]
    pub(crate) fn connection(&self) -> (CancellationToken, Tracked) {
        (self.0.shutdown.child_token(), self.0.connections.track())
    }

    /// Whether the method streams, if it is mounted. A connection has a limit on each kind.
    #[cfg(feature = "websocket")]
    pub(crate) fn is_stream(&self, endpoint: &str) -> Option<bool> {
        self.0.methods.read().get(endpoint).map(|mounted| mounted.is_stream())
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
