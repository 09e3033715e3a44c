//! What a generated Rust client runs on.
//!
//! `gen-client --rust FILE` writes a `Remote` with a typed method for each of a contract's. It sends
//! its calls through a [`Client`], over HTTP or to a [`Gateway`] in this process. A method gives a
//! [`Call`] or a [`StreamCall`], which is sent when it is awaited, and fails with an [`Error`].
//!
//! ```
//! use typert::client::Client;
//!
//! let client = Client::http("http://127.0.0.1:3000")?.header("authorization", "Bearer secret");
//! assert!(!format!("{client:?}").contains("secret"));
//! # Ok::<(), typert::client::SetupError>(())
//! ```

mod call;
mod error;
mod headers;
mod http;
mod in_process;
mod items;
mod json;
mod request;
mod resume;
mod retry;
mod stream_call;
mod transport;

use std::fmt;
use std::sync::Arc;

use ::http::{HeaderMap, HeaderName, HeaderValue};
use futures_util::{FutureExt, TryFutureExt};
/// The version that [`Client::http_with`] takes. `reqwest::header` has the types of headers.
pub use reqwest;
/// Its `Value` stands for any JSON in generated types.
pub use serde_json;

pub use self::call::{Call, Reply};
use self::error::Cause;
pub use self::error::{Error, SetupError, TransportError};
use self::headers::{HeaderSource, Headers};
use self::http::Http;
use self::in_process::InProcess;
pub use self::items::Items;
pub use self::stream_call::StreamCall;
use self::transport::Transport;
use crate::gateway::Gateway;
use crate::service::Caller;

/// Where calls go, and what goes with each. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    transport: Arc<Transport>,
    headers: Headers,
    source: Option<HeaderSource>,
    max_reply_bytes: usize,
}

impl Client {
    /// Calls the router at `url`, which is given without `/api`.
    ///
    /// # Errors
    /// If `url` is not an HTTP or HTTPS URL, or the system's certificates cannot be read.
    pub fn http(url: impl AsRef<str>) -> Result<Self, SetupError> {
        Ok(Self::new(Transport::Http(Http::new(url.as_ref(), None)?)))
    }

    /// As [`http`](Self::http), through a `reqwest::Client` of your own. Its settings for
    /// certificates, proxies, cookies, timeouts and redirects apply.
    ///
    /// # Errors
    /// If `url` is not an HTTP or HTTPS URL.
    pub fn http_with(url: impl AsRef<str>, client: reqwest::Client) -> Result<Self, SetupError> {
        Ok(Self::new(Transport::Http(Http::new(url.as_ref(), Some(client))?)))
    }

    /// Calls `gateway` as `caller`, with every check that a remote call gets.
    pub fn in_process(gateway: Gateway, caller: Caller) -> Self {
        Self::new(Transport::InProcess(InProcess { gateway, caller }))
    }

    /// Sends a header with every call. If HTTP does not allow it, they fail with `bad-request`.
    #[must_use]
    pub fn header(
        mut self,
        name: impl TryInto<HeaderName>,
        value: impl TryInto<HeaderValue>,
    ) -> Self {
        self.headers.insert(name, value);
        self
    }

    /// Asks `source` for headers before each request, so that it can renew a token. They replace the
    /// client's of the same name, and a call's own replace them. Its error counts as a lost connection.
    #[must_use]
    pub fn headers_from<F, E>(self, source: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<HeaderMap, E>> + Send + 'static,
        E: Into<Cause> + 'static,
    {
        Self { source: Some(Arc::new(move || source().map_err(Into::into).boxed())), ..self }
    }

    /// The most JSON to read over HTTP for one result, or one item of a stream. 64 MiB by default.
    #[must_use]
    pub fn max_reply_bytes(self, max_reply_bytes: usize) -> Self {
        Self { max_reply_bytes, ..self }
    }

    fn new(transport: Transport) -> Self {
        let (headers, source) = Default::default();
        Self { transport: Arc::new(transport), headers, source, max_reply_bytes: 64 << 20 }
    }
}

// Headers hold credentials, and so may a URL.
impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut client = formatter.debug_struct("Client");
        if let Transport::Http(http) = &*self.transport {
            client.field("origin", &http.origin());
        }
        client.finish_non_exhaustive()
    }
}

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use super::json::{Constant, FromJson, Json, Limits, Mismatch, deserialize, field};
    pub use super::request::Request;
    pub use crate::__client_json as json;
}
