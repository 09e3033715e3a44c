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
use crate::http::{Refusal, query_string};
use crate::json::shorten;
use crate::service::Caller;

pub(super) type ClientHeaders = BTreeMap<String, String>;

const OFFER: &str = "typert.headers.";
const MAX_HEADERS: usize = 100;
const MAX_HEADER_BYTES: usize = 64 << 10;

/// A browser or a proxy puts these on the upgrade, but they are the client's to choose.
const REPLACEABLE: [&str; 4] = ["accept-language", "authorization", "traceparent", "tracestate"];

pub(super) struct Credentials {
    /// As the upgrade request had them, past every proxy and layer.
    upgrade: HeaderMap,
    connected: Caller,
    /// Why the offered headers could not be added to those. Each call that relies on them is told,
    /// since a browser could not learn it from a refused upgrade.
    conflict: Option<String>,
}

impl Credentials {
    pub(super) fn of(mut head: Parts, options: &SocketOptions) -> Result<Self, Refusal> {
        let refuse = |flaw| {
            tracing::warn!("refused a socket: {flaw}");
            (StatusCode::BAD_REQUEST, flaw)
        };
        let offered = offered(&head.headers).ok_or_else(|| {
            refuse(format!("`{OFFER}…`: expected a JSON object of strings, in base64url"))
        })?;
        let offered = checked(&offered, options).map_err(refuse)?;
        check_names_in_url(&head, options).map_err(refuse)?;
        head.headers.remove(header::SEC_WEBSOCKET_PROTOCOL);
        let merged = merge(&head.headers, offered);
        let conflict = merged.as_ref().err().cloned();
        let headers = merged.unwrap_or_else(|_| head.headers.clone());
        let connected = Caller::new(headers, head.extensions);
        Ok(Self { upgrade: head.headers, connected, conflict })
    }

    /// The caller of the upgrade.
    pub(super) fn connected(&self) -> &Caller {
        &self.connected
    }

    /// The caller of one call, which may bring headers in place of those that were offered.
    pub(super) fn caller(
        &self,
        own: Option<&ClientHeaders>,
        options: &SocketOptions,
    ) -> Result<Caller, String> {
        let Some(own) = own else {
            return self.conflict.clone().map_or_else(|| Ok(self.connected.clone()), Err);
        };
        Ok(self.connected.with_headers(merge(&self.upgrade, checked(own, options)?)?))
    }
}

fn offered(upgrade: &HeaderMap) -> Option<ClientHeaders> {
    match handshake::protocols(upgrade).find_map(|protocol| protocol.strip_prefix(OFFER)) {
        Some(offer) => serde_json::from_slice(&URL_SAFE_NO_PAD.decode(offer).ok()?).ok(),
        None => Some(ClientHeaders::new()),
    }
}

/// A browser hides why an upgrade failed. The client then asks by a plain GET, which can carry no
/// subprotocol, so the names of its headers are in `?headers=`.
fn check_names_in_url(head: &Parts, options: &SocketOptions) -> Result<(), String> {
    let [names] = query_string::read(&head.uri, ["headers"])?;
    let mut names = names.iter().flat_map(|names| names.split_terminator(','));
    names.try_for_each(|name| allowed(name, options).map(drop))
}

fn checked(client: &ClientHeaders, options: &SocketOptions) -> Result<HeaderMap, String> {
    let bytes: usize = client.iter().map(|(name, value)| name.len() + value.len()).sum();
    if client.len() > MAX_HEADERS || bytes > MAX_HEADER_BYTES {
        return Err("expected at most 100 headers, of 64 KiB in all".into());
    }
    let check = |(name, value): (&String, &String)| {
        let name = allowed(name, options)?;
        let value = HeaderValue::try_from(value)
            .map_err(|_| format!("the header `{name}` has an invalid character"))?;
        Ok((name, value))
    };
    client.iter().map(check).collect()
}

/// No proxy has seen the client's headers, so they cannot replace what a proxy sets.
fn merge(upgrade: &HeaderMap, client: HeaderMap) -> Result<HeaderMap, String> {
    for (name, value) in &client {
        let differs = upgrade.get_all(name).iter().any(|own| own != value);
        if differs && !REPLACEABLE.contains(&name.as_str()) {
            return Err(format!("the header `{name}` cannot replace that of the upgrade request"));
        }
    }
    let mut headers = upgrade.clone();
    headers.extend(client);
    Ok(headers)
}

fn allowed(name: &str, options: &SocketOptions) -> Result<HeaderName, String> {
    let name = HeaderName::try_from(name).map_err(|_| "a header's name is not valid")?;
    let listed = options.allowed_headers.as_ref();
    match listed.map_or(name == header::AUTHORIZATION, |listed| listed.contains(&name)) {
        true => Ok(name),
        false => Err(format!(
            "the header `{}` may not travel inside a socket; list it in `allowed_headers`",
            shorten(name.as_str())
        )),
    }
}
