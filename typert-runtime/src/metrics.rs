//! Counts and times calls, for the recorder of the [`metrics`](https://docs.rs/metrics) crate.

use std::time::Instant;

use metrics::{counter, gauge, histogram};

use crate::gateway::{Call, Next, Outcome};

/// An interceptor. Add it first, so that it sees what the others refuse.
///
/// ```
/// # let gateway = typert::Gateway::new();
/// gateway.intercept(typert::metrics::record);
/// ```
///
/// | Metric | Labels |
/// |---|---|
/// | `typert_calls_total` | `endpoint`, and `code`, which is `ok` for a success |
/// | `typert_call_duration_seconds` | the same; a stream is timed to its end |
/// | `typert_calls_in_flight` | `endpoint` |
///
/// # Errors
/// Those of the call.
pub async fn record(call: Call, next: Next) -> Outcome {
    let (endpoint, started) = (call.endpoint().to_owned(), Instant::now());
    let in_flight = gauge!("typert_calls_in_flight", "endpoint" => endpoint.clone());
    in_flight.increment(1);
    let outcome = next.run(call).await;
    in_flight.decrement(1);
    let code = outcome.as_ref().map_or_else(|error| &*error.code, |_| "ok").to_owned();
    let labels = [("endpoint", endpoint), ("code", code)];
    counter!("typert_calls_total", &labels).increment(1);
    histogram!("typert_call_duration_seconds", &labels).record(started.elapsed());
    outcome
}
