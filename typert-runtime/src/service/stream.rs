//! A result that arrives item by item.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;

use super::resume::Cursor;
use super::returns::{IntoReply, Output, Returned};
use super::{CallError, WireError};
use crate::contract::model::{ErrorCase, ResultKind, Returns};
use crate::json;
use crate::wire::{Reading, Wire};

/// A method's result that arrives item by item, and may end in the declared error `E`.
///
/// ```
/// # struct Clock;
/// #[typert::service("clock")]
/// impl Clock {
///     #[remote]
///     fn countdown(&self, from: u32) -> typert::Stream<u32> {
///         typert::Stream::new(futures_util::stream::iter((0..=from).rev()))
///     }
/// }
/// ```
///
/// It is polled only as fast as its client reads, and dropped when the client leaves or the service
/// is unmounted. [`Resume`](crate::Resume) makes one that survives a lost connection.
#[must_use = "a stream does nothing until it is read"]
pub struct Stream<T, E = Infallible> {
    pub(super) items: BoxStream<'static, Result<(T, Cursor), E>>,
    /// Where it starts, if its items have cursors.
    pub(super) start: Option<Cursor>,
}

impl<T: 'static, E: 'static> Stream<T, E> {
    /// Sends each of `items`.
    pub fn new(items: impl futures_util::Stream<Item = T> + Send + 'static) -> Self {
        Self::fallible(items.map(Ok))
    }

    /// Sends each of `items` up to the first error, which ends the stream.
    pub fn fallible(
        items: impl futures_util::Stream<Item = Result<T, E>> + Send + 'static,
    ) -> Self {
        Self { items: items.map(|item| Ok((item?, Ok(None)))).boxed(), start: None }
    }
}

/// For Rust code that calls the method directly.
impl<T, E> futures_util::Stream for Stream<T, E> {
    type Item = Result<T, E>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.items.poll_next_unpin(context).map_ok(|(item, _)| item)
    }
}

impl<T, E> fmt::Debug for Stream<T, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Stream").finish_non_exhaustive()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Wire, E: WireError> IntoReply for Stream<T, E> {
    fn returns() -> Returns {
        Returns { kind: ResultKind::Stream, wire: Reading::of::<T::Twin>() }
    }

    fn errors() -> Vec<ErrorCase> {
        E::cases()
    }

    fn into_reply(self) -> Returned {
        Ok(Output::Stream(Box::new(self)))
    }
}

/// A stream with its types erased.
#[doc(hidden)]
pub trait Producer: Send {
    fn take_start(&mut self) -> Option<Cursor>;

    /// Appends the next item to `json`, and gives its cursor.
    fn poll_item(
        &mut self,
        context: &mut Context<'_>,
        json: &mut Vec<u8>,
    ) -> Poll<Option<Result<Option<String>, CallError>>>;
}

impl<T: Wire, E: WireError> Producer for Stream<T, E> {
    fn take_start(&mut self) -> Option<Cursor> {
        self.start.take()
    }

    fn poll_item(
        &mut self,
        context: &mut Context<'_>,
        json: &mut Vec<u8>,
    ) -> Poll<Option<Result<Option<String>, CallError>>> {
        Poll::Ready(ready!(self.items.poll_next_unpin(context)).map(|next| {
            let (item, cursor) = next.map_err(E::into_call_error)?;
            json::write(&item, json).map_err(CallError::result_invalid)?;
            cursor
        }))
    }
}
