//! The `connection` plugin: it owns `/api`, and carries calls from HTTP to the gateway.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use cordis::{Context, Need, Plugin};
use harness_plugins::remote::Api;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower::ServiceExt;

use super::access::{Access, Stranger};
use crate::webserver::{Route, WebServer};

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
        vec![Need::of::<WebServer>(), Need::of::<Access>(), Need::of::<Api>()]
    }

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        let access = ctx.require::<Access>()?;
        let mut options = typert::http::Options::default();
        options.max_body_bytes = config.max_request_body_bytes.get();
        options.heartbeat = HEARTBEAT;
        options.socket.guard(access.guard());
        let router = typert::http::router_with(ctx.require::<Api>()?.0.clone(), options);
        ctx.require::<WebServer>()?.route(&ctx, Route::Prefix("/api".into()), move |request| {
            answer(access.clone(), router.clone(), request)
        })
    }
}

async fn answer(access: Arc<Access>, router: Router, request: Request) -> Response {
    // A stranger's body is never read. A socket's token may ride in its subprotocol, where only
    // the upgrade's own guard finds it.
    let admitted = match request.uri().path() {
        SOCKET => access.check_origin(request.headers()),
        _ => access.check_caller(request.headers()),
    };
    let mut response = match admitted {
        Ok(()) => router.oneshot(request).await.into_response(),
        Err(stranger) => refuse(stranger, request.uri().path()),
    };
    let headers = response.headers_mut();
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// The error in the form that the route would have given it.
fn refuse(stranger: Stranger, path: &str) -> Response {
    let code = if matches!(stranger, Stranger::NoToken) { "unauthorized" } else { "forbidden" };
    let mut body = json!({ "code": code, "message": stranger.to_string(), "details": {} });
    if !path.starts_with("/api/v1/") {
        let result = json!({ "ok": false, "error": body });
        body = json!({ "type": "server-response", "rpcId": "invalid-request", "result": result });
    }
    let (head, _) = stranger.into_response().into_parts();
    (head, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}
