//! The course of one call.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jsonschema::json::JsonText;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{Gateway, Mounted, arguments, explain, resolver};
use crate::service::method::{Erased, Values};
use crate::service::parameter::Binding;
use crate::service::returns::Reply;
use crate::{CallError, Caller, Signal};

type Outcome = Result<Reply, CallError>;

impl Gateway {
    /// Calls `mounted` with `args`, the JSON text of its named arguments.
    pub(crate) async fn dispatch(
        &self,
        mounted: Arc<Mounted>,
        args: &str,
        caller: Caller,
    ) -> Outcome {
        let span = tracing::info_span!(
            "call",
            endpoint = &*mounted.endpoint,
            code = tracing::field::Empty
        );
        let outcome =
            contain(self.admit_and_run(mounted, args, caller)).instrument(span.clone()).await;
        span.record("code", outcome.as_ref().map_or_else(|error| &*error.code, |_| "ok"));
        outcome
    }

    async fn admit_and_run(&self, mounted: Arc<Mounted>, args: &str, caller: Caller) -> Outcome {
        let caller = caller.calling(Arc::clone(&mounted.endpoint));
        let shared_guards = Arc::clone(&self.0.guards.read());
        for guard in shared_guards.iter().chain(&mounted.guards) {
            guard.admit(&caller).await?;
        }

        // Counted first, so that a shutdown either waits for this call or refuses it.
        let running = self.0.running.token();
        if mounted.unmounted.is_cancelled() {
            return Err(CallError::new("service-unavailable", "the service has stopped"));
        }
        let limit = self.0.limits.calls;
        if self.0.running.len() > limit {
            return Err(CallError::new(
                "too-many-calls",
                format!("{limit} calls are running; try again"),
            ));
        }
        let values = arguments::read(&mounted, args)?;

        let (gateway, signal) = (self.clone(), mounted.unmounted.child_token());
        let fired = Signal(signal.clone());
        let work = async move {
            let _running = running;
            match gateway.run(&mounted, values, caller, &fired).await {
                Err(_) if fired.is_cancelled() => Err(cancelled()),
                outcome => outcome,
            }
        };
        RunToEnd { work: Some(Box::pin(work)), signal }.await
    }

    async fn run(
        &self,
        mounted: &Mounted,
        read: Vec<Erased>,
        caller: Caller,
        signal: &Signal,
    ) -> Outcome {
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
        if let Reply::Json(json) = &reply {
            check_result(mounted, json)?;
        }
        Ok(reply)
    }
}

fn check_result(mounted: &Mounted, json: &str) -> Result<(), CallError> {
    let Some(validator) = &mounted.checks()?.result else { return Ok(()) };
    let document = JsonText::parse(json.as_bytes()).map_err(CallError::internal)?;
    if validator.is_valid(document.root()) {
        return Ok(());
    }
    let issues = explain::issues(&mounted.result, document.root(), &mounted.definitions);
    Err(CallError::result_invalid(issues.summary()))
}

fn cancelled() -> CallError {
    CallError::new("cancelled", "the call was cancelled")
}

/// A panic costs its call, and its text stays in the server's log.
async fn contain(call: impl Future<Output = Outcome>) -> Outcome {
    AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(|panic| Err(panicked(&*panic)))
}

fn panicked(panic: &(dyn Any + Send)) -> CallError {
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
