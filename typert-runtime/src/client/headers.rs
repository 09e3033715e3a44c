//! The headers of a request: the client's, then its source's, then the call's own.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderName, HeaderValue};

use super::Client;
use super::error::{self, Cause, Error};
use crate::service::CallError;

pub(super) type HeaderSource =
    Arc<dyn Fn() -> BoxFuture<'static, Result<HeaderMap, Cause>> + Send + Sync>;

/// Remembers a header that was refused, so that the methods that add them can be chained.
#[derive(Clone, Default)]
pub(super) struct Headers {
    map: HeaderMap,
    is_invalid: bool,
}

impl Headers {
    pub(super) fn insert(
        &mut self,
        name: impl TryInto<HeaderName>,
        value: impl TryInto<HeaderValue>,
    ) {
        let header = name.try_into().ok().zip(value.try_into().ok());
        let inserted = header.and_then(|(name, value)| self.map.try_insert(name, value).ok());
        self.is_invalid |= inserted.is_none();
    }

    /// All that a call with these headers of its own sends now.
    pub(super) async fn over(&self, client: &Client) -> Result<HeaderMap, Error> {
        if self.is_invalid || client.headers.is_invalid {
            return Err(invalid());
        }
        let mut all = client.headers.map.clone();
        if let Some(source) = &client.source {
            let failed = |cause| error::lost("the source of the headers failed", Some(cause));
            all.extend(source().await.map_err(failed)?);
        }
        all.extend(self.map.clone());
        // Keeps them out of the logs of the layers below.
        all.values_mut().for_each(|value| value.set_sensitive(true));
        Ok(all)
    }
}

/// It does not quote the value, which may be a token.
pub(super) fn invalid() -> Error {
    error::gateway(CallError::bad_request("a header or a cursor has an invalid character"))
}
