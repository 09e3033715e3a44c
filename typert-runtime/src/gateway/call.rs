//! The course of one call.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::flow::Flow;
use super::{Gateway, Mounted, arguments, resolver};
use crate::service::method::{Erased, Values};
use crate::service::parameter::Binding;
use crate::service::resume::MAX_CURSOR_BYTES;
use crate::service::returns::{Answer, Reply, Returned};
use crate::{CallError, Caller, Signal};

type Outcome = Result<Answer<Box<Flow>>, CallError>;

impl Gateway {
    /// Calls `mounted` with `args`, the JSON text of its named arguments.
    pub(crate) async fn dispatch(
        &self,
        mounted: Arc<Mounted>,
        args: &str,
        caller: Caller,
    ) -> Result<Reply, CallError> {
        if !mounted.is_stream()
            && let Answer::Whole(reply) = self.start(mounted, args, None, caller).await?
        {
            return Ok(reply);
        }
        Err(CallError::bad_request("the method streams, so it must be read as a stream"))
    }

    /// As [`dispatch`](Self::dispatch), for a method that streams.
    pub(crate) async fn open(
        &self,
        mounted: Arc<Mounted>,
        args: &str,
        cursor: Option<&str>,
        caller: Caller,
    ) -> Result<Box<Flow>, CallError> {
        if mounted.is_stream()
            && let Answer::Stream(flow) = self.start(mounted, args, cursor, caller).await?
        {
            return Ok(flow);
        }
        Err(CallError::bad_request("the method does not stream"))
    }

    async fn start(
        &self,
        mounted: Arc<Mounted>,
        args: &str,
        cursor: Option<&str>,
        caller: Caller,
    ) -> Outcome {
        let span = tracing::info_span!(
            "call",
            endpoint = &*mounted.endpoint,
            code = tracing::field::Empty
        );
        let outcome = contain(self.admit_and_run(mounted, args, cursor, caller))
            .instrument(span.clone())
            .await;
        span.record("code", outcome.as_ref().map_or_else(|error| &*error.code, |_| "ok"));
        outcome
    }

    async fn admit_and_run(
        &self,
        mounted: Arc<Mounted>,
        args: &str,
        cursor: Option<&str>,
        caller: Caller,
    ) -> Outcome {
        let caller = caller.calling(Arc::clone(&mounted.endpoint));
        let shared_guards = Arc::clone(&self.0.guards.read());
        for guard in shared_guards.iter().chain(&mounted.guards) {
            guard.admit(&caller).await?;
        }

        // Counted first, so that a shutdown either waits for this call or refuses it.
        let running = self.0.running.token();
        if mounted.unmounted.is_cancelled() {
            return Err(stopped());
        }
        within(self.0.running.len(), self.0.limits.calls, "calls are running")?;
        let counted = mounted.is_stream().then(|| self.0.streams.token());
        if counted.is_some() {
            within(self.0.streams.len(), self.0.limits.streams, "streams are open")?;
        }
        let values = arguments::read(&mounted, args)?;
        let cursor = cursor.map(|cursor| accept_cursor(&mounted, cursor)).transpose()?;

        let (gateway, signal) = (self.clone(), mounted.unmounted.child_token());
        let fired = Signal(signal.clone());
        let work = async move {
            let _running = running;
            let stream = counted.map(|counted| (fired.0.clone().drop_guard(), counted));
            match gateway.run(&mounted, values, cursor.as_deref(), caller, &fired).await {
                // Its client may resume it elsewhere.
                Err(_) if stream.is_some() && mounted.unmounted.is_cancelled() => Err(stopped()),
                Err(_) if fired.is_cancelled() => Err(cancelled()),
                Err(error) => Err(mounted.check_error(error)),
                Ok(Answer::Whole(reply)) => Ok(Answer::Whole(reply)),
                Ok(Answer::Stream(producer)) => {
                    let (signal, counted) = stream.expect("the descriptor says that it streams");
                    Ok(Answer::Stream(Box::new(Flow::new(producer, mounted, signal, counted)?)))
                }
            }
        };
        RunToEnd { work: Some(Box::pin(work)), signal }.await
    }

    async fn run(
        &self,
        mounted: &Mounted,
        read: Vec<Erased>,
        cursor: Option<&str>,
        caller: Caller,
        signal: &Signal,
    ) -> Returned {
        let (method, resolvers) = (&mounted.method, &self.0.resolvers);
        let mut instance = mounted.instance.clone();
        let (mut read, mut values) = (read.into_iter(), Vec::with_capacity(method.bindings.len()));
        let mut next = || read.next().expect("each parameter that travels was read");
        for (binding, parameter) in method.bindings.iter().zip(&method.descriptor.parameters) {
            let name = &parameter.name;
            match binding {
                Binding::Json(_) => values.push(next()),
                Binding::Signal => values.push(Box::new(signal.clone())),
                Binding::Caller => values.push(Box::new(caller.clone())),
                Binding::Resume(read) => values.push(read(cursor).map_err(|_| foreign_cursor())?),
                Binding::Lookup(lookup) => {
                    values.push(resolvers.resolve(lookup, name, next(), &caller).await?)
                }
                Binding::Receiver(lookup, select) => {
                    let owner = resolvers.resolve(lookup, name, next(), &caller).await?;
                    instance =
                        Some(select(owner).ok_or_else(|| resolver::not_found(lookup, name))?);
                }
            }
        }
        if signal.is_cancelled() {
            return Err(cancelled());
        }
        let instance = instance.expect("a mount without an instance has only scoped methods");
        let reply = (method.run)(instance, Values(values.into_iter())).await?;
        if let Answer::Whole(Reply::Json(json)) = &reply {
            mounted.check_result(json.as_bytes())?;
        }
        Ok(reply)
    }
}

/// `count` includes the one that asks.
pub(crate) fn within(count: usize, limit: usize, what: &str) -> Result<(), CallError> {
    match count <= limit {
        true => Ok(()),
        false => Err(CallError::new("too-many-calls", format!("{limit} {what}; try again"))),
    }
}

fn accept_cursor(mounted: &Mounted, cursor: &str) -> Result<String, CallError> {
    match mounted.method.descriptor.is_resumable() {
        true if cursor.len() <= MAX_CURSOR_BYTES => Ok(cursor.to_owned()),
        true => Err(foreign_cursor()),
        false => Err(CallError::bad_request("this stream has no cursors, so it cannot be resumed")),
    }
}

fn foreign_cursor() -> CallError {
    CallError::bad_request("the cursor is not one that this stream gave")
}

pub(super) fn stopped() -> CallError {
    CallError::new("service-unavailable", "the service has stopped")
}

fn cancelled() -> CallError {
    CallError::new("cancelled", "the call was cancelled")
}

/// A panic costs its call, and its text stays in the server's log.
async fn contain(call: impl Future<Output = Outcome>) -> Outcome {
    AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(|panic| Err(panicked(&*panic)))
}

pub(super) fn panicked(panic: &(dyn Any + Send)) -> CallError {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or_default();
    CallError::internal(format_args!("panic: {text}"))
}

/// Runs the work on its caller's task. If the caller leaves, the signal fires and the rest moves to
/// a task of its own, so the common case pays for no spawn.
struct RunToEnd {
    work: Option<BoxFuture<'static, Outcome>>,
    signal: CancellationToken,
}

impl Future for RunToEnd {
    type Output = Outcome;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Outcome> {
        // Held outside `self`, so that work that panicked is not spawned afterwards.
        let mut work = self.work.take().expect("not polled after its end");
        let polled = work.as_mut().poll(context);
        if polled.is_pending() {
            self.work = Some(work);
        }
        polled
    }
}

impl Drop for RunToEnd {
    fn drop(&mut self) {
        let Some(work) = self.work.take() else { return };
        self.signal.cancel();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(contain(work).in_current_span());
        }
    }
}
