//! Mounts, interceptors, guards, validation, lookups and dispatch. It knows no transport.
//!
//! A carrier makes a `CallRequest`, hands it to `Gateway::dispatch`, and writes the `Outcome`. Apart
//! from a carrier's limits on its own bytes and connections, all that is decided about a call is
//! decided here.

mod arguments;
mod dispatch;
mod downloads;
mod form;
mod guard;
mod in_process;
mod intercept;
mod invoke;
mod items;
mod mount;
mod mounted;
mod reply;
mod request;
mod resolver;
mod run_to_end;
mod stream;
#[cfg(feature = "mcp")]
mod tools;
mod trace;
mod tracker;

use std::sync::Arc;
use std::time::Duration;

use http::Extensions;
use parking_lot::RwLock;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub(crate) use self::dispatch::within;
pub(crate) use self::guard::Guard;
use self::intercept::Interceptor;
pub use self::intercept::{Call, Next};
pub use self::items::{Item, Items};
pub use self::mount::{MountError, Mounting, Registration};
use self::mounted::{Methods, Mounted};
pub use self::reply::{Outcome, Reply};
pub(crate) use self::request::{Accepts, Arguments, CallRequest, Carrier};
pub use self::resolver::Resolver;
#[cfg(feature = "http")]
pub(crate) use self::run_to_end::spawn;
#[cfg(feature = "http")]
pub(crate) use self::stream::Ending;
pub(crate) use self::stream::OpenStream;
#[cfg(feature = "mcp")]
pub(crate) use self::tools::Tool;
pub(crate) use self::tracker::Tracked;
use self::tracker::Tracker;
use crate::service::{Caller, Denied, Lookup, Service};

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
    setup: RwLock<Arc<Setup>>,
    /// Every signal descends from it.
    shutdown: CancellationToken,
    /// Calls that are inside interceptors.
    intercepted: Tracker,
    running: Tracker,
    /// Downloads too.
    streams: Tracker,
    downloads: Arc<downloads::Downloads>,
    /// Those that a carrier holds by itself, which a server's own shutdown does not wait for.
    connections: Tracker,
}

/// What applies to every call. A call keeps the one that it started with.
#[derive(Clone, Default)]
struct Setup {
    interceptors: Vec<Interceptor>,
    guards: Vec<Guard>,
    state: Option<Arc<Extensions>>,
}

/// What a gateway takes on at once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Methods running, those whose clients left included. One more gets `too-many-calls`.
    /// As many again may wait in interceptors.
    pub calls: usize,
    /// Streams and downloads open. One more gets `too-many-calls`.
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

    /// Starts a mount that has interceptors or guards of its own.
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
        Arc::make_mut(&mut self.0.setup.write()).guards.push(Guard::new(guard));
    }

    /// Runs `around` around every call from now on, outside the guards. The first one given is the
    /// outermost.
    ///
    /// ```
    /// # let gateway = typert::Gateway::new();
    /// gateway.intercept(|call: typert::Call, next: typert::Next| async move {
    ///     let endpoint = call.endpoint().to_owned();
    ///     let outcome = next.run(call).await;
    ///     println!("{endpoint}: {}", if outcome.is_ok() { "ok" } else { "failed" });
    ///     outcome
    /// });
    /// ```
    ///
    /// It runs to its end though the client leaves. To refuse, return `Err(denied.into())`.
    pub fn intercept<F>(&self, around: impl Fn(Call, Next) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        Arc::make_mut(&mut self.0.setup.write()).interceptors.push(Interceptor::new(around));
    }

    /// Gives every call from now on a part of the app's state, such as its database, which
    /// [`Caller::require`] finds by its type.
    pub fn provide<T: Clone + Send + Sync + 'static>(&self, value: T) {
        let mut setup = self.0.setup.write();
        Arc::make_mut(Arc::make_mut(&mut setup).state.get_or_insert_default()).insert(value);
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

    /// Refuses new calls, ends every stream, fires every signal, and waits up to `grace` for the
    /// methods, interceptors and downloads that are running. Then it cuts the downloads off, and
    /// returns how many calls still run.
    pub async fn shutdown(&self, grace: Duration) -> usize {
        self.0.shutdown.cancel();
        let finished = async {
            self.0.running.wait().await;
            self.0.intercepted.wait().await;
            self.0.downloads.open.wait().await;
            let _ = timeout(LAST_FRAMES, self.0.connections.wait()).await;
        };
        let _ = timeout(grace, finished).await;
        self.0.downloads.cut.cancel();
        self.0.running.len().max(self.0.intercepted.len())
    }

    /// What tells a connection to close, and what it holds until it has sent its last frames.
    #[cfg(feature = "websocket")]
    pub(crate) fn connection(&self) -> (CancellationToken, Tracked) {
        (self.0.shutdown.child_token(), self.0.connections.track())
    }

    /// Gives the app's state to a caller that has no call yet, for a connection's guards.
    #[cfg(feature = "websocket")]
    pub(crate) fn with_state(&self, caller: Caller) -> Caller {
        caller.with_state(self.0.setup.read().state.clone())
    }

    /// Whether the method streams, if it is mounted. A connection has a limit on each kind.
    #[cfg(feature = "websocket")]
    pub(crate) fn is_stream(&self, endpoint: &str) -> Option<bool> {
        self.0.methods.read().get(endpoint).map(|mounted| mounted.is_stream())
    }

    /// Whether a query is mounted there.
    #[cfg(feature = "http")]
    pub(crate) fn is_query(&self, endpoint: &str) -> bool {
        self.0.methods.read().get(endpoint).is_some_and(|it| it.method.descriptor.is_query)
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
