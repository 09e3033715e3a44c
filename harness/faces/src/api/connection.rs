//! The `connection` plugin: it owns `/api`, and carries calls from HTTP to the gateway.

use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use cordis::{Context, Need, Plugin};
use harness_plugins::remote::Api;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower::ServiceExt;
use typert::{Caller, Denied};

use super::access::{Access, Stranger};
use super::budgets::Budgets;
use crate::webserver::{Route, WebServer};

const LOGIN: &str = "/api/login";
const JSON: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "application/json")];
const SOCKET: &str = "/api/socket";
/// A client takes three missed heartbeats for a lost connection.
const HEARTBEAT: Duration = Duration::from_millis(1500);

pub(crate) struct Connection;

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The largest request body.
    max_request_body_bytes: NonZeroUsize,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_request_body_bytes: const { NonZeroUsize::new(16 << 20).unwrap() } }
    }
}

impl Plugin for Connection {
    const NAME: &'static str = "connection";
    const ABOUT: &'static str = "Serves the gateway under /api: calls, streams and a WebSocket.";
    type Config = Config;

    fn inject() -> Vec<Need> {
        vec![
            Need::of::<WebServer>(),
            Need::of::<Access>(),
            Need::of::<Api>(),
            Need::of::<Budgets>(),
        ]
    }

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        let access = ctx.require::<Access>()?;
        let mut options = typert::http::Options::default();
        options.max_body_bytes = config.max_request_body_bytes.get();
        options.heartbeat = HEARTBEAT;
        let budgets = ctx.require::<Budgets>()?;
        options.request_budget = Some(budgets.requests.clone());
        options.reply_budget = Some(budgets.replies.clone());
        let guarding = access.clone();
        options.socket.guard(move |caller| std::future::ready(guard_socket(&guarding, &caller)));
        let router = typert::http::router_with(ctx.require::<Api>()?.0.clone(), options);
        ctx.require::<WebServer>()?.route(&ctx, Route::Prefix("/api".into()), move |request| {
            answer(access.clone(), router.clone(), request)
        })
    }
}

async fn answer(access: Arc<Access>, router: Router, request: Request) -> Response {
    let uri = request.uri().clone();
    // A stranger's body is never read.
    let answered = match uri.path() {
        LOGIN => log_in(&access, &request),
        SOCKET => upgrade(&access, router, request).await,
        _ => call(&access, router, request).await,
    };
    let mut response = answered.unwrap_or_else(|stranger| refuse(stranger, uri.path()));
    let is_overloaded = response.status() == StatusCode::TOO_MANY_REQUESTS;
    let headers = response.headers_mut();
    if is_overloaded {
        headers.entry(header::RETRY_AFTER).or_insert(HeaderValue::from_static("1"));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

async fn call(access: &Access, router: Router, request: Request) -> Result<Response, Stranger> {
    access.check_caller(request.headers())?;
    Ok(router.oneshot(request).await.into_response())
}

fn log_in(access: &Access, request: &Request) -> Result<Response, Stranger> {
    if request.method() != Method::POST {
        return Ok((StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")]).into_response());
    }
    let login = access.log_in(request.headers())?;
    Ok((JSON, json!({ "login": login }).to_string()).into_response())
}

/// Carries a refusal out of the socket's guard, which cannot answer with a 429 itself.
#[derive(Clone, Default)]
struct Refused(Arc<OnceLock<Stranger>>);

/// A socket's token may ride in its subprotocol, where only the upgrade's own guard finds it.
async fn upgrade(
    access: &Access,
    router: Router,
    mut request: Request,
) -> Result<Response, Stranger> {
    access.check_origin(request.headers())?;
    let refused = Refused::default();
    request.extensions_mut().insert(refused.clone());
    let response = router.oneshot(request).await.into_response();
    refused.0.get().cloned().map_or(Ok(response), Err)
}

fn guard_socket(access: &Access, caller: &Caller) -> Result<(), Denied> {
    let Err(stranger) = access.check_caller(caller.headers()) else { return Ok(()) };
    let refused = caller.get::<Refused>().unwrap_or_default();
    Err(refused.0.get_or_init(|| stranger).denied())
}

/// The error in the form that the route would have given it.
fn refuse(stranger: Stranger, path: &str) -> Response {
    let message = stranger.to_string();
    let mut body = json!({ "code": stranger.code(), "message": message, "details": {} });
    if !path.starts_with("/api/v1/") && path != LOGIN {
        let result = json!({ "ok": false, "error": body });
        body = json!({ "type": "server-response", "rpcId": "invalid-request", "result": result });
    }
    let (head, _) = stranger.into_response().into_parts();
    (head, JSON, body.to_string()).into_response()
}
