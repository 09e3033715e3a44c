//! Work that is finished though its caller leaves.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use super::{Gateway, Outcome, trace};
use crate::service::CallError;

/// Runs the work on its caller's task. If the caller leaves, the signal fires and the rest moves to
/// a task of its own, so the common case pays for no spawn. A panic is the work's failure.
pub(super) struct RunToEnd {
    work: Option<BoxFuture<'static, Outcome>>,
    signal: Option<CancellationToken>,
    /// For an interceptor. Once it has a task of its own, this gateway's shutdown must wait for that.
    gateway: Option<Gateway>,
    /// Whether its outcome is that of the whole call, and so goes in the span.
    is_outermost: bool,
}

impl RunToEnd {
    pub(super) fn new(
        work: BoxFuture<'static, Outcome>,
        signal: Option<CancellationToken>,
        gateway: Option<Gateway>,
        is_outermost: bool,
    ) -> Self {
        Self { work: Some(work), signal, gateway, is_outermost }
    }
}

impl Future for RunToEnd {
    type Output = Outcome;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Outcome> {
        let work = self.work.as_mut().expect("not polled after its end");
        let polled = contain(|| work.as_mut().poll(context));
        let polled = polled.unwrap_or_else(|panic| Poll::Ready(Err(panic)));
        if polled.is_ready() {
            self.work = None;
        }
        polled
    }
}

impl Drop for RunToEnd {
    fn drop(&mut self) {
        let Some(work) = self.work.take() else { return };
        self.signal.iter().for_each(CancellationToken::cancel);
        if tokio::runtime::Handle::try_current().is_err() {
            return;
        }
        let counted = self.gateway.as_ref().map(|gateway| gateway.0.intercepted.track());
        let span = if self.is_outermost { Span::current() } else { Span::none() };
        let rest = contained(work).map(move |outcome| {
            trace::record(&span, outcome.as_ref().err());
            drop(counted);
        });
        spawn(Box::pin(rest.in_current_span()));
    }
}

/// A panic costs its call, and its text stays in the server's log.
pub(super) fn contained(work: impl Future<Output = Outcome>) -> impl Future<Output = Outcome> {
    let caught = AssertUnwindSafe(work).catch_unwind();
    caught.map(|outcome| outcome.unwrap_or_else(|panic| Err(CallError::panicked(&*panic))))
}

/// As [`contained`], for code that does not wait.
#[inline]
pub(super) fn contain<T>(work: impl FnOnce() -> T) -> Result<T, CallError> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| CallError::panicked(&*panic))
}

/// Each type of future that is spawned compiles tokio's task machinery again, so all share this one.
pub(crate) fn spawn(task: BoxFuture<'static, ()>) -> tokio::task::JoinHandle<()> {
    tokio::spawn(task)
}
