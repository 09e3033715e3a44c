//! A stream, read in process.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use super::OpenStream;
use super::stream::Ending;
use crate::service::CallError;

/// The items of a stream that [`Gateway::stream`](crate::Gateway::stream) opened. An error is its
/// last item. Dropping it stops the producer.
#[must_use = "a stream does nothing until it is read"]
pub struct Items {
    stream: Option<Box<OpenStream>>,
    /// Takes the stream's place once that has ended.
    closing: Option<BoxFuture<'static, Ending>>,
    cursor: Option<String>,
}

/// One item of a stream, as a client gets it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Item {
    /// The item.
    pub value: Value,
    /// What resumes the stream after it.
    pub cursor: Option<String>,
}

impl Items {
    pub(super) fn new(mut stream: Box<OpenStream>) -> Self {
        Self { cursor: stream.start.take(), stream: Some(stream), closing: None }
    }

    /// The cursor that the stream gave as it opened.
    pub fn start(&self) -> Option<&str> {
        self.cursor.as_deref()
    }
}

impl futures_util::Stream for Items {
    type Item = Result<Item, CallError>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while let Some(stream) = &mut self.stream {
            let mut next = None;
            let ending = ready!(stream.poll_batch(context, 1, &mut |json, cursor| {
                let value = serde_json::from_slice(json).map_err(CallError::internal);
                next = Some(value.map(|value| Item { value, cursor: cursor.map(str::to_owned) }));
            }));
            let ending = match (next, ending) {
                (Some(Ok(item)), _) => return Poll::Ready(Some(Ok(item))),
                (Some(Err(error)), _) => Err(error),
                (None, Some(ending)) => ending,
                (None, None) => continue,
            };
            self.closing = self.stream.take().map(|stream| stream.close(ending).boxed());
        }
        let Some(closing) = &mut self.closing else { return Poll::Ready(None) };
        let ending = ready!(closing.as_mut().poll(context));
        self.closing = None;
        Poll::Ready(ending.err().map(Err))
    }
}

impl std::fmt::Debug for Items {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Items").finish_non_exhaustive()
    }
}
