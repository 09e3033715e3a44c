//! A [`Gateway`] over HTTP, as an axum router.

mod body;
mod envelope;
mod plain;
#[cfg(feature = "websocket")]
mod socket;
mod sse;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;

use self::envelope::Envelope;
#[cfg(feature = "websocket")]
pub use self::socket::SocketOptions;
use crate::{Caller, Gateway};

/// Serves `POST /api/<namespace>/<method>`, with the default [`Options`].
///
/// `POST /api/v1/<namespace>/<method>` is the same call with no envelope, as `openapi.json` has it.
/// With the feature `websocket`, `GET /api/socket` carries many calls and streams at once.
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
    let router = Router::new();
    #[cfg(feature = "websocket")]
    let router = router.route("/api/socket", axum::routing::get(socket::upgrade));
    router
        .route("/api/{typert_namespace}/{typert_method}", any(serve_call))
        .route("/api/v1/{typert_namespace}/{typert_method}", any(plain::serve))
        .with_state(Arc::new(Server { gateway, options }))
}

/// The limits and settings of a router.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The largest request body, in bytes. 16 MiB by default.
    pub max_body_bytes: usize,
    /// How often an idle stream or socket shows that it is alive. A client takes three heartbeats
    /// of silence for a lost connection. 3 s by default.
    pub heartbeat: Duration,
    /// Who may open a WebSocket, and what one may carry.
    #[cfg(feature = "websocket")]
    pub socket: SocketOptions,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_body_bytes: 16 << 20,
            heartbeat: Duration::from_secs(3),
            #[cfg(feature = "websocket")]
            socket: SocketOptions::default(),
        }
    }
}

struct Server {
    gateway: Gateway,
    options: Options,
}

/// The last two segments of a path. No name needs escapes, so none are decoded.
fn endpoint(uri: &Uri) -> &str {
    let path = uri.path();
    path.rmatch_indices('/').nth(1).map_or(path, |(slash, _)| &path[slash + 1..])
}

/// A request that never became a call: a status, and plain text that says why.
type Refusal = (StatusCode, String);

async fn serve_call(
    State(server): State<Arc<Server>>,
    request: Request,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    if head.method != Method::POST {
        return Err((StatusCode::NOT_FOUND, "a method is called with POST".into()));
    }
    let body = body::read_json(&head.headers, body, server.options.max_body_bytes).await?;
    let text = std::str::from_utf8(&body).map_err(|error| body::not_json(&error))?;
    let endpoint = endpoint(&head.uri);
    let parse = || Envelope::parse(text, endpoint).map_err(|error| body::not_json(&error));
    let Envelope { rpc_id, args } = Envelope::guess(text, endpoint).map_or_else(parse, Ok)?;
    let mounted =
        server.gateway.find(endpoint).map_err(|error| (StatusCode::NOT_FOUND, error.message))?;

    let outcome = match args {
        Ok(args) if mounted.is_stream() => {
            let cursor = sse::cursor(&head.headers);
            let caller = Caller::new(head.headers, head.extensions);
            // Boxed, so that every other call's future stays small.
            match Box::pin(server.gateway.open(mounted, args, cursor.as_deref(), caller)).await {
                Ok(flow) => return Ok(sse::respond(flow, server.options.heartbeat)),
                Err(error) => Err(error),
            }
        }
        Ok(args) => {
            server.gateway.dispatch(mounted, args, Caller::new(head.headers, head.extensions)).await
        }
        Err(error) => Err(error),
    };
    let outcome = match outcome {
        Err(error) => parse()?.args.and(Err(error)),
        succeeded => succeeded,
    };
    let json = header::HeaderValue::from_static("application/json");
    Ok(([(header::CONTENT_TYPE, json)], axum::body::Body::from(envelope::reply(rpc_id, &outcome)))
        .into_response())
}
