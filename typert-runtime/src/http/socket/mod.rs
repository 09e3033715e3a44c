//! Any number of calls and streams on one WebSocket. This file decides who may open one.

mod calls;
mod connection;
mod credentials;
mod frames;
mod handshake;
mod incoming;
mod items;
mod meter;

use std::fmt;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};

use self::credentials::Credentials;
use super::{Refusal, Server, Serving, origin, plain};
use crate::gateway::{Guard, spawn};
use crate::service::{Caller, Denied};

/// Who may open a WebSocket, and what one may carry.
#[derive(Clone)]
#[non_exhaustive]
pub struct SocketOptions {
    /// Other origins whose pages may connect, such as `https://app.example`. A page of the server's
    /// own origin always may, and so may a program that sends no `Origin`.
    pub allowed_origins: Vec<String>,
    /// The only headers that a client may send inside the socket, where no proxy sees them. `None`,
    /// the default, is `Authorization` alone. Any other is refused by name.
    pub allowed_headers: Option<Vec<HeaderName>>,
    /// Calls in flight on one connection. One more gets `too-many-calls`. 4,096 by default.
    pub max_calls: usize,
    /// Streams open on one connection. One more gets `too-many-calls`. 8,192 by default.
    pub max_streams: usize,
    /// The largest message from a client, in bytes. 16 MiB by default.
    pub max_frame_bytes: usize,
    guards: Vec<Guard>,
}

impl Default for SocketOptions {
    fn default() -> Self {
        Self {
            allowed_origins: Vec::new(),
            allowed_headers: None,
            max_calls: 4096,
            max_streams: 8192,
            max_frame_bytes: 16 << 20,
            guards: Vec::new(),
        }
    }
}

impl SocketOptions {
    /// Runs `guard` on each upgrade request, which it may refuse with 401, 403 or 429. What it attaches
    /// to the caller reaches every call on that connection, and their own guards still run.
    pub fn guard<F>(&mut self, guard: impl Fn(Caller) -> F + Send + Sync + 'static) -> &mut Self
    where
        F: Future<Output = Result<(), Denied>> + Send + 'static,
    {
        self.guards.push(Guard::new(guard));
        self
    }

    /// Browsers apply no CORS to a WebSocket, and they send cookies with it.
    fn check_origin(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
        let origin = origin.to_str().unwrap_or("null");
        match origin::is_own(origin, headers) {
            true => Ok(()),
            false => origin::check_listed(origin, &self.allowed_origins),
        }
    }
}

impl fmt::Debug for SocketOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SocketOptions")
            .field("allowed_origins", &self.allowed_origins)
            .field("allowed_headers", &self.allowed_headers)
            .field("max_calls", &self.max_calls)
            .field("max_streams", &self.max_streams)
            .field("max_frame_bytes", &self.max_frame_bytes)
            .finish_non_exhaustive()
    }
}

pub(super) fn serve(server: Arc<Server>, request: Request) -> Serving {
    Box::pin(async move { Ok(upgrade(server, request).await.into_response()) })
}

/// A browser hides why an upgrade failed, so a plain GET gets the same refusals, or else 426.
async fn upgrade(server: Arc<Server>, request: Request) -> Result<Response, Refusal> {
    let (mut head, _) = request.into_parts();
    let options = &server.options.socket;
    options.check_origin(&head.headers)?;
    let accepted = handshake::accept(&mut head);
    let credentials = Credentials::of(head, options)?;
    let caller = server.gateway.with_state(credentials.connected().clone());
    for guard in &options.guards {
        guard.admit(&caller).await.map_err(|it| (plain::status(&it), it.message))?;
    }
    let (stopping, counted) = server.gateway.connection();
    if stopping.is_cancelled() {
        return Err((StatusCode::SERVICE_UNAVAILABLE, "the server is shutting down".into()));
    }
    let (response, upgraded) = accepted.map_err(|flaw| {
        (StatusCode::UPGRADE_REQUIRED, format!("this path takes a WebSocket: {flaw}"))
    })?;
    spawn(Box::pin(async move {
        // It fails if the client leaves before the response is sent.
        if let Ok(io) = upgraded.await {
            connection::serve(io, server, credentials, stopping, counted).await;
        }
    }));
    Ok(response)
}
