//! The headers of a call on a WebSocket.
//!
//! A browser cannot set headers on an upgrade. The client offers them as a subprotocol instead, and
//! a call may bring others in their place.

use std::collections::BTreeMap;

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::{SocketOptions, handshake};
use crate::http::Refusal;
use crate::service::Caller;

pub(super) type ClientHeaders = BTreeMap<String, String>;

const OFFER: &str = "typert.headers.";
const MAX_HEADERS: usize = 100;
const MAX_HEADER_BYTES: usize = 64 << 10;

pub(super) struct Credentials {
    /// As the upgrade request had them, past every proxy and layer.
    upgrade: HeaderMap,
    connected: Caller,
}

impl Credentials {
    pub(super) fn of(mut head: Parts, options: &SocketOptions) -> Result<Self, Refusal> {
        let refuse = |flaw: &str| (StatusCode::BAD_REQUEST, format!("`{OFFER}…`: {flaw}"));
        let offered = offered(&head.headers)
            .ok_or_else(|| refuse("expected a JSON object of strings, in base64url"))?;
        head.headers.remove(header::SEC_WEBSOCKET_PROTOCOL);
        let headers = merge(&head.headers, &offered, options).map_err(refuse)?;
        Ok(Self { upgrade: head.headers, connected: Caller::new(headers, head.extensions) })
    }

    /// The caller of the upgrade, and of each call that brings no headers.
    pub(super) fn connected(&self) -> &Caller {
        &self.connected
    }

    pub(super) fn with(
        &self,
        headers: &ClientHeaders,
        options: &SocketOptions,
    ) -> Result<Caller, &'static str> {
        Ok(self.connected.with_headers(merge(&self.upgrade, headers, options)?))
    }
}

fn offered(upgrade: &HeaderMap) -> Option<ClientHeaders> {
    match handshake::protocols(upgrade).find_map(|protocol| protocol.strip_prefix(OFFER)) {
        Some(offer) => serde_json::from_slice(&URL_SAFE_NO_PAD.decode(offer).ok()?).ok(),
        None => Some(ClientHeaders::new()),
    }
}

/// No proxy has seen the client's headers, so they cannot replace or pose as what a proxy sets.
fn merge(
    upgrade: &HeaderMap,
    client: &ClientHeaders,
    options: &SocketOptions,
) -> Result<HeaderMap, &'static str> {
    let bytes: usize = client.iter().map(|(name, value)| name.len() + value.len()).sum();
    if client.len() > MAX_HEADERS || bytes > MAX_HEADER_BYTES {
        return Err("expected at most 100 headers, of 64 KiB in all");
    }
    let mut headers = upgrade.clone();
    for (name, value) in client {
        let name = HeaderName::try_from(name).map_err(|_| "a header's name is not valid")?;
        let value = HeaderValue::try_from(value).map_err(|_| "a header's value is not valid")?;
        let is_free = name == header::AUTHORIZATION || !upgrade.contains_key(&name);
        let is_allowed = options.allowed_headers.as_ref().is_none_or(|it| it.contains(&name));
        if is_free && is_allowed && !is_reserved(name.as_str()) {
            headers.insert(name, value);
        }
    }
    Ok(headers)
}

fn is_reserved(name: &str) -> bool {
    matches!(name, "host" | "origin" | "forwarded" | "via" | "x-real-ip")
        || ["sec-", "proxy-", "x-forwarded-"].iter().any(|prefix| name.starts_with(prefix))
}
