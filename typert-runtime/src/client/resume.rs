//! Reads a stream, and opens it again from its last cursor when it is cut.

use std::iter::successors;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use http::HeaderMap;
use tokio::time::{sleep, timeout};

use super::call::Reply;
use super::error::{self, Error};
use super::request::Request;
use super::retry;
use super::transport::Item;

/// A reopening may have been given a pooled connection that is as dead as the last one. Each try that
/// runs out of time adds as much again, since the method may just be slow to open.
const REOPEN_PATIENCE: Duration = Duration::from_secs(10);
/// Opening alone is no progress, or a server that cuts at once would be asked without pause.
const STAYED_OPEN: Duration = Duration::from_secs(1);
/// How often in a row something else may answer for the gateway, as a proxy does with 502: for a few
/// seconds at the start, where the URL may be wrong, and for minutes once it has worked.
const FOREIGN_REPLIES_AT_START: u32 = 6;
const FOREIGN_REPLIES: u32 = 200;

pub(super) struct Resuming {
    request: Request,
    pub(super) cursor: Option<String>,
    items: BoxStream<'static, Result<Item, Error>>,
    opened_at: Option<Instant>,
    /// These two count in a row.
    failures: u32,
    foreign_replies: u32,
}

impl Resuming {
    /// Also gives the headers of the reply.
    pub(super) async fn open(
        request: Request,
        cursor: Option<String>,
    ) -> Result<(Self, HeaderMap), Error> {
        let (opened_at, failures, foreign_replies) = Default::default();
        let items = stream::empty().boxed();
        let mut source = Self { request, cursor, items, opened_at, failures, foreign_replies };
        let headers = match source.try_open().await {
            Ok(headers) => headers,
            Err(error) => source.reopen(error).await?,
        };
        Ok((source, headers))
    }

    pub(super) async fn next(&mut self) -> Result<Option<Item>, Error> {
        loop {
            let error = match self.items.try_next().await {
                Ok(None) => return Ok(None),
                Ok(Some(item)) => {
                    (self.failures, self.cursor) = (0, item.cursor.clone());
                    return Ok(Some(item));
                }
                Err(error) => error,
            };
            // Closes the old connection, whose producer may still be running.
            self.items = stream::empty().boxed();
            if self.opened_at.is_some_and(|time| time.elapsed() > STAYED_OPEN) {
                self.failures = 0;
            }
            self.reopen(error).await?;
        }
    }

    async fn reopen(&mut self, mut error: Error) -> Result<HeaderMap, Error> {
        let mut patience = REOPEN_PATIENCE;
        loop {
            let Some(delay) = self.delay_after(&error) else { return Err(error) };
            let causes = successors(Some(&error as &dyn std::error::Error), |it| it.source());
            let causes = Vec::from_iter(causes.map(ToString::to_string)).join(": ");
            tracing::warn!("{} will try again: {causes}", self.request.endpoint);
            sleep(delay).await;
            error = match timeout(patience, self.try_open()).await {
                Ok(Ok(headers)) => return Ok(headers),
                Ok(Err(error)) => error,
                Err(_) => {
                    patience += REOPEN_PATIENCE;
                    error::lost("the stream did not open in time", None)
                }
            };
        }
    }

    async fn try_open(&mut self) -> Result<HeaderMap, Error> {
        let transport = Arc::clone(&self.request.client.transport);
        let call = self.request.outgoing().await?;
        let Reply { value: opened, headers } = transport.open(call, self.cursor.as_deref()).await?;
        self.request.is_repeatable = opened.is_resumable;
        self.cursor = opened.cursor.or(self.cursor.take());
        (self.items, self.opened_at) = (opened.items, Some(Instant::now()));
        Ok(headers)
    }

    /// `None` if the stream ends with this error.
    fn delay_after(&mut self, error: &Error) -> Option<Duration> {
        let was_open = self.opened_at.is_some();
        let status = if let Error::Transport(error) = error { error.status() } else { None };
        if !self.request.is_repeatable || !retry::may_pass(error, was_open) {
            return None;
        }
        self.failures = self.failures.saturating_add(1);
        self.foreign_replies = status.map_or(0, |_| self.foreign_replies.saturating_add(1));
        let most = if was_open { FOREIGN_REPLIES } else { FOREIGN_REPLIES_AT_START };
        match &mut self.request.retry {
            Some(retry) => retry(self.failures, error),
            None => (self.foreign_replies < most).then(|| retry::back_off(self.failures)),
        }
    }
}
