//! The course of one call: guards, limits, arguments, lookups, the method, and its result.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{Accepts, Call, Gateway, Mounted, OpenStream, Outcome, arguments, resolver};
use crate::contract::codes::Code;
use crate::json::shorten;
use crate::service::method::{Erased, Values};
use crate::service::parameter::Binding;
use crate::service::resume::MAX_CURSOR_BYTES;
use crate::service::returns::{Reply, Returned};
use crate::service::{CallError, Caller, Signal};

impl Gateway {
    /// The one way to a method. Dropping the future fires the method's signal.
    pub(crate) fn dispatch(&self, mut call: Call) -> impl Future<Output = Outcome> {
        let found = self.find(&call.endpoint, call.accepts).map_err(Box::new);
        // An `async fn` would hold the call twice, and a small future is quicker to allocate and move.
        async move {
            let mounted = found.map_err(|error| *error)?;
            let span = tracing::info_span!(
                "call",
                endpoint = &*mounted.endpoint,
                code = tracing::field::Empty
            );
            let outcome = contain(self.admit(mounted, &mut call)).instrument(span.clone()).await;
            span.record("code", outcome.as_ref().map_or_else(|error| &*error.code, |_| "ok"));
            outcome
        }
    }

    /// The error for a message that was no proper call. That its method is missing comes first.
    #[cfg(feature = "http")]
    pub(crate) fn refuse(&self, endpoint: &str, flaw: CallError) -> CallError {
        self.find(endpoint, Accepts::Either).err().unwrap_or(flaw)
    }

    fn find(&self, endpoint: &str, accepts: Accepts) -> Result<Arc<Mounted>, CallError> {
        let Some(mounted) = self.0.methods.read().get(endpoint).cloned() else {
            let message = format!("no method is mounted at `{}`", shorten(endpoint));
            return Err(CallError::new(Code::MethodUnavailable, message));
        };
        match (accepts, mounted.is_stream()) {
            (Accepts::Value, true) => {
                Err(CallError::bad_request("the method streams, so it must be read as a stream"))
            }
            (Accepts::Stream, false) => Err(CallError::bad_request("the method does not stream")),
            _ => Ok(mounted),
        }
    }

    async fn admit(&self, mounted: Arc<Mounted>, call: &mut Call) -> Outcome {
        call.caller.enter(Arc::clone(&mounted.endpoint));
        let shared_guards = self.0.guards.read().clone();
        for guard in shared_guards.as_deref().unwrap_or_default().iter().chain(&mounted.guards) {
            let mut admitting = pin!(guard.admit(&call.caller));
            poll_fn(|context| {
                let polled = admitting.as_mut().poll(context);
                if polled.is_pending() {
                    call.arguments.shrink();
                }
                polled
            })
            .await?;
        }
        self.start(mounted, call)?.await
    }

    fn start(&self, mounted: Arc<Mounted>, call: &mut Call) -> Result<RunToEnd, CallError> {
        // Counted first, so that a shutdown either waits for this call or refuses it.
        let running = self.0.running.track();
        if mounted.unmounted.is_cancelled() {
            return Err(CallError::stopped());
        }
        within(self.0.running.len(), self.0.limits.calls, "calls are running")?;
        let counted = mounted.is_stream().then(|| self.0.streams.track());
        if counted.is_some() {
            within(self.0.streams.len(), self.0.limits.streams, "streams are open")?;
        }
        let values = arguments::read(&mounted, call.arguments.take())?;
        let caller = call.caller.clone();
        let cursor = call.cursor.take().filter(|_| mounted.is_stream());
        cursor.as_deref().map_or(Ok(()), |cursor| check_cursor(&mounted, cursor))?;

        // A signal costs a lock and an allocation, so a call that nothing could stop has none.
        let signal = mounted.can_be_cancelled.then(|| mounted.unmounted.child_token());
        let own_signal = signal.clone();
        let work = async move {
            let _running = running;
            let signal = own_signal.as_ref().unwrap_or(&mounted.unmounted);
            let stream = counted.map(|counted| (signal.clone().drop_guard(), counted));
            match run(&mounted, values, cursor.as_deref(), caller, signal).await {
                Err(error) => Err(mounted.failure(error, signal)),
                Ok(Reply::Void) => Ok(Reply::Void),
                Ok(Reply::Value(json)) => mounted.check_result(&json).map(|()| Reply::Value(json)),
                Ok(Reply::Stream(producer)) => {
                    let (signal, counted) = stream.expect("the descriptor says that it streams");
                    Ok(Reply::Stream(Box::new(OpenStream::new(
                        producer, mounted, signal, counted,
                    )?)))
                }
            }
        };
        Ok(RunToEnd { work: Some(Box::pin(work)), signal })
    }
}

/// `read` has a value for each parameter that travels.
async fn run(
    mounted: &Mounted,
    read: Vec<Erased>,
    cursor: Option<&str>,
    caller: Caller,
    signal: &CancellationToken,
) -> Returned {
    let (method, resolvers) = (&mounted.method, &mounted.resolvers);
    let mut instance = mounted.instance.clone();
    let (mut read, mut values) = (read.into_iter(), Vec::with_capacity(method.bindings.len()));
    let mut next = || read.next().expect("each parameter that travels was read");
    for (binding, parameter) in method.bindings.iter().zip(&method.descriptor.parameters) {
        let name = &parameter.name;
        match binding {
            Binding::Json(_) => values.push(next()),
            Binding::Signal => values.push(Box::new(Signal(signal.clone()))),
            Binding::Caller => values.push(Box::new(caller.clone())),
            Binding::Resume(read) => values.push(read(cursor).map_err(|_| foreign_cursor())?),
            Binding::Lookup(lookup) => {
                values.push(resolvers.resolve(lookup, name, next(), &caller).await?)
            }
            Binding::Receiver(lookup, select) => {
                let owner = resolvers.resolve(lookup, name, next(), &caller).await?;
                instance = Some(select(owner).ok_or_else(|| resolver::not_found(lookup, name))?);
            }
        }
    }
    if mounted.can_be_cancelled && signal.is_cancelled() {
        return Err(CallError::cancelled());
    }
    let instance = instance.expect("a mount without an instance has only scoped methods");
    (method.run)(instance, Values(values.into_iter())).await
}

/// `count` includes the one that asks.
pub(crate) fn within(count: usize, limit: usize, what: &str) -> Result<(), CallError> {
    match count <= limit {
        true => Ok(()),
        false => Err(CallError::new(Code::TooManyCalls, format!("{limit} {what}; try again"))),
    }
}

fn check_cursor(mounted: &Mounted, cursor: &str) -> Result<(), CallError> {
    match mounted.method.descriptor.is_resumable() {
        true if cursor.len() <= MAX_CURSOR_BYTES => Ok(()),
        true => Err(foreign_cursor()),
        false => Err(CallError::bad_request("this stream has no cursors, so it cannot be resumed")),
    }
}

fn foreign_cursor() -> CallError {
    CallError::bad_request("the cursor is not one that this stream gave")
}

/// A panic costs its call, and its text stays in the server's log.
fn contain(call: impl Future<Output = Outcome>) -> impl Future<Output = Outcome> {
    let caught = AssertUnwindSafe(call).catch_unwind();
    caught.map(|outcome| outcome.unwrap_or_else(|panic| Err(CallError::panicked(&*panic))))
}

/// Runs the work on its caller's task. If the caller leaves, the signal fires and the rest moves to
/// a task of its own, so the common case pays for no spawn.
struct RunToEnd {
    work: Option<BoxFuture<'static, Outcome>>,
    signal: Option<CancellationToken>,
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
        self.signal.iter().for_each(CancellationToken::cancel);
        if tokio::runtime::Handle::try_current().is_ok() {
            spawn(Box::pin(contain(work).map(drop).in_current_span()));
        }
    }
}

/// Each type of future that is spawned compiles tokio's task machinery again, so all share this one.
pub(crate) fn spawn(task: BoxFuture<'static, ()>) -> tokio::task::JoinHandle<()> {
    tokio::spawn(task)
}
