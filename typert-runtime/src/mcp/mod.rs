//! The `#[remote(tool)]` methods of a [`Gateway`] as MCP tools, over streamable HTTP.
//!
//! ```
//! # let gateway = typert::Gateway::new();
//! let app: axum::Router = typert::http::router(gateway.clone()).merge(typert::mcp::router(gateway));
//! ```
//!
//! This carrier reads its own messages, where an MCP library would hand it parsed ones. That way a
//! tool's arguments get the same parser, checks and limits as those of any other call.

mod cancel;
mod message;
mod tools;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use self::cancel::InFlight;
use self::message::{Fault, Message, Replier, VERSIONS, code};
use crate::gateway::Gateway;
use crate::http::{self, body, random_id};
use crate::json::{Node, shorten};
use crate::service::Caller;

/// Serves `POST /mcp`, with the default [`Options`].
///
/// As with [`http::router`], it has no fallback, and what tower layers attach reaches the [`Caller`].
pub fn router<S: Clone + Send + Sync + 'static>(gateway: Gateway) -> Router<S> {
    router_with(gateway, Options::default())
}

/// As [`router`], with other settings.
pub fn router_with<S: Clone + Send + Sync + 'static>(
    gateway: Gateway,
    options: Options,
) -> Router<S> {
    let limits = http::Options { max_body_bytes: options.max_body_bytes, ..Default::default() };
    let http = http::Server::new(gateway, limits);
    let server = Arc::new(Server { http, options, in_flight: InFlight::default() });
    let serve = move |request: Request| async move { server.serve(request).await };
    Router::new().route("/mcp", axum::routing::any(serve))
}

/// How the server presents itself, and who may reach it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The product's name, which clients show.
    pub name: String,
    /// The product's version.
    pub version: String,
    /// What a model should know before it uses the tools.
    pub instructions: Option<String>,
    /// The origins whose pages may call, such as `https://app.example`. A program that sends no
    /// `Origin` always may, and so may the server's own pages on loopback.
    pub allowed_origins: Vec<String>,
    /// A `WWW-Authenticate` header, which tells a client where to sign in with OAuth. With one, a
    /// caller who is `unauthorized` gets 401, in place of a shorter list or a tool error.
    pub challenge: Option<HeaderValue>,
    /// The largest message, in bytes. 16 MiB by default.
    pub max_body_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            name: "typert".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            instructions: None,
            allowed_origins: Vec::new(),
            challenge: None,
            max_body_bytes: http::Options::default().max_body_bytes,
        }
    }
}

struct Server {
    http: http::Server,
    options: Options,
    in_flight: InFlight,
}

impl Server {
    async fn serve(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let read = async {
            self.check_origin(&head.headers)?;
            if head.method != ::http::Method::POST {
                return Err(Fault::of_http((StatusCode::METHOD_NOT_ALLOWED, "use POST".into())));
            }
            body::read_json(&self.http, &head.headers, body).await.map_err(Fault::of_http)
        };
        match read.await.and_then(Message::parse) {
            Ok(message) => {
                let replier = message.replier(&head.headers, self.info());
                self.answer(message, head, &replier).await.unwrap_or_else(|it| replier.fault(it))
            }
            Err(fault) => Replier::default().fault(fault),
        }
    }

    async fn answer(
        &self,
        message: Message,
        head: Parts,
        replier: &Replier,
    ) -> Result<Response, Fault> {
        let session = head.headers.get(cancel::SESSION).cloned();
        let Some(id) = message.id().map(str::to_owned) else {
            if let ("notifications/cancelled", Some(session), Some(id)) =
                (message.method(), session, message.parameter("requestId"))
            {
                self.in_flight.cancel(session, id.text());
            }
            return Ok(StatusCode::ACCEPTED.into_response());
        };
        message.check_headers(&head.headers)?;
        let caller = Caller::new(head.headers, head.extensions);
        match (message.method(), replier.is_stateless) {
            ("initialize", false) => Ok(self.initialize(&message, replier)),
            ("ping", false) => Ok(replier.result(json!({}))),
            ("server/discover", true) => {
                let mut result = self.about();
                result["supportedVersions"] = json!(VERSIONS);
                Ok(replier.cacheable(result))
            }
            ("tools/list", _) => tools::list(self, caller, replier).await,
            ("tools/call", _) => {
                let call = tools::call(self, message, caller, replier);
                // A request that was cancelled gets no reply, which only a stream of events can say.
                let cancelled =
                    || Ok([(header::CONTENT_TYPE, "text/event-stream")].into_response());
                self.in_flight.run(session, id, call).await.unwrap_or_else(cancelled)
            }
            (method, is_stateless) => {
                let status = if is_stateless { StatusCode::NOT_FOUND } else { StatusCode::OK };
                let message = format!("this server has tools alone, and no `{}`", shorten(method));
                Err(Fault::new(status, code::METHOD_NOT_FOUND, message))
            }
        }
    }

    /// The handshake of the revisions before 2026-07-28.
    fn initialize(&self, message: &Message, replier: &Replier) -> Response {
        let wanted = message.parameter("protocolVersion").and_then(Node::as_str);
        let known = VERSIONS[1..].iter().find(|version| Some(**version) == wanted);
        let mut result = self.about();
        result["protocolVersion"] = json!(known.unwrap_or(&VERSIONS[1]));
        result["serverInfo"] = self.info();
        ([(cancel::SESSION, random_id())], replier.result(result)).into_response()
    }

    fn about(&self) -> Value {
        let mut about = json!({ "capabilities": { "tools": {} } });
        if let Some(instructions) = &self.options.instructions {
            about["instructions"] = json!(instructions);
        }
        about
    }

    fn info(&self) -> Value {
        json!({ "name": self.options.name, "version": self.options.version })
    }

    /// After DNS rebinding, a stranger's page has the `Origin` that `Host` names. So the two being
    /// equal proves something only for a loopback address, which no stranger's name can be.
    fn check_origin(&self, headers: &HeaderMap) -> Result<(), Fault> {
        let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
        let origin = origin.to_str().unwrap_or("null");
        let is_loopback = origin
            .parse::<Uri>()
            .is_ok_and(|origin| matches!(origin.host(), Some("localhost" | "127.0.0.1" | "[::1]")));
        if is_loopback && http::origin::is_own(origin, headers) {
            return Ok(());
        }
        http::origin::check_listed(origin, &self.options.allowed_origins).map_err(Fault::of_http)
    }
}
