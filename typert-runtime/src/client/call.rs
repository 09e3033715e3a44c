//! A call with one reply: a value or a file.

use std::convert::Infallible;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use http::{HeaderMap, HeaderName, HeaderValue};

use super::error::Error;
use super::json::FromJson;
use super::request::Request;
use super::retry;
use super::transport::{Outgoing, Transport};

/// Makes one try, and reads its reply.
type Attempt<T> = fn(&Transport, Outgoing) -> BoxFuture<'_, Result<Reply<T>, Error>>;

/// A call that is sent when it is awaited, and gives a `T` or an [`Error<E>`]. Dropping the future
/// cancels it, which fires the method's [`Signal`](crate::Signal).
#[must_use = "a call is not sent until it is awaited"]
pub struct Call<T, E = Infallible> {
    request: Request,
    send: Attempt<T>,
    declared: PhantomData<fn() -> E>,
}

/// A result with the headers of its reply.
#[non_exhaustive]
pub struct Reply<T> {
    /// The result.
    pub value: T,
    /// What the method put in its [`ReplyHeaders`](crate::ReplyHeaders), and over HTTP all others too.
    pub headers: HeaderMap,
}

impl<T, E> Call<T, E> {
    pub(super) fn new(request: Request, send: Attempt<T>) -> Self {
        Self { request, send, declared: PhantomData }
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

    /// When a query is sent again after no reply came from the gateway. Given the failures so far
    /// and the last one, it says how long to wait, or `None` to give up. By default that is twice,
    /// within 0.3 s. No other call is ever sent again.
    pub fn retry(
        mut self,
        retry: impl FnMut(u32, &Error) -> Option<Duration> + Send + 'static,
    ) -> Self {
        self.request.retry = Some(Box::new(retry));
        self
    }
}

impl<T, E: FromJson> Call<T, E> {
    /// Sends it, and gives the headers of the reply too, such as a login's `Set-Cookie`.
    ///
    /// # Errors
    /// As when it is awaited.
    pub async fn reply(self) -> Result<Reply<T>, Error<E>> {
        let Self { mut request, send, .. } = self;
        let (transport, mut failures) = (Arc::clone(&request.client.transport), 0);
        loop {
            let error = match request.outgoing().and_then(|it| send(&transport, it)).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            failures += 1;
            let delay = match &mut request.retry {
                _ if !request.is_repeatable || !retry::may_pass(&error, false) => None,
                Some(retry) => retry(failures, &error),
                None => (failures <= 2).then(|| retry::back_off(failures)),
            };
            tokio::time::sleep(delay.ok_or_else(|| error.typed())?).await;
        }
    }
}

impl<T: Send + 'static, E: FromJson> IntoFuture for Call<T, E> {
    type Output = Result<T, Error<E>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.reply().map_ok(|reply| reply.value).boxed()
    }
}

// The arguments may hold a password.
impl<T, E> fmt::Debug for Call<T, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Call")
            .field("endpoint", &self.request.endpoint)
            .finish_non_exhaustive()
    }
}

impl<T> Reply<T> {
    pub(super) fn with<U>(self, value: U) -> Reply<U> {
        Reply { value, headers: self.headers }
    }
}

// The headers hold cookies.
impl<T: fmt::Debug> fmt::Debug for Reply<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Reply").field("value", &self.value).finish_non_exhaustive()
    }
}
