//! A [`Gateway`] over HTTP, as an axum router.
//!
//! Each route reads a request into a call, and writes the gateway's outcome in its own form.

mod arrival;
#[cfg(feature = "batch")]
mod batch;
pub(crate) mod body;
mod budget;
mod download;
pub(crate) mod envelope;
#[cfg(any(feature = "mcp", feature = "websocket"))]
pub(crate) mod origin;
mod plain;
mod query;
mod query_string;
pub(crate) mod response;
#[cfg(feature = "websocket")]
mod socket;
mod sse;
mod upload;

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Uri, Version};
use axum::response::Response;
use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;

#[cfg(feature = "batch")]
pub use self::batch::BatchOptions;
pub use self::budget::{Budget, Share};
#[cfg(feature = "websocket")]
pub use self::socket::SocketOptions;
use crate::gateway::{Accepts, Arguments, CallRequest, Carrier, Gateway};
use crate::service::Caller;

/// Serves `POST /api/<namespace>/<method>`, with the default [`Options`].
///
/// `POST /api/v1/<namespace>/<method>` is the same call with no envelope, as `openapi.json` has it.
/// That route also takes uploads, and a `GET` of a query.
/// With the feature `batch`, `POST /api/$batch` carries many calls in one request. With `websocket`,
/// `GET /api/socket` carries many calls and streams at once.
///
/// The router has no fallback, so it can be merged into or nested in any app. Tower layers around
/// it run first, and what they attach to the request reaches the [`Caller`].
pub fn router<S: Clone + Send + Sync + 'static>(gateway: Gateway) -> Router<S> {
    router_with(gateway, Options::default())
}

/// As [`router`], with other limits.
pub fn router_with<S: Clone + Send + Sync + 'static>(
    gateway: Gateway,
    options: Options,
) -> Router<S> {
    let server = Arc::new(Server::new(gateway, options));
    let route = |serve| Route { server: Arc::clone(&server), serve };
    let router = Router::new();
    // No namespace can start with `$`.
    #[cfg(feature = "batch")]
    let router = router
        .route("/api/$batch", axum::routing::post_service(route(batch::serve)))
        .route("/api/$batch/cancel", axum::routing::post_service(route(batch::cancel)));
    #[cfg(feature = "websocket")]
    let router = router.route("/api/socket", axum::routing::get_service(route(socket::serve)));
    router
        .route_service("/api/{typert_namespace}/{typert_method}", route(envelope::serve))
        .route_service("/api/v1/{typert_namespace}/{typert_method}", route(plain::serve))
}

/// The limits and settings of a router.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The largest JSON in a request, in bytes. 16 MiB by default. An upload has a limit of its own.
    pub max_body_bytes: usize,
    /// The memory that all bodies and socket messages may hold together while they arrive, beyond the
    /// first 16 KiB of each. A body that needs more gets 429. 256 MiB by default; one always fits.
    pub max_buffered_bytes: usize,
    /// Takes the place of `max_buffered_bytes`, and is stricter: a request counts until its call has
    /// ended, and a socket message by the size that it announces. None by default.
    pub request_budget: Option<Budget>,
    /// Counts replies and stream items until they are written. While it is used up, a stream that
    /// has over 16 KiB to send ends with `too-many-calls`. A reply is never refused, so have an
    /// interceptor [`take`](Budget::take) from it before methods with large results. None by default.
    pub reply_budget: Option<Budget>,
    /// How long a body may stall before it gets 408. In that time it must end, or grow by 1 KiB and
    /// by a twentieth. So must a socket message of over 16 KiB. An upload needs only the 1 KiB. 30 s
    /// by default.
    pub body_timeout: Duration,
    /// How often an idle stream or socket shows that it is alive. A client takes three heartbeats
    /// of silence for a lost connection. 3 s by default.
    pub heartbeat: Duration,
    /// What a batch may hold.
    #[cfg(feature = "batch")]
    pub batch: BatchOptions,
    /// Who may open a WebSocket, and what one may carry.
    #[cfg(feature = "websocket")]
    pub socket: SocketOptions,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_body_bytes: 16 << 20,
            max_buffered_bytes: 256 << 20,
            request_budget: None,
            reply_budget: None,
            body_timeout: Duration::from_secs(30),
            heartbeat: Duration::from_secs(3),
            #[cfg(feature = "batch")]
            batch: BatchOptions::default(),
            #[cfg(feature = "websocket")]
            socket: SocketOptions::default(),
        }
    }
}

pub(crate) struct Server {
    pub(crate) gateway: Gateway,
    options: Options,
    /// What the requests that are arriving share.
    requests: Budget,
    #[cfg(feature = "batch")]
    batches: batch::Batches,
}

impl Server {
    pub(crate) fn new(gateway: Gateway, options: Options) -> Self {
        let own = || Budget::new(options.max_buffered_bytes);
        Self {
            #[cfg(feature = "batch")]
            batches: batch::Batches::new(&options.batch),
            requests: options.request_budget.clone().unwrap_or_else(own),
            gateway,
            options,
        }
    }

    /// A reply, which counts against the `reply_budget` until it has been written.
    fn reply(&self, bytes: Vec<u8>) -> Bytes {
        budget::reply(self.options.reply_budget.as_ref(), bytes)
    }
}

/// An id that another client cannot guess: std hashes with keys from the system's random source.
#[cfg(any(feature = "batch", feature = "mcp"))]
pub(crate) fn random_id() -> String {
    use std::hash::{BuildHasher, RandomState};

    let keyed = RandomState::new();
    format!("{:016x}{:016x}", keyed.hash_one(0), keyed.hash_one(1))
}

/// The last two segments of a path. No name needs escapes, so none are decoded.
fn endpoint(uri: &Uri) -> &str {
    let path = uri.path();
    let mut slashes = path.bytes().enumerate().rev().filter(|(_, byte)| *byte == b'/');
    slashes.nth(1).map_or(path, |(slash, _)| &path[slash + 1..])
}

/// A request that never became a call: a status, and plain text that says why.
pub(crate) type Refusal = (StatusCode, String);

fn call(head: Parts, arguments: Arguments) -> CallRequest {
    let carrier = if head.method == Method::POST { Carrier::Post } else { Carrier::Get };
    // HTTP/1.0 ends a body of unknown length by closing, which is also all that a cut looks like.
    let accepts =
        if head.version < Version::HTTP_11 { Accepts::NoUnsizedFile } else { Accepts::Any };
    let (endpoint, cursor) = (endpoint(&head.uri).to_owned(), sse::cursor(&head.headers));
    let caller = Caller::new(head.headers, head.extensions);
    CallRequest { endpoint, arguments, caller, cursor, accepts, carrier }
}

type Serving = BoxFuture<'static, Result<Response, Infallible>>;

/// A service of our own spares each call axum's method router and extractors.
#[derive(Clone)]
struct Route {
    server: Arc<Server>,
    serve: fn(Arc<Server>, Request) -> Serving,
}

impl tower_service::Service<Request> for Route {
    type Response = Response;
    type Error = Infallible;
    type Future = Serving;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request) -> Serving {
        let is_head = request.method() == Method::HEAD;
        let serving = (self.serve)(Arc::clone(&self.server), request);
        // HTTP/2 takes a body in the reply to HEAD for an error.
        if is_head { Box::pin(serving.map_ok(|it| it.map(|_| Body::empty()))) } else { serving }
    }
}
