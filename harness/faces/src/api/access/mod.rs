//! The `access` plugin: who may call. This server runs shell commands, so nothing is open.

mod hosts;
mod logins;

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use anyhow::ensure;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use cordis::{Context, Need, Plugin, Service};
use ring::digest::{SHA256, digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typert::{Caller, Denied};

use self::hosts::Hosts;
use self::logins::{Logins, fresh_secret};
use crate::webserver::WebServer;

const TOKEN_VARIABLE: &str = "DSH_API_TOKEN";
const ADVISED_TOKEN_BYTES: usize = 16;

/// The token in the printed URL. It lasts as long as the process, whatever rows restart.
static PRINTED_TOKEN: LazyLock<String> = LazyLock::new(fresh_secret);

pub(crate) struct AccessPlugin;

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The names that clients may use beside loopback: `host` for any port, or `host:port`.
    trusted_hosts: Vec<String>,
}

impl Plugin for AccessPlugin {
    const NAME: &'static str = "access";
    const ABOUT: &'static str = "Checks Host, Origin and the token, and logs browsers in.";
    type Config = Config;

    fn inject() -> Vec<Need> {
        vec![Need::of::<WebServer>()]
    }

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        let server = ctx.require::<WebServer>()?;
        let address = server.address();
        ensure!(
            address.ip().is_loopback() || !config.trusted_hosts.is_empty(),
            "listening on {} needs the names that clients will use; pass --trusted-host, or set \
             trustedHosts on the access row",
            address.ip()
        );
        let hosts = Hosts::new(&config.trusted_hosts)?;
        let token = configured_token()?;
        let (logins, is_configured) = (Logins::new(token.as_deref()), token.is_some());
        ctx.provide(Arc::new(Access { hosts, token, logins }))?;

        let tree = ctx.clone();
        ctx.spawn(async move {
            tree.ready().await;
            let mut url = format!("http://{}/", reachable(address));
            // The configured token is never printed, and an API's caller who has it needs no other.
            if server.has_fallback() || !is_configured {
                url += &format!("?token={}", *PRINTED_TOKEN);
            }
            std::io::stderr().write_all(format!("listening on {url}\n").as_bytes()).ok();
        });
        Ok(())
    }
}

fn configured_token() -> anyhow::Result<Option<String>> {
    let value = std::env::var_os(TOKEN_VARIABLE).unwrap_or_default();
    let value = value.to_string_lossy();
    let token = value.trim_start_matches('\u{feff}').trim();
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "{TOKEN_VARIABLE} holds a space, a line break or a character outside ASCII"
    );
    if (1..ADVISED_TOKEN_BYTES).contains(&token.len()) {
        tracing::warn!("{TOKEN_VARIABLE} is short enough to guess; try `openssl rand -hex 32`");
    }
    Ok((!token.is_empty()).then(|| token.to_owned()))
}

fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        let is_v4 = address.is_ipv4();
        address.set_ip(if is_v4 { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

/// Tells the server's own user from strangers.
pub struct Access {
    hosts: Hosts,
    token: Option<String>,
    logins: Logins,
}

impl Service for Access {
    const NAME: &'static str = "access";
}

/// Why a request was refused. It is an HTTP response too: 401 or 403.
#[derive(Debug, thiserror::Error)]
pub enum Stranger {
    /// The Host header names another server, as it does in DNS rebinding.
    #[error("this Host is not trusted; name it with --trusted-host")]
    Host,
    /// A page of another origin sent it.
    #[error("requests from another origin are refused")]
    Origin,
    /// It has neither the token nor a login cookie.
    #[error("send the token as `Authorization: Bearer`, or open the URL that the server printed")]
    NoToken,
}

impl IntoResponse for Stranger {
    fn into_response(self) -> Response {
        let (text, challenge) = (format!("{self}\n"), [(header::WWW_AUTHENTICATE, "Bearer")]);
        match self {
            Self::NoToken => (StatusCode::UNAUTHORIZED, challenge, text).into_response(),
            Self::Host | Self::Origin => (StatusCode::FORBIDDEN, text).into_response(),
        }
    }
}

impl Access {
    /// Admits a request for something that holds no secret, such as the app's files.
    pub fn check_host(&self, headers: &HeaderMap) -> Result<(), Stranger> {
        let host = text(headers, header::HOST).filter(|host| self.hosts.trusts(host));
        host.map(drop).ok_or(Stranger::Host)
    }

    /// Admits a request that can read or change anything.
    pub fn check_caller(&self, headers: &HeaderMap) -> Result<(), Stranger> {
        self.check_origin(headers)?;
        let bearer = text(headers, header::AUTHORIZATION)
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let is_known = match bearer {
            Some((_, token)) => self.is_token(token.trim()),
            None => self.logins.recognize(headers),
        };
        is_known.then_some(()).ok_or(Stranger::NoToken)
    }

    /// A browser sends our cookie from any port of the same host, so SameSite is not enough.
    pub(super) fn check_origin(&self, headers: &HeaderMap) -> Result<(), Stranger> {
        self.check_host(headers)?;
        let host = text(headers, header::HOST).unwrap_or_default();
        let mut origins = headers.get_all(header::ORIGIN).iter();
        let is_own = origins.all(|it| it.to_str().is_ok_and(|it| hosts::is_origin_of(it, host)));
        let site = text(headers, HeaderName::from_static("sec-fetch-site"));
        let is_foreign = matches!(site, Some("cross-site" | "same-site"));
        (is_own && !is_foreign).then_some(()).ok_or(Stranger::Origin)
    }

    /// [`check_caller`](Self::check_caller), as a Typert guard.
    pub(super) fn guard(
        self: &Arc<Self>,
    ) -> impl Fn(Caller) -> std::future::Ready<Result<(), Denied>> + Send + Sync + use<> {
        let access = self.clone();
        move |caller| {
            std::future::ready(access.check_caller(caller.headers()).map_err(|it| match it {
                Stranger::NoToken => Denied::unauthorized(it.to_string()),
                Stranger::Host | Stranger::Origin => Denied::forbidden(it.to_string()),
            }))
        }
    }

    /// Answers a page request that has `?token=`: the token leaves the address bar, and a right
    /// one is traded for a cookie.
    pub(crate) fn log_in(&self, request: &Request) -> Option<Response> {
        let query = form_urlencoded::parse(request.uri().query()?.as_bytes());
        let (tokens, rest): (Vec<_>, Vec<_>) = query.partition(|(name, _)| name == "token");
        // A token has no space, so one here was a `+` that nobody escaped.
        let token = tokens.first()?.1.trim().replace(' ', "+");
        // With two slashes at its start, the path would name another host.
        let path = request.uri().path().trim_start_matches(['/', '\\']);
        let rest = form_urlencoded::Serializer::new(String::new()).extend_pairs(rest).finish();
        let mark = if rest.is_empty() { "" } else { "?" };
        let cookie = self.is_token(&token).then(|| self.logins.issue(request.headers()));
        let cookie = cookie.map(|cookie| [(header::SET_COOKIE, cookie)]);
        let no_store = [(header::CACHE_CONTROL, "no-store")];
        Some((cookie, no_store, Redirect::to(&format!("/{path}{mark}{rest}"))).into_response())
    }

    fn is_token(&self, offered: &str) -> bool {
        // The time that comparing two digests takes says nothing of the token.
        let offered = sha256_hex(offered.as_bytes());
        let mut tokens = self.token.iter().chain([&*PRINTED_TOKEN]);
        tokens.any(|token| sha256_hex(token.as_bytes()) == offered)
    }
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub(crate) fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}
