//! Code that runs around a call.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::run_to_end::{RunToEnd, contain, spawn};
use super::{Arguments, CallRequest, Gateway, Mounted, Outcome, Reply, Setup, Tracked, within};
use crate::service::returns::Output;
use crate::service::{CallError, Caller};

type Around = dyn Fn(Call, Next) -> BoxFuture<'static, Outcome> + Send + Sync;

#[derive(Clone)]
pub(super) struct Interceptor(Arc<Around>);

impl Interceptor {
    pub(super) fn new<F>(around: impl Fn(Call, Next) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        Self(Arc::new(move |call, next| Box::pin(around(call, next))))
    }
}

/// A call on its way to its method, as an [interceptor](Gateway::intercept) sees it.
pub struct Call(Box<Parts>);

struct Parts {
    gateway: Gateway,
    setup: Arc<Setup>,
    mounted: Arc<Mounted>,
    request: CallRequest,
    signal: Option<CancellationToken>,
    /// A stream goes to its client this way as it opens, while the interceptors wait for its end.
    opened: Option<oneshot::Sender<Reply>>,
}

impl Call {
    /// The method's `namespace/name`, or `namespace/$tools` when an MCP client lists a service's tools.
    pub fn endpoint(&self) -> &str {
        &self.0.request.endpoint
    }

    /// Who is calling. What is [inserted](Caller::insert) there reaches the method.
    pub fn caller(&self) -> &Caller {
        &self.0.request.caller
    }

    /// Whether the method is a `#[remote(query)]`.
    pub fn is_query(&self) -> bool {
        self.0.mounted.method.descriptor.is_query
    }

    /// Whether the method streams, so that [`Next::run`] lasts as long as the stream.
    pub fn is_stream(&self) -> bool {
        self.0.mounted.is_stream()
    }

    /// Whether the call brings a file, so that [`Next::run`] lasts as long as its client takes to send it.
    pub fn has_upload(&self) -> bool {
        matches!(self.0.request.arguments, Arguments::WithFile { .. })
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Call").field("endpoint", &self.endpoint()).finish_non_exhaustive()
    }
}

/// The interceptors further in, and then the guards and the method.
#[derive(Debug)]
pub struct Next {
    position: usize,
}

impl Next {
    /// Runs the rest of the call, and for a stream waits for its end. A panic there is `internal`.
    ///
    /// Dropping the future, as a timeout does, fires the method's [`Signal`](crate::Signal). The rest
    /// still runs to its end.
    ///
    /// # Errors
    /// What the client would get. A stream whose client left ends with `cancelled`.
    pub async fn run(self, call: Call) -> Outcome {
        self.start(call).await
    }

    fn start(self, call: Call) -> RunToEnd {
        let Parts { gateway, setup, mounted, signal, .. } = &*call.0;
        let (signal, gateway) = (signal.clone(), gateway.clone());
        let mut all = setup.interceptors.iter().chain(&mounted.interceptors);
        let work = match all.nth(self.position).cloned() {
            Some(Interceptor(around)) => {
                let started = contain(|| around(call, Self { position: self.position + 1 }));
                started.unwrap_or_else(|panic| Box::pin(std::future::ready(Err(panic))))
            }
            None => Box::pin(innermost(call.0)),
        };
        RunToEnd::new(work, signal, Some(gateway), self.position == 0)
    }
}

async fn innermost(mut parts: Box<Parts>) -> Outcome {
    let Parts { gateway, setup, mounted, request, signal, opened, .. } = &mut *parts;
    let mut reply = gateway.admit(setup, Arc::clone(mounted), request, signal.take()).await?;
    let (Output::Stream(stream), Some(opened)) = (&mut reply.output, opened.take()) else {
        return Ok(reply);
    };
    let (end, ended) = oneshot::channel();
    stream.end = Some(end);
    // If the client has left, this drops the stream, which is then its end.
    drop(opened.send(reply));
    drop(parts);
    ended.await.unwrap_or_else(|_| Err(CallError::cancelled()))?;
    Ok(Reply::new(Output::Void))
}

impl Gateway {
    /// Starts a call on its way through its interceptors.
    pub(super) fn intercepted(
        &self,
        setup: Arc<Setup>,
        mounted: Arc<Mounted>,
        mut request: CallRequest,
        signal: Option<CancellationToken>,
    ) -> Result<Chain, Box<CallError>> {
        // Interceptors outlast their clients, so they need a bound. It lies above the one on
        // methods, so that they see that refusal too.
        let counted = self.0.intercepted.track();
        let streams = self.0.streams.len().saturating_sub(self.0.downloads.open.len());
        let calls = self.0.intercepted.len().saturating_sub(streams);
        within(calls, self.0.limits.calls.saturating_mul(2), "calls are waiting or running")?;

        request.arguments.shrink();
        let (opened, opening) = mounted.is_stream().then(oneshot::channel).unzip();
        let (gateway, method) = (self.clone(), Arc::clone(&mounted));
        let parts = Parts { gateway, setup, mounted, request, signal, opened };
        let outermost = Next { position: 0 }.start(Call(Box::new(parts)));
        Ok(Chain { outermost: Some((outermost, counted)), opening, mounted: method })
    }
}

/// A call's interceptors, until they have its outcome or its stream has opened.
pub(super) struct Chain {
    /// In this order, so that work that is left behind is counted again before this count goes.
    outermost: Option<(RunToEnd, Tracked)>,
    opening: Option<oneshot::Receiver<Reply>>,
    mounted: Arc<Mounted>,
}

impl Future for Chain {
    type Output = Outcome;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Outcome> {
        let (outermost, _) = self.outermost.as_mut().expect("not polled after its end");
        if let Poll::Ready(outcome) = outermost.poll_unpin(context) {
            return Poll::Ready(outcome.map_err(|error| self.mounted.declared_only(error)));
        }
        let Some(opening) = &mut self.opening else { return Poll::Pending };
        let opened = ready!(opening.poll_unpin(context));
        self.opening = None;
        opened.map_or(Poll::Pending, |reply| Poll::Ready(Ok(self.follow(reply))))
    }
}

impl Chain {
    /// Lets the interceptors go on in a task, and have the last word on the stream's end.
    fn follow(&mut self, mut reply: Reply) -> Reply {
        let (outermost, counted) = self.outermost.take().expect("it has not ended");
        let (decided, verdict) = oneshot::channel();
        if let Output::Stream(stream) = &mut reply.output {
            stream.verdict = Some(verdict);
        }
        let rest = outermost.map(move |outcome| drop((decided.send(outcome.map(drop)), counted)));
        spawn(Box::pin(rest.in_current_span()));
        reply
    }
}
