//! Many calls in one request: an envelope on each line, and each reply on a line once it is ready.

mod pending;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use self::pending::{Answering, Pending, Registry};
use super::envelope::{self, Envelope};
use super::{Refusal, Server, Serving, arrival, body};
use crate::gateway::{Accepts, Arguments, CallRequest, Carrier, Outcome};
use crate::json::{self, Document};
use crate::service::{CallError, Caller};

/// A page of another site cannot send this type without CORS, and a form cannot at all.
const CONTENT_TYPE: &str = "application/x-ndjson";
/// Calls are answered on the request's own task, until they and their replies come to so many bytes, or
/// have taken so long.
const CHUNK_BYTES: usize = 64 << 10;
const MAX_DELAY: Duration = Duration::from_millis(1);

/// What a batch may hold. One that is past a limit is refused whole, before any of its calls runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BatchOptions {
    /// Calls in one batch. More get 413. 100 by default; with 0, clients send each call by itself.
    pub max_calls: usize,
    /// The size of one batch. A larger one gets 413. 1 MiB by default, and never more than
    /// [`max_body_bytes`](super::Options::max_body_bytes).
    pub max_bytes: usize,
    /// Calls that all batches have in flight together. A batch that does not fit gets 429. 5,000 by
    /// default.
    pub max_concurrent_calls: u32,
}

impl Default for BatchOptions {
    fn default() -> Self {
        Self { max_calls: 100, max_bytes: 1 << 20, max_concurrent_calls: 5000 }
    }
}

/// What the batches of one router share.
pub(super) struct Batches {
    /// A permit for each call that may be in flight.
    capacity: Arc<Semaphore>,
    pending: Arc<Registry>,
}

impl Batches {
    pub(super) fn new(options: &BatchOptions) -> Self {
        let permits = Semaphore::MAX_PERMITS.min(options.max_concurrent_calls as usize);
        Self { capacity: Arc::new(Semaphore::new(permits)), pending: Arc::default() }
    }
}

pub(super) fn serve(server: Arc<Server>, request: Request) -> Serving {
    Box::pin(run(server, request).map(|response| Ok(response.into_response())))
}

async fn run(server: Arc<Server>, request: Request) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let max_bytes = server.options.batch.max_bytes.min(server.options.max_body_bytes);
    let text = body::read(&server, &head.headers, body, CONTENT_TYPE, max_bytes).await?;
    let text = arrival::hold(&server, &mut head, text)?;
    let lines = text.lines().filter(|line| !line.trim_ascii().is_empty());
    let mut permits = reserve(&server, lines.clone().count())?;

    let caller = Caller::new(head.headers, head.extensions);
    let mut ready = Vec::with_capacity(text.len().min(CHUNK_BYTES));
    let (mut pending, mut work, started) = (None, 0, Instant::now());
    let no_pending = || Pending::new(server.options.reply_budget.clone());
    for line in lines {
        let (id, call) = read(line, &caller);
        let (gateway, own_id) = (server.gateway.clone(), id.clone());
        let outcome = async move { gateway.dispatch(call?).await };
        let mut call: Answering = Box::pin(outcome.map(move |outcome| reply(&own_id, outcome)));
        let mut permit = || permits.split(1).expect("each call has one");
        work += line.len();
        // Most calls never wait, and those need no task, unless they would hold up the first replies.
        if work + ready.len() > CHUNK_BYTES || started.elapsed() > MAX_DELAY {
            pending.get_or_insert_with(no_pending).start(id, call, permit());
        } else if let Some(line) = (&mut call).now_or_never() {
            ready.extend_from_slice(&line);
        } else {
            pending.get_or_insert_with(no_pending).resume(id, call, permit());
        }
    }
    let (registry, patience) = (&server.batches.pending, server.options.body_timeout);
    let body = match pending {
        Some(pending) => pending.into_body(ready, registry, patience),
        None => Body::from(server.reply(ready)),
    };
    let headers = [
        (header::CONTENT_TYPE, CONTENT_TYPE),
        (header::CACHE_CONTROL, "no-store"),
        // nginx would hold the early replies back.
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((headers, body).into_response())
}

/// Room for all the calls of a batch, or else for none.
fn reserve(server: &Server, calls: usize) -> Result<OwnedSemaphorePermit, Refusal> {
    let BatchOptions { max_calls, max_concurrent_calls, .. } = server.options.batch;
    let most = max_calls.min(max_concurrent_calls as usize);
    if calls > most {
        let message = format!("the batch has {calls} calls, and may have {most}");
        return Err((StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    Arc::clone(&server.batches.capacity).try_acquire_many_owned(calls as u32).map_err(|_| {
        let message = format!("batches may have {max_concurrent_calls} calls in flight; try again");
        (StatusCode::TOO_MANY_REQUESTS, message)
    })
}

/// The JSON text of a line's id, and its call or why it is none.
fn read(line: &str, caller: &Caller) -> (String, Result<CallRequest, CallError>) {
    let document = match Document::parse(line.to_owned().into(), envelope::MAX_DEPTH) {
        Ok(document) => document,
        Err(error) => {
            let flaw = format!("the line is not JSON: {error}");
            return (envelope::NO_RPC_ID.into(), Err(envelope::bad_request(&flaw)));
        }
    };
    match envelope::read(document.root()) {
        Ok((id, endpoint, index)) => {
            let (id, endpoint) = (id.to_owned(), endpoint.to_owned());
            let call = CallRequest {
                endpoint,
                arguments: Arguments::Parsed(document, index),
                caller: caller.clone(),
                cursor: None,
                accepts: Accepts::Value,
                carrier: Carrier::Batch,
            };
            (id, Ok(call))
        }
        Err(flaw) => {
            let id = envelope::rpc_id(document.root()).unwrap_or(envelope::NO_RPC_ID);
            (id.to_owned(), Err(envelope::bad_request(&flaw)))
        }
    }
}

fn reply(id: &str, outcome: Outcome) -> Vec<u8> {
    let mut line = Envelope::answering(id).write(&outcome.map(|reply| reply.output.into_json()));
    // A `RawValue` keeps its spacing. Control bytes become spaces, so that none ends the line.
    line.iter_mut().for_each(|byte| *byte = b' '.max(*byte));
    line.push(b'\n');
    line
}

/// Cancels calls of a batch that is still being answered. Knowing the batch's id is the right to.
pub(super) fn cancel(server: Arc<Server>, request: Request) -> Serving {
    let (head, body) = request.into_parts();
    let cancelled = async move {
        let text = body::read_json(&server, &head.headers, body).await?;
        let order = Document::parse(text.into(), 2).map_err(|error| body::not_json(&error))?;
        let batch = order.root().get("batch").and_then(json::Node::as_str);
        let ids = order.root().get("rpcIds").filter(|ids| ids.kind() == json::Kind::Array);
        let (batch, ids) = batch.zip(ids).ok_or_else(|| {
            (StatusCode::BAD_REQUEST, r#"expected {"batch":"…","rpcIds":["…"]}"#.to_owned())
        })?;
        let ids = ids.children().take(server.options.batch.max_calls).map(json::Node::text);
        server.batches.pending.cancel(batch, ids.collect());
        Ok::<_, Refusal>(StatusCode::NO_CONTENT)
    };
    Box::pin(cancelled.map(|response| Ok(response.into_response())))
}
