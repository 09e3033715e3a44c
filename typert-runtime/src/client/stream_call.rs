//! A call that opens a stream.

use std::convert::Infallible;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{HeaderName, HeaderValue};

use super::error::Error;
use super::items::Items;
use super::json::FromJson;
use super::request::Request;

/// A stream that opens when it is awaited, and gives its [`Items`].
#[must_use = "a stream does not open until it is awaited"]
pub struct StreamCall<T, E = Infallible> {
    request: Request,
    cursor: Option<String>,
    types: PhantomData<fn() -> (T, E)>,
}

impl<T, E> StreamCall<T, E> {
    pub(super) fn new(request: Request) -> Self {
        Self { request, cursor: None, types: PhantomData }
    }

    /// Sends a header with this call, in place of the client's of that name.
    pub fn header(
        mut self,
        name: impl TryInto<HeaderName>,
        value: impl TryInto<HeaderValue>,
    ) -> Self {
        self.request.headers.insert(name, value);
        self
    }

    /// Starts after the item at which an earlier stream's [`cursor`](Items::cursor) stood.
    pub fn cursor(self, cursor: impl Into<String>) -> Self {
        Self { cursor: Some(cursor.into()), ..self }
    }

    /// When a resumable stream tries again. Given the failures in a row and the last one, it says how
    /// long to wait, or `None` to give up. By default it backs off up to 3 s, and gives up only if
    /// something else keeps answering in the gateway's place.
    pub fn retry(
        mut self,
        retry: impl FnMut(u32, &Error) -> Option<Duration> + Send + 'static,
    ) -> Self {
        self.request.retry = Some(Box::new(retry));
        self
    }
}

impl<T: FromJson, E: FromJson> IntoFuture for StreamCall<T, E> {
    type Output = Result<Items<T, E>, Error<E>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async { Items::open(self.request, self.cursor).await.map_err(Error::typed) }.boxed()
    }
}

// The arguments may hold a password.
impl<T, E> fmt::Debug for StreamCall<T, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let endpoint = self.request.endpoint;
        formatter.debug_struct("StreamCall").field("endpoint", &endpoint).finish_non_exhaustive()
    }
}
