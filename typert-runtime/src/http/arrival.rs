//! The memory and the time that a request may take while it arrives, as a body or on a WebSocket.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use axum::http::StatusCode;
use axum::http::request::Parts;
use tokio::time::{Instant, Sleep};

use super::budget::{FREE_BYTES, Share};
use super::{Refusal, Server};

/// The least that must arrive within each `body_timeout`, unless the request ends. It is also at
/// least a twentieth of what has come, so whoever holds a large share must keep sending.
pub(super) const MIN_PROGRESS_BYTES: usize = 1 << 10;

/// One request that is arriving. Dropping it gives back its share of the budget.
pub(super) struct Arrival<'a> {
    server: &'a Server,
    budget: usize,
    share: Option<Share>,
    /// When it is cut off, unless it has reached this length by then. A request that is all there
    /// needs no timer.
    deadline: Option<(Pin<Box<Sleep>>, usize)>,
}

impl<'a> Arrival<'a> {
    /// A request of `max_bytes` always fits while no other is arriving.
    pub(super) fn new(server: &'a Server, max_bytes: usize) -> Self {
        let budget = server.requests.limit().max(max_bytes);
        Self { server, budget, share: None, deadline: None }
    }

    /// Lets the request hold `bytes` in all. It refuses and does not wait, since requests that each
    /// wait for the others would never end.
    pub(super) fn reserve(&mut self, bytes: usize) -> Result<(), Refusal> {
        let held = self.share.as_ref().map_or(0, Share::bytes);
        let (more, budget) = (bytes.saturating_sub(FREE_BYTES + held), self.budget);
        let empty = || self.server.requests.charge(0);
        if more > 0 && !self.share.get_or_insert_with(empty).grow(more, budget) {
            let message = format!("requests of {budget} bytes in all are arriving; try again");
            return Err((StatusCode::TOO_MANY_REQUESTS, message));
        }
        Ok(())
    }

    /// Ready once the request has stalled. `length` is how much of it has come.
    pub(super) fn poll_stall(&mut self, length: usize, context: &mut Context<'_>) -> Poll<Refusal> {
        let timeout = self.server.options.body_timeout;
        let Some(due) = Instant::now().checked_add(timeout) else { return Poll::Pending };
        let (timer, goal) =
            self.deadline.get_or_insert_with(|| (Box::pin(tokio::time::sleep_until(due)), 0));
        if length >= *goal {
            *goal = length + MIN_PROGRESS_BYTES.max(length / 20);
            timer.as_mut().reset(due);
        }
        ready!(timer.as_mut().poll(context));
        let message = format!("the request stalled for {timeout:?}, after {length} bytes");
        Poll::Ready((StatusCode::REQUEST_TIMEOUT, message))
    }
}

/// The share of the `request_budget` for a request that has arrived whole, if it needs one. Attached
/// to the call's `Caller`, it lasts as long as the method does, even if the client leaves.
pub(super) fn share(server: &Server, bytes: usize) -> Result<Option<Arc<Share>>, Refusal> {
    if bytes <= FREE_BYTES || server.options.request_budget.is_none() {
        return Ok(None);
    }
    let mut arrival = Arrival::new(server, bytes);
    arrival.reserve(bytes)?;
    Ok(arrival.share.map(Arc::new))
}

/// Attaches the [`share`] for `body` to its request.
pub(super) fn hold(server: &Server, head: &mut Parts, body: String) -> Result<String, Refusal> {
    if let Some(share) = share(server, body.len())? {
        head.extensions.insert(share);
    }
    Ok(body)
}
