//! Lets a route end a connection that it has upgraded, and so no longer holds.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Is among the extensions of a request that asks for an upgrade.
#[derive(Clone, Default)]
pub(crate) struct Hangup(Arc<Mutex<Option<BoxFuture<'static, ()>>>>);

impl Hangup {
    /// Once `due` resolves, the connection reads as if its client had closed it.
    pub(crate) fn when(&self, due: impl Future<Output = ()> + Send + 'static) {
        *self.0.lock() = Some(due.boxed());
    }
}

/// A connection that obeys its [`Hangup`].
pub(super) struct Connection {
    stream: TcpStream,
    hangup: Hangup,
    has_hung_up: bool,
}

impl Connection {
    pub(super) fn new(stream: TcpStream, hangup: Hangup) -> Self {
        Self { stream, hangup, has_hung_up: false }
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { stream, hangup, has_hung_up } = self.get_mut();
        *has_hung_up = *has_hung_up
            || hangup.0.lock().as_mut().is_some_and(|due| due.poll_unpin(context).is_ready());
        if *has_hung_up { Poll::Ready(Ok(())) } else { Pin::new(stream).poll_read(context, buffer) }
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
